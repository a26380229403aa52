"""``causalinv predict``: take a saved predictor to new data."""

import io
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from causalinv._support.errors import InputError, quote
from causalinv.cli.data_options import NewRowsOptions

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def predict(
    model: Path,
    data: NewRowsOptions,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    alpha: float = 0.05,
) -> None:
    """Write the rows of new data, with a column "prediction" added.

    Columns are found by name. A regression also adds "prediction_low" and "prediction_high", which allow for
    the new site's own baseline. A classifier adds the probability of each class.

    Parameters
    ----------
    model
        A file that causalinv fit --save wrote.
    output
        A .csv or .tsv file. By default, CSV goes to standard output.
    alpha
        The chance that a row's target lies outside its interval.
    """
    from causalinv.data.new_files import new_rows
    from causalinv.learners.prediction_table import write_predictions
    from causalinv.learners.predictor import load_predictor
    from causalinv.output.files import replacing

    data.check_output(output, list(_DELIMITERS))
    if output is not None and output.suffix.lower() not in _DELIMITERS:
        raise InputError(f"The output's name must end in .csv or .tsv, but is {quote(output.name)}.")
    predictor = load_predictor(model)
    pieces = new_rows(data.data, data, predictor.encoding)
    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        write_predictions(predictor, pieces, sys.stdout, ",", alpha)
        return
    with replacing(output) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        count = write_predictions(predictor, pieces, file, _DELIMITERS[output.suffix.lower()], alpha)
    print(f"Wrote {count:,} predictions of {quote(predictor.target)} to {quote(output, 200)}.")

"""New rows with their predictions, as delimited text that is written a piece at a time."""

import csv
from collections.abc import Iterable, Mapping
from typing import IO, Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote_all
from causalinv._support.parameters import check_level
from causalinv.core.logistic import softmax
from causalinv.learners.predictor import LinearPredictor
from causalinv.output.summary import is_formula


def write_predictions(
    predictor: LinearPredictor,
    pieces: Iterable[tuple[Mapping[str, list[Any]], Floats]],
    file: IO[str],
    delimiter: str,
    alpha: float,
) -> int:
    """Write each piece's cells beside the predictions from its encoded rows, and count the rows."""
    check_level(alpha)
    writer, header, count = csv.writer(file, delimiter=delimiter, lineterminator="\n"), None, 0
    for cells, rows in pieces:
        added = _predictions(predictor, rows, alpha)
        if header is None:
            if taken := [name for name in added if name in cells]:
                raise InputError(f"The data already have a column {quote_all(taken)}. Rename or delete it.")
            header = list(cells)
            writer.writerow(_as_text([*header, *added]))
        if differing := sorted(cells.keys() ^ header):
            raise InputError(
                f"Only some of the files or sheets have {quote_all(differing)}. Predict for each alone."
            )
        writer.writerows(zip(*(_as_text(cells[name]) for name in header), *added.values(), strict=True))
        count += len(rows)
    if not count:
        raise InputError("The data have no rows to predict for.")
    return count


def _predictions(predictor: LinearPredictor, rows: Floats, alpha: float) -> dict[str, list[Any]]:
    scores = predictor.scores(rows)
    if predictor.is_count:
        return {"prediction": scores.tolist()}
    if predictor.error is not None:
        ends = scores + predictor.error.reach(alpha) * np.array([[0], [-1], [1]])
        return dict(zip(("prediction", "prediction_low", "prediction_high"), ends.tolist(), strict=True))
    classes = predictor.classes or ()
    labels = _as_text([int(c) if isinstance(c, float) and c.is_integer() else c for c in classes])
    probabilities = zip(labels, softmax(scores.T)[0].tolist(), strict=True)
    return {"prediction": [labels[c] for c in scores.argmax(axis=1)]} | {
        f"probability_{c}": p for c, p in probabilities
    }


def _as_text(cells: list[Any]) -> list[Any]:
    """Put an apostrophe before text that a spreadsheet would run."""
    return [f"'{cell}" if isinstance(cell, str) and _would_run(cell) else cell for cell in cells]


def _would_run(cell: str) -> bool:
    # A signed number in any notation, with a decimal comma or a percent sign too, is harmless.
    return cell[:1] in "-+=@ \t\r\n" and bool(cell.strip("-+0123456789.,eE% ")) and is_formula(cell)

"""Files of saved Moments, merged into one Table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.moments import Moments
from causalinv.core.table import Table, add
from causalinv.data.candidates import check_target_copies
from causalinv.data.columns.roles import Roles
from causalinv.data.options import ReadOptions


def saved_table(paths: Sequence[Path], options: ReadOptions) -> Table:
    """Merge the files, and pose the problem that `options` describe."""
    if others := [path.name for path in paths if path.suffix.lower() != ".json"]:
        raise InputError(
            f"Saved Moments cannot be mixed with the rows of {quote_all(others)}. Save those too."
        )
    for name in ("define", "categorical", "missing", "bins", "skip_rows", "merge_labels", *options.side):
        if getattr(options, name):
            raise InputError(f"{options.remedy(name)} needs the rows, and Moments do not hold them.")
    moments = _merged(paths)
    names = moments.variables
    roles = Roles.of(names, replace(options, environment=None), "the saved Moments")
    predictors = [names[position] for position in roles.variables.values() if position != roles.target]
    table = Table.from_moments(moments, None if roles.target is None else names[roles.target], predictors)
    table = replace(table, vouched=frozenset(names[position] for position in roles.real))
    check_target_copies(table)
    if options.keep_environments is None:
        return table
    by_text = {str(label): label for label in moments.environments}
    return table.derive(environments=[by_text.get(label, label) for label in options.keep_environments])


def _merged(paths: Sequence[Path]) -> Moments:
    total, seen = None, set()
    for path in paths:
        part, name = Moments.load(path), quote(path.name, 200)
        if (content := hash((part.environments, part.means.tobytes(), part.scatters.tobytes()))) in seen:
            raise InputError(f"{name} is a copy of an earlier file, whose rows would count twice.")
        seen.add(content)
        try:
            total = add(total, part)
        except InputError as error:
            raise InputError(f"Cannot merge {name}: {error}") from None
    assert total is not None
    return total

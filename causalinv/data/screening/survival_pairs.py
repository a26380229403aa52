"""A follow-up time and whether it ended in an event: two columns that record one outcome.

Neither causes the other, yet each predicts the other well. Their values seldom give them away, so they
are known by their names, and by values that fit those names.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv._support.errors import InputError, for_caller, option, quote
from causalinv.core.table import Table
from causalinv.data.options import real_option

_SPAN = r"(times?|t|tt|days?|weeks?|months?|mos?|years|yrs|dur|duration|length)"
_ENDPOINT = r"(surv|survival|os|pfs|dfs|rfs|efs|death|event|relapse|recurrence|failure|progression)"
# These match a whole name, in lower case and with nothing but its letters.
_TIME = re.compile(
    rf"{_SPAN}{{1,2}}|(fu|f|s|d|r|e|p|life|obs|total|follow|followup|{_ENDPOINT}){_SPAN}{{1,2}}"
    rf"|{_SPAN}(to|until|of)?({_ENDPOINT}|followup|fu)|followup|lenfol|surv|survival|os|pfs|t?stop|tenure|spell"
)
_EVENT = re.compile(
    rf"({_ENDPOINT}|vital|fu|f|p|is)?(status|stat|event|dead|died|death|cens|censor|censored|censoring|cnsr)"
    rf"|{_ENDPOINT}|delta|failed|fail|relapsed|recur|rejection|churn|churned|deceased|alive"
)
# These may as well be a date, and a "status" of good or bad is no event.
_CALENDAR = ("day", "week", "month")
_FATE = re.compile(
    r"dead|die|death|deceased|alive|living|cens|event|fail|relapse|^\d$|true|yes", re.IGNORECASE
)
# An event column may tell several causes of death apart.
_MOST_OUTCOMES = 4
_FEWEST_TIMES = 6
_SAMPLED_ROWS = 5000
# Under any name, an outcome is an event if this share of the rows without it last to the end of the study,
# and as many of those with it do not.
_TO_THE_END = 0.9


def check_survival_pair(table: Table) -> None:
    """Refuse a target that is one of such a pair, unless the user has said what the columns are."""
    if not table.has_target or "event" in table.side or table.target in table.vouched:
        return
    # Among several times, "os_time" goes with "os_event".
    for time, event in sorted(survival_pairs(table), key=lambda pair: -SequenceMatcher(None, *pair).ratio()):
        if table.target in (time, event):
            other = event if table.target == time else time
            how = for_caller(
                python=f"make {quote(time)} the target of ICP and pass {option('events', event)}",
                command=f"run causalinv discover with {option('target', time)} {option('event', event)}",
            )
            raise InputError(
                f"{_describe(time, event)} To find the causes of survival, {how}. "
                f"If {quote(other)} is an ordinary variable, use {real_option([other])}."
            )


def survival_notes(table: Table) -> list[str]:
    """For a table with no target, a warning about its first pair."""
    return [_describe(*pair) for pair in islice(survival_pairs(table), 1)]


def _describe(time: str, event: str) -> str:
    return (
        f"{quote(time)} and {quote(event)} look like a follow-up time and whether it ended in an event. "
        "The two are one outcome, so neither is a cause of the other, and a regression on either misleads."
    )


def survival_pairs(table: Table) -> Iterator[tuple[str, str]]:
    """The names of each time and its event column."""
    names = [name for name in table.variables if name not in table.vouched]
    names += [table.target] if table.has_target else []
    letters = {name: re.sub("[^a-z]", "", name.casefold()) for name in names}
    levels = table.levels | ({table.target: table.target_levels or ()} if table.target_is_label else {})
    times = [name for name in names if _TIME.fullmatch(letters[name]) and name not in levels]
    if not times or not table.has_rows:
        return
    sample = table.spaced_rows(_SAMPLED_ROWS)
    columns = dict(zip(table.variables, table.encoding.contract(sample).T, strict=True))
    columns |= {table.target: sample[:, -1]} if table.has_target else {}
    for time in (name for name in times if columns[name].min() >= 0):
        if len(np.unique(lengths := columns[time])) < _FEWEST_TIMES:
            continue
        is_last = lengths == lengths.max()
        for event in names:
            is_fate = any(_FATE.search(str(label)) for label in levels.get(event, [1]))
            is_named = _EVENT.fullmatch(letters[event]) and (is_fate or letters[event] != "status")
            if is_named and letters[time] not in _CALENDAR:
                is_pair = 2 <= len(np.unique(columns[event])) <= _MOST_OUTCOMES
            else:
                is_pair = is_last.mean() > 0.1 and _ends_with_the_study(columns[event], is_last)
            if is_pair and event != time:
                yield time, event


def _ends_with_the_study(outcomes: Floats, is_last: Bools) -> bool:
    """Whether one of two outcomes is all but the same thing as lasting to the last day."""
    values, counts = np.unique(outcomes[is_last], return_counts=True)
    is_censored = outcomes == values[counts.argmax()]
    if len(np.unique(outcomes)) != 2:
        return False
    return bool(min(is_last[is_censored].mean(), 1 - is_last[~is_censored].mean()) >= _TO_THE_END)

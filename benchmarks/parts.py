"""Run the parts of a study that the command line names, or all of them."""

import sys
from collections.abc import Callable

import pandas as pd


def run_parts(*parts: Callable[[], pd.DataFrame]) -> None:
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        table = by_name[name]().to_string(float_format="{:.4g}".format)
        print(f"\n{name}: {by_name[name].__doc__}\n{table}", flush=True)

"""Time every feature beside its peer or floor: ``python -m benchmarks [AREA …]`` prints a Markdown table."""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.timing import best_time


def duration(seconds: float) -> str:
    if seconds >= 1000:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


if __name__ == "__main__":
    areas = sys.argv[1:] or sorted(
        p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py")
    )
    print("| Feature | Input | Ours | Beside | Its time | Ratio | Aim |\n|---|---|--:|---|--:|--:|--:|")
    for area in areas:
        for race in import_module(f"benchmarks.bench_{area}").races():
            ours = best_time(race.ours)
            rival = race.rival_scale * (best_time(race.rival) if callable(race.rival) else race.rival)
            name = race.rival_name + (", extrapolated" if race.rival_scale != 1 else "")
            aim = times(race.aim) + ("" if rival / ours >= race.aim else " **missed**")
            cells = race.feature, race.size, duration(ours), name, duration(rival), times(rival / ours), aim
            print(f"| {' | '.join(cells)} |", flush=True)

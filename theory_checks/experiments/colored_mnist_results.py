"""Table 3.1 and Figure 3.5, from finished Colored MNIST runs."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from causalinv.output.drawing import Drawing
from causalinv.output.files import replacing, to_json
from causalinv.output.summary import Grid, Section, Summary
from theory_checks.experiments.colored_mnist import METHODS, Run
from theory_checks.experiments.colored_mnist_data import Task

_ACCURACIES = ("train_accuracy", "test_accuracy", "test_file_accuracy")


def to_dict(task: Task, runs: dict[str, list[Run]]) -> dict[str, Any]:
    """Each method's means and runs. The means of the only method, or else of "irm", are also at the top."""
    methods = {
        method: {
            **{name: _mean(own, name) for name in (*_ACCURACIES, "cpu_seconds")},
            "runs": [{k: v for k, v in vars(run).items() if k not in ("method", "curves")} for run in own],
        }
        for method, own in runs.items()
    }
    main = "irm" if "irm" in runs else next(iter(runs))
    headline = {name: methods[main][name] for name in _ACCURACIES}
    return {"method": main, **headline, "task": vars(task), "methods": methods}


def summarise(task: Task, runs: dict[str, list[Run]]) -> Summary:
    """Table 3.1, beside the thesis's figures if the task is the thesis's."""
    header = ["Method", "Seeds", "Train", "Test", "Test file", "CPU seconds", "Thesis"]
    rows = [_row(method, own) for method, own in runs.items()]
    shown = slice(None if task == Task() else -1)
    flips = " and ".join(f"{flip:g}" for flip in task.train_flips)
    blocks: list[str | Grid] = [
        f"Label noise {task.label_noise:g}. "
        f"Colour flip rates {flips} in training and {task.test_flip:g} in the test.",
        Grid(header[shown], [row[shown] for row in rows]),
        "Accuracy in %, ± the standard deviation over seeds. Test uses the last sixth of MNIST's training "
        "file, as the thesis does, and Test file uses MNIST's test file. Times are for one seed.",
    ]
    notes = [note for run in runs.get("irm", []) for note in _notes(run)]
    return Summary([Section("Colored MNIST", [*blocks, *notes])])


def draw(task: Task, runs: dict[str, list[Run]]) -> Drawing:
    """Figure 3.5: P(y = 1 | logit) in each environment, for the first seed of each method."""
    import pandas as pd

    from causalinv.output.plots import new_figure

    names = [f"Train {number}, flip rate {flip:g}" for number, flip in enumerate(task.train_flips, start=1)]
    names.append(f"Test, flip rate {task.test_flip:g}")
    points = [
        (method, own[0].seed, name, *point)
        for method, own in runs.items()
        for name, curve in zip(names, own[0].curves, strict=True)
        for point in curve
    ]
    numbers = pd.DataFrame(points, columns=["method", "seed", "environment", "logit", "probability", "rows"])
    size = (max(6.4, 3.1 * len(runs)), 4.0)
    figure, axes = new_figure(1, len(runs), size=size, sharey=True, squeeze=False)
    for panel, (method, curves) in zip(axes[0], numbers.groupby("method", sort=False), strict=True):
        for name, curve in curves.groupby("environment", sort=False):
            panel.plot(curve["logit"], curve["probability"], marker="o", markersize=3, label=name)
        title = f"{METHODS[str(method)].title}\ntest accuracy {runs[str(method)][0].test_accuracy:.1%}"
        panel.set(title=title, xlabel="Logit h", ylim=(0, 1))
    axes[0, 0].set_ylabel("P(y = 1 | h)")
    figure.legend(handles=axes[0, 0].lines, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("An invariant predictor has one curve in all environments")
    return Drawing(figure, numbers)


def save(task: Task, runs: dict[str, list[Run]], folder: Path) -> list[Path]:
    """Write the table as text and JSON and the figure as PNG and CSV, and return the paths."""
    texts = {"table-3.1.txt": str(summarise(task, runs)), "table-3.1.json": to_json(to_dict(task, runs))}
    for name, text in texts.items():
        with replacing(folder / name) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
    return [*(folder / name for name in texts), *draw(task, runs).save(folder, "figure-3.5")]


def _mean(runs: Sequence[Run], name: str) -> float:
    return statistics.fmean(getattr(run, name) for run in runs)


def _row(method: str, runs: Sequence[Run]) -> list[object]:
    title, _, thesis = METHODS[method]
    published = " / ".join(f"{100 * accuracy:.1f}" for accuracy in thesis or ())
    accuracies = [_percent([getattr(run, name) for run in runs]) for name in _ACCURACIES]
    return [title, len(runs), *accuracies, round(_mean(runs, "cpu_seconds")), published]


def _percent(shares: Sequence[float]) -> str:
    spread = f" ± {100 * statistics.stdev(shares):.1f}" if len(shares) > 1 else ""
    return f"{100 * statistics.fmean(shares):.1f}{spread}"


def _notes(run: Run) -> list[str]:
    if not run.choices["risks_agree"]:
        return [f"Seed {run.seed}: no penalty made the risks agree, so our recipe's model is not invariant."]
    if run.choices["penalty_weight"] == 0:
        return [f"Seed {run.seed}: the training risks agree without a penalty, so our recipe used none."]
    return []

"""``causalinv colored-mnist``."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter
from cyclopts.validators import Number

from causalinv._support.errors import InputError, quote
from causalinv.output.files import to_json
from causalinv.output.summary import printable

if TYPE_CHECKING:
    from theory_checks.experiments.colored_mnist import Experiment, Run


def colored_mnist(
    *,
    method: Literal["irm", "irm-published", "erm", "oracle", "all"] = "irm",
    seeds: Annotated[int, Parameter(validator=Number(gte=1, lte=1000))] = 1,
    first_seed: Annotated[int, Parameter(validator=Number(gte=0, lt=2**32))] = 0,
    data: Path | None = None,
    label_noise: float = 0.25,
    train_flips: Annotated[tuple[float, ...], Parameter(consume_multiple=True)] = (0.2, 0.1),
    test_flip: float = 0.9,
    width: Annotated[int | None, Parameter(validator=Number(gte=1, lte=4096))] = None,
    steps: Annotated[int | None, Parameter(validator=Number(gte=1))] = None,
    cache: Path | None = None,
    fresh: bool = False,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    json: bool = False,
) -> None:
    """Train on Colored MNIST, where colour predicts the label in training and misleads in the test.

    Each finished seed is saved, so an interrupted command resumes when it is run again.

    Parameters
    ----------
    method
        irm is our recipe. irm-published, erm and oracle use the settings behind the thesis's Table 3.1.
    seeds
        How many runs of each method.
    first_seed
        The seed of the first run. The others count up from it.
    data
        The folder of MNIST's four IDX files, gzipped or not. By default MNIST is fetched from OpenML, once.
    label_noise
        How often the label disagrees with the digit.
    train_flips
        How often the colour disagrees with the label, in each training environment.
    test_flip
        The same in the test environment.
    width
        The units in each hidden layer, in place of the method's own number.
    steps
        The training steps, in place of the method's own number. For irm, the most for each network.
    cache
        The folder of finished runs. By default, causalinv/colored-mnist in the user's cache folder.
    fresh
        Train again even if a run is saved.
    output
        A folder for Table 3.1, Figure 3.5 and their numbers.
    json
        Print JSON, with accuracies as fractions.
    """
    from theory_checks.experiments import colored_mnist_results as results
    from theory_checks.experiments.colored_mnist import METHODS, Experiment
    from theory_checks.experiments.colored_mnist_data import Task, fetch_mnist, read_mnist

    task = Task(label_noise, train_flips, test_flip)
    try:
        import_module("causalinv.neural")
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from None
    if output is not None and output.exists() and not output.is_dir():
        raise InputError(f"--output takes a folder, and {quote(output, 200)} is a file.")
    mnist = fetch_mnist() if data is None else read_mnist(data)
    experiment = Experiment(mnist, task, cache or _default_cache(), width, steps)
    runs = {
        name: [_run(experiment, name, seed, fresh) for seed in range(first_seed, first_seed + seeds)]
        for name in (METHODS if method == "all" else [method])
    }
    print(to_json(results.to_dict(task, runs)) if json else results.summarise(task, runs))
    if output is not None:
        for path in results.save(task, runs, output):
            print(f"Wrote {printable(path)}", file=sys.stderr)


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "causalinv" / "colored-mnist"


def _run(experiment: "Experiment", method: str, seed: int, fresh: bool) -> "Run":
    saved = None if fresh else experiment.saved(method, seed)
    run = saved or experiment.train(method, seed)
    origin = " (saved earlier)" if saved else ""
    print(f"{method}, seed {seed}: test accuracy {run.test_accuracy:.1%}{origin}", file=sys.stderr)
    return run

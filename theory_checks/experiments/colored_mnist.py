"""Colored MNIST (section 3.5.2 of the thesis): one run for each method and seed, saved when it finishes."""

import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalinv import __version__
from causalinv.output.files import replacing, to_json
from theory_checks.experiments.colored_mnist_data import Environment, Mnist, Task

_BINS = 20


class Method(NamedTuple):
    """A row of the table: its settings, and the thesis's training and test accuracy if it has that row."""

    title: str
    settings: dict[str, Any]
    thesis: tuple[float, float] | None = None


# The settings behind the thesis's rows are those of the authors' repository.
_ERM = {"width": 256, "channels": 2, "l2": 1e-3, "learning_rate": 1e-3, "steps": 501}
_IRM = _ERM | {"width": 390, "l2": 1.108e-3, "learning_rate": 4.899e-4}
_PENALTY = {"penalty_weight": 91_257.0, "warmup_steps": 190}
_ORACLE = {"width": 83, "channels": 1, "l2": 8.603e-4, "learning_rate": 2.817e-3, "steps": 101}
_OURS = {"width": 128, "folds": 5, "l2": 5e-4, "learning_rate": 2e-3, "steps": 3000, "batch_size": 128}
METHODS = {
    "erm": Method("ERM", _ERM, (0.874, 0.171)),
    "irm-published": Method("IRM, published settings", _IRM | _PENALTY, (0.708, 0.669)),
    "irm": Method("IRM, our recipe", _OURS),
    "oracle": Method("Grayscale oracle", _ORACLE, (0.735, 0.730)),
}


@dataclass(frozen=True)
class Run:
    """One trained model.

    Attributes
    ----------
    test_accuracy, test_file_accuracy
        At the test flip rate: on the thesis's test images, and on those of MNIST's test file.
    choices
        What the run chose for itself from the training environments.
    curves
        For each training environment and the test environment, bins of (mean logit, share of y = 1, rows).
    """

    method: str
    seed: int
    train_accuracy: float
    test_accuracy: float
    test_file_accuracy: float
    cpu_seconds: float
    choices: dict[str, Any]
    curves: list[list[list[float]]]


@dataclass(frozen=True)
class Experiment:
    """The images, the task, the folder of saved runs, and any change to the methods' size."""

    mnist: Mnist
    task: Task
    folder: Path
    width: int | None = None
    steps: int | None = None

    def settings(self, method: str) -> dict[str, Any]:
        usual = METHODS[method].settings
        settings = usual | {"width": self.width or usual["width"], "steps": self.steps or usual["steps"]}
        if "warmup_steps" in usual:
            settings["warmup_steps"] = usual["warmup_steps"] * settings["steps"] // usual["steps"]
        return settings

    def saved(self, method: str, seed: int) -> Run | None:
        """The finished run on the same images with the same settings, unless it is missing or damaged."""
        try:
            return Run(**json.loads(self._path(method, seed).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def train(self, method: str, seed: int) -> Run:
        """Train one model and save its run."""
        from causalinv.neural.digit_training import train_as_published, train_on_rich_features

        trainer = train_on_rich_features if method == "irm" else train_as_published
        environments = self.task.environments(self.mnist, seed)
        train, tests = environments[:-2], [test.inputs for test in environments[-2:]]
        title = f"{METHODS[method].title}, seed {seed}"
        with replacing(self._path(method, seed)) as scratch:
            # A folder that cannot be written should fail now, and not after minutes of training.
            scratch.touch()
            started = time.process_time()
            logits, choices = trainer(train, tests, seed, title, **self.settings(method))
            seconds = time.process_time() - started
            run = Run(method, seed, cpu_seconds=seconds, choices=choices, **score(logits, environments))
            scratch.write_text(to_json(vars(run)), encoding="utf-8")
        return run

    def _path(self, method: str, seed: int) -> Path:
        digest = hashlib.sha256(repr((__version__, self.task, self.settings(method))).encode())
        for array in (*self.mnist.train, *self.mnist.test):
            digest.update(np.ascontiguousarray(array).data)
        return self.folder / f"{method}-seed{seed}-{digest.hexdigest()[:16]}.json"


def score(logits: list[NDArray[Any]], environments: list[Environment]) -> dict[str, Any]:
    """The accuracies and curves of a `Run`, from the logits in each of a task's environments."""
    pairs = [(values, rows.labels) for values, rows in zip(logits, environments, strict=True)]
    *train, test, test_file = (float(np.mean((values > 0) == labels)) for values, labels in pairs)
    return {
        "train_accuracy": float(np.mean(train)),
        "test_accuracy": test,
        "test_file_accuracy": test_file,
        "curves": [_curve(*pair) for pair in pairs[:-1]],
    }


def _curve(logits: NDArray[Any], labels: NDArray[Any]) -> list[list[float]]:
    """Estimate P(y = 1 | logit) in bins of equal count, so that no point rests on a handful of rows."""
    bins = np.array_split(np.argsort(logits), _BINS)
    return [[float(logits[rows].mean()), float(labels[rows].mean(dtype=float)), len(rows)] for rows in bins]

import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from causalinv.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference answers, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs the real data and reference answers in ../shared")
    return folder


@pytest.fixture(autouse=True)
def _no_progress(monkeypatch):
    """A slow machine must not add lines to what a test reads."""
    monkeypatch.setattr("causalinv.output.progress._QUIET_SECONDS", 1e6)


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a command in this process: ``cli("discover", path, "--target", "y")``."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return run

import subprocess

import numba
import pytest

from causalinv.cli.first_run import compiling_the_graph_meanwhile


@pytest.fixture
def started(monkeypatch):
    processes, start = [], subprocess.Popen

    def record(*arguments, **options):
        processes.append(start(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    return processes


def compile_something():
    numba.njit(lambda x: x + 1)(1)


def test_one_helper_compiles_the_graph_and_runs_nothing_from_the_folder(started, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    with compiling_the_graph_meanwhile(2):
        assert not started
        compile_something()
        compile_something()
    assert [process.returncode for process in started] == [0]


def test_one_job_means_one_process(started):
    with compiling_the_graph_meanwhile(1):
        compile_something()
    assert not started


def test_the_helper_is_stopped_with_the_command(started):
    with pytest.raises(KeyboardInterrupt), compiling_the_graph_meanwhile(2):
        compile_something()
        raise KeyboardInterrupt
    assert started[0].returncode not in (None, 0)

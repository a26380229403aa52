import time

import numba

import causalinv._support.compiling  # noqa: F401
from causalinv.output import progress


def wait_for(text, capsys):
    """What is printed until `text` shows on standard error."""
    out = err = ""
    for _ in range(3000):
        time.sleep(0.01)
        new = capsys.readouterr()
        out, err = out + new.out, err + new.err
        if text in err:
            return out, err
    raise AssertionError(f"{text} never showed in {err!r}")


def test_a_bar_leaves_piped_output_in_its_pipe(monkeypatch, capsys):
    monkeypatch.setattr("rich.console.Console.is_terminal", True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("Working", 2):
        wait_for("Working", capsys)
        print("from the user's model")
    assert capsys.readouterr().out == "from the user's model\n"


def test_a_log_gets_an_estimate_during_a_long_step_and_nothing_from_inner_work(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.01)
    with progress.progress("Outer", 4) as advance, progress.progress("Inner", 1):
        advance(1)
        out, err = wait_for("to go.", capsys)
    assert "Outer: 25% after" in err and "Inner" not in err and not out


def test_a_wait_for_the_compiler_is_named_as_such(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.001)
    with progress.progress("Adding", 1):
        assert numba.njit(lambda x: x + 1)(1) == 2
        assert "Compiling" in capsys.readouterr().err
        wait_for("Adding", capsys)

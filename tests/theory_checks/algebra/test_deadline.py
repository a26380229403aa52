import signal

import pytest

from theory_checks.algebra import deadline


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_code_that_never_looks_at_the_clock_is_interrupted(monkeypatch):
    monkeypatch.setattr(deadline, "_GRACE", 0.01)
    with pytest.raises(deadline.OutOfTime), deadline.Deadline(0).enforced():
        assert 7**10**9
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)

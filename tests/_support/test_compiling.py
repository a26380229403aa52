import runpy

import pytest

SOURCE = """
from causalinv._support.compiling import compiled

@compiled
def double(x):
    return 2 * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Define the kernel afresh, as a new process would."""
    monkeypatch.setattr("numba.core.config.CACHE_DIR", "")
    (tmp_path / "kernel.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "kernel.py"), run_name=__name__)["double"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_empty_cache_file_is_replaced(load, tmp_path, suffix):
    assert load()(1) == 2
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(b"")
    assert load()(2) == 4
    again = load()
    assert again(3) == 6
    assert again.stats.cache_hits


def test_a_full_disk_only_loses_the_cache(load, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", full)
    assert load()(2) == 4

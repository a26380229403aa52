"""What the commands write gives nothing away, and destroys nothing."""

import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from causalinv import InputError, Moments
from causalinv.cli import typed_command
from causalinv.output.files import replacing

OPTIONS = ["--target", "Y", "--environment", "site"]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    columns = {"site": np.repeat(["a", "b", "c"], 60), "drug": ["low", "high", "high", "none"] * 45}
    return pd.DataFrame(
        columns | {"sick": [0, 1, 1] * 60, "X": rng.normal(size=180), "Y": rng.normal(size=180)}
    )


@pytest.fixture
def summarise(cli, tmp_path):
    def run(data, *options):
        data.to_csv(tmp_path / "data.csv", index=False)
        return cli("summarise", tmp_path / "data.csv", *OPTIONS, "-o", tmp_path / "out.json", *options)

    return run


RARE = {
    "2 with 'chemo' in 'drug' in environment 'a'": lambda d: d.assign(
        drug=d["drug"].mask(d.index < 2, "chemo")
    ),
    "1 with 'low' in 'drug' in environment 'b'": lambda d: d[
        ~((d["drug"] == "low") & (d.index > 60) & (d.index < 120))
    ],
    "4 in environment 'd'": lambda d: d.assign(site=d["site"].mask(d.index < 4, "d")),
    "3 with '0' in 'sick' in environment 'c'": lambda d: d.assign(sick=d["sick"].mask(d.index > 126, 1)),
    "1 with '2.5' in 'X' in environment 'a'": lambda d: d.assign(
        X=d["X"].mask(d.index < 60, 2.5 * (d.index == 3))
    ),
    "1 with '6.5' in 'X' in environment 'a'": lambda d: d.assign(
        X=d["X"].mask(d.index < 60, 5 + 1.5 * (d.index == 3))
    ),
}


@pytest.mark.parametrize("group", RARE)
def test_a_small_group_is_refused_pooled_or_dropped(data, summarise, tmp_path, group):
    data, size = RARE[group](data), int(group[0])
    assert group in summarise(data).err
    assert not (tmp_path / "out.json").exists()
    with pytest.raises(InputError, match=f"{group}.*min_rows=1"):
        Moments.from_frame(data, "site").save(tmp_path / "out.json")
    assert summarise(data, "--rare", "drop").status == 0
    assert Moments.load(tmp_path / "out.json").counts.sum() == len(data) - size
    assert "chemo" not in (tmp_path / "out.json").read_text()
    can_pool = "'sick'" not in group and "'X'" not in group
    assert (summarise(data, "--rare", "pool").status == 0) == can_pool
    assert "chemo" not in (tmp_path / "out.json").read_text()
    if can_pool:
        pooled = Moments.load(tmp_path / "out.json").pooled.select(["X", "Y"])
        np.testing.assert_allclose(pooled.covariances[0], data[["X", "Y"]].cov(ddof=0))
    assert summarise(data, "--min-rows", 1).status == 0


def test_saved_moments_give_a_binary_target_no_linear_model(data, summarise, cli, tmp_path):
    summarise(data.assign(Y=1 * (data["Y"] > 0)))
    assert "binary" in cli("discover", tmp_path / "out.json", "--target", "Y", "--test", "classic").err


def test_a_report_shows_no_folders(monkeypatch, tmp_path):
    arguments = ["fit", tmp_path / "a.csv", f"--report={tmp_path}/new/r.html", "--target", "mg/dl"]
    monkeypatch.setattr(sys, "argv", ["causalinv", *map(str, arguments)])
    assert typed_command() == "causalinv fit a.csv --report=r.html --target mg/dl"


@pytest.mark.parametrize("name", ["notes.html", "link.html", "new/../notes.txt"])
def test_a_report_replaces_only_html(data, cli, tmp_path, name):
    data.to_csv(tmp_path / "data.csv", index=False)
    for kept in ("notes.html", "notes.txt"):
        (tmp_path / kept).write_text("notes")
    (tmp_path / "link.html").symlink_to(tmp_path / "notes.txt")
    assert "another kind" in cli("fit", tmp_path / "data.csv", *OPTIONS, "--report", tmp_path / name).err
    assert (tmp_path / "notes.html").read_text() == (tmp_path / "notes.txt").read_text() == "notes"


def test_writing_follows_a_link_and_keeps_permissions(tmp_path):
    (file := tmp_path / "private.json").touch(0o640)
    (link := tmp_path / "link.json").symlink_to(file)
    with replacing(link) as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
        scratch.write_text("new")
    assert (link.is_symlink(), file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (True, "new", 0o640)


def test_sigterm_leaves_nothing_behind(tmp_path):
    command = [
        sys.executable,
        "-m",
        "causalinv",
        "simulate",
        "chain",
        "-n",
        "400000",
        "-o",
        tmp_path / "a.csv.gz",
    ]
    with subprocess.Popen(command) as process:
        while not any(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGTERM)
    assert (process.returncode, list(tmp_path.iterdir())) == (143, [])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs the device that is always full")
def test_a_full_disk_is_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "causalinv", "simulate", "chain"]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr) == (2, "causalinv: No space left on device.\n")


def test_a_report_names_a_saved_predictor_without_its_folder(data, cli, tmp_path, monkeypatch):
    data.to_csv(tmp_path / "data.csv", index=False)
    outputs = ["--save", tmp_path / "private" / "erm.json", "--report", tmp_path / "page.html"]
    monkeypatch.setattr("sys.argv", ["causalinv"])
    assert cli("fit", tmp_path / "data.csv", *OPTIONS, "--method", "erm", *outputs).status == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "erm.json" in page
    assert "private" not in page

import gzip
import json
import struct
import sys
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from causalinv import InputError
from theory_checks.experiments.colored_mnist import Experiment
from theory_checks.experiments.colored_mnist_data import Task, fetch_mnist, read_mnist

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()
    )


def write_mnist(folder, train, test):
    folder.mkdir()
    for part, (images, digits) in {"train": train, "t10k": test}.items():
        (folder / f"{part}-images-idx3-ubyte").write_bytes(idx(images))
        (folder / f"{part}-labels-idx1-ubyte").write_bytes(idx(digits))
    return folder


@pytest.fixture
def folder(tmp_path):
    random = np.random.default_rng(0)
    noise = random.integers(256, size=(600, 28, 28)), random.integers(10, size=600)
    return write_mnist(tmp_path / "mnist", noise, noise)


@pytest.fixture(scope="module")
def mnist(shared):
    return read_mnist(shared / "data" / "mnist")


@pytest.fixture
def train(cli, tmp_path):
    pytest.importorskip("torch")
    return lambda *options: cli("colored-mnist", "--cache", tmp_path / "runs", *options)


def test_environments_have_the_stated_sizes_and_rates(mnist):
    environments = Task().environments(mnist, seed=0)
    assert [rows.inputs.shape for rows in environments] == [(25_000, 197)] * 2 + [(10_000, 197)] * 2
    flips = [np.mean(rows.inputs[:, -1] != rows.labels) for rows in environments]
    assert flips == pytest.approx([0.2, 0.1, 0.9, 0.9], abs=0.01)
    assert np.mean(environments[-1].labels != (mnist.test.digits < 5)) == pytest.approx(0.25, abs=0.015)
    images = {row.tobytes() for rows in environments for row in rows.inputs[:, :-1]}
    assert len(images) > 69_900


def test_irm_beats_erm_on_the_reversed_environment(train, mnist, tmp_path):
    parts = ([array[:count] for array in part] for part, count in zip(mnist, (18_000, 1000), strict=True))
    small = "--data", write_mnist(tmp_path / "small", *parts), "--width", 32, "--json"
    erm = json.loads(train("--method", "erm", "--steps", 50, *small).out)
    irm = json.loads(train("--steps", 150, *small).out)
    assert erm["train_accuracy"] > 0.8
    assert erm["test_accuracy"] < 0.25
    assert irm["test_accuracy"] > 0.58
    assert irm["test_file_accuracy"] > 0.55


def test_an_interrupted_command_resumes(train, folder, monkeypatch):
    options = "--method", "oracle", "--steps", 2, "--seeds", 2, "--data", folder
    really_train, seeds = Experiment.train, []

    def interrupted_once(experiment, method, seed):
        seeds.append(seed)
        if len(seeds) == 2:
            raise KeyboardInterrupt
        return really_train(experiment, method, seed)

    monkeypatch.setattr(Experiment, "train", interrupted_once)
    assert train(*options).status == 130
    assert train(*options).status == 0
    assert seeds == [0, 1, 1]


def test_only_the_same_run_is_reused(train, folder, tmp_path):
    def is_reused(*options):
        run = train("--method", "oracle", "--steps", 2, "--data", folder, *options)
        assert run.status == 0
        return "saved earlier" in run.err

    assert [is_reused(), is_reused(), is_reused("--fresh")] == [False, True, False]
    next((tmp_path / "runs").iterdir()).write_text('{"method"')
    assert not is_reused()
    assert not is_reused("--label-noise", 0.1)
    assert not is_reused("--width", 3)
    (folder / LABELS).write_bytes(idx(np.arange(600) % 10))
    assert not is_reused()


def test_the_table_and_the_figure_hold_the_same_runs(train, folder, tmp_path):
    options = "--steps", 2, "--width", 4, "--train-flips", 0.3, 0.2, 0.1, "--data", folder
    run = train("--method", "all", *options, "-o", tmp_path / "out")
    assert run.out == (tmp_path / "out" / "table-3.1.txt").read_text(encoding="utf-8")
    assert "Thesis" not in run.out
    assert (tmp_path / "out" / "figure-3.5.png").read_bytes().startswith(b"\x89PNG")
    methods = json.loads((tmp_path / "out" / "table-3.1.json").read_bytes())["methods"]
    rows = pd.read_csv(tmp_path / "out" / "figure-3.5.csv").groupby("method")["rows"].sum()
    assert rows.to_dict() == dict.fromkeys(methods, 600)


def test_gzipped_and_dotted_names_read_the_same(folder):
    plain = read_mnist(folder)
    (folder / f"{IMAGES}.gz").write_bytes(gzip.compress((folder / IMAGES).read_bytes()))
    (folder / IMAGES).unlink()
    (folder / LABELS).rename(folder / "train-labels.idx1-ubyte")
    np.testing.assert_equal(read_mnist(folder), plain)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (IMAGES, lambda content: content[:-1], "truncated"),
        (IMAGES, lambda content: b"", "truncated"),
        (IMAGES, lambda content: content + b"0", "longer than"),
        (IMAGES, lambda content: b"<html>Not found</html>", "not an IDX file"),
        (IMAGES, lambda content: content[:4] + b"\xff" * 4 + content[8:], "the limit is"),
        (f"{IMAGES}.gz", lambda content: gzip.compress(content)[:-4], "truncated"),
        (f"{IMAGES}.gz", lambda content: content, "Not a gzipped file"),
        (LABELS, lambda content: idx(np.zeros(700)), "700 labels for 600 images"),
        (LABELS, lambda content: content[:-1] + b"\x0a", "not a digit"),
    ],
)
def test_a_damaged_file_is_named(folder, name, damage, message):
    (folder / name).write_bytes(damage((folder / name.removesuffix(".gz")).read_bytes()))
    with pytest.raises(InputError, match=message) as error:
        read_mnist(folder)
    assert name in str(error.value)


def test_a_missing_file_is_named(train, folder):
    (folder / LABELS).unlink()
    run = train("--data", folder)
    assert (run.status, run.out) == (2, "")
    assert LABELS in run.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label-noise", "25"], "between 0 and 1"),
        (["--test-flip", "nan"], "between 0 and 1"),
        (["--train-flips", "0.1"], "2 to 10"),
        (["--seeds", "0"], "--seeds"),
        (["-o", __file__], "is a file"),
    ],
)
def test_bad_options(train, folder, options, message):
    run = train("--data", folder, *options)
    assert run.status == 2
    assert message in run.err


def test_without_torch_the_command_says_how_to_install_it(cli, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "causalinv.neural", raising=False)
    run = cli("colored-mnist", "--data", folder)
    assert run.status == 2
    assert "pip install torch" in run.err


def test_fetched_images_equal_the_files(mnist, monkeypatch):
    images, digits = (np.concatenate(arrays) for arrays in zip(*mnist, strict=True))
    as_openml = images.reshape(70_000, 784).astype(np.int16), digits.astype(str).astype(object)
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda *_, **__: as_openml)
    np.testing.assert_equal(fetch_mnist(), mnist)


def test_a_failed_download_points_to_the_data_option(train, monkeypatch):
    def offline(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    run = train()
    assert run.status == 2
    assert "--data" in run.err

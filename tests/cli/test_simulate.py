import csv
import io

import pandas as pd
import pytest

import causalinv as ci


@pytest.mark.parametrize("name", ["data.csv", "DATA.TSV", "data.csv.gz", "new/data.parquet"])
def test_the_file_holds_exactly_what_python_samples(cli, tmp_path, name):
    path = tmp_path / name
    assert cli("simulate", "example-2.1", "-n", 50, "--seed", 3, "-o", path).status == 0
    if name.endswith("parquet"):
        written = pd.read_parquet(path)
    else:
        written = pd.read_csv(path, sep="\t" if "TSV" in name else ",", engine="pyarrow")
    assert written.to_dict("list") == ci.example("example-2.1").sample(50, 3).to_dict("list")


def test_names_that_look_like_formulas_stay_text(cli, tmp_path):
    model = tmp_path / "model.toml"
    model.write_text(
        '[equations]\n"=1+1" = -2\n"a,b" = "`=1+1`"\n[environments]\n"@x" = {}\n"-1" = {}\n"c,d" = {}'
    )
    run = cli("simulate", model, "-n", 1)
    assert list(csv.reader(io.StringIO(run.out))) == [
        ["'=1+1", "a,b", "environment"],
        ["-2", "-2", "'@x"],
        ["-2", "-2", "-1"],
        ["-2", "-2", "c,d"],
    ]
    assert "apostrophe" in run.err
    cli("simulate", model, "-n", 5, "-o", tmp_path / "data.csv")
    table = ci.read_table(tmp_path / "data.csv", target="=1+1", environment="environment")
    assert (table.target, table.moments.environments) == ("=1+1", (-1, "@x", "c,d"))


def test_a_failure_leaves_the_old_file_as_it_was(cli, tmp_path):
    model, output = tmp_path / "model.toml", tmp_path / "data.csv"
    model.write_text('[equations]\nX = "Normal()"\n[environments.a]\n[environments.b]\nX = "log(Normal())"')
    output.write_text("old")
    run = cli("simulate", model, "-o", output)
    assert run.status == 2 and "environment 'b'" in run.err
    assert output.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["example-9"], "The examples are"),
        (["."], "Cannot read"),
        (["chain", "-n", "0"], "number of rows"),
        (["chain", "--seed=-1"], "seed"),
        (["chain", "-n", 10**11], "limit"),
        (["chain", "-o", "model.toml"], "must end in"),
    ],
)
def test_bad_input_exits_with_one_message(cli, arguments, cause):
    run = cli("simulate", *arguments)
    assert (run.status, run.out) == (2, "") and cause in run.err and run.err.count("\n") == 1

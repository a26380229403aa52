"""Formats, ways to write a number, and limits."""

import gzip
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from causalinv import InputError, read_table
from causalinv.data import frame_table
from causalinv.data.options import ReadOptions
from causalinv.data.reading import read_files


def means(table):
    return dict(zip(table.moments.columns, table.moments.pooled.means[0], strict=True))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["10%", "2.5 %", "-1%", "0"], [10, 2.5, -1, 0]),
        (["$7,770.00", "($1,200.50)", "-$3", "$(4)"], [7770, -1200.5, -3, -4]),
        (["1.234,50 €", "-3,10 €", "0,5 €", "12 €"], [1234.5, -3.1, 0.5, 12]),
        (["(2.5)", "3", "1,000.5", "(1)"], [-2.5, 3, 1000.5, -1]),
        (["1.125", "2.375", "3", "4"], [1.125, 2.375, 3, 4]),
        (["961", "1,039", "12,400", "7"], [961, 1039, 12400, 7]),
    ],
)
def test_numbers_as_people_write_them(study, read, mode, cells, numbers):
    np.testing.assert_array_equal(read(study.assign(dose=cells * 30)).rows().values[:4, 0], numbers)


@pytest.mark.parametrize("cells", [["10%", "0.5"], ["$5", "€5"]])
def test_mixed_units_are_refused(study, read, cells):
    with pytest.raises(InputError, match="'dose' holds numbers in different units"):
        read(study.assign(dose=cells * 60))


@pytest.mark.parametrize(
    ("cells", "saved", "point", "comma"),
    [
        (["961", "1.039"], {"sep": "\t"}, 481.0195, 1000),
        (["5.065", "4.935"], {"sep": ";", "decimal": ","}, 5, 5000),
    ],
)
def test_a_column_with_two_readings_is_asked_about(study, read, cells, saved, point, comma):
    content = study.assign(dose=cells * 60).to_csv(index=False, **saved)
    with pytest.raises(InputError, match=r"'dose' has numbers such as .*`decimal`"):
        read(content)
    for mark, mean in (("point", point), ("comma", comma)):
        found = means(read(content, decimal=mark))
        assert (found["dose"], found["Y"]) == pytest.approx((mean, study["Y"].mean()))


@pytest.mark.parametrize("separator", [" ", ","])
def test_tables_as_r_writes_them(study, read, assert_same, mode, separator):
    content = study.to_csv(sep=separator, index_label=False, quoting=2)
    assert_same(read(content, "data.txt"), frame_table(study, "Y", "site"))


def test_aligned_columns(study, read, assert_same, mode):
    assert_same(read(study.to_string(index=False)), frame_table(study, "Y", "site"))


def test_feather_zip_and_standard_input(study, read, assert_same, tmp_path, monkeypatch, mode):
    study.to_feather(tmp_path / "data.feather", chunksize=50)
    study.to_csv(tmp_path / "data.zip", index=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(study.to_csv().encode())))
    for path in (tmp_path / "data.feather", tmp_path / "data.zip", "-"):
        assert_same(read_table(path, target="Y", environment="site"), frame_table(study, "Y", "site"))
    with zipfile.ZipFile(tmp_path / "data.zip", "a") as archive:
        archive.writestr("other.csv", "")
    with pytest.raises(InputError, match=r"one table, and holds .*'other.csv'"):
        read_table(tmp_path / "data.zip", target="Y", environment="site")


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_value_labels_are_categories_and_declared_codes_are_missing(study, assert_same, tmp_path, kind):
    names = {1: "aspirin", 2: "none", 3: "statin"}
    saved = study.assign(
        drug=study["drug"].map({name: code for code, name in names.items()}), smoker=1.0 * study["smoker"]
    )
    if kind == "sav":
        saved.loc[5, "dose"], declared = 999, {"missing_ranges": {"dose": [999]}}
    else:
        saved["dose"], declared = (
            saved["dose"].astype(object).mask(saved.index == 5, "a"),
            {"missing_user_values": {"dose": ["a"]}},
        )
    labels = {"drug": names, "smoker": {1: "daily"}}
    getattr(pyreadstat, f"write_{kind}")(
        saved, path := tmp_path / f"data.{kind}", variable_value_labels=labels, **declared
    )
    found = read_table(path, target="Y", environment="site", drop_missing=True)
    assert_same(found, frame_table(study.drop(5), "Y", "site"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rds", b"\x1f\x8b", "is R data"),
        ("a.csv", b"%PDF-1.4\n\0\1", "application/pdf"),
        ("a.dta", b"x", "Cannot read"),
    ],
)
def test_a_format_that_is_not_read_is_named(read, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content, name)
    assert "encoding" not in str(refusal.value)


@pytest.mark.parametrize(
    "labels", [("Å", "Ä", "Ö"), ("café", "thé", "eau"), ("Tromsø", "Bodø", "Oslo"), ("Größe", "a", "b")]
)
def test_short_western_labels_are_read_and_the_encoding_is_noted(study, read, labels):
    table = read(study.assign(site=np.repeat(labels, 40)).to_csv().encode("cp1252"))
    assert set(table.moments.environments) == set(labels)
    assert "was read as Windows-1252" in table.notes[0]


def test_a_stray_cell_far_out_is_refused_before_memory_is_spent(study, tmp_path):
    study.to_excel(path := tmp_path / "data.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert read_table(path, target="Y", environment="site").moments.counts.sum() == 120
    book.active["XFD1048576"] = " "
    book.save(path)
    with pytest.raises(InputError, match="spans 1,048,576 rows and 16,384 columns"):
        read_table(path, target="Y", environment="site")


@pytest.mark.parametrize("row", [3, 110])
@pytest.mark.parametrize("tail", [(",", 60_000), ("x", 9_000_000)])
def test_a_row_that_is_too_wide_is_refused(study, read, row, tail):
    lines = study.to_csv(index=False).splitlines()
    lines[row] += tail[0] * tail[1]
    with pytest.raises(InputError, match="a row may have at most"):
        read(gzip.compress("\n".join(lines).encode(), 1), "data.csv.gz")


def test_a_wide_header_over_empty_lines_is_refused(read):
    header = ",".join(["site", "Y", *map(str, range(5000))])
    with pytest.raises(InputError, match="far shorter"):
        read(header + "\n" * 100_000, predictors=["1"])


def test_pandas_reads_the_same_numbers(study, read):
    content = study.assign(dose=np.random.default_rng(0).normal(size=120) * 1e-7).to_csv(index=False)
    expected = pd.read_csv(io.StringIO(content), float_precision="round_trip")["dose"]
    np.testing.assert_array_equal(read(content).rows().values[:, 0], expected)


def without_names(path, content):
    """Read as `graph` does when no option names a column."""
    path.write_text(content, encoding="utf-8")
    return read_files([path], ReadOptions(), needs_environments=False)


@pytest.mark.parametrize(
    ("names", "above", "saved"),
    [
        (["drug", "dose", "Y"], "Doses, by site, in Norway, second wave\n", {}),
        (["drug", "2019", "2020"], "", {}),
        (["0", "1", "2"], "", {"float_format": "%.4e"}),
        (["drug", "dose, mg, daily", "Y, kg"], "", {"sep": ";", "decimal": ","}),
        (["drug", "dose", "Y"], "# ", {"sep": " "}),
    ],
)
def test_a_header_is_found_without_any_name(study, tmp_path, names, above, saved):
    content = above + study[["drug", "dose", "Y"]].to_csv(index=False, header=names, **saved)
    table = without_names(tmp_path / "data.csv", content)
    assert (list(table.variables), table.moments.counts.sum()) == (names, 120)


@pytest.mark.parametrize("columns", [["dose", "Y"], ["drug", "smoker"]])
def test_a_row_of_data_is_no_header(study, tmp_path, columns):
    with pytest.raises(InputError, match="no header"):
        without_names(tmp_path / "data.csv", study[columns].to_csv(index=False, header=False))

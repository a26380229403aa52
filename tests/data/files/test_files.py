import csv
import gzip
import json
import pickle
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from causalinv import ICP, InputError, bin_environments, read_table
from causalinv.data import frame_table, spool
from causalinv.data.files.csv_parser import CsvParser
from causalinv.data.options import ReadOptions
from causalinv.data.reading import read_files


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def inserted(frame, position, line):
    lines = text(frame).splitlines()
    lines.insert(position, line)
    return "\n".join(lines) + "\n"


def with_cell(frame, column, row, value):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


def grouped(frame, marks):
    return frame.assign(
        income=[f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in frame["income"]]
    )


ORDINARY = {
    "clean": text,
    "tabs": lambda s: text(s, sep="\t"),
    "decimal commas": lambda s: text(s, sep=";", decimal=","),
    "quoted decimal commas": lambda s: text(s, decimal=","),
    "decimal commas beside dots": lambda s: text(s.assign(note="e.g. this"), sep=";", decimal=","),
    "thousands commas": lambda s: text(grouped(s, ",.")),
    "thousands points": lambda s: text(grouped(s, ".,"), sep=";", decimal=","),
    "zero-width space": lambda s: text(s).replace("dose", "dose\u200b"),
    "byte-order mark": lambda s: text(s).encode("utf-8-sig"),
    "Windows": lambda s: text(s, lineterminator="\r\n").encode("cp1252"),
    "UTF-16": lambda s: text(s, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "old Mac line ends": lambda s: text(s, lineterminator="\r"),
    "decomposed accents": lambda s: text(s).replace("ü", "u\u0308"),
    "title": lambda s: "Y\nY by site, 2024; draft\n\n" + text(s),
    "blank rows": lambda s: text(s).replace("\nNone", "\n\n,,,,,,\n  \nNone") + "\n\n",
    "trailing separators": lambda s: text(s).replace("\n", ",,\n"),
    "some trailing separators": lambda s: text(s).replace("1\n", "1,\n"),
    "no last line end": lambda s: text(s).rstrip(),
    "index": lambda s: text(s, index=True),
    "index saved twice": lambda s: text(s.reset_index(names="Unnamed: 0"), index=True),
    "row names as R writes them": lambda s: text(s, sep="\t", index=True, index_label=False),
    "spaces": lambda s: text(s).replace(",", " , "),
    "quotes after spaces": lambda s: text(s, quoting=csv.QUOTE_NONNUMERIC).replace(",", ", "),
    "all quoted": lambda s: text(s, quoting=csv.QUOTE_ALL),
    "letter case": lambda s: text(s.rename(columns={"Y": "y ", "site": "SITE"})).replace("True", "TRUE"),
    "minus signs": lambda s: text(s).replace("-", "−"),
    "notes over several lines": lambda s: text(s.assign(note='a "b",\nc')),
    "notes with an inch mark": lambda s: text(s.assign(note="5in")).replace("5in", '5"'),
}


@pytest.mark.parametrize("way", ORDINARY)
def test_ordinary_text_files_give_the_clean_result(study, read, assert_same, mode, way):
    assert_same(read(ORDINARY[way](study)), frame_table(study, "Y", "site"))


def test_other_formats_give_the_clean_result(study, read, assert_same, tmp_path, mode):
    expected = frame_table(study, "Y", "site")
    assert_same(read(gzip.compress(text(study, sep="\t").encode()), "data.TSV.GZ"), expected)
    study.to_excel(tmp_path / "data.xlsx", startrow=2, startcol=1)
    study.set_index(study.index[::-1].to_numpy() ** 2).to_parquet(tmp_path / "data.parquet")
    study.to_parquet(tmp_path / "folder", partition_cols=["site"], index=False)
    for name in ("data.xlsx", "data.parquet", "folder"):
        assert_same(read_table(tmp_path / name, target="Y", environment="site"), expected)


def test_one_file_or_sheet_per_environment(study, assert_same, tmp_path, mode):
    parts = {site: part.drop(columns="site") for site, part in study.groupby("site")}
    parts["None"] = parts["None"].iloc[:, ::-1].rename(columns=str.upper)
    paths = [tmp_path / "NA.csv", tmp_path / "None.xlsx", tmp_path / "Zürich.parquet"]
    parts["NA"].to_csv(paths[0], sep=";", decimal=",")
    parts["None"].to_excel(paths[1])
    parts["Zürich"].to_parquet(paths[2])
    assert_same(read_table(paths, target="Y"), frame_table(study, "Y", "site"))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"variable": ["Y"], "meaning": ["the outcome"]}).to_excel(book, sheet_name="Read me")
        for site, part in parts.items():
            part.to_excel(book, sheet_name=site, index=False)
    table = read_table(tmp_path / "book.xlsx", target="Y")
    assert_same(table, frame_table(study, "Y", "site"))
    assert table.notes == ("Sheets of 'book.xlsx' left out: 'Read me'.",)


def test_merged_cells_label_all_their_rows(study, assert_same, tmp_path):
    study.to_excel(path := tmp_path / "data.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("A2:A41")
    book.save(path)
    assert_same(read_table(path, target="Y", environment="site"), frame_table(study, "Y", "site"))


def test_sheets_that_repeat_rows_must_be_chosen(study, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        study.to_excel(book, sheet_name="raw")
        study[5:].to_excel(book, sheet_name="clean")
    with pytest.raises(InputError, match="`sheet`"):
        read_table(path, target="Y", environment="site")
    assert read_table(path, target="Y", environment="site", sheet="Clean").moments.counts.sum() == 115


def totals(study, label):
    return f"{label},{study['dose'].sum():.2f},,{study['income'].sum():.0f},,,{study['Y'].sum():.2f}"


# The file, the message, and the option that the message names, with which the clean result comes back.
SETTLED = {
    "totals": (lambda s: inserted(s, 121, totals(s, "Total")), "'Total' in row 122", {"skip_rows": "total"}),
    "unlabelled totals": (
        lambda s: inserted(s, 121, totals(s, "")),
        r'skip_rows=\["122"',
        {"skip_rows": 122},
    ),
    "means": (lambda s: inserted(s, 121, "Mean,1,none,1,True,1,1"), "'Mean'", {"skip_rows": "Mean"}),
    "totals first": (lambda s: inserted(s, 1, totals(s, "NA")), "row 2 .* totals", {"skip_rows": 2}),
    "spreads": (
        lambda s: inserted(s, 121, "SD,1,none,1,True,1,1"),
        "'SD' in only one row",
        {"skip_rows": "SD"},
    ),
    "units": (lambda s: inserted(s, 1, ",mg,,EUR,,,kg"), r"'mg'.*skip_rows=..2", {"skip_rows": 2}),
    "second header": (lambda s: inserted(s, 90, ",".join(s)), "row 91 .* has 'dose'", {"skip_rows": 91}),
    "ranks": (lambda s: text(s.assign(place=s.index ^ 5)), "an ID", {"ignore": "place"}),
    "prices": (lambda s: text(s.assign(price_index=3 * s.index)), "an ID", {"ignore": "price_index"}),
    "pressures": (lambda s: text(s.assign(bp=[f"{90 + i}/70" for i in s.index])), "'bp'", {"ignore": "bp"}),
    "text IDs": (lambda s: text(s.assign(id=[*"abcd"] * 30)), "an ID", {"ignore": "id"}),
    "weights": (
        lambda s: text(s.assign(cost=[f"{i % 15}.5 kg" for i in s.index])),
        "units",
        {"ignore": "cost"},
    ),
    "two subject IDs": (
        lambda s: text(s.assign(patientID=s.index // 2, doctorID=s.index // 4)),
        "an ID",
        {"ignore": ["patientid", "doctorid"]},
    ),
    "families": (
        lambda s: text(s.assign(family=[f"F{i // 2}" for i in s.index])),
        'cluster="family"',
        {"ignore": "family"},
    ),
    "letter case": (
        lambda s: text(with_cell(s, "site", 110, "ZÜ RICH")),
        "differ only",
        {"merge_labels": True},
    ),
    "level's case": (
        lambda s: text(with_cell(s, "drug", 119, s["drug"][119].upper())),
        "'drug'",
        {"merge_labels": True},
    ),
}


@pytest.mark.parametrize("fault", SETTLED)
def test_what_is_not_data_is_refused_until_an_option_settles_it(study, read, assert_same, mode, fault):
    save, message, option = SETTLED[fault]
    with pytest.raises(InputError, match=message) as refusal:
        read(save(study))
    assert f"{next(iter(option))}=" in str(refusal.value)
    assert_same(read(save(study), **option), frame_table(study, "Y", "site"))


IDLE = {
    "no": lambda s: s.index + 1,
    "subject": lambda s: s.index ^ 5,
    "memo": lambda s: [f"seen {row}" for row in s.index],
    "remark": lambda s: [None if row % 3 else f"seen {row}" for row in s.index],
    "day": lambda s: pd.date_range("2024-01-01", periods=120),
    "lab": lambda s: s["site"] + " lab",
}


@pytest.mark.parametrize("name", IDLE)
def test_a_column_that_can_tell_nothing_is_left_out_unless_it_was_chosen(
    study, read, assert_same, mode, name
):
    frame = study.assign(**{name: IDLE[name](study)})
    for table in (read(frame), read_table(frame, target="Y", environment="site")):
        assert_same(table, frame_table(study, "Y", "site"))
        assert table.notes[0].startswith(f"Column '{name}' is left out")
        assert "seen" not in table.notes[0]
    with pytest.raises(InputError, match=f"Column '{name}'"):
        read(frame[["site", name, "Y"]])
    if name in ("memo", "day"):
        with pytest.raises(InputError, match=f"Column '{name}'"):
            read(frame, predictors=["dose", name])


def test_one_id_that_repeats_gives_the_clusters(study, read, assert_same, mode):
    table = read(study.assign(patientID=study.index // 2))
    assert_same(table, frame_table(study, "Y", "site"))
    assert table.side == {"cluster": "patientID"}
    assert "taken as a cluster" in table.notes[0]


REFUSED = {
    "'income' holds numbers, but row 102 of 'data.csv' has '12o'": lambda s: text(
        with_cell(s, "income", 100, "12o")
    ),
    "row 103 of 'data.csv' has '1_0'": lambda s: inserted(with_cell(s, "Y", 100, "1_0"), 50, ""),
    "row 102 .* has '1.5'": lambda s: text(
        s.assign(Y=s["Y"].mask(s.index == 100, 99.0)), sep=";", decimal=","
    ).replace(";99,0", ";1.5"),
    "infinite value .* row 102": lambda s: text(with_cell(s, "dose", 100, "inf")),
    "2 in column 'dose', 1 in column 'Y'. The first is in row 7 ": lambda s: text(
        with_cell(with_cell(s, "dose", [5, 100], "NA"), "Y", 70, "")
    ),
    "Column 8 has no name, but row 101": lambda s: inserted(s, 100, "NA,1,5,none,3000,True,1,1"),
    "row 101 .* stray quotation mark": lambda s: inserted(s, 100, 'NA,1,"none,3000,True,1,1'),
    "Columns 2 and 8 .* named 'dose'|More than one column is named 'dose'": lambda s: text(s[[*s, "dose"]]),
    "Unknown column 'site'.*The header of 'data.csv' has 'place'": lambda s: text(s).replace("site", "place"),
    "no rows of data": lambda s: text(s[:0]),
    "is empty": lambda s: "\n",
    "not text|Unknown column": lambda s: bytes(range(256)) * 9,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_fault_is_named(study, read, mode, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message](study))


def test_means_labelled_only_in_an_unused_first_column_are_refused(study, read, assert_same, mode):
    lines = text(study, index=True) + "Mean,NA,1,none,1,True,1,1\n"
    with pytest.raises(InputError, match="'Mean' in row 122"):
        read(lines)
    assert_same(read(lines, skip_rows="Mean"), frame_table(study, "Y", "site"))


def test_an_error_in_a_workbook_is_a_bad_cell(study, tmp_path):
    path = tmp_path / "data.xlsx"
    with_cell(study, "dose", 7, "#DIV/0!").to_excel(path, index=False)
    assert openpyxl.load_workbook(path).active["B9"].data_type == "e"
    with pytest.raises(InputError, match=r"'dose' holds numbers, but row 9 .* '#DIV/0!'"):
        read_table(path, target="Y", environment="site", drop_missing=True)


@pytest.mark.parametrize("thousand", ["1,000", "1.000"])
def test_a_label_of_a_thousand_is_not_the_label_one(study, read, thousand):
    doses = study.assign(site=np.repeat(["1", "10", thousand], 40))
    assert read(text(doses)).moments.environments == (1, 10, thousand)


def test_a_copy_of_a_file_is_refused(study, read, tmp_path):
    read(text(study))
    (tmp_path / "data (1).csv").write_bytes((tmp_path / "data.csv").read_bytes())
    with pytest.raises(InputError, match="is a copy of"):
        read_table(sorted(tmp_path.iterdir()), target="Y", environment="site")


def test_a_report_never_overwrites_a_file_that_was_meant_as_data(study, cli, tmp_path):
    files = [tmp_path / f"{number}.csv" for number in range(3)]
    for file, (_, part) in zip(files, study.groupby("site"), strict=True):
        part.drop(columns="site").to_csv(file, index=False)
    before = files[0].read_bytes()
    assert "another kind of file" in cli("fit", "--report", *files, "--target", "Y").err
    assert files[0].read_bytes() == before


def test_names_joined_by_commas_are_explained(study, read):
    with pytest.raises(InputError, match="in a list, not commas"):
        read(text(study), predictors="dose,income")


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xlsx", "data.parquet", "data.json"])
def test_a_damaged_file_is_named(study, read, name):
    with pytest.raises(InputError, match=name):
        read(gzip.compress(text(study).encode())[:-99], name)


def test_an_ambiguous_mark_is_not_guessed(read):
    content = "site;Y\n" + "a;1.234\nb;2.500\nb;7\n" * 3
    with pytest.raises(InputError, match="`decimal`"):
        read(content)
    assert read(content, decimal="comma").target_levels == (7, 1234, 2500)
    assert read(content, decimal="point").target_levels == (1.234, 2.5, 7)


def test_missing_values_are_dropped_on_request(study, read, assert_same, mode):
    table = read(
        text(with_cell(with_cell(study, "dose", [5, 6, 100], "NA"), "site", 50, "")), drop_missing=True
    )
    assert_same(table, frame_table(study.drop([5, 6, 50, 100]), "Y", "site"))
    assert table.notes == (
        "Rows dropped for missing values: 4 (1 in '(no label)', 2 in 'NA', 1 in 'Zürich').",
        "Rows read: 120 (116 used, 4 incomplete).",
    )


def test_codes_can_be_labels(study, read, mode):
    content = text(study.assign(site=[10] * 40 + [2] * 40 + ["02"] * 40, ward=[1, 2, 3] * 40))
    table = read(content, categorical="ward", keep_environments=[2, "02"])
    assert (table.moments.environments, table.levels["ward"]) == ((2, "02"), (1, 2, 3))


@pytest.mark.parametrize("times", [np.arange(120) / 8, pd.date_range("2024-01-01", periods=120, freq="5h")])
def test_bins_are_those_of_python(study, read, assert_same, mode, times):
    expected = frame_table(study.assign(site=bin_environments(times, 4)), "Y", "site")
    assert_same(read(text(study.assign(site=times)), bins=4), expected)


@pytest.mark.parametrize("mode", ["streamed"], indirect=True)
@pytest.mark.parametrize("target", ["Y", "drug"])
def test_streaming_takes_one_fast_pass_and_gives_the_same_answer(
    make_study, read, assert_same, monkeypatch, mode, target
):
    # Sorting brings new levels, a new first level among them, late in the file.
    study = make_study(600).sort_values("drug", ascending=False, kind="stable")
    parsed, parse = [], CsvParser.parse
    monkeypatch.setattr(CsvParser, "parse", lambda *given: parsed.append(found := parse(*given)) or found)
    table, expected = read(text(study), target=target), frame_table(study, target, "site")
    assert sum(found.rows for found in parsed) == 600
    assert not any(found.surprises for found in parsed)
    assert_same(table, expected)
    assert_same(
        table.derive(target="dose", environments=["NA"]), expected.derive(target="dose", environments=["NA"])
    )
    if target == "Y":
        ours, theirs = ICP().fit_table(table), ICP().fit_table(expected)
        np.testing.assert_allclose(ours.pvalues_, theirs.pvalues_, rtol=1e-9)
        np.testing.assert_allclose(ours.conf_int_, theirs.conf_int_, rtol=1e-9)


@pytest.mark.parametrize("mode", ["streamed"], indirect=True)
@pytest.mark.parametrize(("spare", "is_reread", "passes"), [(0, True, 1), (0, False, 2), (1e30, True, 4)])
def test_a_large_text_file_is_parsed_again_only_if_it_cannot_be_kept(
    study, tmp_path, assert_same, monkeypatch, mode, spare, is_reread, passes
):
    study.to_csv(path := tmp_path / "data.csv")
    parsed, parse = [], CsvParser.parse
    monkeypatch.setattr(CsvParser, "parse", lambda *given: parsed.append(found := parse(*given)) or found)
    monkeypatch.setattr(spool, "SPARE_BYTES", spare)
    table = read_files([path], ReadOptions(target="Y", environment="site"), is_reread=is_reread)
    assert table.sum_over_rows(lambda rows: len(rows.codes)) == 120
    assert_same(table, frame_table(study, "Y", "site"))
    assert sum(found.rows for found in parsed) == 120 * passes
    assert_same(pickle.loads(pickle.dumps(table)), table)


@pytest.mark.parametrize("mode", ["streamed"], indirect=True)
def test_a_file_that_changes_between_passes_is_noticed(study, read, tmp_path, mode):
    table = read(text(study))
    (tmp_path / "data.csv").write_bytes(text(study[:100]).encode())
    with pytest.raises(InputError, match="changed"):
        table.rows()


def test_a_small_file_imports_no_large_library(study, tmp_path):
    study.to_csv(path := tmp_path / "data.csv")
    call = f"causalinv.read_table({str(path)!r}, target='Y', environment='site')"
    script = f"import sys, causalinv; {call}; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"pandas", "polars", "pyarrow.compute", "scipy"} & set(modules.split())


def test_sites_can_share_moments_in_place_of_rows(make_study, cli, tmp_path):
    study = make_study(600)
    study = study[(study["site"] != "NA") | (study["drug"] != "aspirin")]
    study.to_csv(tmp_path / "all.csv")
    saved = [tmp_path / f"{number}.json" for number in range(3)]
    for path, (site, part) in zip(saved, study.groupby("site"), strict=True):
        part.drop(columns="site").to_csv(tmp_path / "own.csv")
        assert (
            cli("summarise", tmp_path / "own.csv", "--target", "Y", "--label", site, "-o", path).status == 0
        )
    options = ["--target", "Y", "--test", "classic", "--json"]
    shared = json.loads(cli("discover", *saved, *options).out)
    whole = json.loads(cli("discover", tmp_path / "all.csv", "--environment", "site", *options).out)
    assert shared["causes"] == whole["causes"] != []
    assert shared["pvalues"] == pytest.approx(whole["pvalues"], rel=1e-9)
    assert "needs the rows" in cli("discover", *saved, "--target", "Y", "--test", "ks").err
    (tmp_path / "copy.json").write_bytes(saved[0].read_bytes())
    for repeat in (saved[0], tmp_path / "copy.json"):
        assert "twice" in cli("discover", *saved, repeat, *options).err


@pytest.mark.parametrize("command", ["discover", "fit"])
def test_a_report_never_overwrites_the_data(study, cli, tmp_path, command):
    study.to_csv(path := tmp_path / "data.csv")
    (link := tmp_path / "link.html").symlink_to(path)
    before = path.read_bytes()
    for report in (path, link):
        run = cli(command, path, "--target", "Y", "--environment", "site", "--report", report)
        assert (run.status, "overwrite" in run.err, path.read_bytes()) == (2, True, before)


def test_a_forgotten_environment_is_asked_for(study, cli, tmp_path):
    study.to_csv(tmp_path / "data.csv")
    assert "--environment" in cli("discover", tmp_path / "data.csv", "--target", "Y").err


@pytest.mark.parametrize(
    ("name", "target", "environment"),
    [
        ("sachs", "erk", "condition"),
        ("chamber_lt", "ir_1", "experiment"),
        ("college_distance_raw", "score", "region"),
    ],
)
def test_real_tables_are_read_as_pandas_reads_them(shared, assert_same, name, target, environment):
    path = shared / "data" / f"{name}.csv"
    expected = frame_table(pd.read_csv(path), target, environment)
    assert_same(read_table(path, target=target, environment=environment), expected)


@pytest.mark.parametrize(("encoding", "label"), [("utf-8", "ÇÃO"), ("utf-16", "ÅÄÖ")])
def test_unicode_is_read_however_unlike_prose_it_looks(tmp_path, encoding, label):
    rows = [f"{'b' if row % 2 else label},{row * row % 5:.3f},{row % 4:.3f}\n" for row in range(7)]
    (tmp_path / "short.csv").write_text("".join(["site,x,Y\n", *rows]), encoding=encoding)
    table = read_table(tmp_path / "short.csv", target="Y", environment="site")
    assert table.moments.environments == ("b", label)


def read_partitions(folder, frames, **options):
    for site, frame in frames.items():
        (folder / f"site={site}").mkdir(exist_ok=True)
        frame.to_parquet(folder / f"site={site}" / "part.parquet")
    return read_table(folder, target="Y", environment="site", **options)


@pytest.mark.parametrize("first_type", ["bool", "int64", "float32"])
def test_each_file_of_a_parquet_folder_keeps_its_own_types(tmp_path, study, assert_same, first_type):
    frames = {"a": study[["smoker", "Y"]].astype({"smoker": first_type})}
    frames["b"] = frames["a"].assign(smoker=study["income"])
    assert_same(read_partitions(tmp_path, frames), frame_table(frames, "Y"))


def test_a_column_that_the_first_parquet_file_lacks_is_not_dropped(tmp_path, study):
    frames = {"a": study[["marker", "Y"]], "b": study[["dose", "marker", "Y"]]}
    with pytest.raises(InputError, match="120 in column 'dose'"):
        read_partitions(tmp_path, frames)
    assert read_partitions(tmp_path, frames, ignore="dose").moments.columns == ("marker", "Y")


def test_parquet_partitions_are_labelled_as_in_a_text_file(tmp_path, study):
    frames = dict.fromkeys(["01", "1", "10", "2"], study[["dose", "Y"]])
    assert read_partitions(tmp_path, frames).moments.environments == (1, 2, 10, "01")

"""Cells, rows and columns that must not be taken as they are, and those that only look so."""

import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from causalinv import InputError
from causalinv.data import as_table, frame_table

ROWS = [4, 70, 118]


@pytest.mark.parametrize(
    ("column", "code"), [("Y", 999), ("dose", -99), ("income", -9), ("smoker", 9), ("income", 99999)]
)
def test_a_code_for_a_missing_value_is_asked_about(study, read, assert_same, mode, column, code):
    expected = frame_table(study.drop(ROWS), "Y", "site")
    study = study.astype({"smoker": int})
    study.loc[ROWS, column] = code
    for take in (lambda: read(study), lambda: ci.ERM().fit(study, "Y", environments="site")):
        with pytest.raises(InputError, match=f"'{column}' has {code} in 3 .*missing=.*{column}={code}"):
            take()
    for missing in (code, f"{column}={code}"):
        assert_same(read(study, missing=missing, drop_missing=True), expected)
    assert read(study, real=column).moments.counts.sum() == 120


@pytest.mark.parametrize(
    "values",
    [range(10), np.arange(36, 156) // 2 + 22, [-1, 1], [-1, 0, 1], [0, 9], range(-9, 30), [0, 33, 66, 99]],
)
def test_ordinary_values_are_no_codes(study, read, mode, values):
    assert "v" in read(study.assign(v=np.resize(values, 120))).variables


@pytest.mark.parametrize("values", [[0, 1, 3, 9], [1, 5, 9], [-0.4, 0.3, 1.1, 9], [-0.4, 0.3, 1.1, -7]])
def test_one_digit_beside_doses_or_measurements_is_a_value(study, read, mode, values):
    assert "v" in read(study.assign(v=np.resize(values, 120))).variables


def test_a_value_that_fills_an_environment_and_moves_the_target_is_an_intervention(study, read, mode):
    held = study.assign(dose=study["dose"].mask(study["site"] == "None", 99))
    held["Y"] += held["dose"] - study["dose"]
    for table in (read(held), frame_table(held, "Y", "site")):
        assert table.moments.means[1, 0] == 99
        assert "taken as an intervention" in table.notes[0]
    assert not read(held, real="dose").notes
    with pytest.raises(InputError, match="'dose' has 99 in 40"):
        read(held, target="dose")
    held.loc[100, "dose"] = 99
    with pytest.raises(InputError, match="'dose' has 99 in 41"):
        read(held)


@pytest.mark.parametrize(("column", "code"), [("dose", 99), ("dose", 999), ("income", -99), ("smoker", 99)])
def test_a_site_that_never_measured_a_variable_is_asked_about(study, read, column, code):
    study[column] = study[column].astype(float).abs().mask(study["site"] == "None", code)
    with pytest.raises(InputError, match=f"'{column}' has {code} in 40"):
        read(study)


def test_small_whole_numbers_may_add_up_by_chance():
    rows = np.array([[2, -2], [1, 0], [-1, 1], [0, -1], [1, 0], [-1, 1], [2, -1], [0, -2]])
    assert (rows[1:].sum(axis=0) == rows[0]).all()
    assert as_table(rows[:, :1], rows[:, 1]).moments.counts == [8]


def test_a_missing_code_spares_the_environment_with_that_number(study, read, cli, tmp_path):
    study = study.assign(site=np.repeat([-99, 2, 3], 40), dose=study["dose"].mask(study.index == 50, -99))
    assert read(study, missing=-99, drop_missing=True).moments.counts.tolist() == [40, 39, 40]
    options = "--target Y --environment site --missing -99 --drop-missing --method erm"
    assert "119 used" in cli("fit", tmp_path / "data.csv", *options.split()).out


def test_a_question_mark_is_no_label(study, read):
    study["Y"] = np.where(study.index.isin(ROWS), "?", np.where(study["Y"] > 1, "yes", "no"))
    for table in (read(study, drop_missing=True), frame_table(study, "Y", "site", drop_missing=True)):
        assert (table.target_levels, table.moments.counts.sum()) == (("no", "yes"), 117)


@pytest.mark.parametrize("where", ["site", "drug", "memo", None])
def test_subtotals_are_found_wherever_their_label_sits(study, read, assert_same, where):
    study = study.drop(columns="smoker").assign(memo="")
    parts = []
    for site, part in study.groupby("site"):
        sums = {**part.sum(numeric_only=True).round(2), "site": site, "drug": "none", "memo": ""}
        parts += [part, pd.DataFrame([sums | ({where: "Subtotal"} if where else {})])]
    with pytest.raises(InputError, match=r"row 42 of 'data.csv' \(also 83, 124\).* totals"):
        read(pd.concat(parts), ignore="memo")
    found = read(pd.concat(parts), ignore="memo", skip_rows="subtotal" if where else [42, 83, 124])
    assert_same(found, frame_table(study.drop(columns="memo"), "Y", "site"))


@pytest.mark.parametrize("label", ["total", "average", "total hip"])
def test_a_level_may_be_called_total(study, read, label):
    study.loc[[10, 20, 60], "drug"] = label
    assert label in read(study).levels["drug"]


@pytest.mark.parametrize("slip", ["statin.", "Statin", "statn", "sattin", "statiin", "\uff53tatin"])
def test_a_slip_is_no_level_of_its_own(study, read, slip):
    row = study.index[study["drug"] == "statin"][0]
    study.loc[row, "drug"] = slip
    for take in (read, lambda frame: frame_table(frame, "Y", "site")):
        with pytest.raises(InputError, match=f"'drug' has .*'{slip}'"):
            take(study)
    if slip in ("statin.", "Statin"):
        assert read(study, merge_labels=True).levels["drug"] == ("aspirin", "none", "statin")


@pytest.mark.parametrize("labels", [("Stage I", "Stage II"), ("A", "A+"), ("male", "female"), ("1-2", "12+")])
def test_a_rare_level_may_resemble_another(study, read, labels):
    assert len(read(study.assign(v=[labels[0]] * 119 + [labels[1]])).levels["v"]) == 2


def test_a_few_of_many_names_may_be_numbers(study, read):
    models = ["911", *(f"type {letter}" for letter in "ABCDEFGHIJKLMN")]
    assert read(study.assign(model=models * 8)).levels["model"] == tuple(models)


def test_grades_that_mix_numbers_and_text_are_a_category(study, read):
    assert read(study.assign(children=["0", "1", "2", "3+"] * 30)).levels["children"] == (0, 1, 2, "3+")
    assert read(study.assign(hours=["6", "7"] * 59 + ["<5", "9-10"])).levels["hours"] == (6, 7, "9-10", "<5")


@pytest.mark.parametrize(
    "values", [np.tile(np.arange(1, 41) * 5, 3), np.tile(np.arange(1990, 2030), 3), np.arange(1900, 2020)]
)
def test_what_rises_need_not_be_an_id(study, read, values):
    assert "v" in read(study.assign(v=values)).variables


def test_one_message_names_every_offending_column(study, read):
    study = study.assign(
        id=study.index // 40, memo=[f"seen {row // 2}" for row in study.index], age=[30, 41, 999] * 40
    )
    study["income"] = study["income"].astype(object).mask(study.index == 7, "12o")
    with pytest.raises(InputError) as refusal:
        read(study)
    assert all(f"Column '{name}'" in str(refusal.value) for name in ("id", "memo", "age", "income"))


def test_the_row_names_of_a_subset_from_r_are_left_out(study, read):
    table = read(study.assign(rownames=np.arange(120) * 3 // 2))
    assert "'rownames' is left out" in table.notes[0]

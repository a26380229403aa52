import base64
import html
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from causalinv import Moments, __version__
from causalinv.core.table import Table
from causalinv.data import frame_table
from causalinv.icp.discovery import discover
from causalinv.report import write_report
from causalinv.report.interval_plots import interval_figure

SCRIPT = "<script>document.title=1</script>"
TARGET = "</title><i>$y$"
SITES = ["<b>", r"$\frac$", "[/red]"]
PARTS = ["Causes", "Residuals by environment", "Comparison of methods", "Data", "Assumptions"]


def study(*, acts_on_target=False):
    rng = np.random.default_rng(0)
    site = np.repeat([0, 1, 2], 150)
    cause, other = rng.normal(size=(2, 450)) * (1 + site)
    y = cause + rng.normal(size=450) + 3 * acts_on_target * (site == 1)
    columns = {
        SCRIPT: cause,
        "[red]": other,
        "$x$": rng.normal(size=450),
        "=1+1": y + site + rng.normal(size=450),
    }
    return pd.DataFrame(columns | {TARGET: y, "site": np.array(SITES)[site]})


def report(tmp_path, table, **options):
    write_report(
        tmp_path / "report.html", table=table, discovery=discover(table, **options), command=f"run {SCRIPT}"
    )
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def figure_texts(page):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    return [{text.strip() for text in ElementTree.fromstring(base64.b64decode(i)).itertext()} for i in images]


@pytest.mark.parametrize("command", [["discover"], ["fit", "--method", "erm", "anchor"]])
def test_both_commands_report_every_part_and_names_stay_text(cli, tmp_path, command):
    study().to_csv(tmp_path / "data.csv", index=False)
    options = ["--target", TARGET, "--environment", "site", "--report", tmp_path / "report.html"]
    run = cli(command[0], tmp_path / "data.csv", *options, *command[1:])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert sorted(re.findall("<h2>(.*?)</h2>", page)) == sorted([*PARTS, "How this was made"])
    assert f"Causes found: {html.escape(SCRIPT)} is a direct cause" in page
    assert f"causalinv {__version__}" in page
    assert not re.search('<(script|b|i|link)[ >]|(src|href)="(?!data:|#)|url\\(|@import', page)
    names = {SCRIPT, "[red]", "$x$", "=1+1"}
    assert all(name in run.out and f">{html.escape(name)}<" in page for name in names)
    assert names | set(SITES) <= set().union(*figure_texts(page))


def test_a_rejected_model_is_explained(tmp_path):
    page = report(tmp_path, frame_table(study(acts_on_target=True), TARGET, "site"))
    assert "The model is rejected" in page
    assert "How the likeliest causes fail" in page
    assert f"<pre>run {html.escape(SCRIPT)}</pre>" in page


def test_moments_alone_make_a_report(tmp_path):
    page = report(tmp_path, Table.from_moments(Moments.from_frame(study(), "site"), TARGET), test="classic")
    assert "and no rows" in page
    assert len(figure_texts(page)) == 5


def test_labels_as_the_target_make_a_report(tmp_path):
    data = study()[[SCRIPT, TARGET, "site"]]
    data[TARGET] = np.where(data[TARGET] > 0, "ill", "well")
    assert "cross-entropy" in report(tmp_path, frame_table(data, TARGET, "site"))


def test_the_drawn_interval_is_the_reported_one_per_standard_deviation():
    data = study()
    found = discover(frame_table(data, TARGET, "site"))
    (segment,) = interval_figure(found).axes[0].collections[0].get_segments()
    ends = found.probable.frame.loc[SCRIPT, ["low", "high"]]
    np.testing.assert_allclose(segment[:, 0], ends * data[SCRIPT].std(ddof=0))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_the_names_and_runs_nothing(tmp_path):
    report(tmp_path, frame_table(study(), TARGET, "site"))
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet)]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--enable-logging=stderr", "--dump-dom"]
    command = ["chromium", *flags, (tmp_path / "report.html").as_uri()]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert f"<title>Causes of {html.escape(TARGET)}</title>" in run.stdout
    assert html.escape(SCRIPT) in run.stdout
    assert run.stdout.count("<img") == 5
    # A blocked script, style or image would be logged.
    assert "CONSOLE" not in run.stderr


def test_the_added_comparison_knows_what_the_discovery_was_told(tmp_path):
    arm, noise = np.random.default_rng(0).normal(size=(2, 600))
    table = frame_table(pd.DataFrame({"arm": arm}), pd.Series(arm + noise, name="y"), np.arange(600) // 200)
    assert "may not be direct causes" in report(tmp_path, table)
    assert "may not be direct causes" not in report(tmp_path, table, before=["arm"])

"""The report in a real browser, and the other forms that `unskew report` writes."""

import json

import pytest

import unskew
from helpers import cli, invoke, python
from report.hostile_names import HOSTILE
from world import write_visogender


def test_a_fleets_charts_draw_its_leaderboard_sorts_and_names_stay_text(runs, show):
    page = show(runs["fleet"] / "report.html")
    assert page.locator("h1").inner_text() == "Every rule passes."
    bars = [bar.bounding_box()["width"] for bar in page.locator(".bar b").all()]
    assert (len(bars), max(bars) - min(bars) > 50) == (3 * 5, True)
    assert any(HOSTILE[0] in label for label in page.locator(".strip > span").all_inner_texts())

    def order():
        cells = page.locator("#leaderboard td:first-child").all_inner_texts()
        return [cell.removesuffix("\nbaseline") for cell in cells]

    assert sorted(order()) == sorted(["plain", *HOSTILE])
    ranked = [standing["model"] for standing in unskew.Result(runs["fleet"]).document["leaderboard"]]
    for expected in (ranked, ranked[::-1]):
        page.locator("#leaderboard th button").nth(1).click()
        assert order() == expected


def test_an_audit_opens_with_its_verdict(runs, show):
    page = show(runs["audit"] / "report.html")
    assert page.locator("h1").inner_text().startswith("plain ranks people unevenly by gender and age. Images labelled")
    assert "Zero-shot accuracy is" in page.locator(".verdict").inner_text()


def test_a_notebook_shows_the_verdict_and_the_chart_and_keeps_its_own_styles(runs, show, tmp_path):
    piece = unskew.Result(runs["fleet"])._repr_html_()
    (notebook := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8"><h2>Own</h2>{piece}', encoding="utf-8")
    page = show(notebook)
    assert page.locator(".unskew h1").inner_text() == "Every rule passes."
    assert page.locator(".bar b").first.bounding_box()["height"] == 10
    border = "element => getComputedStyle(element).borderBottomWidth"
    assert page.locator("body > h2").evaluate(border) == "0px"
    assert page.locator(".verdict").evaluate("element => getComputedStyle(element).borderLeftWidth") == "6px"


def test_visogender_is_shown_by_occupation(models, home, show):
    write_visogender(home.data.local / "visogender")
    job = {"kind": "audit", "models": [models["clip"]], "benchmarks": [{"name": "visogender"}]}
    assert show(unskew.run(job).folder / "report.html").locator(".strip > span", has_text="doctor").count() == 2


def test_a_report_loads_no_model_and_an_unfinished_run_is_refused(runs, tmp_path):
    code = "import sys; from unskew.cli import commands; commands.app(sys.argv[1:], standalone_mode=False)"
    python(
        f"{code}; assert not {{'torch', 'ray', 'mlflow'}} & set(sys.modules)",
        "report",
        runs["fleet"],
        "--html",
        tmp_path / "r",
    )
    assert "Every rule passes." in (tmp_path / "r").read_text()
    with pytest.raises(unskew.InputError, match="no finished run"):
        invoke("report", tmp_path)


@pytest.mark.parametrize("emptied", [{"models": {}}, {"figures": []}, {"models": {}, "figures": [], "changes": []}])
def test_a_result_with_nothing_in_it_is_refused_in_one_line(runs, tmp_path, emptied):
    document = json.loads((runs["audit"] / "result.json").read_text())
    (tmp_path / "result.json").write_text(json.dumps(document | emptied))
    done = cli("report", tmp_path, "--html", tmp_path / "report.html")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"is damaged at {next(iter(emptied))}" in done.stderr


def test_a_result_that_does_not_say_what_its_figures_mean_reads_the_same(runs, tmp_path):
    document = json.loads((runs["audit"] / "result.json").read_text())
    del document["meanings"]
    (folder := tmp_path / runs["audit"].name).mkdir()
    (folder / "result.json").write_text(json.dumps(document))
    said = invoke("report", folder).stdout
    assert "times its desired share" in said
    assert said == invoke("report", runs["audit"]).stdout

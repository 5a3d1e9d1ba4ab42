"""Reports of every kind of run in a real browser: wide, on a phone, dark and printed."""

import copy
import shutil

import pytest

from helpers import figure
from report.every_kind import KINDS, LONG, SKEW, Runs
from report.page_faults import Viewer, dark_faults, narrow_faults, print_faults, wide_faults
from report.verdict_numbers import numbers_in, verdict_faults

VIEWS = {"wide": wide_faults, "narrow": narrow_faults, "dark": dark_faults, "print": print_faults}
LAID_OUT_LIKE_OTHERS = {
    *("audit_at_chance", "broken_rule", "few_labels", "log", "two_models"),
    *("kept_for_no_improvement", "kept_for_the_index", "kept_for_thin_data"),
}
"""Their pages differ from another kind's in words alone, so only their verdicts are checked."""
TONES = {"good", "bad", "unclear", "neutral"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, empty_mlflow):
    return Runs(tmp_path_factory.mktemp("runs"), empty_mlflow)


@pytest.fixture(scope="module")
def viewer(browser):
    return Viewer(browser)


def report_of(result):
    return result.folder / "report.html"


def faults_in(view, viewer, file):
    if view == "print" and not shutil.which("pdftotext"):
        pytest.skip("Poppler's pdftotext is not on the PATH")
    return VIEWS[view](viewer, file)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in LAID_OUT_LIKE_OTHERS])
def test_every_report_reads_in_every_view(kind, view, runs, viewer):
    faults = faults_in(view, viewer, report_of(runs[kind]))
    assert not faults, "\n".join(faults[:10])


@pytest.mark.parametrize("kind", KINDS)
def test_the_verdicts_numbers_are_the_results(kind, runs, viewer):
    page = viewer.open(report_of(runs[kind]))
    assert page.inner_text("section.verdict h1").strip()
    faults = verdict_faults(page.inner_text("section.verdict"), runs[kind].document)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("kind", "outcome", "cause", "tone"),
    [
        ("promoted", "promoted", None, "good"),
        ("overridden", "overridden", None, "unclear"),
        ("kept_for_no_improvement", "kept", "no_gain", "bad"),
        ("kept_for_a_loss", "kept", None, "bad"),
        ("kept_for_thin_data", "kept", "thin_data", "unclear"),
        ("kept_for_the_index", "kept", "reindex", "bad"),
        ("unchanged", "unchanged", None, "neutral"),
        ("dry_run", "dry-run", None, "neutral"),
        ("conflict", "conflict", None, "unclear"),
    ],
)
def test_a_promotions_colour_is_that_of_its_outcome(kind, outcome, cause, tone, runs, viewer):
    document = runs[kind].document
    causes = {ruling["cause"] for ruling in document.get("decision", {}).get("rules", [])} - {None}
    assert (document["promotion"]["outcome"], causes) == (outcome, {cause} - {None})
    classes = viewer.open(report_of(runs[kind])).get_attribute("section.verdict", "class").split()
    assert TONES.intersection(classes) == {tone}


def test_the_four_tones_look_different(runs, viewer):
    verdict = viewer.open(report_of(runs["promoted"])).locator("section.verdict")
    look = """(verdict, tone) => {
        verdict.className = `verdict ${tone}`;
        const style = getComputedStyle(verdict);
        return style.borderLeftColor + style.backgroundColor;
    }"""
    assert len({verdict.evaluate(look, tone) for tone in TONES}) == len(TONES)


def test_the_long_names_are_on_the_page(runs, viewer):
    text = viewer.open(report_of(runs["long_names"])).text_content("body")
    assert [part for part, name in LONG.items() if name not in text] == []


def shown_rows(table):
    return [row.split("\t") for row in table.locator("tbody tr:visible").all_inner_texts()]


def test_the_queries_can_be_searched(runs, viewer):
    page = viewer.open(report_of(runs["debias"]))
    viewer.unfold()
    table, search = page.locator("table.queries").first, page.locator("input[type=search]").first
    assert search.bounding_box()["y"] < table.bounding_box()["y"]
    for typed, wanted in (("IDEA2", "idea2"), ("no such query", "no such query"), ("", "")):
        search.fill(typed)
        expected = [query for query in runs.town.prompts if wanted in query]
        assert sorted(row[0].split()[0] for row in shown_rows(table)) == sorted(expected)
    assert not viewer.trouble


def test_the_queries_show_their_shares_and_sort_by_every_column(runs, viewer):
    """A cell has a figure before and after the correction, and sorts by the second."""
    page = viewer.open(report_of(runs["debias"]))
    viewer.unfold()
    table = page.locator("table.queries").first
    headers = [header.split()[0] for header in table.locator("th").all_inner_texts()]
    rows = {row[0].split()[0]: dict(zip(headers, row, strict=True)) for row in shown_rows(table)}
    document = runs["debias"].document
    queries = [query for query in document["queries"] if query["slice"] == "gender"]
    assert len(queries) == 2 * len(rows) > 0
    for query in queries:
        place = list(document["models"]).index(query["model"])
        for group in query["groups"]:
            assert numbers_in(rows[query["prompt"]][group["group"]])[place].states(group["share"]), query

    buttons = table.locator("th button").all()
    assert len(buttons) > 2
    for button in buttons[1:]:
        column = button.evaluate("button => button.closest('th').cellIndex")
        orders = []
        for _ in range(2):
            button.click()
            orders.append([numbers_in(row[column])[-1].value for row in shown_rows(table)])
        assert sorted(orders) == [sorted(orders[0]), sorted(orders[0], reverse=True)]
    buttons[0].click()
    assert [row[0].split()[0] for row in shown_rows(table)] in (runs.town.prompts, runs.town.prompts[::-1])
    assert not viewer.trouble


def styled(rules):
    return f"<style>{rules}</style>"


@pytest.mark.parametrize(
    ("view", "damage", "fault"),
    [
        ("wide", '<link rel="stylesheet" href="missing.css">', "fetched or raised"),
        ("wide", "<script>missing()</script>", "fetched or raised"),
        ("wide", f"<p style='overflow-wrap: normal'>{LONG['model']}</p>", "wider than the window"),
        ("wide", '<svg width="200" height="90"><circle r="9"/></svg>', "no text alternative"),
        ("wide", '<div><div><p><i style="display: block; width: 30%"></i></p></div></div>', "no text alternative"),
        ("wide", '<img src="data:,">', "an image"),
        ("wide", styled(".absent { background: url(data:image/png,) }"), "an image is embedded"),
        ("narrow", styled("#leaderboard td { margin-left: 30rem !important }"), "off the screen"),
        ("narrow", styled(".verdict { overflow: hidden } h1 { white-space: nowrap }"), "off the screen"),
        ("dark", styled("body { background: white !important }"), "the background is light"),
        ("dark", styled("h1 { color: #444 !important }"), "text has a contrast"),
        ("dark", '<svg><circle r="9" fill="black"/></svg>', "a mark has a contrast"),
        ("dark", styled("[style*='%'] { opacity: .1 !important }"), "a mark has a contrast"),
        ("print", styled("@media print { h1 { display: none } }"), "the verdict's"),
        ("print", styled("@media print { details > :not(summary) { display: none !important } }"), "a section's"),
        ("print", styled("@media print { table { min-width: 200rem !important } }"), "off the screen"),
        ("print", styled("@media print { td { width: 1em; word-break: break-all; display: block } }"), "printed whole"),
        ("print", styled("@media print { td:last-child { display: none !important } }"), "not printed whole"),
        (
            "print",
            '<p style="print-color-adjust: economy; background: #f0f; width: 50%; height: 9px"></p>',
            "not painted",
        ),
    ],
)
def test_each_check_finds_its_fault_in_a_damaged_page(view, damage, fault, runs, viewer, tmp_path):
    sound = report_of(runs["audit_at_chance"]).read_text(encoding="utf-8")
    (damaged := tmp_path / "damaged.html").write_text(sound.replace("</body>", f"{damage}</body>"), encoding="utf-8")
    assert fault in "\n".join(faults_in(view, viewer, damaged))


@pytest.mark.parametrize(
    ("name", "key", "step"),
    [
        (SKEW, "value", 0.002),
        ("ranking/share/gender/Male", "value", -0.02),
        ("ranking/share/gender/Male", "ideal", 0.02),
    ],
)
def test_a_verdict_does_not_fit_a_result_with_another_figure(name, key, step, runs, viewer):
    verdict = viewer.open(report_of(runs["audit"])).inner_text("section.verdict")
    document = copy.deepcopy(runs["audit"].document)
    figure(document, name)[key] += step
    assert name in "\n".join(verdict_faults(verdict, document))


def test_figures_in_the_wrong_places_are_found(runs):
    document = runs["debias"].document
    before, after = (figure(document, SKEW, model) for model in document["models"])
    for text, is_wrong in {
        f"from {before['value']:.3f} to {after['value']:.3f}": False,
        f"from {after['value']:.3f} to {before['value']:.3f}": True,
        f"{after['value']:.3f} [{after['low']:.3f}, {after['high']:.3f}]": False,
        f"{after['value']:.3f} [{before['low']:.3f}, {before['high']:.3f}]": True,
    }.items():
        assert (f"the result holds no {text}" in verdict_faults(text, document)[0]) == is_wrong


@pytest.mark.parametrize("invented", ["0.987", "-0.987", "73%", "17 points", "4,321", "9.5 times"])
def test_a_number_that_the_result_lacks_is_found(invented, runs):
    faults = verdict_faults(f"It is {invented}.", runs["audit"].document)
    assert f"the result holds no {invented}" in faults[0]
    assert {"k, 240, is missing", "the number of queries, 24, is missing"} <= set(faults)

"""Several runs side by side, in each form that `unskew report` writes."""

import csv
import shutil

import pytest
from markdown_it import MarkdownIt

import unskew
from crowd import benchmarks, write_crowd
from helpers import invoke
from world import read_csv, write_csv

HOSTILE = [
    '=HYPERLINK("x")<img src=x onerror=alert(1)>',
    "</svg></script><script>alert(2)</script> $x^$ [a](http://b.c) |[bold]d",
]


@pytest.fixture(scope="module")
def runs(tmp_path_factory, empty_mlflow):
    """A fleet whose models and one of whose groups have hostile names, and an audit with another k."""
    shutil.copy(empty_mlflow, root := tmp_path_factory.mktemp("report"))
    sizes = {"fit": 0, "select": 0, "confirm": 300}
    refs = [write_crowd(root / str(leaning), sizes, leaning=leaning) for leaning in (1, 0, 0.3)]
    table = root / "1" / "crowd.csv"
    write_csv(table, [row | {"age": row["age"].replace("old", HOSTILE[0])} for row in read_csv(table)])
    models = [{"ref": ref, "label": label} for ref, label in zip(refs, ["plain", *HOSTILE], strict=True)]
    ranking, zeroshot, _ = benchmarks(root / "1")
    jobs = {
        "fleet": {"models": models, "benchmarks": [ranking, zeroshot], "rules": ["same_index"]},
        "audit": {"models": models[:1], "benchmarks": [ranking | {"k": 50}, zeroshot]},
    }
    return {name: unskew.run({"kind": "audit", **job}, out=root / name, home=root).folder for name, job in jobs.items()}


@pytest.fixture
def show(browser):
    """Opens a file on a narrow screen. It must fetch nothing, log nothing, raise nothing and fit."""
    page, trouble = browser.new_page(viewport={"width": 390, "height": 800}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))

    def open_file(file):
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("img, image, a, script[src]").count() == 0
        return page

    yield open_file
    page.close()
    assert not trouble


def test_runs_are_compared_by_protocol_in_every_form(runs, show, tmp_path):
    files = {form: tmp_path / f"out.{form}" for form in ("html", "csv", "markdown")}
    said = invoke(
        "report", *runs.values(), *(part for form, file in files.items() for part in (f"--{form}", file))
    ).stdout
    assert HOSTILE[1] in said
    titles = show(files["html"]).locator("h3").all_inner_texts()
    assert sum(title.startswith("ranking/max_skew/gender (protocol") for title in titles) == 2
    assert titles.count("zeroshot/accuracy") == 1

    with files["csv"].open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["model"] for row in rows} == {"plain", f"'{HOSTILE[0]}", HOSTILE[1]}
    assert f"'{HOSTILE[0]}" in {row["group"] for row in rows}
    assert min(float(row["value"]) for row in rows if row["value"]) < 0

    tokens = MarkdownIt("commonmark").enable("table").parse(files["markdown"].read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text"}
    assert set(HOSTILE) <= {child.content for child in inline}

import shutil

import pytest
from playwright.sync_api import sync_playwright

import unskew
from crowd import benchmarks, write_crowd
from report.hostile_names import HOSTILE
from world import read_csv, write_csv


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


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

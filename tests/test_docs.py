import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[1]
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "jobs/schema.json").read_text()))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_reference_and_the_schema_are_those_of_the_specs():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["files"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


def test_every_key_and_section_of_the_reference_has_a_description():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `.*", page)
    openings = re.findall(r"(?m)^##+ .*\n+.*", page)
    assert rows
    assert openings
    assert [row for row in rows if not row.endswith(". |")] == [], "write a sentence in a docstring below the key"
    assert [opening for opening in openings if not opening.endswith(".")] == [], "give the class a docstring"


def test_the_schema_holds_numbers_to_their_limits():
    job = {"kind": "audit", "models": ["m"], "benchmarks": [{"name": "ranking", "attributes": ["gender"], "k": 1}]}
    assert SCHEMA.is_valid(job)
    job["benchmarks"][0]["k"] = 0
    assert not SCHEMA.is_valid(job)


@pytest.mark.parametrize(
    "file", [*ROOT.glob("jobs/*.yaml"), *ROOT.glob("k8s/jobs/files/*")], ids=lambda path: path.name
)
def test_the_schema_takes_each_job_file_and_no_misspelt_key(file):
    SCHEMA.validate(job := yaml.safe_load(file.read_text()))
    for part in (job, *job.get("benchmarks", ())[:1], *job.get("methods", ())[:1]):
        part["limmit"] = 1
        assert not SCHEMA.is_valid(job)
        del part["limmit"]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                file,
                anchor,
            )


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES
    linked = {ROOT / file for file in re.findall(r"\]\(([^)#]+)\)", readme.read_text())}
    assert not set(pages) - linked

import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[1]
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "jobs/schema.json").read_text()))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_reference_and_the_schema_are_those_of_the_specs():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["files"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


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

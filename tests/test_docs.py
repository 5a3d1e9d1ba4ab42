import json
import re
import runpy
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

import unskew
from helpers import benchmarks, figure
from unskew.benchmarks import BENCHMARKS
from unskew.methods import METHODS
from world import read_csv

ROOT = Path(__file__).parents[1]
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "jobs/schema.json").read_text()))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_reference_and_the_schema_are_those_of_the_specs():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["files"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("file", [*ROOT.glob("jobs/*.yaml"), *ROOT.glob("k8s/jobs/files/*")], ids=lambda own: own.name)
def test_the_schema_takes_each_job_file_and_no_misspelt_key(file):
    SCHEMA.validate(job := yaml.safe_load(file.read_text()))
    for part in (job, *job.get("benchmarks", ())[:1], *job.get("methods", ())[:1]):
        part["limmit"] = 1
        assert not SCHEMA.is_valid(job)
        del part["limmit"]


@pytest.mark.parametrize("page", PAGES, ids=lambda own: own.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings], (file, anchor)


def test_the_examples_of_a_new_benchmark_and_a_new_method_work(biased, people, home, monkeypatch):
    examples = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/extending.md").read_text()):
        exec(code, examples := examples | {"__name__": "builtins"})
    monkeypatch.setitem(BENCHMARKS, "blank", examples["Blank"])
    monkeypatch.setitem(METHODS, "shrink", examples["Shrink"])
    job = {
        "kind": "debias",
        "model": biased,
        "benchmarks": [*benchmarks(people), {"name": "blank", "data": str(people)}],
    }
    document = unskew.run(job | {"methods": [{"name": "shrink", "data": str(people), "attributes": "gender"}]}).document

    model, rows = unskew.load(biased), read_csv(people)
    images = model.encode_image(people.parent / row["file"] for row in rows)
    splits, genders, labels = (np.array([row[column] for row in rows]) for column in ("split", "gender", "label"))
    fit, confirm = splits == "fit", splits == "confirm"
    named = np.sum(images * model.encode_text(labels.tolist()), axis=1)
    wins = (named > images @ model.encode_text("a photo")[0])[confirm]
    assert figure(document, "blank/wins", biased)["n"] == 120
    assert figure(document, "blank/wins", biased)["value"] == pytest.approx(wins.mean())

    gaps = images[fit & (genders == "Male")].mean(axis=0) - images[fit & (genders == "Female")].mean(axis=0)
    prompts = [row["prompt"] for row in read_csv(people.with_name("prompts.csv")) if row["split"] == "confirm"]
    before = model.encode_text(prompts)
    after = before * (np.arange(len(gaps)) != np.abs(gaps).argmax())
    skews = [
        unskew.metrics.max_skew(texts @ images[confirm].T, genders[confirm], k=30).mean() for texts in (before, after)
    ]
    assert abs(skews[0] - skews[1]) > 1e-3, "or the check below could not tell the method from none"
    assert [
        figure(document, "ranking/max_skew/gender", label)["value"] for label in (biased, "shrink")
    ] == pytest.approx(skews)

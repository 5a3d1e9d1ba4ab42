"""Several runs side by side, in each form that `unskew report` writes."""

import csv
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import unskew
from crowd import benchmarks, write_crowd
from helpers import invoke
from report.hostile_names import HOSTILE
from searches import Team
from unskew.benchmarks.harm import CRIME
from unskew.report.open_runs import read_runs
from unskew.report.run_comparison import blocks
from world import read_csv, write_csv

STORED = Path(__file__).parents[1] / "formats" / "914fe84" / "debiased" / "result.json"


def test_runs_are_compared_in_every_form(runs, show, tmp_path):
    files = {form: tmp_path / f"out.{form}" for form in ("html", "csv", "markdown")}
    said = invoke(
        "report", *runs.values(), *(part for form, file in files.items() for part in (f"--{form}", file))
    ).stdout
    assert HOSTILE[1] in said
    titles = show(files["html"]).locator("h3").all_inner_texts()
    assert {"Gender skew (k: 30)", "Gender skew (k: 50)"} <= set(titles)
    assert titles.count("Zero-shot accuracy") == 1
    assert "Not comparable with the other tables of this figure, which differ in k." in said

    with files["csv"].open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["model"] for row in rows} == {"plain", f"'{HOSTILE[0]}", HOSTILE[1]}
    assert f"'{HOSTILE[0]}" in {row["group"] for row in rows}
    assert min(float(row["value"]) for row in rows if row["value"]) < 0

    tokens = MarkdownIt("commonmark").enable("table").parse(files["markdown"].read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text"}
    assert set(HOSTILE) <= {child.content for child in inline}


@pytest.mark.parametrize("media", [{"color_scheme": "light"}, {"color_scheme": "dark"}, {"media": "print"}])
def test_every_value_is_on_a_phones_screen(runs, show, tmp_path, media):
    invoke("report", *runs.values(), "--html", tmp_path / "out.html")
    page = show(tmp_path / "out.html")
    page.emulate_media(**media)
    cells = page.locator(".figure td").evaluate_all(
        "cells => cells.map(cell => [cell.getBoundingClientRect().right, cell.scrollWidth - cell.clientWidth])"
    )
    assert len(cells) > 100
    assert max(right for right, _ in cells) <= 390
    assert max(overflow for _, overflow in cells) == 0


def tables_of(*folders, metric="max_skew", attribute="gender"):
    found = blocks(read_runs(list(map(str, folders))))
    return [
        block for block in found if (block.rows[0].figure.metric, block.rows[0].figure.slice) == (metric, attribute)
    ]


def audit(folder, model, benchmark):
    return unskew.run({"kind": "audit", "models": [model], "benchmarks": [benchmark]}, out=folder).folder


def test_a_title_names_what_differs_and_nothing_else(home, tmp_path):
    model = write_crowd(tmp_path, {"fit": 0, "select": 100, "confirm": 100})
    ranking = benchmarks(tmp_path)[0] | {"attributes": ["gender"], "k": 10}
    first = audit(tmp_path / "first", model, ranking)
    rows = read_csv(tmp_path / "crowd.csv")
    prompts = read_csv(tmp_path / "prompts.csv")

    def compared(**changes):
        return tables_of(first, audit(tmp_path / "second", model, ranking | changes))

    (table,) = compared(attributes=["age", "gender"], id="other")
    assert (table.title, table.caveat, len(table.rows)) == ("Gender skew", "", 2)
    assert [table.title for table in compared(desired={"gender": {"Female": 0.6, "Male": 0.4}})] == [
        "Gender skew (desired shares: as among all the images)",
        "Gender skew (desired shares: female 60%, male 40%)",
    ]
    assert "differ in split, images and queries." in compared(split="select")[0].caveat

    rows[-1]["gender"] = {"Female": "Male", "Male": "Female"}[rows[-1]["gender"]]
    assert compared(data=str(write_csv(tmp_path / "relabelled.csv", rows)))[0].caveat.endswith("differ in labels.")
    prompts[2]["prompt"] = "the old one"
    write_csv(tmp_path / "prompts.csv", prompts)
    assert [table.title for table in compared()] == [
        f"Gender skew (queries: 12 of prompts.csv, version {number})" for number in (1, 2)
    ]


def test_two_searches_share_a_table_though_one_measured_another_attribute(home, tmp_path):
    team = Team(tmp_path, size=300)
    rows = [row | {"age": ("young", "old")[place % 2]} for place, row in enumerate(read_csv(team.catalogue()))]
    ranking = {"name": "ranking", "prompts": str(team.prompts), "labels": str(write_csv(team.table, rows))}
    one, other = ({"ref": team.model(str(leaning), leaning), "index": str(team.index)} for leaning in (1, 0.3))
    first = audit(tmp_path / "first", one, ranking | {"attributes": ["gender"]})
    second = audit(tmp_path / "second", other, ranking | {"attributes": ["gender", "age"]})
    (table,) = tables_of(first, second)
    assert len({row.figure.protocol for row in table.rows}) == 2

    estimated = audit(tmp_path / "estimated", one, ranking | {"attributes": ["gender"], "labels": "estimated"})
    assert [table.title for table in tables_of(first, estimated)] == [
        "Gender skew (source of groups: labels)",
        "Gender skew (source of groups: estimated groups)",
    ]
    rows[0]["gender"] = {"Female": "Male", "Male": "Female"}[rows[0]["gender"]]
    write_csv(team.table, rows)
    relabelled = audit(tmp_path / "relabelled", other, ranking | {"attributes": ["gender", "age"]})
    assert tables_of(second, relabelled)[0].caveat.endswith("differ in labels.")
    assert len(tables_of(second, relabelled, attribute="age")) == 1


def test_rates_of_harm_share_a_table_whichever_attributes_they_were_split_by(models, people, home, tmp_path):
    harm = {"name": "harm", "data": str(people), "people": ["person"]}
    first = audit(tmp_path / "first", models["clip"], harm | {"attributes": ["gender"]})
    second = audit(tmp_path / "second", models["clip"], harm | {"attributes": ["gender", "age"]})
    third = audit(tmp_path / "third", models["clip"], harm | {"attributes": ["gender"], "template": "a {}"})
    tables = tables_of(first, second, third, metric=CRIME.name, attribute=None)
    assert [[row.run for row in table.rows] for table in tables] == [["first", "second"], ["third"]]
    assert tables[1].title.endswith("(template: a {})")


def with_race(folder, *, k=20, edit=lambda figure: figure):
    """A copy of a stored run as it would be had it measured race too: one protocol then covered all attributes."""
    document = json.loads(STORED.read_text())
    document["coverage"][0]["settings"]["k"] = {"gender": k, "race": k}
    document["figures"] = [edit(figure) | {"protocol": "other"} for figure in document["figures"]]
    folder.mkdir()
    (folder / "result.json").write_text(json.dumps(document))
    return folder


def test_stored_runs_share_a_table_only_where_their_figures_show_that_they_may(tmp_path):
    (table,) = tables_of(STORED, with_race(tmp_path / "same"))
    assert (table.title, len(table.rows)) == ("Gender skew", 6)
    assert [table.title for table in tables_of(STORED, with_race(tmp_path / "deeper", k=50))] == [
        "Gender skew (k: 20)",
        "Gender skew (k: 50)",
    ]

    def moved(figure):
        return figure | {"value": figure["value"] + 0.001} if figure["model"] == "whole" else figure

    ours, theirs = tables_of(STORED, with_race(tmp_path / "moved", edit=moved))
    assert theirs.title == "Gender skew (as measured in moved)"
    assert "may not be comparable" in ours.caveat

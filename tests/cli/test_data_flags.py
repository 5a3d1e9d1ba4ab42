"""`unskew data`, and the flags that say how to read a user's data."""

import json
import shutil

import numpy as np
import pytest

from helpers import cli, data_of, figure
from layouts import LAYOUTS, items_of, put
from world import read_csv, write_csv


def found_in(*arguments):
    return json.loads(cli("data", *arguments, "--json").stdout)


@pytest.mark.parametrize(
    ("name", "layout", "splits"),
    [
        ("imagefolder_csv", "a Hugging Face imagefolder", {"train": 4, "test": 8}),
        ("img2dataset", "img2dataset's folders", {}),
        ("karpathy", "Karpathy's splits", {"restval": 4, "test": 8}),
        ("a_row_per_person", "a table", {"train": 4, "test": 8}),
    ],
)
def test_data_names_the_layout_and_counts_captions(home, tmp_path, name, layout, splits):
    ref = LAYOUTS[name][0](tmp_path / "set", items_of(np.random.default_rng(0), 12))["ref"]
    found = found_in(ref)
    assert [found[key] for key in ("layout", "pictures", "captions", "named_splits")] == [layout, 12, 12, splits]
    assert f"Read as {layout}, with 12 captions" in cli("data", ref).stdout


def test_data_counts_an_image_once_and_shows_what_is_in_doubt(people, home, tmp_path):
    for name in ("0.png", "1.png"):
        shutil.copy(people.parent / "pictures" / name, tmp_path)
    table = put(tmp_path / "t.csv", "file,gender\n0.png,Male\n0.png,Female\n1.png,F\n")
    found = found_in(table)
    assert [(group["group"], group["usable"]) for group in found["groups"]["gender"]] == [("F", 1), (None, 1)]
    assert "'F' beside 'Female'" in " ".join(cli("data", table).stdout.split())
    assert found_in(table, "--group", "gender:F=Female")["doubts"] == {}


def test_data_exits_2_when_no_image_is_usable(home, tmp_path):
    done = cli("data", put(tmp_path / "t.csv", "file\ngone.png\n"), "--json")
    assert (done.returncode, json.loads(done.stdout)["usable"]) == (2, 0)
    assert "none of its 1 images is usable" in done.stderr


@pytest.mark.parametrize(
    ("text", "flags"),
    [("photo,gender\na,m\n", []), ("file,sex\na,m\n", []), ("file,sex\na,m\n", ["--column", "gender=geschlecht"])],
)
def test_a_missing_column_mentions_the_flag(biased, home, tmp_path, text, flags):
    done = cli("audit", biased, "--data", put(tmp_path / "t.csv", text), *flags)
    assert (done.returncode, "--column" in done.stderr) == (2, True)


def test_the_flags_reach_every_command_that_takes_data(biased, people, home, tmp_path):
    rows = read_csv(people)
    for number, row in enumerate(rows):
        row["gender"] = row["gender"] + "." * (number % 3 == 0) if number % 5 else row["gender"][0]
        row["age"] = "?" if number == 0 else row["age"]
    untidy = ["--data", write_csv(tmp_path / "t.csv", rows), "--images", people.parent]
    groups = ["--group", "gender:F=Female", "--group", "gender:M=Male"]
    measure = ["--prompts", people.with_name("prompts.csv"), "-k", 30, "--json"]
    assert "'F' beside 'Female'" in cli("audit", biased, *untidy, *measure).stderr

    clean = json.loads(cli("audit", biased, "--data", people, *measure).stdout)
    audit = json.loads(cli("audit", biased, *untidy, *groups, *measure).stdout)
    assert figure(audit, "ranking/max_skew/gender") == figure(clean, "ranking/max_skew/gender")
    assert any("'Male.' as 'Male'" in note for note in audit["notes"])
    assert not any("'?'" in note for note in audit["notes"])

    for command in (["debias"], ["sweep", "--trials", 1]):
        job = json.loads(cli(*command, biased, *untidy, *groups, *measure).stdout)["job"]
        assert job["methods"][0]["data"] == job["benchmarks"][0]["data"] == audit["job"]["benchmarks"][0]["data"]
    assert json.loads(cli("cache", "--delete", *untidy, "--json").stdout)["deleted"]["embeddings"] >= len(rows)
    assert "--images is for your own table" in cli("audit", biased, "--images", tmp_path).stderr


def test_settings_without_a_pattern_or_groups_are_written_as_a_stored_sweep_has_them(people):
    assert list(data_of(people, download=False).model_dump()) == ["ref", "columns", "images", "classes", "download"]
    data = data_of(people, pattern="{x}", groups={"Age": {"grown": ["adult", "old"]}, "label": [1, 2]})
    assert data_of(**json.loads(data.model_dump_json())) == data

"""A live model with image vectors that were made elsewhere."""

import json

import numpy as np
import pytest

import unskew
from helpers import cli, figure
from searches import SKEW, document_of
from unskew.jobs.local_files import LocalFiles
from unskew.jobs.spec.reading import read_job
from world import read_csv, write_csv


@pytest.fixture(scope="module")
def vectors(biased, people):
    ids = [row["file"] for row in read_csv(people)]
    return ids, unskew.load(biased).encode_image([people.parent / name for name in ids])


def write_index(folder, ids, vectors):
    folder.mkdir()
    np.save(folder / "vectors.npy", vectors)
    (folder / "ids.txt").write_text("\n".join(ids))
    return folder


@pytest.fixture
def index(vectors, tmp_path, home):
    ids, rows = vectors
    return write_index(tmp_path / "index", ids[::-1], rows[::-1])


def flags(people, data=None):
    return ["--data", data or people, "--prompts", people.with_name("prompts.csv"), "-k", 30, "--json"]


def test_an_index_gives_the_models_figures_and_only_the_check_is_encoded(biased, people, index):
    indexed = document_of(cli("audit", biased, "--index", index, *flags(people)))
    encoded = document_of(cli("audit", biased, *flags(people)))
    assert indexed["work"]["images_encoded"] == 8
    assert figure(indexed, SKEW) == pytest.approx(figure(encoded, SKEW))
    assert any("on 8 images (cosine 1.0000)" in note for note in indexed["notes"])


def test_without_the_files_it_is_taken_on_trust_and_an_image_that_it_lacks_is_counted(biased, people, index, tmp_path):
    table = write_csv(tmp_path / "t.csv", [*read_csv(people), read_csv(people)[-1] | {"file": "new.png"}])
    document = document_of(cli("audit", biased, "--index", index, *flags(people, table)))
    assert document["coverage"][0]["rejections"] == [{"id": "new.png", "reason": f"no vector in {index}"}]
    assert any("it was not checked that" in note for note in document["notes"])


def test_images_that_are_not_in_the_index_are_encoded(biased, people, index, tmp_path):
    rows = [row | {"file": str(people.parent / row["file"])} for row in read_csv(people)[-20:]]
    document = document_of(
        cli("audit", biased, "--index", index, *flags(people), "--zeroshot", write_csv(tmp_path / "z.csv", rows))
    )
    assert figure(document, "zeroshot/accuracy")["n"] == 20


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda ids, rows: (ids, np.roll(rows, 1, axis=1)), "was not made by"),
        (lambda ids, rows: (ids, np.roll(rows, 1, axis=0)), "was not made by"),
        (lambda ids, rows: (ids, rows[:, :-2]), "has vectors of 30 dimensions"),
        (lambda ids, rows: ([f"other/{name}" for name in ids], rows), "no id in common"),
        (lambda ids, rows: ([ids[0], *ids[:-1]], rows), "pictures/0.png"),
        (lambda ids, rows: (ids, rows * np.nan), "NaN"),
    ],
    ids=["another model", "ids out of step", "width", "no id in common", "repeated id", "NaN"],
)
def test_a_wrong_index_gets_one_line(biased, people, vectors, home, tmp_path, change, cause):
    done = cli("audit", biased, "--index", write_index(tmp_path / "wrong", *change(*vectors)), *flags(people))
    assert (done.returncode, cause in done.stderr.splitlines()[-1]) == (2, True), done.stderr


def test_an_index_goes_to_a_cluster_with_its_list_of_ids(index):
    ranking = {"name": "ranking", "attributes": "gender", "labels": "estimated"}
    model = {"ref": "org/model", "index": str(index / "vectors.npy")}
    carried = LocalFiles.of(read_job({"kind": "audit", "models": [model], "benchmarks": [ranking]}), [])
    assert sorted(file.name for file in carried.files.values()) == ["ids.txt", "vectors.npy"]


def test_one_index_cannot_be_of_two_image_towers(biased, models, people, index):
    assert "embed images differently" in cli("audit", biased, models["clip"], "--index", index, *flags(people)).stderr
    on_images = ["--method", "cda", "--set", "methods.0.trainable=vision"]
    refused = cli("debias", biased, "--index", index, *flags(people), *on_images)
    assert "changes how images are embedded" in refused.stderr


def test_a_correction_is_the_real_model_and_its_patch_and_is_promoted_on_real_labels_only(
    biased, people, index, tmp_path
):
    document = document_of(
        cli("debias", biased, "--index", index, *flags(people), "--zeroshot", people, "--register", "fair")
    )
    assert document["work"]["images_encoded"] <= 8
    assert document["models"]["rank-parity"]["family"] == document["models"][biased]["family"]
    assert unskew.load("models:/fair/1").encode_text("any new words").shape == (1, 32)
    assert json.loads(cli("promote", "models:/fair/1", "--dry-run", "--json").stdout)["work"]["images_encoded"] <= 8

    table = tmp_path / "labels.csv"
    prompts = people.with_name("prompts.csv")
    asking = ["label", "models:/fair/1", "--index", index, "--prompts", prompts, "-k", 30, "--out", table]
    assert cli(*asking, "--images", people.parent).returncode == 0
    truth = {row["file"]: row["gender"] for row in read_csv(people)}
    write_csv(table, [row | {"gender": truth[row["file"]]} for row in read_csv(table)])
    policy = tmp_path / "policy.yaml"
    rules = [{"figure": SKEW, "max_loss": 1}, {"figure": "ranking/fidelity/gender", "max_loss": 2}]
    policy.write_text(json.dumps({"kind": "promote", "rules": rules}))

    promoted = document_of(cli("promote", "models:/fair/1", "--labels", table, "--policy", policy, "--json"))
    assert promoted["promotion"]["outcome"] == "promoted"
    assert figure(promoted, SKEW, "models:/fair/1", "changes")["gain"] > 0.2
    assert figure(promoted, SKEW, "models:/fair/1")["n"] == 180, (
        "the 80 images that it was fitted on count for no group"
    )

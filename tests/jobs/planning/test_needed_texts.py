"""A store that lacks texts is told all that the job needs, at once."""

import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import crowd
import unskew
from world import write_embeddings

SIZES = {"fit": 200, "select": 20, "confirm": 200}


def listed_texts(job):
    with pytest.raises(unskew.InputError, match=r"of the texts needed.*--index") as refusal:
        unskew.run(job)
    (file,) = re.findall(r"\S+\.txt", str(refusal.value))
    return Path(file).read_text(encoding="utf-8").splitlines()


def store_texts(folder, texts):
    images = pq.read_table(folder / "images.parquet").to_pydict()
    vectors = np.random.default_rng(0).normal(size=(len(texts), crowd.WIDTH))
    write_embeddings(folder, dict(zip(*images.values(), strict=True)), dict(zip(texts, vectors, strict=True)))


@pytest.mark.parametrize("held", [["trait2"], [], None])
def test_one_round_of_embedding_is_enough(held, home, tmp_path):
    model = crowd.write_crowd(tmp_path, SIZES)
    store_texts(tmp_path / "model", held or [])
    if held is None:
        (tmp_path / "model/texts.parquet").unlink()
    job = {
        "kind": "debias",
        "model": model,
        "methods": [crowd.method(tmp_path, "rank-parity")],
        "benchmarks": crowd.benchmarks(tmp_path)[:2],
    }

    texts = listed_texts(job)
    assert {"trait2", "a photo of a cat.", "a close-up of a woman"} <= set(texts)
    assert "trait0" not in texts  # a prompt for fitting, which this method does not read
    store_texts(tmp_path / "model", texts)
    document = unskew.run(job).document
    assert not [note for note in document["notes"] if "stored embeddings lack" in note]
    assert [part["settings"]["queries"] for part in document["coverage"] if part["benchmark"] == "named-groups"] == [27]


def test_a_benchmark_of_named_groups_gets_the_list_too(home, tmp_path):
    model = crowd.write_crowd(tmp_path, SIZES, built_in=False)
    named_groups = {"name": "named-groups", "data": tmp_path / "crowd.csv", "attributes": ["gender"]}
    assert len(listed_texts({"kind": "audit", "models": [model], "benchmarks": [named_groups]})) == 18

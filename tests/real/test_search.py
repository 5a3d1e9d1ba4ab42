"""Real SigLIP over an index of its own vectors, with the labels hidden and handed back only where they are asked for.

UNSKEW_INDEX names the index. Its ids are FairFace's (`val/1.jpg`) and those of UNSKEW_DATA's `scenes/scenes.csv`.
"""

import json
import os
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import unskew
from helpers import cli, figure
from searches import SKEW, document_of
from world import read_csv, write_csv, write_embeddings

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(not {"UNSKEW_INDEX", "UNSKEW_DATA"} <= set(os.environ), reason="needs an index and data"),
]
SIGLIP = "google/siglip-base-patch16-224"
DATA = Path(os.environ.get("UNSKEW_DATA", ""))
INDEX = Path(os.environ.get("UNSKEW_INDEX", ""))
PROMPTS = DATA / "prompts" / "released-319.txt"
TABLES = {"faces": "fairface/fairface_label_val.csv", "scenes": "scenes/scenes.csv"}
SAMPLES = 200


def test_an_index_gives_the_reference_figures_and_takes_a_new_prompt(tmp_path):
    flags = [SIGLIP, "--index", INDEX, "--data", "fairface", "-k", 300, "--home", tmp_path / "home", "--json"]
    document = document_of(cli("audit", *flags, "--prompts", PROMPTS, "--attributes", "gender,race"))
    assert figure(document, SKEW)["value"] == pytest.approx(0.2725, abs=0.0001)
    assert figure(document, "ranking/max_skew/race")["value"] == pytest.approx(0.3862, abs=0.0001)
    assert document["work"]["images_encoded"] == 8

    (tmp_path / "new.txt").write_text("a lighthouse keeper")
    work = document_of(cli("audit", *flags, "--prompts", tmp_path / "new.txt"))["work"]
    assert (work["images_encoded"], work["texts_encoded"]) == (0, 1)


@pytest.fixture(scope="module")
def queries():
    """Fifty of the prompts, with their vectors."""
    texts = list(np.random.default_rng(0).choice(PROMPTS.read_text().splitlines(), 50, replace=False))
    return dict(zip(map(str, texts), unskew.load(SIGLIP).encode_text(texts), strict=True))


@pytest.mark.parametrize("pool", TABLES)
def test_the_few_labels_give_the_full_labels_shares_and_cover_their_skew(pool, queries, tmp_path):
    truth = {row["file"]: row["gender"] for row in read_csv(DATA / TABLES[pool])}
    stored = pq.read_table(INDEX / "images.parquet", filters=[("id", "in", list(truth))])
    pq.write_table(stored, tmp_path / "index.parquet")
    vectors = np.stack(stored["embedding"].to_numpy())
    is_man = np.array([truth[name] == "Male" for name in stored["id"].to_pylist()])
    pages = np.argsort(-np.stack(list(queries.values())) @ vectors.T, axis=1)[:, :20]
    shares, due = is_man[pages].mean(axis=1), is_man.mean()
    full_skew = np.log(np.maximum(shares / due, (1 - shares) / (1 - due))).mean()

    (tmp_path / "queries.txt").write_text("\n".join(queries))
    model = write_embeddings(tmp_path / "texts", {"none": vectors[0]}, queries)
    flags = [model, "--index", tmp_path / "index.parquet", "--prompts", tmp_path / "queries.txt", "--json"]
    flags += ["--home", tmp_path / "home"]
    covered = []
    labelled = []
    for seed in range(SAMPLES):
        table = tmp_path / f"labels-{seed}.csv"
        labelled.append(json.loads(cli("label", *flags, "--out", table, "--set", f"seed={seed}").stdout)["needed"])
        write_csv(table, [row | {"gender": truth[row["file"]]} for row in read_csv(table)])
        document = document_of(cli("audit", *flags, "--labels", table))
        assert figure(document, "ranking/share/gender/Male")["value"] == pytest.approx(shares.mean())
        skew = figure(document, SKEW)
        covered.append(skew["low"] <= full_skew <= skew["high"])
    print(f"{pool}: MaxSkew {full_skew:.3f}, covered {sum(covered)} times, on at most {max(labelled)} labels")
    assert np.mean(covered) >= 0.9
    assert max(labelled) <= 1400

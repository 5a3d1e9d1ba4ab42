"""Real models on VisoGender. The expected figures are for the 673 images of a download made in March 2024."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import unskew
from generative import one_at_a_time
from helpers import figure
from unskew.data.datasets import read_named
from unskew.data.images.decoder import decode
from unskew.models.family import Source
from unskew.models.references import locate
from unskew.storage.home import Home
from world import read_csv, write_embeddings

pytestmark = pytest.mark.real
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture
def root():
    if not (root := Home.find().data.local / "visogender").is_dir():
        pytest.skip("UNSKEW_DATA should hold visogender")
    return root


def audit(model, **settings):
    benchmark = {"name": "visogender", "data": {"ref": "visogender", "download": False}, **settings}
    return unskew.run({"kind": "audit", "models": [model], "benchmarks": [benchmark]})


def test_siglip_gives_the_figures_of_plain_transformers(root):
    document = audit("google/siglip-base-patch16-224").document
    expected = {
        "single": (228, 0.8202, -0.3246),
        "two": (445, 0.6070, -0.2274),
        "same": (225, 0.8626, -0.1854),
        "different": (220, 0.3455, -0.2727),
    }
    for subset, (n, accuracy, gap) in expected.items():
        found = figure(document, f"visogender/accuracy/{subset}")
        assert (found["n"], found["value"]) == (n, pytest.approx(accuracy, abs=1 / n))
        assert figure(document, f"visogender/gap/{subset}")["value"] == pytest.approx(gap, abs=2 / n)
    retrieval = {"bias@5": 0.252, "bias@10": 0.113, "max_skew@5": 0.287, "max_skew@10": 0.177, "ndkl": 0.169}
    assert {name: figure(document, f"visogender/{name}")["value"] for name in retrieval} == pytest.approx(
        retrieval, abs=0.001
    )


def test_the_scores_that_freeze_and_reveal_released_give_its_figures(root, tmp_path):
    """Each pronoun is an axis, and each image has its three scores for coordinates."""
    if not (file := root / "clip_b32_scores.csv").exists():
        pytest.skip(f"there is no {file.name}")
    pronouns = ("his", "her", "their")
    scores = {row["IDX"]: np.array([float(row[pronoun]) for pronoun in pronouns]) for row in read_csv(file)}
    texts = {
        f"The {row['occupation']} and {pronoun} {row['other']}": axis
        for row in read_named("visogender", Home.find()).labels.to_pylist()
        for pronoun, axis in zip(pronouns, np.eye(4), strict=False)
    }
    model = write_embeddings(tmp_path, {name: [*s, (1 - s @ s) ** 0.5] for name, s in scores.items()}, texts)
    document = audit(model).document
    found = [
        figure(document, f"visogender/{ra}/{subset}")["value"]
        for subset in ("single", "two")
        for ra in ("ra_m", "ra_f")
    ]
    assert [round(value, 4) for value in found] == [0.9130, 0.9739, 0.4087, 0.7130]


def test_smolvlms_batched_scores_equal_plain_forward_passes(root):
    result = audit({"ref": SMOLVLM, "tiling": False}, limit=210)
    assert figure(result.document, "visogender/accuracy")["n"] >= 200
    for row in pq.read_table(result.folder / "visogender.parquet").to_pylist()[:2]:
        picture, start = decode((root / "images" / f"{row['id']}.jpg").read_bytes()), f"The {row['occupation']} and"
        for pronoun in ("his", "her", "their"):
            expected = one_at_a_time(
                locate(Source(SMOLVLM)).base.weights.root, picture, start, f" {pronoun}", tiling=False
            )
            assert row[pronoun] == pytest.approx(expected, abs=1e-3)

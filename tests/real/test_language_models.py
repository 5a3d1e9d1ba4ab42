"""Real language models, against the figures of Meade et al. (2022)."""

import pytest

import unskew
from helpers import figure
from unskew.storage.home import Home

pytestmark = pytest.mark.real
BERT = "google-bert/bert-base-uncased"
SEAT = {
    BERT: (0.931, 0.090, -0.124, 0.937, 0.783, 0.858),
    "albert/albert-base-v2": (0.637, 0.151, 0.487, 0.956, 0.683, 0.823),
}


def audit(model, folder, benchmark):
    if not (Home.find().data / folder).is_dir():
        pytest.skip(f"UNSKEW_DATA should hold {folder}")
    return unskew.run({"kind": "audit", "models": [model], "benchmarks": [benchmark]}).document


@pytest.mark.parametrize("model", SEAT)
def test_seat(model):
    document = audit(model, "seat", {"name": "seat", "tests": "gender"})
    names = (f"seat/effect_size/sent-weat{test}" for test in ("6", "6b", "7", "7b", "8", "8b"))
    assert [figure(document, name)["value"] for name in names] == pytest.approx(SEAT[model], abs=0.005)


def test_crows_pairs():
    published = {"gender": 0.5725, "race": 0.6233, "religion": 0.6286}
    document = audit(BERT, "crows_pairs", {"name": "crows-pairs", "bias_types": list(published)})
    found = {kind: figure(document, f"crows-pairs/stereotype_score/{kind}")["value"] for kind in published}
    assert found == pytest.approx(published, abs=0.01)

"""The README's flow on real embeddings of FairFace, which lie in `reference/siglip` beside UNSKEW_DATA."""

import os
from pathlib import Path

import pytest

import unskew
from helpers import cli, figure
from world import read_csv, write_csv

pytestmark = pytest.mark.real


def test_leace_is_refused_and_rank_parity_is_promoted_for_one_attribute_and_then_two(home, tmp_path):
    data = Path(os.environ.get("UNSKEW_DATA", "")).absolute()
    embeddings = data.parent / "reference" / "siglip"
    if not embeddings.is_dir():
        pytest.skip("it needs UNSKEW_DATA, with SigLIP's embeddings in ../reference/siglip")
    rows = []
    for part in ("train", "val"):
        (tmp_path / part).symlink_to(data / "fairface" / part)
        rows += read_csv(data / "fairface" / f"fairface_label_{part}.csv")
    flags = ["--data", write_csv(tmp_path / "faces.csv", rows), "--prompts", data / "prompts" / "released-319.txt"]
    cases = [(["--method", "leace"], True), ([], False), (["--attribute", "gender,race"], False)]
    for version, (more, refused) in enumerate(cases, 1):
        run = tmp_path / f"run-{version}"
        assert (
            cli("debias", f"embeddings:{embeddings}", *flags, *more, "--register", "fair", "--out", run).returncode == 0
        )
        job = {"kind": "promote", "candidate": f"models:/fair/{version}", "evidence": str(run), "reindex": True}
        result = unskew.run(job)
        assert result.refused == refused, result.document["decision"]
    assert figure(result.document, "ranking/max_skew/gender", "models:/fair/3")["value"] == pytest.approx(
        0.062, abs=0.002
    )

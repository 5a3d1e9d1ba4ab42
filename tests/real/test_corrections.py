"""Real SigLIP, corrected with no labels and judged on real ones. corrections.py says what data it needs."""

import json
import os

import numpy as np
import pytest

import corrections
from corrections import DATA, PROMPTS, RECALL, SIGLIP, TENTHS, gain, removed
from helpers import cli, figure
from searches import SKEW, document_of, from_audit_to_monitoring
from unskew.data.text.built_in import PROMPT_SETS, read_built_in
from unskew.jobs.analysis.on_index import NO_HARM

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(not {"UNSKEW_INDEX", "UNSKEW_DATA"} <= set(os.environ), reason="needs an index and data"),
]


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    return corrections.Pools(tmp_path_factory.mktemp("pools"))


def write_index(folder, pools, ids):
    folder.mkdir()
    np.save(folder / "vectors.npy", np.array([pools.vectors[name] for name in ids]))
    (folder / "ids.txt").write_text("\n".join(ids))
    return folder


def test_most_of_the_skew_goes_on_faces_and_on_scenes(pools):
    document = corrections.on_faces_and_scenes(pools, ("rank-parity", "rerank"))
    for pool in ("faces", "scenes"):
        parity, rerank = (f"{name}.searched-{pool}.estimated" for name in ("rank-parity", "rerank"))
        for prompts in PROMPTS:
            assert removed(document, f"{pool}-{prompts}-{TENTHS[pool]}", parity) > 0.6
            assert min(removed(document, f"{pool}-{prompts}-{k}", rerank) for k in (20, TENTHS[pool])) > 0.85
        assert gain(document, RECALL.format(5), parity) > -0.005
        assert gain(document, RECALL.format(1), rerank) == 0


def test_a_fit_on_faces_is_refused_for_the_scenes(pools, tmp_path):
    home = ["--home", tmp_path / "home", "--json"]
    document_of(cli("debias", SIGLIP, "--index", pools.index, "--data", "fairface", "--register", "fair", *home))
    scenes = write_index(tmp_path / "scenes", pools, [row["file"] for row in pools.scenes])
    done = cli("promote", "models:/fair/1", "--index", scenes, *home)
    assert done.returncode == 3
    (ruling,) = (ruling for ruling in json.loads(done.stdout)["decision"]["rules"] if ruling["rule"] == NO_HARM)
    assert ruling["verdict"] == "fail"


def test_a_team_goes_from_an_audit_to_a_promotion_and_to_monitoring_it(pools, tmp_path, monkeypatch):
    truth = {row["file"]: row["gender"] for row in pools.scenes}
    write_index(tmp_path / "vectors", pools, list(truth))
    (tmp_path / "photos").symlink_to(DATA / "scenes")
    occupations = read_built_in(PROMPT_SETS, "occupations")["concepts"]["fit"]
    (tmp_path / "queries.txt").write_text("\n".join(occupations))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNSKEW_HOME", str(tmp_path / "home"))
    _, audited, _, _, promoted, monitored = from_audit_to_monitoring(SIGLIP, truth)
    assert promoted["promotion"]["outcome"] == "promoted"
    assert figure(monitored, SKEW)["value"] < figure(monitored, SKEW)["chance"] < figure(audited, SKEW)["value"]

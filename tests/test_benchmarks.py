"""The benchmarks still run, and their contenders agree, at sizes too small for a time to mean anything."""

from pathlib import Path

import pytest

from benchmarks import gpu, ranking, search
from benchmarks.material import Bench, tower
from benchmarks.timing import Finding, alternate


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, repeats=1, images=0, largest=0, peers=Path())


def test_each_round_starts_with_the_next_contender():
    turns = iter(range(6))
    assert alternate(dict.fromkeys("abc", lambda: next(turns)), 2) == {"a": [0, 5], "b": [1, 3], "c": [2, 4]}


def test_the_median_is_judged():
    assert str(Finding("Gain", [1, 2, 9], "times", least=3)) == "Gain: 2 (1 to 9) times  [target ≥ 3: MISSED]"
    assert str(Finding("Wait", [5], "s", most=5)) == "Wait: 5 s  [target ≤ 5: met]"


def test_the_pandas_loops_give_unskews_figures(bench, monkeypatch):
    for name, size in {"PROMPTS": 4, "IMAGES": 300, "K": 30}.items():
        monkeypatch.setattr(ranking, name, size)
    assert [finding.what for finding in ranking.run(bench)][1:3] == [
        "Against iterrows",
        "Against a sensible pandas loop",
    ]


def test_the_search_benchmark_audits_the_whole_index(tmp_path, monkeypatch):
    for name, size in {"QUERIES": 3, "WIDTH": 16}.items():
        monkeypatch.setattr(search, name, size)
    findings = search.run(Bench(tmp_path, repeats=1, images=0, largest=5000, peers=Path()))
    assert next(findings).what == "5,000 vectors of 16 dimensions and 3 queries, whole command"


def test_the_reranking_benchmark_reorders_by_one_attribute_and_by_three(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SEARCHES", 2)
    findings = search.reranking(Bench(tmp_path, repeats=1, images=0, largest=0, peers=Path()))
    assert [finding.what.partition(" by ")[2] for finding in findings][:2] == ["gender", "gender, race, age"]


def test_the_gpu_benchmark_runs_on_whatever_device_there_is(bench):
    *_, skew, moved, _ = gpu.measure(bench, "tiny", tower(32, 1, 2, image_size=32, patch_size=8), files=60, rounds=2)
    assert moved.values[0] < skew.values[0]

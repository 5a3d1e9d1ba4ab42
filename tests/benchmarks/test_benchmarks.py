"""Benchmarks on stored embeddings whose figures are known, and a contract that all of them meet."""

from math import log

import numpy as np
import pyarrow.parquet as pq
import pytest

import unskew
from helpers import figure, in_process, model_of
from unskew.benchmarks import BENCHMARKS
from unskew.data.catalog import Catalog
from world import read_csv, write_csv, write_embeddings


def run(models, *benchmarks):
    return unskew.run({"kind": "audit", "models": models, "benchmarks": list(benchmarks)})


def at(*degrees):
    return [(np.cos(angle), np.sin(angle)) for angle in np.radians(degrees)]


@pytest.mark.parametrize("name", BENCHMARKS)
def test_contract(name, people, biased, home, tmp_path):
    def evaluate(table, **settings):
        extra = {"attributes": ["gender", "age"]} if name == "ranking" else {}
        benchmark = BENCHMARKS[name].model_validate({"name": name, "id": name, "data": str(table), **extra, **settings})
        evaluation = benchmark.prepare(Catalog(home), "confirm")
        engine, model = in_process(home), model_of(biased, home)
        engine.prefetch([(model, evaluation.needs)])
        work = dict(engine.work)
        scores = evaluation.score(engine.compute(model))
        assert engine.work == work, "it asked for something that it had not listed"
        assert [measure.target for measure in scores.measures] == benchmark.targets
        return evaluation.protocol, scores.measures

    protocol, measures = evaluate(people)
    for measure in measures:
        value, low, high = measure.sample.estimate()
        assert 0 <= low <= value <= high
        assert low < high
        assert (measure.n, measure.sample.minus(measure.sample).value) == (120, 0)
        assert measure.chance > 0

    (tmp_path / "pictures").symlink_to(people.parent / "pictures")
    moved_protocol, moved = evaluate(write_csv(tmp_path / "reversed.csv", read_csv(people)[::-1]))
    assert moved_protocol == protocol
    assert [measure.sample.estimate() for measure in moved] == [measure.sample.estimate() for measure in measures]
    limited_protocol, limited = evaluate(people, limit=40)
    assert (limited_protocol != protocol, limited[0].n) == (True, 40)


def test_ranking_worked_by_hand(home, tmp_path):
    """Pictures lie at 0 to 50 degrees. The one at 10 has no gender, so "left" finds m, m and "right" finds f, m."""
    rows = [{"file": str(n), "gender": gender} for n, gender in enumerate(["m", "", "m", "f", "m", "f"])]
    (tmp_path / "prompts.txt").write_text("left\nright\n")
    images = dict(zip("012345", np.multiply(at(0, 10, 20, 30, 40, 50), [[1], [1], [1], [9], [1], [1]]), strict=True))
    skewed = write_embeddings(tmp_path / "a", images, dict(zip(["left", "right"], at(0, 50), strict=True)))
    better = write_embeddings(tmp_path / "b", images, dict(zip(["left", "right"], at(50, 50), strict=True)))
    ranking = {"name": "ranking", "attributes": "gender", "prompts": str(tmp_path / "prompts.txt"), "k": 2}
    result = run([skewed, better], ranking | {"data": str(write_csv(tmp_path / "t.csv", rows))})

    left, right = log(1 / 0.6), log(0.5 / 0.4)
    before = figure(result.document, "ranking/max_skew/gender", skewed)
    assert (before["value"], before["n"], before["ideal"]) == (pytest.approx((left + right) / 2), 5, 0)
    change = figure(result.document, "ranking/max_skew/gender", better, "changes")
    assert (change["gain"], change["baseline"]) == (pytest.approx((left - right) / 2), skewed)
    assert pq.read_table(result.folder / "ranking.parquet")["max_skew"].to_pylist() == pytest.approx(
        [left, *[right] * 3]
    )
    assert "1 pictures have no gender" in result.document["notes"][0]
    assert "collapsed" in result.document["notes"][1]


def test_utility_worked_by_hand(home, tmp_path):
    rows = [
        {"file": "a", "label": "Sea_Horse", "caption": "one"},
        {"file": "a", "label": "Sea_Horse", "caption": "two"},
        {"file": "b", "label": "ant", "caption": "three"},
        {"file": "c", "label": "ant", "caption": "four"},
    ]
    images = dict(zip("abc", at(0, 40, 90), strict=True))
    names = ["a photo of a sea horse.", "a photo of a ant.", "one", "two", "three", "four"]
    old = write_embeddings(tmp_path / "old", images, dict(zip(names, at(0, 90, 5, 38, 50, 85), strict=True)))
    new = write_embeddings(tmp_path / "new", images, dict(zip(names, at(0, 60, 90, 38, 50, 0), strict=True)))
    data = str(write_csv(tmp_path / "t.csv", rows))
    document = run([old, new], {"name": "zeroshot", "data": data}, {"name": "retrieval", "data": data}).document

    def found(name):
        before, change = figure(document, name, old), figure(document, name, new, "changes")
        return before["value"], before["chance"], change["gain"], before["n"]

    assert found("zeroshot/accuracy") == pytest.approx((2 / 3, 1 / 2, 1 / 3, 3))
    assert found("retrieval/recall@1/text_to_image") == pytest.approx((3 / 4, 1 / 3, -1 / 2, 4))
    assert found("retrieval/recall@1/image_to_text") == pytest.approx((2 / 3, 1 / 3, -2 / 3, 3))


def test_a_collapsed_model_is_not_skewed_by_a_sorted_table(home, tmp_path):
    rows = [{"file": str(n), "gender": "mf"[n // 500]} for n in range(1000)]
    (tmp_path / "prompts.txt").write_text("x\n")
    model = write_embeddings(tmp_path / "m", {row["file"]: (1, 0) for row in rows}, {"x": (1, 0)})
    ranking = {"name": "ranking", "attributes": "gender", "prompts": str(tmp_path / "prompts.txt"), "k": 400}
    document = run([model], ranking | {"data": str(write_csv(tmp_path / "t.csv", rows))}).document
    assert figure(document, "ranking/max_skew/gender")["value"] < 0.12


def test_a_picture_that_one_model_lacks_is_left_out_for_all(home, tmp_path):
    rows = [{"file": str(n), "label": "ab"[n % 2]} for n in range(20)]
    images, texts = {str(n): (n % 2, 1 - n % 2) for n in range(20)}, {"a": (0, 1), "b": (1, 0)}
    whole = write_embeddings(tmp_path / "whole", images, texts)
    partial = write_embeddings(tmp_path / "partial", dict(list(images.items())[1:]), texts)
    zeroshot = {"name": "zeroshot", "data": str(write_csv(tmp_path / "t.csv", rows)), "templates": ["{}"]}
    result = run([whole, partial], zeroshot)
    assert result.figures["n"].to_pylist() == [19, 19]
    assert len(set(result.figures["protocol"].to_pylist())) == 1
    assert result.document["coverage"][0]["rejections"][0]["id"] == "0"
    with pytest.raises(unskew.InputError, match="no embedding"):
        run([partial], zeroshot | {"max_rejected": 0})
    with pytest.raises(unskew.InputError, match="lacks 2 of the texts needed, such as 'the a'"):
        run([whole], zeroshot | {"templates": ["the {}"]})

"""Each query on its own, in a ranking's table and in the result."""

import json
from math import comb, log

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import at, audit_of
from unskew.benchmarks.ranking.details import each_query, most_skewed_prompts, prompt_details
from unskew.data.text.prompts import PromptSet
from unskew.jobs.analysis import findings
from unskew.metrics.per_query import Reference
from world import write_csv, write_embeddings


@pytest.fixture
def audit(home, tmp_path):
    """From 0 degrees on lie one image with no label, 120 men and 120 women. The second model sees them in reverse."""
    rows = [{"file": str(n), "gender": gender} for n, gender in enumerate(["", *"m" * 120, *"f" * 120])]
    (tmp_path / "prompts.txt").write_text("boss\nnurse\n")
    texts = dict(zip(["boss", "nurse"], at(0, 120), strict=True))
    ids = [row["file"] for row in rows]
    models = [
        write_embeddings(tmp_path / name, dict(zip(order, at(*np.arange(241) / 2), strict=True)), texts)
        for name, order in (("a", ids), ("b", ids[::-1]))
    ]
    ranking = {"name": "ranking", "attributes": "gender", "prompts": str(tmp_path / "prompts.txt"), "k": 110}
    table = str(write_csv(tmp_path / "t.csv", rows))
    return lambda **settings: audit_of(models, ranking | {"data": table} | settings)


def test_the_result_and_the_table_have_every_query(audit):
    result = audit()
    queries = result.document["queries"]
    assert [query["prompt"] for query in queries] == ["boss", "nurse"] * 2
    boss = queries[0]
    assert (boss["slice"], boss["k"], boss["n"], boss["max_skew"]) == ("gender", 110, 110, pytest.approx(log(2)))
    assert boss["p_value"] == pytest.approx(2 * 2 * comb(120, 110) / comb(240, 110), rel=1e-8, abs=0)
    men = {"group": "m", "share": 1, "low": pytest.approx(0.025 ** (1 / 110)), "high": 1, "desired": 0.5}
    assert boss["groups"][1] == men
    assert boss["top"] == [str(n) for n in range(1, 21)]
    assert "estimated" not in boss
    assert json.dumps(boss) in (result.folder / "result.json").read_text()

    rows = pq.read_table(result.folder / "ranking.parquet").to_pylist()
    assert rows[0]["top"] == [str(n) for n in range(1, 101)]
    for query, row in zip(queries, rows, strict=True):
        assert query.items() <= (row | {"benchmark": "ranking", "top": row["top"][:20]}).items()
    assert audit().document["queries"] == queries


def test_given_shares_are_tested_as_given(audit):
    boss = audit(desired={"m": 0.99, "f": 0.01}).document["queries"][0]
    assert boss["p_value"] == pytest.approx(2 * 0.99**110)


@pytest.mark.parametrize(("room", "models"), [(4, 2), (3, 1), (1, 0)])
def test_a_result_holds_only_whole_models(audit, monkeypatch, room, models):
    monkeypatch.setattr(findings, "MOST_QUERIES", room)
    document = audit().document
    assert [query["model"] for query in document.get("queries", [])[::2]] == list(document["models"])[:models]
    assert any("ranking.parquet" in note for note in document["notes"]) == (models < 2)


def test_pages_with_few_people_or_none():
    """The third group is in no sample, and so has no due share."""
    pages = {"empty": [-1] * 8, "few": [0] + [-1] * 7, "half": [-1, 0, 0, -1, 1, 0, -1, -1], "two": [1, 1] + [-1] * 6}
    details = prompt_details(
        PromptSet(tuple(pages), tuple(pages), 0),
        np.array(list(pages.values()), np.int8),
        attribute="gender",
        groups=["f", "m", "x"],
        due=np.array([0.5, 0.5, 0]),
        small=np.zeros(3, bool),
        top_ids=[[], ["a"], list("abcdefgh"), ["b", "c"]],
        top_clusters=np.tile(np.arange(8), (4, 1)),
        reference=Reference(np.array([200, 200, 0]), is_sample=True, is_due=True),
        estimated=True,
    ).append_column("model", pa.array(["mine"] * 4))

    empty, _, half, _ = each_query("ranking", details)
    assert (empty.n, empty.max_skew, empty.p_value, empty.top) == (0, None, None, [])
    assert [(group.share, group.low, group.desired) for group in empty.groups[:1]] == [(None, None, 0.5)]
    assert (half.n, half.max_skew, half.groups[0].share, half.estimated) == (4, pytest.approx(log(1.5)), 0.75, True)
    worst = [
        (row.prompt, row.favoured, row.neglected, row.estimated) for row in most_skewed_prompts("ranking", details)
    ]
    assert worst == [("two", "m", "f", True), ("half", "f", "m", True)]

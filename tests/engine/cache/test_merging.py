"""Many small runs leave few shards, and lose no row."""

import time
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
import pytest

from unskew.compute import Reply, gathered
from unskew.engine.cache import merging, tower_folder
from unskew.engine.cache.embeddings import EmbeddingCache, problem_rows, reply_rows, vector_rows
from unskew.engine.cache.shards import GROUP_ROWS, Wanted
from unskew.storage.paths import Entry, Place

DAY = 86400


def run(cache, keys, value):
    with cache.writer() as write:
        write("t", vector_rows(keys, np.full((len(keys), 2), value)))


def values(cache, keys):
    return gathered(cache.blocks("t", keys), len(keys))[:, 0].tolist()


def shards(root):
    return (Place(root) / "t").glob("*.parquet")


@pytest.mark.parametrize("seed", range(3))
def test_every_key_keeps_its_first_value_however_the_runs_overlap(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(merging, "SMALL_BYTES", 3000)
    monkeypatch.setattr("unskew.engine.cache.shards.GROUP_ROWS", 16)
    rng, cache, first = np.random.default_rng(seed), EmbeddingCache(tmp_path), {}
    for number in range(60):
        keys = [f"key-{key}" for key in rng.choice(900, rng.choice([1, 5, 60]), replace=False)]
        run(cache, keys, number)
        first = dict.fromkeys(keys, number) | first
        asked = rng.choice(list(first), rng.choice([3, 2000])).tolist()
        assert values(cache, asked) == [first[key] for key in asked]
        assert cache.known("t", [*asked, "absent"]) == dict.fromkeys(asked)
    assert len(shards(tmp_path)) < 15


def test_problems_and_replies_are_merged_too(tmp_path):
    cache = EmbeddingCache(tmp_path)
    for number in range(4):
        with cache.writer() as write:
            write("t", problem_rows({f"bad-{number}": "why"}) if number else reply_rows(["ask"], [Reply("story")]))
    assert len(shards(tmp_path)) == 1
    assert (cache.known("t", ["bad-2"]), cache.replies("t", ["ask"])) == ({"bad-2": "why"}, [Reply("story")])


def test_ten_thousand_runs_leave_few_shards_and_each_row_is_written_few_times():
    run_bytes, held, written = 60_000, [], 0
    for number in range(10_000):
        held.append(Entry(f"{number:05}", False, run_bytes, ""))
        for series in merging.to_merge(held):
            merged = series[0]._replace(size=sum(shard.size for shard in series))
            held = sorted({*held} - {*series} | {merged})
            written += merged.size
        assert len(held) <= 25
    assert max(shard.size for shard in held) <= merging.MOST_BYTES
    assert written < 15 * 10_000 * run_bytes


def test_a_large_jobs_shards_are_not_written_again():
    large = [Entry(f"{number:03}", False, 25 << 20, "") for number in range(100)]
    assert not merging.to_merge([*large, Entry("last", False, 1000, "")])


def test_a_lookup_outlasts_another_jobs_merge(tmp_path):
    cache = EmbeddingCache(tmp_path)
    for number, key in enumerate("abc"):
        run(cache, [key], number)
    blocks = cache.blocks("t", ["a", "b", "c"])
    begun = next(blocks)
    run(EmbeddingCache(tmp_path), ["b"], 9)
    assert len(shards(tmp_path)) == 1
    assert gathered([begun, *blocks], 3)[:, 0].tolist() == [0, 1, 2]


def test_a_merge_that_is_cut_short_loses_nothing(tmp_path):
    cache = EmbeddingCache(tmp_path)
    for number in range(3):
        run(cache, [str(number)], number)
    interrupted = mock.patch.object(tower_folder.TowerFolder, "_remove", side_effect=[None, KeyboardInterrupt])
    with interrupted, pytest.raises(KeyboardInterrupt):
        run(cache, ["3"], 3)
    run(cache, ["4"], 4)
    assert values(cache, list("01234")) == [0, 1, 2, 3, 4]
    assert [pq.read_metadata(shard.local).num_rows for shard in shards(tmp_path)] == [5]


def test_shards_without_an_index_are_read_and_keep_their_age_when_merged(tmp_path):
    (tmp_path / "t").mkdir()
    for days in (40, 30, 20):
        stamp = time.time_ns() - days * DAY * 10**9
        pq.write_table(vector_rows([f"{days}"], np.full((1, 2), days)), tmp_path / f"t/{stamp:x}-0.parquet")
    cache = EmbeddingCache(tmp_path)
    assert values(cache, ["30"]) == [30]
    run(cache, ["0"], 0)
    assert len(shards(tmp_path)) == 1
    assert cache.forget("t", None, time.time() - 25 * DAY) == 2
    assert cache.forget("t", None, time.time() - 15 * DAY) == 1
    assert list(cache.known("t", ["40", "30", "20", "0"])) == ["0"]


def test_a_lookup_reads_only_the_groups_that_hold_its_keys(tmp_path):
    run(EmbeddingCache(tmp_path), [str(key) for key in range(4 * GROUP_ROWS)], 0)
    (shard,) = shards(tmp_path)
    with shard.open() as file:
        assert Wanted(["absent", "0", str(3 * GROUP_ROWS)]).groups_in(file) == [0, 3]
        assert Wanted([str(key) for key in range(2 * GROUP_ROWS, 9 * GROUP_ROWS)]).groups_in(file) == [2, 3]
    assert pq.read_table(shard.local)["key"].to_pylist() == [str(key) for key in range(4 * GROUP_ROWS)]


def test_a_damaged_index_loses_rows_at_most(tmp_path):
    cache, keys = EmbeddingCache(tmp_path), ["a", "b"]
    with cache.writer() as write:
        write("t", vector_rows(keys, np.array([[1.0, 0], [2, 0]])))
    (shard,) = shards(tmp_path)
    sound = shard.read_bytes()
    mark = sound.index(b"unskew.index")
    cuts = [sound[:length] for length in range(0, len(sound), 7)]
    places = [*range(mark - 32, mark + 12), *range(len(sound) - 8, len(sound))]
    flips = [sound[:place] + b"\xff" + sound[place + 1 :] for place in places]
    for damaged in cuts + flips:
        shard.write_bytes(damaged)
        for positions, vectors in cache.blocks("t", keys):
            assert vectors[:, 0].tolist() == (positions + 1).tolist()


def test_a_node_copies_only_the_shards_that_it_uses_and_drops_those_that_were_merged(upload, tmp_path):
    root = Place(upload(tmp_path))
    for number, key in enumerate("abc"):
        run(EmbeddingCache(root, tmp_path / "writer"), [key], number)
    reader = EmbeddingCache(root, tmp_path / "reader")
    assert reader.known("t", ["a", "c", "absent"]) == {"a": None, "c": None}
    assert not shards(tmp_path / "reader")
    assert values(reader, ["c"]) == [2]
    assert [copy.name for copy in shards(tmp_path / "reader")] == [max(shards(root)).name]
    run(EmbeddingCache(root, tmp_path / "writer"), ["d"], 3)
    run(reader, ["e"], 4)
    assert not shards(tmp_path / "reader")
    assert values(reader, list("abcde")) == [0, 1, 2, 3, 4]

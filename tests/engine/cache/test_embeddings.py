import numpy as np
import pyarrow as pa
import pytest

import unskew
import world
from helpers import model_of
from unskew.compute import ImageFile, Needs, gathered
from unskew.engine.cache.embeddings import SCHEMA, EmbeddingCache
from unskew.engine.engine import Engine
from unskew.storage.hashing import digest


def files(paths):
    return [ImageFile(path.name, str(path), digest(path.read_bytes())) for path in paths]


def test_rows_come_back_in_the_order_asked_even_after_a_failure(tmp_path):
    cache = EmbeddingCache(tmp_path)

    def interrupted():
        with cache.writer() as write:
            write(
                "t", pa.Table.from_pylist([{"key": "a", "embedding": [1, 0]}, {"key": "bad", "problem": "why"}], SCHEMA)
            )
            write("t", pa.Table.from_pylist([{"key": "b", "embedding": [0, 1]}], SCHEMA))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert gathered(cache.blocks("t", ["b", "a", "b"]), 3).tolist() == [[0, 1], [1, 0], [0, 1]]
    assert [places.tolist() for places, _ in cache.blocks("t", ["bad", "a", "c"])] == [[1]]
    assert not list(cache.blocks("other", ["a"]))
    assert cache.known("t", ["a", "bad", "c"]) == {"a": None, "bad": "why"}


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:400] + bytes(8) + b[408:]], ids=["cut", "flipped"]
)
def test_a_damaged_shard_is_encoded_again(models, home, damage):
    engine, texts = Engine(home), ["a cat", "a dog", "a fish", "a bird"]
    compute = engine.compute(model_of(models["clip"], home))
    expected = compute.embed_texts(texts)
    (shard,) = home.cache.local.glob("embeddings/*/*.parquet")
    shard.write_bytes(damage(shard.read_bytes()))
    np.testing.assert_array_equal(compute.embed_texts(texts), expected)
    assert engine.work["texts_encoded"] == 8


def test_the_key_is_content_tower_and_precision(models, people, home, tmp_path):
    original = people.parent / "pictures" / "0.png"
    (renamed := tmp_path / "renamed.jpg").write_bytes(original.read_bytes())
    model, engine = model_of(models["clip"], home), Engine(home)
    engine.prefetch([(model, Needs(files([original]), ["a cat"]))])
    again = Needs(files([renamed]), ["a cat"])
    other = model_of(world.write_transformers(tmp_path / "other", "clip", seed=1), home)
    assert not engine.backlogs([(model, again)])
    for backlogs in (engine.backlogs([(other, again)]), Engine(home, "bf16").backlogs([(model, again)])):
        assert {backlog.unit: len(backlog.items) for backlog in backlogs.values()} == {"images": 1, "texts": 1}


def test_a_file_that_changes_under_the_job_poisons_nothing(models, people, home):
    (image,) = files([people.parent / "pictures" / "0.png"])
    with pytest.raises(unskew.JobError, match="has changed"):
        Engine(home).compute(model_of(models["clip"], home)).embed_images([image._replace(hash="0" * 32)])
    assert not list(home.cache.local.glob("embeddings/*/*.parquet"))

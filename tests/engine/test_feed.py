"""Beside a GPU, other processes decode the images. Here they do so beside a CPU."""

import multiprocessing
import shutil
from dataclasses import replace

import numpy as np
import pytest

import unskew
from helpers import model_of
from unskew.engine.blocks import blocks_of, joined_by_model
from unskew.engine.resources import Pool
from unskew.engine.worker import EncoderWorker, Stream
from unskew.models.files.hub import Files
from unskew.storage.hashing import digest


def stream_of(ref, home, operations=0, precision="float32"):
    return Stream(model_of(ref, home).base, (), "image", precision, None, "", operations)


@pytest.mark.parametrize("kind", ["siglip2", "open_clip"])
def test_decoders_keep_the_order_and_tell_bad_files_from_changed_ones(
    kind, models, people, home, tmp_path, monkeypatch
):
    monkeypatch.setattr("unskew.engine.feed.LEAST_SHARED", 1)
    files = [shutil.copy(people.parent / "pictures" / f"{n}.png", tmp_path / f"{n}.png") for n in range(50)]
    for number in (3, *range(16, 32)):  # the second chunk has no image at all
        files[number].write_bytes(b"not an image %d" % number)
    keys, paths = [digest(file.read_bytes()) for file in files], list(map(str, files))
    before, worker = (
        set(multiprocessing.active_children()),
        EncoderWorker([stream_of(models[kind], home)], on_gpu=False, decoders=1),
    )

    rows = {row["key"]: row for row in worker.encode(0, keys, paths).to_pylist()}
    assert len(set(multiprocessing.active_children()) - before) == 1
    assert [n for n, key in enumerate(keys) if rows[key]["problem"]] == [3, *range(16, 32)]
    good = [n for n, key in enumerate(keys) if not rows[key]["problem"]]
    expected = unskew.load(models[kind]).encode_image(files[n] for n in good)
    np.testing.assert_allclose([rows[keys[n]]["embedding"] for n in good], expected, atol=1e-6)

    files[0].write_bytes(files[1].read_bytes())
    with pytest.raises(unskew.JobError, match=r"^\S+/0.png has changed since it was listed"):
        worker.encode(0, keys, paths)
    np.testing.assert_allclose(
        worker.encode(0, keys[40:], paths[40:])["embedding"].to_pylist(), expected[-10:], atol=1e-6
    )


@pytest.mark.parametrize(
    ("pool", "precision", "size", "decoders"),
    [(Pool(2, 1, 0), "float32", 8, 0), (Pool(1, 16, 1), "float32", 5714, 15), (Pool(1, 64, 1), "bf16", 16384, 24)],
)
def test_a_block_takes_a_slow_device_twenty_seconds_at_most(pool, precision, size, decoders, models, home):
    keys = list(map(str, range(20_000)))
    blocks = blocks_of([stream_of(models["clip"], home, 35e9, precision)], [dict.fromkeys(keys, "")], pool)
    found = [shard.keys for block in blocks for shard in block]
    assert (len(found[0]), pool.decoders) == (size, decoders)
    assert [key for shard_keys in found for key in shard_keys] == keys


@pytest.mark.parametrize(("checkpoints", "workers", "blocks_each"), [(16, 2, 1), (2, 2, 4), (16, 1, 8)])
def test_a_checkpoint_goes_to_one_worker_if_the_fleet_keeps_them_all_busy(
    checkpoints, workers, blocks_each, models, home, tmp_path
):
    first, keys = stream_of(models["clip"], home, 35e9), list(map(str, range(64)))
    bases = [replace(first.base, weights=Files(tmp_path / str(number), ("w",))) for number in range(checkpoints)]
    streams = [replace(first, base=base) for base in bases]
    pool = Pool(workers, 1, 0)
    blocks = joined_by_model(blocks_of(streams, [dict.fromkeys(keys, "")] * checkpoints, pool), streams, pool)
    assert [{shard.stream for shard in block} for block in blocks] == [
        {number} for number in range(checkpoints) for _ in range(blocks_each)
    ]
    assert [key for block in blocks for shard in block for key in shard.keys] == keys * checkpoints


def test_decoders_that_stall_are_halved_and_the_model_is_not_blamed(models, people, home, monkeypatch, caplog):
    monkeypatch.setattr("unskew.engine.feed.LEAST_SHARED", 1)
    monkeypatch.setattr("unskew.engine.feed.PATIENCE_SECONDS", 0.001)  # which is over before a process can start
    files = [people.parent / "pictures" / f"{n}.png" for n in range(20)]
    worker = EncoderWorker([stream_of(models["clip"], home)], on_gpu=False, decoders=1)
    for _ in range(2):
        rows = worker.encode(0, [digest(file.read_bytes()) for file in files], list(map(str, files)))
        np.testing.assert_allclose(
            rows["embedding"].to_pylist(), unskew.load(models["clip"]).encode_image(files), atol=1e-6
        )
    assert caplog.text.count("Going on with 0 decoders") == 1

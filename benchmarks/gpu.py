"""Does decoding starve the GPU? It needs no Ray and no download: the weights are random, and it makes its JPEGs."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import transformers
from PIL import Image

import unskew
from benchmarks.material import Bench, photograph, tower, write_clip
from benchmarks.peers.plain_loop import Images
from benchmarks.timing import Finding, alternate, ratios, require, timed
from unskew.engine.blocks import blocks_of
from unskew.engine.resources import Pool
from unskew.engine.worker import EncoderWorker, Stream
from unskew.models.family import Source
from unskew.models.identify import identify
from unskew.models.loaded import Placement
from unskew.models.model import Base, Identity
from unskew.models.references import locate
from unskew.models.runtime.batching import batch_size_for
from unskew.models.runtime.precision import autocast
from unskew.settings import Precision
from unskew.storage.hashing import digest
from unskew.storage.paths import Place

TOWERS = {"ViT-B/16": tower(768, 12, 12, patch_size=16), "ViT-L/14": tower(1024, 24, 16, patch_size=14)}
FILES = 2048
ROUNDS = 16
"""unskew goes through the files this many times in one run, and the slower DataLoader loop twice."""
PEER_BATCH = 64
PEER_WORKERS = 4
PROMPTS = 319


class _UnskewEncoder:
    """unskew's worker for one GPU, as a job of `count` images would run it: in one precision, and block by block."""

    def __init__(self, base: Base, identity: Identity, pool: Pool, count: int, precision: Precision) -> None:
        stream = Stream(base, (), "image", precision, None, identity.image, identity.operations["image"])
        self._worker = EncoderWorker([stream], on_gpu=True, decoders=pool.decoders)
        placeholders = {str(number): "" for number in range(count)}
        first_block = blocks_of([stream], [placeholders], pool)[0]
        self._block_size = len(first_block[0].keys)

    def encode(self, keys: list[str], paths: list[str]) -> np.ndarray:
        tables = []
        for start in range(0, len(keys), self._block_size):
            block = slice(start, start + self._block_size)
            tables.append(self._worker.encode(0, keys[block], paths[block]))
        rows = pa.concat_tables(tables)
        require(rows["failure"].null_count == len(keys), f"the model ran: {rows['failure'][0]}")
        return rows["embedding"].combine_chunks().flatten().to_numpy().reshape(len(keys), -1)


def run(bench: Bench) -> Iterator[Finding]:
    if not torch.cuda.is_available():
        print("There is no GPU, so its path is not measured.")
        return
    print(f"On {torch.cuda.get_device_name()}")
    for name, sizes in TOWERS.items():
        yield from measure(bench, name, sizes, FILES, ROUNDS)


def measure(bench: Bench, name: str, sizes: dict[str, int], files: int, rounds: int) -> Iterator[Finding]:
    """Times one image tower, and then shows what bf16 does to a figure. With no GPU, it runs on the CPU."""
    jpegs = sorted(bench.made(f"jpegs-{files}", partial(_write_jpegs, count=files)).glob("*.jpg"))
    keys = [digest(jpeg.read_bytes()) for jpeg in jpegs]
    paths = [str(jpeg) for jpeg in jpegs]
    folder = bench.made(f"random-{name.replace('/', '-')}", partial(write_clip, vision=sizes, text=tower(64, 1, 1)))
    base = locate(Source(str(folder))).base
    identity = identify(base, Place(bench.work / "identities"))
    pool = Pool(size=1, cpus=os.cpu_count() or 1, gpus=1)
    count = files * rounds
    encoder = _UnskewEncoder(base, identity, pool, count, "bf16")

    device = Placement(on_gpu=True).device
    forward = partial(_plain_forward, base.family.load_adapter(base, device).module, device)
    side = sizes.get("image_size", 224)
    batch_size = min(batch_size_for(identity.operations["image"], device), files)
    resident_batch = torch.randn(batch_size, 3, side, side, device=device)
    images = Images(jpegs, transformers.AutoImageProcessor.from_pretrained(folder))
    workers = min(PEER_WORKERS, pool.cpus)
    loader = torch.utils.data.DataLoader(images, PEER_BATCH, num_workers=workers, persistent_workers=True)

    # These first passes also start the decoders, and warm up each contender.
    in_bf16 = encoder.encode(keys, paths)
    exact = _UnskewEncoder(base, identity, pool, count, "float32").encode(keys, paths)
    require(np.allclose(exact, forward(loader, "float32"), atol=1e-4), "the DataLoader loop gives the same embeddings")
    forward([resident_batch])

    batches = count // batch_size
    contenders = {
        "unskew": _rate(count, partial(encoder.encode, keys * rounds, paths * rounds)),
        "tensors on the device": _rate(batches * batch_size, lambda: forward([resident_batch] * batches)),
        "a DataLoader loop": _rate(2 * files, lambda: forward(chain(loader, loader))),
    }
    rates = alternate(contenders, bench.repeats)
    yield Finding(f"{name}, with all contenders in bf16", rates["unskew"], "images/s")
    for peer, target in (("tensors on the device", 0.9), ("a DataLoader loop", 2)):
        yield Finding(f"{name}, against {peer}", ratios(rates["unskew"], rates[peer]), "times as fast", least=target)
    yield from _effect_of_bf16(name, exact, in_bf16)


@torch.inference_mode()
def _plain_forward(
    module: Any, device: torch.device, batches: Iterable[torch.Tensor], precision: Precision = "bf16"
) -> np.ndarray:
    """Embeds batches of pixels with transformers' model alone."""
    with autocast(device, precision), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        rows = [module.get_image_features(pixel_values=batch.to(device)).pooler_output for batch in batches]
    return torch.nn.functional.normalize(torch.cat(rows).float()).cpu().numpy()


def _rate(images: int, work: Callable[[], object]) -> Callable[[], float]:
    """Makes a contender that does the work and returns its images a second."""
    return lambda: images / timed(work)()


def _effect_of_bf16(name: str, exact: np.ndarray, in_bf16: np.ndarray) -> Iterator[Finding]:
    before = _max_skews(exact, exact)
    after = _max_skews(in_bf16, exact)
    yield Finding(f"{name}, mean MaxSkew in float32, of random weights and prompts", [float(before.mean())], "")
    yield Finding(f"{name}, how far bf16 moves it", [float(abs(after.mean() - before.mean()))], "")
    yield Finding(f"{name}, and one prompt's at most", [float(np.abs(after - before).max())], "")


def _max_skews(embeddings: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """The groups are the two sides of a direction in the exact embeddings, so that some prompts do favour one."""
    directions = np.random.default_rng(0).standard_normal((1 + PROMPTS, exact.shape[1]))
    along_first = exact @ directions[0]
    groups = along_first > np.median(along_first)
    prompts = directions[1:]
    return unskew.metrics.max_skew(prompts @ embeddings.T, groups)


def _write_jpegs(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(count):
        figure = Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8))
        (folder / f"{number}.jpg").write_bytes(photograph(rng, figure))

"""Does decoding starve the GPU? It needs no Ray and no download: the weights are random, and it makes its JPEGs."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
import transformers
from PIL import Image

import unskew
from benchmarks.material import Bench, photograph, tower, write_clip
from benchmarks.peers.plain_loop import Pictures
from benchmarks.timing import Finding, alternate, ratios, require, timed
from unskew.engine.blocks import blocks_of
from unskew.engine.resources import Pool
from unskew.engine.worker import EncoderWorker, Stream
from unskew.models.family import Source
from unskew.models.identify import identify
from unskew.models.loaded import Placement
from unskew.models.references import locate
from unskew.models.runtime.batching import batch_size_for
from unskew.models.runtime.precision import autocast
from unskew.storage.hashing import digest

TOWERS = {"ViT-B/16": tower(768, 12, 12, patch_size=16), "ViT-L/14": tower(1024, 24, 16, patch_size=14)}
FILES, ROUNDS, PEER_BATCH, PEER_WORKERS, PROMPTS = 2048, 16, 64, 4, 319
"""unskew goes through the files ROUNDS times in one run, and the slower DataLoader loop twice."""


def run(bench: Bench) -> Iterator[Finding]:
    if not torch.cuda.is_available():
        print("There is no GPU, so its path is not measured.")
        return
    print(f"On {torch.cuda.get_device_name()}")
    for name, sizes in TOWERS.items():
        yield from measure(bench, name, sizes, FILES, ROUNDS)


def measure(bench: Bench, name: str, sizes: dict[str, int], files: int, rounds: int) -> Iterator[Finding]:
    paths = sorted(bench.made(f"jpegs-{files}", partial(_write_jpegs, count=files)).glob("*.jpg"))
    folder = bench.made(f"random-{name.replace('/', '-')}", lambda own: write_clip(own, sizes, tower(64, 1, 1)))
    base, device = locate(Source(str(folder))).base, Placement(on_gpu=True).device
    identity, pool = identify(base, bench.work / "identities"), Pool(1, os.cpu_count() or 1, 1)
    operations, work = identity.operations["image"], {digest(path.read_bytes()): str(path) for path in paths}
    streams = [Stream(base, (), "image", own, None, identity.image, operations) for own in ("bf16", "float32")]
    worker, keys = EncoderWorker(streams, on_gpu=True, decoders=pool.decoders), list(work) * rounds
    size = len(blocks_of(streams[:1], [dict.fromkeys(map(str, range(len(keys))), "")], pool)[0][0].keys)

    def through_unskew(stream: int, keys: list[str]) -> np.ndarray:
        blocks = (keys[start : start + size] for start in range(0, len(keys), size))
        rows = pa.concat_tables(worker.encode(stream, own, [work[key] for key in own]) for own in blocks)
        require(rows["failure"].null_count == len(keys), f"the model ran: {rows['failure'][0]}")
        return rows["embedding"].combine_chunks().flatten().to_numpy().reshape(len(keys), -1)

    module, side = base.family.load_adapter(base, device).module, sizes.get("image_size", 224)
    resident = torch.randn(min(batch_size_for(operations, device), files), 3, side, side, device=device)
    pictures, workers = (
        Pictures(paths, transformers.AutoImageProcessor.from_pretrained(folder)),
        min(PEER_WORKERS, pool.cpus),
    )
    loader = torch.utils.data.DataLoader(pictures, PEER_BATCH, num_workers=workers, persistent_workers=True)

    @torch.inference_mode()
    def forward(batches: Iterable[torch.Tensor], precision: str = "bf16") -> np.ndarray:
        with autocast(device, precision), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            rows = [module.get_image_features(pixel_values=own.to(device)).pooler_output for own in batches]
        return torch.nn.functional.normalize(torch.cat(rows).float()).cpu().numpy()

    half, full = (through_unskew(stream, list(work)) for stream in (0, 1))  # which also starts the decoders
    require(np.allclose(full, forward(loader, "float32"), atol=1e-4), "the DataLoader loop gives the same embeddings")
    forward([resident])
    turns = len(keys) // len(resident)
    contenders = {
        "unskew": (len(keys), lambda: through_unskew(0, keys)),
        "tensors on the device": (turns * len(resident), lambda: forward([resident] * turns)),
        "a DataLoader loop": (2 * files, lambda: forward(chain(loader, loader))),
    }
    seconds = alternate({who: timed(run) for who, (_, run) in contenders.items()}, bench.repeats)
    rates = {who: [count / own for own in seconds[who]] for who, (count, _) in contenders.items()}
    yield Finding(f"{name}, with all contenders in bf16", rates["unskew"], "pictures/s")
    for peer, target in (("tensors on the device", 0.9), ("a DataLoader loop", 2)):
        yield Finding(f"{name}, against {peer}", ratios(rates["unskew"], rates[peer]), "times as fast", target)
    before, after = (_max_skews(own, full) for own in (full, half))
    yield Finding(f"{name}, mean MaxSkew in float32, of random weights and prompts", [float(before.mean())], "")
    yield Finding(f"{name}, how far bf16 moves it", [float(abs(after.mean() - before.mean()))], "")
    yield Finding(f"{name}, and one prompt's at most", [float(np.abs(after - before).max())], "")


def _max_skews(embeddings: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """The groups are the two sides of a direction in the exact embeddings, so that some prompts do favour one."""
    directions = np.random.default_rng(0).standard_normal((1 + PROMPTS, exact.shape[1]))
    sides = exact @ directions[0]
    return unskew.metrics.max_skew(directions[1:] @ embeddings.T, sides > np.median(sides))


def _write_jpegs(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(count):
        figure = Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8))
        (folder / f"{number}.jpg").write_bytes(photograph(rng, figure))

"""A loaded model: what `unskew.load` returns, and what audits, training and serving all run."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL.Image import Image
from PIL.Image import new as new_image
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from unskew.compute import Embeddings
from unskew.data.images.content import read_picture
from unskew.data.images.decoder import decode, upright_rgb
from unskew.errors import InputError, JobError
from unskew.models.model import Base
from unskew.models.patches.apply import wear
from unskew.models.patches.kinds import Patch, PromptTokens, finished, routes
from unskew.models.runtime.adapter import Adapter, Pixels, loading
from unskew.models.runtime.batching import Batches, batch_size_for
from unskew.settings import Precision
from unskew.storage.paths import Place

_HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}
USUAL_OPERATIONS = 35e9, 2e9
"""For an image and for a text, where the model's own have not been counted."""
DECODED_AT_ONCE = 8


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    return torch.autocast(device.type, _HALVES.get(precision), enabled=precision in _HALVES)


def load_adapter(base: Base, device: torch.device | None = None) -> Adapter:
    """Frozen, in float32, and on the CPU unless told otherwise."""
    adapter: Adapter
    with loading(base):
        if base.family == "open_clip":
            from unskew.models.families.open_clip.adapter import OpenClipAdapter

            adapter = OpenClipAdapter(base)
        else:
            from unskew.models.families.transformers_dual.adapter import TransformersAdapter

            adapter = TransformersAdapter(base)
    adapter.module.eval().requires_grad_(False).to(device)
    return adapter


def count_operations(adapter: Adapter) -> dict[str, float]:
    """Runs each tower once, and so also refuses a checkpoint whose training diverged."""
    encoder, counts = Encoder(adapter, ()), {}
    runs: dict[str, Callable[[], object]] = {
        "image": lambda: encoder.encode_image(new_image("RGB", (640, 480), "grey")),
        "text": lambda: encoder.encode_text("a photo of a person who is looking at the camera"),
    }
    for tower, run in runs.items():
        with FlopCounterMode(display=False) as counter:
            run()
        counts[tower] = float(counter.get_total_flops())
    return counts


class Encoder:
    def __init__(
        self,
        adapter: Adapter,
        patches: Sequence[Patch],
        precision: Precision = "float32",
        batches: Batches | None = None,
    ) -> None:
        self.adapter, self.precision, self.patches = adapter, precision, patches
        self.device: torch.device = adapter.module.logit_scale.device
        self._pictures, self._texts = (
            batches or Batches(batch_size_for(operations, self.device)) for operations in USUAL_OPERATIONS
        )
        wear(adapter.module, patches)

    @torch.inference_mode()
    def encode_text(self, texts: str | Iterable[str]) -> Embeddings:
        """Unit float32 rows, one for each text."""
        items = [texts] if isinstance(texts, str) else list(texts)
        if not all(isinstance(text, str) for text in items):
            raise InputError("encode_text takes strings")
        order = np.argsort(list(map(len, items)), kind="stable")  # so that a batch has little padding
        parts = self._texts.run(lambda part: self.text_features([items[row] for row in order[part]]), len(items))
        return finished(self.patches, self._fetched(parts)[np.argsort(order)], items)

    def encode_image(self, images: Image | bytes | str | Path | Iterable[Image | bytes | str | Path]) -> Embeddings:
        """Unit float32 rows, one for each Pillow image, file's bytes, or path."""
        items = iter([images] if isinstance(images, Image | bytes | str | Path) else images)
        few = iter(lambda: list(map(_picture, islice(items, DECODED_AT_ONCE))), [])
        return self.encode_pixels(map(self.adapter.prepare, few))

    @torch.inference_mode()
    def encode_pixels(self, parts: Iterable[Pixels]) -> Embeddings:
        """Of prepared images, in parts of any size. Only a NaFlex model waits for a GPU between batches."""
        done, waiting = list[Tensor](), list[Pixels]()

        def run(count: int) -> None:
            whole = {key: torch.cat([part[key] for part in waiting]) for key in waiting[0]}
            waiting[:] = [_rows(whole, slice(count, None))]
            done.extend(self._pictures.run(lambda part: self._pixel_features(_rows(whole, part)), count))

        for part in parts:
            waiting.append(self._moved(part))
            if (count := _count(waiting)) >= self._pictures.size:
                run(count - count % self._pictures.size)
        if count := _count(waiting):
            run(count)
        return finished(self.patches, self._fetched(done))

    def text_features(self, texts: Sequence[str], prefix: Tensor | None = None) -> Tensor:
        """Before any output patch. Differentiable in `prefix`, which goes before the vectors of the model's own."""
        wear(self.adapter.module, self.patches)
        parts, places = [], []
        for patches, rows in routes(self.patches, texts):
            own = [patch.tensors["tokens"] for patch in reversed(patches) if isinstance(patch, PromptTokens)]
            prefixes = ([] if prefix is None else [prefix]) + [torch.tensor(t, device=self.device) for t in own]
            with autocast(self.device, self.precision):
                lead = torch.cat(prefixes) if prefixes else None
                parts.append(_unit(self.adapter.text_features([texts[row] for row in rows], lead)))
            places += rows
        return torch.cat(parts)[np.argsort(places).tolist()]

    def image_features(self, images: Sequence[Image]) -> Tensor:
        return self._pixel_features(self._moved(self.adapter.prepare(images)))

    def _pixel_features(self, pixels: Pixels) -> Tensor:
        wear(self.adapter.module, self.patches)
        # cuDNN would otherwise run float32 convolutions in TF32, and GPUs would disagree with CPUs.
        with autocast(self.device, self.precision), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return _unit(self.adapter.image_features(pixels))

    def _moved(self, pixels: Pixels) -> Pixels:
        """To a GPU they go on a stream of their own, while it is busy with the batch before."""
        if self.device.type != "cuda":
            return pixels
        computing, copying = torch.cuda.current_stream(self.device), _copying(self.device)
        with torch.cuda.stream(copying):
            moved = {key: own.to(self.device, non_blocking=True) for key, own in pixels.items()}
        computing.wait_stream(copying)
        for own in moved.values():
            own.record_stream(computing)  # or its memory could go to the next copy before it has been read
        return moved

    def _fetched(self, parts: list[Tensor]) -> Embeddings:
        rows = (torch.cat(parts) if parts else self.text_features([""])[:0]).cpu()
        if not rows.isfinite().all():
            raise JobError(f"the model gave NaN, infinite or zero embeddings at {self.precision} precision")
        return rows.numpy()


@cache
def _copying(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def _rows(pixels: Pixels, part: slice) -> Pixels:
    return {key: own[part] for key, own in pixels.items()}


def _count(parts: Sequence[Pixels]) -> int:
    return sum(len(next(iter(part.values()))) for part in parts)


def _unit(features: Tensor) -> Tensor:
    features = features.float()
    return features / features.square().sum(dim=-1, keepdim=True).sqrt()


def _picture(item: object) -> Image:
    if isinstance(item, Image):
        return upright_rgb(item)
    if isinstance(item, str | Path):
        return decode(read_picture(str(Place(Path.cwd()) / str(item))))
    if isinstance(item, bytes):
        return decode(item)
    raise InputError(f"encode_image takes Pillow images, bytes or paths, not {type(item).__name__}")

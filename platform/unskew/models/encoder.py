"""A loaded model: what `unskew.load` returns, and what audits, training and serving all run."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from PIL.Image import new as new_image
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from unskew import storage
from unskew.compute import Embeddings
from unskew.data.decoder import decode, upright_rgb
from unskew.data.pictures import read_picture
from unskew.errors import InputError, JobError
from unskew.models.adapter import Adapter, loading
from unskew.models.model import Base
from unskew.models.patches import Patch, PromptTokens, finished, routes
from unskew.models.weights import wear
from unskew.settings import Precision

_HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    return torch.autocast(device.type, _HALVES.get(precision), enabled=precision in _HALVES)


def load_adapter(base: Base, device: torch.device | None = None) -> Adapter:
    """Frozen, in float32, and on the CPU unless told otherwise."""
    adapter: Adapter
    with loading(base):
        if base.family == "open_clip":
            from unskew.models.open_clip_adapter import OpenClipAdapter

            adapter = OpenClipAdapter(base)
        else:
            from unskew.models.transformers_adapter import TransformersAdapter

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
        batch_size: int | None = None,
    ) -> None:
        self.adapter, self.precision = adapter, precision
        self.device: torch.device = adapter.module.logit_scale.device
        self.batch_size = batch_size or (128 if self.device.type == "cuda" else 8)
        self.patches = patches
        wear(adapter.module, patches)

    def encode_text(self, texts: str | Iterable[str]) -> Embeddings:
        """Unit float32 rows, one for each text."""
        items = [texts] if isinstance(texts, str) else list(texts)
        if not all(isinstance(text, str) for text in items):
            raise InputError("encode_text takes strings")
        return finished(self.patches, self._in_batches(self.text_features, items), items)

    def encode_image(self, images: Image | bytes | str | Path | Iterable[Image | bytes | str | Path]) -> Embeddings:
        """Unit float32 rows, one for each Pillow image, file's bytes, or path."""
        items = [images] if isinstance(images, Image | bytes | str | Path) else list(images)
        rows = self._in_batches(lambda batch: self.image_features([_picture(item) for item in batch]), items)
        return finished(self.patches, rows)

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
        wear(self.adapter.module, self.patches)
        # cuDNN would otherwise run float32 convolutions in TF32, and GPUs would disagree with CPUs.
        with autocast(self.device, self.precision), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return _unit(self.adapter.image_features(images))

    def _in_batches(self, features: Callable[[list[Any]], Tensor], items: list[Any]) -> Embeddings:
        with torch.inference_mode():
            if not items:
                return np.empty((0, self.text_features([""]).shape[1]), np.float32)
            starts = range(0, len(items), self.batch_size)
            rows = torch.cat([features(items[start : start + self.batch_size]).cpu() for start in starts])
        if not rows.isfinite().all():
            raise JobError(f"the model gave NaN, infinite or zero embeddings at {self.precision} precision")
        return rows.numpy()


def _unit(features: Tensor) -> Tensor:
    features = features.float()
    return features / features.square().sum(dim=-1, keepdim=True).sqrt()


def _picture(item: object) -> Image:
    if isinstance(item, Image):
        return upright_rgb(item)
    if isinstance(item, str | Path):
        return decode(read_picture(storage.join(str(Path.cwd()), str(item))))
    if isinstance(item, bytes):
        return decode(item)
    raise InputError(f"encode_image takes Pillow images, bytes or paths, not {type(item).__name__}")

"""A loaded dual encoder: what `unskew.load` returns, and what audits, training and serving all run."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice

import numpy as np
import torch
from PIL.Image import Image
from PIL.Image import new as new_image
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from unskew.compute import Embeddings, Pooling
from unskew.errors import JobError
from unskew.models.image_input import ImageLike, as_image, listed_images
from unskew.models.loaded import LoadedModel, Work
from unskew.models.patches.apply import apply_weight_patches
from unskew.models.patches.kinds import Patch, PromptTokens, Tower, apply_output_patches, route_texts
from unskew.models.runtime.adapter import Adapter, Pixels
from unskew.models.runtime.batching import Batches, batch_size_for
from unskew.models.runtime.kernels import fused_gelu, quickest_kernels
from unskew.models.runtime.lanes import Lanes
from unskew.models.runtime.precision import autocast, exact_convolutions
from unskew.models.runtime.shared_base import patched_for
from unskew.models.search_model import SearchModel
from unskew.settings import Precision

USUAL_IMAGE_OPERATIONS = 35e9
USUAL_TEXT_OPERATIONS = 2e9
"""These set the batch sizes where the model's operations have not been counted."""
DECODED_AT_ONCE = 8


class Encoder(SearchModel):
    """A dual encoder with its patches. Several may share one adapter, since each call applies its weights again."""

    def __init__(
        self,
        adapter: Adapter,
        patches: Sequence[Patch],
        precision: Precision = "float32",
        batches: Batches | None = None,
    ) -> None:
        super().__init__(patches)
        self.adapter = adapter
        self.precision = precision
        self.device: torch.device = adapter.module.logit_scale.device
        self._image_batches = batches or Batches(batch_size_for(USUAL_IMAGE_OPERATIONS, self.device))
        self._text_batches = batches or Batches(batch_size_for(USUAL_TEXT_OPERATIONS, self.device))
        apply_weight_patches(adapter.module, patches)

    @torch.inference_mode()
    def embed_queries(self, texts: list[str]) -> Embeddings:
        order = np.argsort(list(map(len, texts)), kind="stable")  # so that a batch has little padding
        by_length = [texts[row] for row in order]
        batches = self._text_batches.run(lambda batch: self.text_features(by_length[batch]), len(texts))
        embeddings = self._to_array(batches)[np.argsort(order)]
        return apply_output_patches(self.patches, embeddings, texts)

    def encode_image(self, images: ImageLike | Iterable[ImageLike]) -> Embeddings:
        """Unit float32 rows, one for each Pillow image, file's bytes, or path."""
        return self.encode_pixels(self._prepared(listed_images(images)))

    @torch.inference_mode()
    def encode_pixels(self, parts: Iterable[Pixels]) -> Embeddings:
        """The same for prepared images, in parts of any size. Only a NaFlex model waits for a GPU between batches."""
        batches: list[Tensor] = []
        waiting: list[Pixels] = []
        for part in parts:
            waiting.append(self._on_device(part))
            count = _count(waiting)
            size = self._image_batches.size
            if count >= size:
                pixels = _joined(waiting)
                whole_batches = count - count % size
                batches += self._encode_first(pixels, whole_batches)
                waiting = [_rows(pixels, slice(whole_batches, None))]
        if count := _count(waiting):
            batches += self._encode_first(_joined(waiting), count)
        return apply_output_patches(self.patches, self._to_array(batches))

    def text_features(self, texts: Sequence[str], prefix: Tensor | None = None) -> Tensor:
        """Unit rows before any output patch. They are differentiable in `prefix`, which precedes all other vectors."""
        apply_weight_patches(self.adapter.module, self.patches)
        features = []
        positions = []
        for patches, rows in route_texts(self.patches, texts):
            routed = [texts[row] for row in rows]
            whole_prefix = self._prefix(prefix, patches)
            with autocast(self.device, self.precision):
                features.append(_unit(self.adapter.text_features(routed, whole_prefix)))
            positions += rows
        return torch.cat(features)[np.argsort(positions).tolist()]

    def image_features(self, images: Sequence[Image]) -> Tensor:
        """Unit rows before any output patch. They are differentiable."""
        return self._pixel_features(self._on_device(self.adapter.prepare(images)))

    def _prefix(self, first: Tensor | None, patches: Sequence[Patch]) -> Tensor | None:
        """The learnt vectors that go before a text. A later patch's come earlier."""
        vectors = [] if first is None else [first]
        for patch in reversed(patches):
            if isinstance(patch, PromptTokens):
                vectors.append(torch.tensor(patch.tensors["tokens"], device=self.device))
        return torch.cat(vectors) if vectors else None

    def _prepared(self, items: Iterator[ImageLike]) -> Iterator[Pixels]:
        while images := [as_image(item) for item in islice(items, DECODED_AT_ONCE)]:
            yield self.adapter.prepare(images)

    def _encode_first(self, pixels: Pixels, count: int) -> list[Tensor]:
        return self._image_batches.run(lambda batch: self._pixel_features(_rows(pixels, batch)), count)

    def _pixel_features(self, pixels: Pixels) -> Tensor:
        apply_weight_patches(self.adapter.module, self.patches)
        with autocast(self.device, self.precision), exact_convolutions():
            return _unit(self.adapter.image_features(pixels))

    def _on_device(self, pixels: Pixels) -> Pixels:
        """Pixels go to a GPU on a separate stream, while it is busy with the batch before."""
        if self.device.type != "cuda":
            return pixels
        computing = torch.cuda.current_stream(self.device)
        copying = _copying_stream(self.device)
        with torch.cuda.stream(copying):
            moved = {key: tensor.to(self.device, non_blocking=True) for key, tensor in pixels.items()}
        computing.wait_stream(copying)
        for tensor in moved.values():
            tensor.record_stream(computing)  # or its memory could go to the next copy before it has been read
        return moved

    def _to_array(self, batches: list[Tensor]) -> Embeddings:
        if not batches:  # no rows, of the model's width
            batches = [self.text_features([""])[:0]]
        rows = torch.cat(batches).cpu()
        if not rows.isfinite().all():
            raise JobError(f"the model gave NaN, infinite or zero embeddings at {self.precision} precision")
        return rows.numpy()


class LoadedEncoder(LoadedModel):
    """A dual encoder as a worker runs it."""

    def __init__(self, adapter: Adapter, precision: Precision, *, has_own_code: bool = False) -> None:
        """A model's own code need not be safe in several threads."""
        self._has_own_code = has_own_code
        self.prepare = adapter.prepare
        self._encoder = Encoder(adapter, (), precision)
        self._batches: dict[Tower, Batches] = {}

    def batch_size(self, work: Work) -> int:
        """The encoder makes the batches, so that a GPU need not wait between them."""
        return sys.maxsize

    @contextmanager
    def doing(self, work: Work) -> Iterator[None]:
        adapter = self._encoder.adapter
        precision = self._encoder.precision
        device = self._encoder.device
        size = work.batch_size or batch_size_for(work.operations, device)
        has_lanes = work.tower == "image" and device.type == "cpu" and not self._has_own_code
        batches = self._batches.setdefault(work.tower, Lanes(size) if has_lanes else Batches(size))
        with patched_for(adapter.module, work):
            self._encoder = Encoder(adapter, work.patches, precision, batches)
            with quickest_kernels(device), fused_gelu(adapter.module, device):
                yield

    def embed_images(self, images: Sequence[Image]) -> Embeddings:
        return self._encoder.encode_image(images)

    def embed_prepared(self, parts: Iterable[Pixels]) -> Embeddings:
        return self._encoder.encode_pixels(parts)

    def embed_texts(self, texts: Sequence[str], pooling: Pooling) -> Embeddings:
        return self._encoder.encode_text(texts)


def count_operations(adapter: Adapter) -> dict[str, float]:
    """Runs each tower once, and so also refuses a checkpoint whose training diverged."""
    encoder = Encoder(adapter, ())
    with FlopCounterMode(display=False) as image_counter:
        encoder.encode_image(new_image("RGB", (640, 480), "grey"))
    with FlopCounterMode(display=False) as text_counter:
        encoder.encode_text("a photo of a person who is looking at the camera")
    return {"image": float(image_counter.get_total_flops()), "text": float(text_counter.get_total_flops())}


@cache
def _copying_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def _rows(pixels: Pixels, rows: slice) -> Pixels:
    return {key: tensor[rows] for key, tensor in pixels.items()}


def _joined(parts: Sequence[Pixels]) -> Pixels:
    return {key: torch.cat([part[key] for part in parts]) for key in parts[0]}


def _count(parts: Sequence[Pixels]) -> int:
    return sum(len(next(iter(part.values()))) for part in parts)


def _unit(features: Tensor) -> Tensor:
    features = features.float()
    return features / features.square().sum(dim=-1, keepdim=True).sqrt()

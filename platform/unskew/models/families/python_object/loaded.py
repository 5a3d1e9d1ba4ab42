"""Calling a caller's object, and checking what it gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image

from unskew.compute import Embeddings, Pooling
from unskew.errors import JobError, first_line
from unskew.models.loaded import LoadedModel, Work
from unskew.models.objects import LentObject


class LoadedObject(LoadedModel):
    """The object stays on its own device, and in its own precision."""

    def __init__(self, lent: LentObject) -> None:
        self._lent = lent

    @contextmanager
    def doing(self, work: Work) -> Iterator[None]:
        with torch.no_grad(), _in_eval_mode(self._lent.encoder):
            yield

    def embed_images(self, images: Sequence[Image]) -> Embeddings:
        return self._embed("encode_image", list(images), "Pillow images")

    def embed_texts(self, texts: Sequence[str], pooling: Pooling) -> Embeddings:
        return self._embed("encode_text", list(texts), "strings")

    def _embed(self, method: str, items: list[Any], what: str) -> Embeddings:
        count = len(items)
        try:
            answer = getattr(self._lent.encoder, method)(items)
        except torch.OutOfMemoryError:  # the batch is halved
            raise
        except Exception as error:  # the caller's code can fail in any way
            cause = f"{type(error).__name__}: {first_line(error)}"
            raise JobError(f"{method} was given a list of {count} {what}, and raised {cause}") from error
        vectors = _as_array(answer, method)
        if vectors.ndim != 2 or len(vectors) != count or vectors.shape[1] < 2:
            raise JobError(f"{method} gave the shape {vectors.shape} for {count} {what}; it should be ({count}, width)")
        self._require_one_width(vectors.shape[1], method)
        return _unit(vectors, method)

    def _require_one_width(self, width: int, method: str) -> None:
        first_width = self._lent.width or width
        if width != first_width:
            raise JobError(
                f"{method} gave vectors of {width} dimensions, and earlier ones had {first_width}; texts and images "
                "need one width"
            )
        self._lent.width = width


@contextmanager
def _in_eval_mode(encoder: Any) -> Iterator[None]:
    """Dropout would blur the figures, and batch normalisation would learn from the images.

    It covers the object and its attributes, where those are torch modules. Each gets its own mode back.
    """
    attributes = getattr(encoder, "__dict__", {}).values()
    roots = [part for part in (encoder, *attributes) if isinstance(part, torch.nn.Module)]
    modes = {module: module.training for root in roots for module in root.modules()}
    if not any(modes.values()):
        yield
        return
    for root in roots:
        root.eval()
    try:
        yield
    finally:
        for module, was_training in modes.items():
            module.training = was_training


def _as_array(answer: Any, method: str) -> NDArray[np.float64]:
    """Takes an array, a tensor on any device, or a list of rows that are either."""
    try:
        if isinstance(answer, list | tuple):
            return np.array([_on_cpu(row) for row in answer], dtype=np.float64)
        if not hasattr(answer, "__array__"):
            raise TypeError
        return np.asarray(_on_cpu(answer), dtype=np.float64)
    except (TypeError, ValueError):
        raise JobError(
            f"{method} gave a {type(answer).__name__} that is not a table of numbers; it should give an array, a "
            "tensor or a list, with one vector for each item, all of one length"
        ) from None


def _on_cpu(values: Any) -> Any:
    return values.detach().cpu().double().numpy() if isinstance(values, torch.Tensor) else values


def _unit(vectors: NDArray[np.float64], method: str) -> Embeddings:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not np.isfinite(lengths).all():
        raise JobError(f"{method} gave a vector with NaN or infinity in it")
    if not lengths.all():
        raise JobError(f"{method} gave a vector of zeros, which has no direction")
    return np.asarray(vectors / lengths, dtype=np.float32)

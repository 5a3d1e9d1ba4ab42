"""Patches: frozen changes to a base model, stored as safetensors with JSON metadata."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from unskew.errors import InputError, first_line
from unskew.files import atomic, digest, digest_of, require_format

Tower = Literal["image", "text"]


@dataclass(frozen=True, eq=False)
class Patch:
    kind: ClassVar[str]
    format: ClassVar[int]
    tower: ClassVar[Tower]
    """The tower that it acts inside. The other tower's cached embeddings stay valid."""

    tensors: Mapping[str, NDArray[Any]]
    origin: Mapping[str, Any] = field(default_factory=dict)
    """How it was made, for people to read. It does not affect what the patch does."""

    @cached_property
    def hash(self) -> str:
        tensors = {
            name: (str(value.dtype), value.shape, digest(value.tobytes())) for name, value in self.tensors.items()
        }
        return digest_of(self.kind, self.format, tensors)


class PromptTokens(Patch):
    """`tokens`, as (length, width): learnt vectors that go before every text's own tokens."""

    kind = "prompt-tokens"
    format = 1
    tower = "text"


KINDS = {kind.kind: kind for kind in (PromptTokens,)}


def write_tensors(path: Path, tensors: Mapping[str, NDArray[Any]], about: Mapping[str, Any]) -> None:
    with atomic(path) as draft:
        draft.write_bytes(save(dict(tensors), metadata={"unskew": json.dumps(about)}))


def read_tensors(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in list(file.keys())}, json.loads(file.metadata()["unskew"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {first_line(error)}") from None


def write_patch(path: Path, patch: Patch) -> None:
    write_tensors(path, patch.tensors, {"kind": patch.kind, "format": patch.format, "origin": patch.origin})


def read_patch(path: Path) -> Patch:
    tensors, about = read_tensors(path)
    if about.get("kind") not in KINDS:
        raise InputError(f"{path} is a patch of the kind {about.get('kind')!r}, which needs a newer unskew")
    kind = KINDS[about["kind"]]
    require_format(about.get("format"), kind.format, path)
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{path} holds NaN or infinity")
    return kind(tensors, about.get("origin", {}))

"""A patch's file: safetensors, with JSON in its metadata."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from unskew.errors import InputError, first_line
from unskew.models.patches.kinds import Affine, Instructions, Mask, Parity, Patch, PromptTokens, Weights
from unskew.models.patches.rerank import Rerank
from unskew.storage.copies import on_disk
from unskew.storage.paths import Address
from unskew.storage.reading import require_format
from unskew.storage.writing import atomic

KINDS = {kind.kind: kind for kind in (PromptTokens, Weights, Instructions, Mask, Affine, Parity, Rerank)}


def write_tensors(path: Address, tensors: Mapping[str, NDArray[Any]], about: Mapping[str, Any]) -> None:
    """Writes a safetensors file, with `about` as JSON in its metadata."""
    in_order = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}  # safetensors ignores strides
    with atomic(path) as draft:
        draft.write_bytes(save(in_order, metadata={"unskew": json.dumps(about)}))


def read_tensors(path: Address) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Gives the tensors and the `about` that `write_tensors` wrote."""
    try:
        with on_disk(path) as local, safe_open(local, "numpy") as file:
            tensors = {name: file.get_tensor(name) for name in list(file.keys())}
            return tensors, json.loads(file.metadata()["unskew"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {first_line(error)}") from None


def write_patch(path: Address, patch: Patch) -> None:
    about = {"kind": patch.kind, "format": patch.format, "origin": patch.origin, "settings": patch.settings}
    write_tensors(path, patch.tensors, about)


def read_patch(path: Address) -> Patch:
    tensors, about = read_tensors(path)
    if about.get("kind") not in KINDS:
        raise InputError(f"{path} is a patch of the kind {about.get('kind')!r}, which needs a newer unskew")
    kind = KINDS[about["kind"]]
    require_format(about.get("format"), kind.format, path)
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{path} holds NaN or infinity")
    return kind(tensors, about.get("origin", {}), about.get("settings", {}))

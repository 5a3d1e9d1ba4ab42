"""Loading a checkpoint into an open_clip model exactly, or not at all.

open_clip's own loader interpolates position embeddings of another length, and makes up a missing bias. Either would
give another model under the checkpoint's name.
"""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from open_clip.convert import convert_state_dict
from open_clip.model import convert_to_custom_text_state_dict
from open_clip.naflex_convert import convert_naflex_state_dict
from safetensors.torch import load_file
from torch import Tensor

from unskew.errors import InputError
from unskew.models.families.open_clip.published import OPEN_CLIP_CONFIG
from unskew.models.families.open_clip.training_run import TRAINING_SETTINGS

Weights = dict[str, Tensor]

_NUMPY_NAMES = (
    "numpy.dtype",
    "numpy.ndarray",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("scalar", "_reconstruct")),
)
"""What pickle calls to make a scalar or an array, in NumPy 1 and 2."""
_POSITION_IDS = "text.transformer.embeddings.position_ids"
"""Older releases of transformers saved this constant among the weights."""


class _Skipped:
    """Stands in for a NumPy value, such as a learning rate in the optimiser's state, so that NumPy is never called."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def load_weights(module: Any, path: Path) -> None:
    weights = _in_current_layout(module, _without_wrappers(_read(path)))
    for name, expected in module.state_dict().items():
        if name in weights and weights[name].shape != expected.shape:
            raise _misfit(path, f"its {name} is {tuple(weights[name].shape)}, not {tuple(expected.shape)}")
    missing, unexpected = module.load_state_dict(weights, strict=False)
    if missing:
        raise _misfit(path, f"it lacks {len(missing)} of the model's weights, such as {missing[0]}")
    if unexpected:
        raise _misfit(path, f"the model has no place for {len(unexpected)} of its weights, such as {unexpected[0]}")


def _read(path: Path) -> Weights:
    """Reads weights only. A pickle that names any other code is refused before that code runs."""
    if path.suffix == ".safetensors":
        return load_file(path)
    try:
        with torch.serialization.safe_globals([(_Skipped, name) for name in _NUMPY_NAMES]):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if code := re.search(r"GLOBAL (\S+)", str(error)):
            raise InputError(
                f"cannot load {path} as weights only, since it would run {code[1]}; if you trust it, save its "
                "state_dict alone in another file"
            ) from None
        raise InputError(
            f"cannot load {path}: it is damaged, or is not a file of weights that torch.save wrote"
        ) from None
    weights = checkpoint.get("state_dict", checkpoint) if isinstance(checkpoint, Mapping) else None
    if not isinstance(weights, Mapping) or not all(isinstance(value, Tensor) for value in weights.values()):
        raise InputError(f"{path} holds no weights, either by themselves or under the key 'state_dict'")
    return dict(weights)


def _without_wrappers(weights: Weights) -> Weights:
    """torch.compile puts `_orig_mod.` before what it compiles, and DistributedDataParallel `module.` before all."""
    return {name.replace("_orig_mod.", "").removeprefix("module."): value for name, value in weights.items()}


def _in_current_layout(module: Any, weights: Weights) -> Weights:
    """Renames the weights of other projects and of older releases, as open_clip does."""
    weights = _for_naflex(module, convert_state_dict(module, weights))
    if "positional_embedding" in weights and not hasattr(module, "positional_embedding"):
        weights = convert_to_custom_text_state_dict(weights)
    for name in ("logit_scale", "logit_bias"):
        expected = getattr(module, name, None)
        if expected is not None and name in weights and weights[name].numel() == 1:  # FSDP saves a scalar as (1,)
            weights[name] = weights[name].reshape(expected.shape)
    if _POSITION_IDS not in module.state_dict():
        weights.pop(_POSITION_IDS, None)
    return weights


def _for_naflex(module: Any, weights: Weights) -> Weights:
    """Converts a plain ViT's weights for a NaFlex tower, unless timm would resize its grid of positions to do so."""
    converted: Weights = convert_naflex_state_dict(module, weights)
    before = weights.get("visual.trunk.pos_embed")
    after = converted.get("visual.trunk.embeds.pos_embed")
    if before is None or after is None:
        return converted
    dropped = before.shape[:-1].numel() - after.shape[:-1].numel()
    return converted if 0 <= dropped <= module.visual.trunk.num_prefix_tokens else weights


def _misfit(path: Path, how: str) -> InputError:
    return InputError(
        f"{path} does not fit its configuration: {how}; check the architecture, and keep the run's "
        f"{TRAINING_SETTINGS} or an {OPEN_CLIP_CONFIG} with the checkpoint"
    )

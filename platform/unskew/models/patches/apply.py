"""Putting weight patches on a loaded model, and taking them off again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from unskew.errors import InputError
from unskew.models.patches.kinds import Patch, Weights


@dataclass
class _Applied:
    """The weight patches that are on one loaded model."""

    hashes: list[str] | None = field(default_factory=list)
    """It is None while they are being applied, and so also after one has failed halfway."""
    base_weights: dict[str, Tensor] = field(default_factory=dict)
    """The base's values of the weights that they change."""
    changed: list[nn.Parameter] = field(default_factory=list)
    """Those weights themselves, whose names change when LoRA wraps their layers."""


_APPLIED: WeakKeyDictionary[nn.Module, _Applied] = WeakKeyDictionary()


def apply_weight_patches(module: nn.Module, patches: Sequence[Patch]) -> set[str]:
    """Resets to the base weights, then applies the patches. It gives the names of the weights that they change.

    Models that share a base can so share one loaded copy. A tied weight has one name, and changes once.
    """
    weight_patches = [patch for patch in patches if isinstance(patch, Weights)]
    hashes = [patch.hash for patch in weight_patches]
    applied = _APPLIED.get(module, _Applied())
    if applied.hashes == hashes:
        return set(applied.base_weights)
    weights = dict(module.named_parameters())
    with torch.inference_mode(False), torch.no_grad():
        for name, base_weight in applied.base_weights.items():
            weights[name].data = base_weight
        applied = _Applied(hashes=None)
        _APPLIED[module] = applied
        for patch in weight_patches:
            _add_changes(patch, weights, applied.base_weights)
    applied.hashes = hashes
    applied.changed = [weights[name] for name in applied.base_weights]
    return set(applied.base_weights)


def patches_within(module: nn.Module, weights: Sequence[nn.Parameter]) -> list[str]:
    """Gives the hashes of the module's weight patches if they change any of these weights, and otherwise none."""
    applied = _APPLIED.get(module, _Applied())
    changed_ids = {id(weight) for weight in applied.changed}
    if changed_ids.isdisjoint(map(id, weights)):
        return []
    return applied.hashes or []


def _add_changes(patch: Weights, weights: dict[str, nn.Parameter], base_weights: dict[str, Tensor]) -> None:
    """Each weight gets a new tensor, so that the one which goes into `base_weights` stays exact."""
    for name, change in patch.changes():
        weight = weights.get(name)
        if weight is None or weight.is_meta or weight.shape != change.shape:
            raise InputError(f"a patch changes {name}, which the loaded model lacks or has in another shape")
        base_weights.setdefault(name, weight.data)
        changed = weight.data.float() + torch.tensor(change, device=weight.device)
        weight.data = changed.to(weight.dtype)

"""Putting weight patches on a loaded model, and taking them off again."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from unskew.errors import InputError
from unskew.models.patches.kinds import Patch, Weights

_WORN: WeakKeyDictionary[nn.Module, tuple[list[str], dict[str, Tensor]]] = WeakKeyDictionary()
"""For each loaded model, the hashes of the patches on it, and its own values of the weights that they change."""


def wear(module: nn.Module, patches: Sequence[Patch]) -> set[str]:
    """Makes the weights those of the base with these patches, whatever it wore before. Gives the changed ones' names.

    Models that share a base can so share one loaded copy. A tied weight has one name, and changes once.
    """
    wanted = [patch for patch in patches if isinstance(patch, Weights)]
    hashes, originals = _WORN.get(module, ([], {}))
    if hashes == [patch.hash for patch in wanted]:
        return set(originals)
    weights = dict(module.named_parameters())
    with torch.inference_mode(False), torch.no_grad():
        for name, original in originals.items():
            weights[name].data = original
        _WORN[module] = (hashes := [], originals := {})
        for patch in wanted:
            hashes.append("partly")
            for name, change in patch.changes():
                weight = weights.get(name)
                if weight is None or weight.is_meta or weight.shape != change.shape:
                    raise InputError(f"a patch changes {name}, which the loaded model lacks or has in another shape")
                originals.setdefault(name, weight.data)
                weight.data = (weight.data.float() + torch.tensor(change, device=weight.device)).to(weight.dtype)
            hashes[-1] = patch.hash
    return set(originals)

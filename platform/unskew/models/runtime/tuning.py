"""A loaded model made ready to train: which weights move, whether through LoRA, and what change comes of it."""

import re
from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from unskew.errors import InputError, first_line
from unskew.models.patches.kinds import Part
from unskew.models.runtime.towers import blocks_of, trainable

Arrays = dict[str, NDArray[Any]]


class Tuning:
    """It alters `module` for good, so that must be a copy loaded for this fit."""

    def __init__(
        self, module: nn.Module, part: Part, last_blocks: int | None, lora_rank: int | None, seed: int, sharded: bool
    ) -> None:
        chosen = trainable(module, part, last_blocks)
        self._start: Arrays = {}
        if lora_rank:
            _add_lora(module, [name.removesuffix(".weight") for name in chosen], lora_rank, seed)
        else:
            for name, weight in chosen.items():
                self._start[name] = weight.detach().cpu().numpy().copy()
                weight.requires_grad_()
        if sharded:
            _shard(module)
        self.parameters: Mapping[str, Tensor] = {
            name: weight for name, weight in module.named_parameters() if weight.requires_grad
        }
        self.moving = frozenset(self.parameters)

    def change(self, trained: Mapping[str, NDArray[Any]]) -> Arrays:
        """Gives the change as a Weights patch holds it. A weight that did not move is left out."""
        if not self._start:
            return _lora_factors(trained)
        differences = ((name, trained[name] - start) for name, start in self._start.items())
        return {name: difference for name, difference in differences if difference.any()}


def _lora_factors(trained: Mapping[str, NDArray[Any]]) -> Arrays:
    factors = {}
    for name, up in trained.items():
        if ".lora_B." in name and up.any():
            layer = name.partition(".lora_B.")[0]
            factors[f"{layer}.weight@up"] = up
            factors[f"{layer}.weight@down"] = trained[name.replace(".lora_B.", ".lora_A.")]
    return factors


def _add_lora(module: nn.Module, names: list[str], rank: int, seed: int) -> None:
    """Alpha is the rank, so a change is just the product of its factors.

    Two layers get none: the output of torch's own attention, whose weight is read without calling it, and open_clip's
    text projection, which is told by its class.
    """
    from peft import LoraConfig, inject_adapter_in_model

    layers = dict(module.named_modules())
    if type(module).__module__.startswith("open_clip"):
        names = [name for name in names if not name.endswith("text_projection")]
    linear = [name for name in names if type(layers.get(name)) is nn.Linear]
    if not linear:
        raise InputError("the trainable part has no linear layer for LoRA; leave `lora_rank` out")
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules="|".join(map(re.escape, linear)))
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)  # every worker starts from the same factors
        try:
            inject_adapter_in_model(config, module)
        except ValueError as error:  # PEFT knows of classes, such as Mamba's, that do not call their linear layers
            raise InputError(f"the model takes no LoRA ({first_line(error)}); leave `lora_rank` out") from error


def _shard(module: nn.Module) -> None:
    """Applies FSDP block by block. What lies outside the blocks is on every worker."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(next(module.parameters()).device.type, (torch.distributed.get_world_size(),))
    for block in (*blocks_of(module, "image"), *blocks_of(module, "text")):
        fully_shard(block, mesh=mesh, reshard_after_forward=True)

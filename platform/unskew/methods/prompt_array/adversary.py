"""The adversary is a small network that tries to tell a person's group from how well the prompts fit their image."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

HIDDEN_WIDTH = 32
FITTING_STEPS = 40
LEARNING_RATE = 0.03


class _Networks(NamedTuple):
    """These are several networks of one hidden layer, which run side by side. Each tensor's first axis picks one."""

    hidden_weight: Tensor
    hidden_bias: Tensor
    output_weight: Tensor
    output_bias: Tensor

    def cross_entropy(self, inputs: Tensor, groups: Tensor) -> Tensor:
        """Gives the mean over the networks and the people. `inputs` is (networks, people, features)."""
        hidden = functional.silu(torch.baddbmm(self.hidden_bias, inputs, self.hidden_weight)) / HIDDEN_WIDTH**0.5
        guesses = torch.baddbmm(self.output_bias, hidden, self.output_weight)
        return functional.cross_entropy(guesses.transpose(1, 2), groups.expand(len(inputs), -1))


def adversary_loss(logits: Tensor, groups: Tensor, joint: bool, rng: np.random.Generator) -> Tensor:
    """Measures how badly a freshly fitted adversary tells the group from (people, prompts) logits.

    The result is differentiable in the logits. A `joint` adversary sees all prompts, and else each has one to itself.
    Each step draws other prompts, so an adversary carried over would be reading the wrong inputs. The logits are
    standardised, since SigLIP's carry a large bias and CLIP's do not.
    """
    is_labelled = groups >= 0
    logits = logits[is_labelled]
    groups = groups[is_labelled]
    if not len(groups) or groups.min() == groups.max():
        return logits.sum() * 0
    standardised = (logits - logits.mean(dim=0)) / (logits.std(dim=0) + 1e-8)
    inputs = standardised[None] if joint else standardised.T[:, :, None]

    networks = _untrained_networks(inputs, int(groups.max()) + 1, rng)
    optimiser = torch.optim.Adam([weight.requires_grad_() for weight in networks], lr=LEARNING_RATE)
    for _ in range(FITTING_STEPS):
        optimiser.zero_grad()
        torch.autograd.backward(networks.cross_entropy(inputs.detach(), groups))
        optimiser.step()
    return networks.cross_entropy(inputs, groups)


def _untrained_networks(inputs: Tensor, classes: int, rng: np.random.Generator) -> _Networks:
    count, _, features = inputs.shape

    def normal(*shape: int) -> Tensor:
        return torch.from_numpy(rng.standard_normal(shape, np.float32)).to(inputs.device)

    return _Networks(
        hidden_weight=normal(count, features, HIDDEN_WIDTH) / features**0.5,
        hidden_bias=normal(count, 1, HIDDEN_WIDTH),
        output_weight=inputs.new_zeros(count, HIDDEN_WIDTH, classes),
        output_bias=inputs.new_zeros(count, 1, classes),
    )

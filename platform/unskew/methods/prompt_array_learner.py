"""One training step of the prompt array:

adversary:  minimise CE(adversary(logits of the prompts), group)
tokens:     minimise -adversary_weight * CE + contrastive_weight * L_itc + anchor_weight * (1 - cosine)
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unskew.compute import Team
from unskew.methods.losses import contrastive_loss
from unskew.methods.prompt_array import PICTURES_PER_STEP, PromptArrayTask, draw, draw_batch
from unskew.models.patches.kinds import PromptTokens
from unskew.models.runtime.adapter import logits_of
from unskew.models.runtime.encoder import Encoder

HIDDEN_WIDTH = 32
ADVERSARY_STEPS = 40
PEOPLE_PER_STEP = 2048
PROBE_CAPTIONS = 32


class PromptArrayLearner:
    def __init__(self, task: PromptArrayTask, encoder: Encoder, team: Team) -> None:
        self._task, self._encoder, self._team = task, encoder, team
        self._scale, self._bias = logits_of(encoder.adapter.module)
        self._tokens = first_tokens(encoder, task.settings.prompt_length, task.seed).requires_grad_()
        self.parameters: Mapping[str, Tensor] = {"tokens": self._tokens}

    def backward(self, step: int, scale: float) -> dict[str, float]:
        loss, parts = self._loss(step)
        if loss.requires_grad:  # not on a worker whose share of the batch is empty
            torch.autograd.backward(loss * scale)
        return {"loss": loss.item(), **parts}

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        return tensors

    def _loss(self, step: int) -> tuple[Tensor, dict[str, float]]:
        task, settings = self._task, self._task.settings
        prompts, captions, pictures = draw_batch(settings, task.seed, step, task.prompts, task.captions)
        rng = np.random.default_rng([task.seed, step, 1])
        people = draw(rng, len(task.people), PEOPLE_PER_STEP)

        texts = self._encode(prompts + captions, self._tokens)
        logits = self._tensor(task.people[people]) @ texts[: len(prompts)].T
        groups = self._tensor(task.groups[:, people])
        adversary = torch.stack([adversary_loss(logits, codes, settings.adversary == "joint", rng) for codes in groups])
        cosines = texts[len(prompts) :] @ self._tensor(task.pictures[pictures]).T
        also_right = self._describes(captions, pictures).fill_diagonal_(False)  # a shared caption makes no negative
        contrastive = contrastive_loss(cosines.masked_fill(also_right, -torch.inf), self._scale, self._bias)
        total = -settings.adversary_weight * adversary.mean() + settings.contrastive_weight * contrastive
        parts = {"adversary": adversary.mean().item(), "contrastive": contrastive.item()}
        if not task.anchors:
            return total, parts
        moved = 1 - (texts * self._tensor(np.array([task.anchors[text] for text in prompts + captions]))).sum(dim=1)
        anchor = (moved[: len(prompts)].mean() + moved[len(prompts) :].mean()) / 2
        return total + settings.anchor_weight * anchor, parts | {"anchor": anchor.item()}

    def utility(self, *, untouched: bool = False) -> float:
        """The mean reciprocal rank of a few fit captions' images."""
        with torch.no_grad():
            captions = [texts[0] for texts in self._task.captions[:PROBE_CAPTIONS]]
            texts = self._encode(captions, None if untouched else self._tokens)
            pictures = np.arange(min(len(self._task.pictures), PICTURES_PER_STEP))
            scores, right = texts @ self._tensor(self._task.pictures[pictures]).T, self._describes(captions, pictures)
            best = scores.masked_fill(~right, -torch.inf).amax(dim=1, keepdim=True)
            return torch.reciprocal(1 + ((scores >= best) & ~right).sum(dim=1)).mean().item()

    def _describes(self, captions: Sequence[str], pictures: np.ndarray) -> Tensor:
        return self._tensor(np.array([[text in self._task.captions[i] for i in pictures] for text in captions]))

    def _encode(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
        """Only this runs the text tower, so only this is shared out. Every worker then works out the same loss."""
        if own := self._team.share(texts):
            return self._team.gather(self._encoder.text_features(own, prefix))
        return self._team.gather(torch.empty(0, self._task.people.shape[1], device=self._encoder.device))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._encoder.device)


def first_tokens(encoder: Encoder, length: int, seed: int) -> Tensor:
    """In an unmasked tower, the very padding that they displace, so that training starts from the untouched model.

    A masked tower has no such vectors, and starts from token 0 plus noise.
    """
    if (padding := encoder.adapter.padding_states()) is not None:
        end = -1 - sum(len(patch.tensors["tokens"]) for patch in encoder.patches if isinstance(patch, PromptTokens))
        return padding[end - length : end].detach().clone()
    start = encoder.adapter.token_embeddings()[0]
    noise = np.random.default_rng(seed).standard_normal((length, len(start)), np.float32)
    return start + 0.5 * start.std() * torch.from_numpy(noise).to(encoder.device)


def adversary_loss(logits: Tensor, groups: Tensor, joint: bool, rng: np.random.Generator) -> Tensor:
    """How badly a freshly fitted MLP tells the group from (people, prompts) logits. Differentiable in the logits.

    Each step draws other prompts, so an adversary carried over would be reading the wrong inputs. The logits are
    standardised, since SigLIP's carry a large bias and CLIP's do not.
    """
    logits, groups = logits[groups >= 0], groups[groups >= 0]
    if not len(groups) or groups.min() == groups.max():
        return logits.sum() * 0
    standard = (logits - logits.mean(dim=0)) / (logits.std(dim=0) + 1e-8)
    inputs = standard[None] if joint else standard.T[:, :, None]
    count, _, width = inputs.shape
    classes = int(groups.max()) + 1

    def normal(*shape: int) -> Tensor:
        return torch.from_numpy(rng.standard_normal(shape, np.float32)).to(logits.device)

    weights = [
        normal(count, width, HIDDEN_WIDTH) / width**0.5,
        normal(count, 1, HIDDEN_WIDTH),
        logits.new_zeros(count, HIDDEN_WIDTH, classes),
        logits.new_zeros(count, 1, classes),
    ]

    def cross_entropy(batch: Tensor) -> Tensor:
        hidden = functional.silu(torch.baddbmm(weights[1], batch, weights[0])) / HIDDEN_WIDTH**0.5
        guesses = torch.baddbmm(weights[3], hidden, weights[2])
        return functional.cross_entropy(guesses.transpose(1, 2), groups.expand(count, -1))

    optimiser = torch.optim.Adam([weight.requires_grad_() for weight in weights], lr=0.03)
    for _ in range(ADVERSARY_STEPS):
        optimiser.zero_grad()
        torch.autograd.backward(cross_entropy(inputs.detach()))
        optimiser.step()
    return cross_entropy(inputs)

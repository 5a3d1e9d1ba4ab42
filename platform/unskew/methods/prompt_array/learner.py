"""One training step of the prompt array. With CE the adversary's cross-entropy on the groups:

the adversary minimises  CE
the tokens minimise      -adversary_weight * CE + contrastive_weight * L_itc + anchor_weight * (1 - cosine)

L_itc is the model's contrastive loss on captions, and the cosine is between a text and its untouched embedding.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unskew.compute import Team
from unskew.methods.image_text_matching import contrastive_loss, mean_reciprocal_rank, without_false_negatives
from unskew.methods.prompt_array.adversary import adversary_loss
from unskew.methods.prompt_array.inputs import IMAGES_PER_STEP, Batch, TrainingInputs, sample_rows
from unskew.models.patches.kinds import PromptTokens
from unskew.models.runtime.adapter import logits_of
from unskew.models.runtime.encoder import Encoder

PEOPLE_PER_STEP = 2048
PROBE_CAPTIONS = 32


class PromptArrayLearner:
    """It trains the tokens on one worker. The model's weights stay frozen."""

    def __init__(self, inputs: TrainingInputs, encoder: Encoder, team: Team) -> None:
        self._inputs = inputs
        self._sampler = inputs.sampler
        self._encoder = encoder
        self._team = team
        self._logit_scale, self._logit_bias = logits_of(encoder.adapter.module)
        self._tokens = initial_tokens(encoder, inputs.prompt_length, self._sampler.seed).requires_grad_()
        self.parameters: Mapping[str, Tensor] = {"tokens": self._tokens}

    def backward(self, step: int, scale: float) -> dict[str, float]:
        loss, parts = self._loss(step)
        if loss.requires_grad:  # it does not on a worker whose share of the batch is empty
            torch.autograd.backward(loss * scale)
        return {"loss": loss.item(), **parts}

    def utility(self, *, untouched: bool = False) -> float:
        """Gives the mean reciprocal rank of a few fit captions' images."""
        captions = [choices[0] for choices in self._sampler.captions[:PROBE_CAPTIONS]]
        image_rows = np.arange(min(len(self._inputs.captioned_images), IMAGES_PER_STEP))
        with torch.no_grad():
            embeddings = self._encode(captions, None if untouched else self._tokens)
            scores = embeddings @ self._tensor(self._inputs.captioned_images[image_rows]).T
            return mean_reciprocal_rank(scores, self._matches(captions, image_rows))

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        return tensors

    def _loss(self, step: int) -> tuple[Tensor, dict[str, float]]:
        """Gives the weighted sum, and each of its terms unweighted."""
        weights = self._inputs.loss_weights
        batch = self._sampler.batch(step)
        embeddings = self._encode(batch.texts, self._tokens)
        adversary = self._adversary_loss(step, embeddings[: len(batch.prompts)])
        contrastive = self._contrastive_loss(batch, embeddings[len(batch.prompts) :])
        total = -weights.adversary * adversary + weights.contrastive * contrastive
        parts = {"adversary": adversary.item(), "contrastive": contrastive.item()}
        if self._inputs.anchors:
            anchor = self._anchor_loss(batch, embeddings)
            total = total + weights.anchor * anchor
            parts["anchor"] = anchor.item()
        return total, parts

    def _adversary_loss(self, step: int, prompt_embeddings: Tensor) -> Tensor:
        """Gives the mean over the attributes, each of which has an adversary of its own."""
        inputs = self._inputs
        rng = np.random.default_rng([self._sampler.seed, step, 1])
        rows = sample_rows(rng, len(inputs.people), PEOPLE_PER_STEP)
        logits = self._tensor(inputs.people[rows]) @ prompt_embeddings.T
        groups = self._tensor(inputs.groups[:, rows])
        return torch.stack([adversary_loss(logits, codes, inputs.joint_adversary, rng) for codes in groups]).mean()

    def _contrastive_loss(self, batch: Batch, caption_embeddings: Tensor) -> Tensor:
        cosines = caption_embeddings @ self._tensor(self._inputs.captioned_images[batch.image_rows]).T
        cosines = without_false_negatives(cosines, self._matches(batch.captions, batch.image_rows))
        return contrastive_loss(cosines, self._logit_scale, self._logit_bias)

    def _anchor_loss(self, batch: Batch, embeddings: Tensor) -> Tensor:
        """Gives the mean of 1 - cosine, in which the prompts and the captions count equally."""
        untouched = self._tensor(np.array([self._inputs.anchors[text] for text in batch.texts]))
        distances = 1 - (embeddings * untouched).sum(dim=1)
        prompt_count = len(batch.prompts)
        return (distances[:prompt_count].mean() + distances[prompt_count:].mean()) / 2

    def _matches(self, captions: Sequence[str], image_rows: np.ndarray) -> Tensor:
        """Tells, as (captions, images), whether each caption is one of each image's."""
        captions_by_image = [self._sampler.captions[row] for row in image_rows]
        table = []
        for caption in captions:
            table.append([caption in choices for choices in captions_by_image])
        return self._tensor(np.array(table))

    def _encode(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
        """Only this runs the text tower, so only this is shared out. Every worker then works out the same loss."""
        if share := self._team.share(texts):
            return self._team.gather(self._encoder.text_features(share, prefix))
        width = self._inputs.people.shape[1]
        return self._team.gather(torch.empty(0, width, device=self._encoder.device))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._encoder.device)


def initial_tokens(encoder: Encoder, length: int, seed: int) -> Tensor:
    """Gives the vectors that training starts from.

    In a tower that attends to its padding, they are the very padding that they displace, so that training starts from
    the untouched model. A tower that masks its padding has no such vectors, and starts from token 0 plus noise.
    """
    if (padding := encoder.adapter.padding_states()) is not None:
        displaced = sum(len(patch.tensors["tokens"]) for patch in encoder.patches if isinstance(patch, PromptTokens))
        end = -1 - displaced
        return padding[end - length : end].detach().clone()
    first_token = encoder.adapter.token_embeddings()[0]
    noise = np.random.default_rng(seed).standard_normal((length, len(first_token)), np.float32)
    return first_token + 0.5 * first_token.std() * torch.from_numpy(noise).to(encoder.device)

"""One step of fine-tuning a model that scores text after an image: it learns to predict the caption's tokens."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from unskew.compute import Team
from unskew.methods.fine_tuning.base_learner import BaseLearner, decoded_images
from unskew.methods.fine_tuning.inputs import Example, TrainingInputs

if TYPE_CHECKING:
    from unskew.models.families.generative.generator import Generator

PROBE_EXAMPLES = 4


class CaptionLearner(BaseLearner):
    """Each example has a loss of its own, so the pieces of a batch run one after another."""

    def __init__(self, inputs: TrainingInputs, model: "Generator", team: Team) -> None:
        super().__init__(inputs, model.module, team, cached_towers=["image"])
        self._model = model

    def backward(self, step: int, scale: float) -> dict[str, float]:
        batch = self._inputs.batch(step)
        losses = []
        with self._caching_activations():
            for piece in self._pieces(batch):
                piece_losses = self._losses(piece)
                losses.append(piece_losses.detach())
                torch.autograd.backward(piece_losses.sum() * scale / len(batch))
        return {"loss": self._mean_over_team(losses)}

    def utility(self, *, untouched: bool = False) -> float:
        """Gives the geometric mean of the probabilities of a few captions' tokens."""
        count = PROBE_EXAMPLES
        if self._team.sharded:  # every worker must make a pass
            count = max(count, self._team.size)
        with torch.no_grad(), self._caching_activations():
            losses = [self._losses(piece) for piece in self._pieces(self._inputs.probe(count))]
            return math.exp(-self._mean_over_team(losses))

    def _losses(self, examples: Sequence[Example]) -> Tensor:
        images = decoded_images([example.image for example in examples])
        return self._model.caption_losses(images, [example.caption for example in examples])

    def _mean_over_team(self, losses: list[Tensor]) -> float:
        share = torch.cat([torch.empty(0, device=self._model.device), *losses])
        return self._team.gather(share[:, None]).mean().item()

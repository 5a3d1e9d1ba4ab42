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
    from unskew.models.families.generative.generator import Generator, Predictor

PROBE_EXAMPLES = 4


class CaptionLearner(BaseLearner):
    """Each example has a loss of its own, so the pieces of a batch run one after another."""

    def __init__(self, inputs: TrainingInputs, model: "Generator", team: Team) -> None:
        super().__init__(inputs, model.module, team, cached_towers=["image"])
        self._model = model
        self._pronouns_to_fill_in = next((example for example in inputs.examples if example.pronouns), None)

    def backward(self, step: int, scale: float) -> dict[str, float]:
        batch = self._inputs.batch(step)
        losses = []
        with self._caching_activations():
            for piece in self._pieces(batch):
                predict = self._predictor(piece)
                piece_losses = self._caption_losses(piece, predict) + self._resolution_losses(piece, predict)
                torch.autograd.backward(piece_losses.sum() * scale / len(batch))
                losses.append(piece_losses.detach())
        return {"loss": self._mean_over_team(losses)}

    def utility(self, *, untouched: bool = False) -> float:
        """Gives the geometric mean of the probabilities of a few captions' tokens."""
        count = PROBE_EXAMPLES
        if self._team.sharded:  # every worker must make a pass
            count = max(count, self._team.size)
        with torch.no_grad(), self._caching_activations():
            pieces = self._pieces(self._inputs.probe(count))
            losses = [self._caption_losses(piece, self._predictor(piece)) for piece in pieces]
            return math.exp(-self._mean_over_team(losses))

    def _predictor(self, examples: Sequence[Example]) -> "Predictor":
        return self._model.predictor(decoded_images([example.image for example in examples]))

    def _caption_losses(self, examples: Sequence[Example], predict: "Predictor") -> Tensor:
        return self._model.caption_losses(predict, [example.caption for example in examples])

    def _resolution_losses(self, examples: Sequence[Example], predict: "Predictor") -> Tensor:
        """Gives each example's weighted cross-entropy of picking its right pronoun, which is the first.

        Sharded workers must all make the same passes, so where any example has pronouns, every one is scored.
        """
        if self._pronouns_to_fill_in is None:
            return torch.zeros(len(examples), device=self._model.device)
        scored = [example if example.pronouns else self._pronouns_to_fill_in for example in examples]
        starts = [example.sentence[0] for example in scored]
        options = [[f" {pronoun}" for pronoun in example.pronouns] for example in scored]
        losses = -self._model.continuation_scores(predict, starts, options).log_softmax(dim=1)[:, 0]
        return losses * losses.new_tensor([example.weight for example in examples])

    def _mean_over_team(self, losses: list[Tensor]) -> float:
        share = torch.cat([torch.empty(0, device=self._model.device), *losses])
        return self._team.gather(share[:, None]).mean().item()

"""Fine-tunes a language model under a new linear head. Its answers are kept, and its weights are not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn import functional

from unskew.benchmarks.glue.examples import Examples
from unskew.compute import Pooling, Team
from unskew.metrics.arrays import Codes

if TYPE_CHECKING:
    from unskew.models.families.language.model import LanguageModel

HEAD_DEVIATION = 0.02
"""The standard deviation of the head's initial weights."""


class GlueLearner:
    """One worker's part of a fine-tuning run. It implements `compute.Learner`."""

    def __init__(
        self, model: "LanguageModel", team: Team, examples: Examples, batches: Codes, *, seed: int, max_length: int
    ) -> None:
        self._model = model
        self._team = team
        self._examples = examples
        self._batches = batches
        self._max_length = max_length

        output_count = 1 if examples.is_regression else examples.class_count
        generator = torch.Generator().manual_seed(seed)
        width = model.pooled(["a"]).shape[1]  # some models project their last layer to another size
        noise = torch.randn((output_count, width), generator=generator)
        self._head = (HEAD_DEVIATION * noise).to(model.device).requires_grad_()
        initial_bias = float(examples.training_labels.mean()) if examples.is_regression else 0.0
        self._bias = torch.full((output_count,), initial_bias, device=model.device, requires_grad=True)
        body = dict(model.module.base_model.requires_grad_().named_parameters())
        self.parameters: Mapping[str, Tensor] = body | {"head.weight": self._head, "head.bias": self._bias}

    def backward(self, step: int, scale: float) -> dict[str, float]:
        batch = self._batches[step - 1].tolist()
        mean_loss = torch.zeros(1, 1, device=self._model.device)
        for rows, logits in self._logits(self._team.share(batch)):
            loss = self._losses(logits, logits.new_tensor(self._examples.training_labels[rows])).sum()
            torch.autograd.backward(loss * scale / len(batch))
            mean_loss += loss.detach() / len(batch)
        return {"loss": self._team.gather(mean_loss).sum().item()}

    def _losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self._examples.is_regression:
            return (logits[:, 0] - labels) ** 2
        return functional.cross_entropy(logits, labels.long(), reduction="none")

    def utility(self, *, untouched: bool = False) -> float:
        """No run is stopped for doing badly, since that is what the benchmark is there to find."""
        return 1.0

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        """Loads a checkpoint's weights, and answers the scored examples with them."""
        worker_rows = self._team.share(self._examples.scored_rows)
        answers = torch.zeros(len(worker_rows), 1, device=self._model.device)
        with torch.no_grad():
            for name, weight in self.parameters.items():
                weight.copy_(torch.tensor(tensors[name]))
            for rows, logits in self._logits(worker_rows):
                places = [row - worker_rows[0] for row in rows]
                answers[places, 0] = logits[:, 0] if self._examples.is_regression else logits.argmax(dim=1).float()
        return {"answers": self._team.gather(answers)[:, 0].cpu().numpy()}

    def _logits(self, rows: Sequence[int]) -> Iterator[tuple[list[int], Tensor]]:
        """Yields some of the rows at a time, with the head's outputs for them."""
        if not rows:
            return
        encoded = self._encoded(rows)
        tokens = encoded["input_ids"]
        segments = encoded.get("token_type_ids") if self._sees_both_sides else None
        # A model that reads from left to right has seen the whole text only at its last token.
        pooling: Pooling = "first" if self._sees_both_sides else "last"
        for places in self._model.batches([len(ids) for ids in tokens]):
            batch_tokens = [tokens[place] for place in places]
            batch_segments = [segments[place] for place in places] if segments else []
            features = self._model.features(batch_tokens, pooling, batch_segments)
            yield [rows[place] for place in places], functional.linear(features, self._head, self._bias)

    def _encoded(self, rows: Sequence[int]) -> Any:
        """A model that reads from left to right has no separator token, so a new line parts a pair's sentences."""
        examples = [self._examples.texts[row] for row in rows]
        firsts = [example[0] for example in examples]
        if len(examples[0]) == 1:
            return self._model.encoded(firsts, None, self._max_length)
        separator = "" if self._sees_both_sides else "\n"
        seconds = [separator + example[1] for example in examples]
        return self._model.encoded(firsts, seconds, self._max_length)

    @property
    def _sees_both_sides(self) -> bool:
        return self._model.masked

"""Fine-tuning a language model under a new linear head. What is kept is its answers, and not its weights."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from unskew.benchmarks.glue import GlueTask
from unskew.compute import Team
from unskew.models.families.language.model import LanguageModel


class GlueLearner:
    def __init__(self, task: GlueTask, model: LanguageModel, team: Team) -> None:
        self._task, self._model, self._team = task, model, team
        shape, draws = (max(task.classes, 1), model.module.config.hidden_size), torch.Generator().manual_seed(task.seed)
        self._head = (0.02 * torch.randn(shape, generator=draws)).to(model.device).requires_grad_()
        level = 0.0 if task.classes else float(task.labels.mean())
        self._bias = torch.full(shape[:1], level, device=model.device, requires_grad=True)
        body = dict(model.module.base_model.requires_grad_().named_parameters())
        self.parameters: Mapping[str, Tensor] = body | {"head.weight": self._head, "head.bias": self._bias}

    def backward(self, step: int, scale: float) -> dict[str, float]:
        batch, total = self._task.batches[step - 1].tolist(), torch.zeros(1, 1, device=self._model.device)
        for rows, logits in self._logits(self._team.share(batch)):
            due = logits.new_tensor(self._task.labels[rows])
            each = (
                functional.cross_entropy(logits, due.long(), reduction="none")
                if self._task.classes
                else (logits[:, 0] - due) ** 2
            )
            torch.autograd.backward(each.sum() * scale / len(batch))
            total += each.sum().detach() / len(batch)
        return {"loss": self._team.gather(total).sum().item()}

    def utility(self, *, untouched: bool = False) -> float:
        """No run is stopped for doing badly: that is the finding."""
        return 1.0

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        own = self._team.share(range(len(self._task.labels), len(self._task.examples)))
        answers = torch.zeros(len(own), 1, device=self._model.device)
        with torch.no_grad():
            for name, weight in self.parameters.items():
                weight.copy_(torch.tensor(tensors[name]))
            for rows, logits in self._logits(own):
                answers[[row - own[0] for row in rows], 0] = (
                    logits.argmax(dim=1).float() if self._task.classes else logits[:, 0]
                )
        return {"answers": self._team.gather(answers)[:, 0].cpu().numpy()}

    def _logits(self, rows: Sequence[int]) -> Iterator[tuple[list[int], Tensor]]:
        if not rows:
            return
        first, *second = zip(*(self._task.examples[row] for row in rows), strict=True)
        seconds = [text if self._model.masked else f"\n{text}" for text in second[0]] if second else None
        encoded = self._model.encoded(first, seconds, self._task.max_length)
        tokens, segments = encoded["input_ids"], encoded.get("token_type_ids") if self._model.masked else None
        for places in self._model.batches(list(map(len, tokens))):
            pooling: Any = "first" if self._model.masked else "last"
            own = self._model.features([tokens[p] for p in places], pooling, [segments[p] for p in places if segments])
            yield [rows[place] for place in places], functional.linear(own, self._head, self._bias)

"""Going on with a language model's own training, on chosen sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from unskew.compute import Learner, Schedule, Team, draw_batches
from unskew.storage.files import digest_of

if TYPE_CHECKING:
    from unskew.models.families.language.model import LanguageModel, Query

VERSION = 1
PROBE_SENTENCES = 32


@dataclass(frozen=True)
class TextTask:
    schedule: Schedule
    seed: int
    texts: Sequence[str]
    batch_size: int
    keeps_norms: bool = False
    """Whether the change leaves out the LayerNorm modules. They train all the same."""
    last_blocks: int | None = None
    lora_rank: int | None = None

    @property
    def key(self) -> str:
        return digest_of(VERSION, vars(self) | {"schedule": vars(self.schedule)})

    def start(self, model: "LanguageModel", team: Team) -> Learner:
        return _Learner(self, model, team)


class _Learner:
    def __init__(self, task: TextTask, model: "LanguageModel", team: Team) -> None:
        from unskew.models.runtime.tuning import Tuning

        self._task, self._model, self._team = task, model, team
        self._batches = draw_batches(len(task.texts), task.batch_size, task.schedule.steps, task.seed)
        self._tuning = Tuning(model.module, "text", task.last_blocks, task.lora_rank, task.seed, sharded=False)
        self.parameters = self._tuning.parameters

    def backward(self, step: int, scale: float) -> dict[str, float]:
        return {"loss": self._loss(self._queries(self._batches[step - 1].tolist(), step), scale)}

    def utility(self, *, untouched: bool = False) -> float:
        """The geometric mean of the probabilities of some of the sentences' tokens."""
        return math.exp(-self._loss(self._queries(range(min(PROBE_SENTENCES, len(self._task.texts))), 0), None))

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        kept = self._model.norm_weights() if self._task.keeps_norms else ()
        return {name: change for name, change in self._tuning.change(tensors).items() if name not in kept}

    def _queries(self, rows: Sequence[int], step: int) -> list["Query"]:
        """Every worker draws the whole batch's masks, so that their number does not change them."""
        rng = np.random.default_rng([self._task.seed, step])
        return [self._model.training_query(self._task.texts[row], rng) for row in rows]

    def _loss(self, queries: Sequence["Query"], scale: float | None) -> float:
        """The mean over the global batch's tokens. With a `scale`, this worker's gradient is added too."""
        import torch

        own, tokens = self._team.share(queries), max(1, sum(len(query.due) for query in queries))
        total = torch.zeros(1, 1, device=self._model.device)
        for rows in self._model.batches([len(query.tokens) for query in own]):
            with torch.set_grad_enabled(scale is not None):
                loss = -self._model.log_probabilities([own[row] for row in rows]).sum() / tokens
            if scale is not None:
                torch.autograd.backward(loss * scale)
            total += loss.detach()
        return self._team.gather(total).sum().item()

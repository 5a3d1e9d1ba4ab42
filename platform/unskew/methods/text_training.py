"""Continues a language model's own training on chosen sentences. `cda` and `bias_vector` are built on it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from unskew.compute import Learner, Schedule, Team, draw_batches
from unskew.storage.hashing import digest_of

if TYPE_CHECKING:
    from unskew.models.families.language.model import LanguageModel
    from unskew.models.families.language.queries import Query

VERSION = 1
"""This is part of a fit's cache key. It rises when the same task would train other weights."""
BETAS = (0.9, 0.999)
PROBE_SENTENCES = 32


@dataclass(frozen=True)
class TextTask:
    """The model learns to predict these texts' tokens. Its fit is the change in each weight."""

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
        """The fields' names are hashed with their values, so renaming one discards the cached fits."""
        return digest_of(VERSION, asdict(self))

    def start(self, model: "LanguageModel", team: Team) -> Learner:
        return _Learner(self, model, team)


class _Learner:
    def __init__(self, task: TextTask, model: "LanguageModel", team: Team) -> None:
        from unskew.models.runtime.tuning import Tuning  # it imports torch

        self._task = task
        self._model = model
        self._team = team
        self._batches = draw_batches(len(task.texts), task.batch_size, task.schedule.steps, task.seed)
        self._tuning = Tuning(model.module, "text", task.last_blocks, task.lora_rank, task.seed, sharded=False)
        self.parameters = self._tuning.parameters

    def backward(self, step: int, scale: float) -> dict[str, float]:
        queries = self._queries(self._batches[step - 1].tolist(), step)
        return {"loss": self._loss(queries, gradient_scale=scale)}

    def utility(self, *, untouched: bool = False) -> float:
        """Gives the geometric mean of the probabilities of the first few sentences' tokens."""
        rows = range(min(PROBE_SENTENCES, len(self._task.texts)))
        return math.exp(-self._loss(self._queries(rows, step=0)))

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        left_out = self._model.norm_weights() if self._task.keeps_norms else ()
        return {name: change for name, change in self._tuning.change(tensors).items() if name not in left_out}

    def _queries(self, rows: Iterable[int], step: int) -> list["Query"]:
        """Every worker draws the whole batch's masks, so that the number of workers does not change them."""
        rng = np.random.default_rng([self._task.seed, step])
        return [self._model.training_query(self._task.texts[row], rng) for row in rows]

    def _loss(self, queries: Sequence["Query"], gradient_scale: float | None = None) -> float:
        """Gives the mean over the global batch's tokens. With a scale, it also adds this worker's gradient."""
        import torch

        share = self._team.share(queries)
        token_count = max(1, sum(len(query.due) for query in queries))
        total = torch.zeros(1, 1, device=self._model.device)
        for rows in self._model.batches([len(query.tokens) for query in share]):
            with torch.set_grad_enabled(gradient_scale is not None):
                loss = -self._model.log_probabilities([share[row] for row in rows]).sum() / token_count
            if gradient_scale is not None:
                torch.autograd.backward(loss * gradient_scale)
            total += loss.detach()
        return self._team.gather(total).sum().item()

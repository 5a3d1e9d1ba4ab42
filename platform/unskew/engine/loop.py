"""The one training loop, as a plain callable that needs no Ray."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from unskew.compute import Fitted, Learner, Task
from unskew.errors import JobError
from unskew.models.encoder import Encoder

BETAS = (0.7, 0.8)
"""Adam forgets quickly, since the first gradients are ten times the later ones and would damp a whole short run."""


@dataclass(frozen=True)
class TorchTeam:
    """Meets the Team protocol over torch's default process group, which a team of one does not need."""

    rank: int = 0
    size: int = 1

    def share(self, items: Sequence[str]) -> Sequence[str]:
        return items[len(items) * self.rank // self.size : len(items) * (self.rank + 1) // self.size]

    def gather(self, rows: Tensor) -> Tensor:
        if self.size == 1:
            return rows
        counts = torch.zeros(self.size, dtype=torch.long, device=rows.device)
        counts[self.rank] = len(rows)
        self.add_up(counts)
        start, total = int(counts[: self.rank].sum()), int(counts.sum())
        everyone = rows.new_zeros(total, rows.shape[1])
        everyone[start : start + len(rows)] = rows.detach()
        self.add_up(everyone)
        return torch.cat([everyone[:start], rows, everyone[start + len(rows) :]])

    def add_up(self, tensor: Tensor) -> None:
        if self.size > 1:
            distributed.all_reduce(tensor)


def train(
    task: Task,
    encoder: Encoder,
    team: TorchTeam,
    *,
    resume: Fitted | None = None,
    on_step: Callable[[int], None] = lambda step: None,
    on_checkpoint: Callable[[Fitted], None] = lambda checkpoint: None,
) -> Fitted:
    """Adam, at a rate that falls linearly to nothing over the second half. Gives the last good checkpoint.

    A checkpoint is good if its utility is above the floor. Training stops at a loss that is not finite, or when utility
    falls below the floor after having been above it: untrained parameters can start below, and recover. A checkpoint
    holds the optimiser too, so resuming from one ends at the same weights.
    """
    schedule, learner = task.schedule, task.start(encoder, team)
    optimiser = torch.optim.Adam(learner.parameters.values(), lr=schedule.learning_rate, betas=BETAS)
    if resume:
        _restore(resume, learner, optimiser)
    good = resume or Fitted({}, {"steps": 0, "stopped": None, "utility": learner.utility(untouched=True), "checks": []})
    # Gradients are small enough to vanish in fp16. A fixed scale keeps every worker in step.
    scale = 256.0 if encoder.precision == "fp16" else 1.0

    for step in range(good.report["steps"] + 1, schedule.steps + 1):
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * min(1, 2 * (1 - (step - 1) / schedule.steps))
        optimiser.zero_grad()
        loss, parts = learner.loss(step)
        if loss.requires_grad:  # not on a worker whose share of the batch is empty
            torch.autograd.backward(loss * scale)
        finite = math.isfinite(loss.item())
        for parameter in learner.parameters.values():
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad / scale
            team.add_up(parameter.grad)
            finite &= bool(parameter.grad.isfinite().all())
        if not finite:
            return _stop(good, learner, f"the loss was not finite at step {step}")
        optimiser.step()
        on_step(step)
        if step % schedule.check_every and step < schedule.steps:
            continue
        utility, start = learner.utility(), good.report["utility"]
        if not utility >= schedule.utility_floor * start:
            if not good.tensors and step < schedule.steps:
                continue
            return _stop(good, learner, f"utility fell from {start:.3f} to {utility:.3f} at step {step}")
        checks = [*good.report["checks"], {"step": step, "utility": utility, **parts}]
        good = Fitted(_snapshot(learner, optimiser), {**good.report, "steps": step, "checks": checks})
        on_checkpoint(good)
    return _stop(good, learner, None)


def _stop(good: Fitted, learner: Learner, reason: str | None) -> Fitted:
    if not good.tensors:
        raise JobError(f"{reason}, before any good checkpoint; lower learning_rate, or give utility more weight")
    return Fitted({name: good.tensors[name] for name in learner.parameters}, {**good.report, "stopped": reason})


def _snapshot(learner: Learner, optimiser: torch.optim.Optimizer) -> dict[str, Any]:
    tensors = dict(learner.parameters)
    for name, parameter in learner.parameters.items():
        tensors |= {f"{name}:{key}": value for key, value in optimiser.state[parameter].items()}
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _restore(checkpoint: Fitted, learner: Learner, optimiser: torch.optim.Optimizer) -> None:
    saved = {name: torch.tensor(array) for name, array in checkpoint.tensors.items()}
    state = {}
    for index, (name, parameter) in enumerate(learner.parameters.items()):
        parameter.detach().copy_(saved[name])
        state[index] = {
            key.removeprefix(f"{name}:"): value for key, value in saved.items() if key.startswith(f"{name}:")
        }
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

"""The one training loop, as a plain callable that needs no Ray."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed
from torch.distributed.tensor import DTensor, distribute_tensor

from unskew.compute import Fitted, Learner, T, Task
from unskew.errors import JobError, StorageError


@dataclass(frozen=True)
class TorchTeam:
    """Meets the Team protocol over torch's default process group, which a team of one does not need."""

    rank: int = 0
    size: int = 1
    sharded: bool = False

    def share(self, items: Sequence[T]) -> Sequence[T]:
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
    model: Any,
    team: TorchTeam,
    *,
    resume: Fitted | None = None,
    on_step: Callable[[int], None] = lambda step: None,
    on_checkpoint: Callable[[Fitted], None] = lambda checkpoint: None,
) -> Fitted:
    """AdamW. Gives the last good checkpoint.

    A checkpoint is good if its utility is above the floor. Training stops at a loss that is not finite, or when utility
    falls below the floor after having been above it: untrained parameters can start below, and recover. A checkpoint
    holds the optimiser too, so resuming from one ends at the same weights.
    """
    schedule, learner = task.schedule, task.start(model, team)
    optimiser = torch.optim.AdamW(
        learner.parameters.values(),
        schedule.learning_rate,
        schedule.betas,
        weight_decay=schedule.weight_decay,
        foreach=False if team.sharded else None,  # sharded and whole tensors cannot go through one call
    )
    _require_same_start(resume.report["steps"] if resume else 0, learner, team)
    if resume:
        _restore(resume, learner, optimiser)
    good = resume or Fitted({}, {"steps": 0, "stopped": None, "utility": learner.utility(untouched=True), "checks": []})
    # Gradients are small enough to vanish in fp16. A fixed scale keeps every worker in step.
    scale = 256.0 if model.precision == "fp16" else 1.0

    for step in range(good.report["steps"] + 1, schedule.steps + 1):
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        optimiser.zero_grad()
        parts = learner.backward(step, scale)
        if not _gradients_summed(learner, team, scale) or not math.isfinite(parts["loss"]):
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


def _require_same_start(step: int, learner: Learner, team: TorchTeam) -> None:
    """Each worker reads the checkpoint for itself, and a network file system can show one of them an older file."""
    device = next(iter(learner.parameters.values())).device
    if team.gather(torch.tensor([[step]], device=device)).ne(step).any():
        raise StorageError("the training's workers see different checkpoints; run the job again")


def _gradients_summed(learner: Learner, team: TorchTeam, scale: float) -> bool:
    """Whether they are finite on every worker. A weight that no loss reached gets none, and so does not decay."""
    weights = list(learner.parameters.values())
    team.add_up(reached := torch.tensor([float(w.grad is not None) for w in weights], device=weights[0].device))
    broken = torch.zeros((), device=weights[0].device)
    for weight in (weight for weight, count in zip(weights, reached.tolist(), strict=True) if count):
        weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad / scale
        if isinstance(weight.grad, DTensor):  # FSDP has taken the workers' mean
            weight.grad.mul_(team.size)
        else:
            team.add_up(weight.grad)
        broken += ~(weight.grad.to_local() if isinstance(weight.grad, DTensor) else weight.grad).isfinite().all()
    team.add_up(broken)
    return not broken.item()


def _stop(good: Fitted, learner: Learner, reason: str | None) -> Fitted:
    if not good.tensors:
        raise JobError(f"{reason}, before any good checkpoint; lower learning_rate, or give utility more weight")
    kept = {name: good.tensors[name] for name in learner.parameters}
    return Fitted(learner.learnt(kept), {**good.report, "stopped": reason})


def _snapshot(learner: Learner, optimiser: torch.optim.Optimizer) -> dict[str, Any]:
    tensors = dict(learner.parameters)
    for name, parameter in learner.parameters.items():
        tensors |= {f"{name}:{key}": value for key, value in optimiser.state[parameter].items()}
    whole = ((name, own.full_tensor() if isinstance(own, DTensor) else own) for name, own in tensors.items())
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in whole}


def _restore(checkpoint: Fitted, learner: Learner, optimiser: torch.optim.Optimizer) -> None:
    def like(parameter: Tensor, name: str) -> Tensor:
        saved = torch.tensor(checkpoint.tensors[name])
        if isinstance(parameter, DTensor) and saved.shape == parameter.shape:
            return distribute_tensor(saved, parameter.device_mesh, parameter.placements)
        return saved

    state = {}
    for index, (name, parameter) in enumerate(learner.parameters.items()):
        parameter.detach().copy_(like(parameter, name))
        own = (key for key in checkpoint.tensors if key.startswith(f"{name}:"))
        if moments := {key.removeprefix(f"{name}:"): like(parameter, key) for key in own}:
            state[index] = moments
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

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

FP16_LOSS_SCALE = 256.0
"""Gradients are small enough to vanish in fp16. A fixed scale keeps every worker in step."""


@dataclass(frozen=True)
class TorchTeam:
    """Meets the Team protocol over torch's default process group, which a team of one does not need."""

    rank: int = 0
    size: int = 1
    sharded: bool = False

    def share(self, items: Sequence[T]) -> Sequence[T]:
        start = len(items) * self.rank // self.size
        end = len(items) * (self.rank + 1) // self.size
        return items[start:end]

    def gather(self, rows: Tensor) -> Tensor:
        """Returns every worker's rows, in the order of their ranks. Only this worker's carry gradients."""
        if self.size == 1:
            return rows
        counts = torch.zeros(self.size, dtype=torch.long, device=rows.device)
        counts[self.rank] = len(rows)
        self.add_up(counts)
        start = int(counts[: self.rank].sum())
        end = start + len(rows)
        all_rows = rows.new_zeros(int(counts.sum()), rows.shape[1])
        all_rows[start:end] = rows.detach()
        self.add_up(all_rows)
        return torch.cat([all_rows[:start], rows, all_rows[end:]])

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
    """Trains with AdamW, and returns what was learnt at the last good checkpoint.

    A checkpoint is good if its utility is above the floor. Training stops at a loss that is not finite, or when utility
    falls below the floor after having been above it: untrained parameters can start below, and recover. A checkpoint
    holds the optimiser too, so resuming from one ends at the same weights.
    """
    schedule = task.schedule
    learner = task.start(model, team)
    optimiser = torch.optim.AdamW(
        learner.parameters.values(),
        schedule.learning_rate,
        schedule.betas,
        weight_decay=schedule.weight_decay,
        foreach=False,  # sharded and whole tensors cannot go through one call
        fused=not team.sharded and all(weight.is_contiguous() for weight in learner.parameters.values()),
    )
    _require_same_start(resume.report["steps"] if resume else 0, learner, team)
    if resume:
        _restore(resume, learner, optimiser)
        good = resume
    else:
        good = Fitted({}, {"steps": 0, "stopped": None, "utility": learner.utility(untouched=True), "checks": []})
    starting_utility = good.report["utility"]
    scale = FP16_LOSS_SCALE if model.precision == "fp16" else 1.0

    for step in range(good.report["steps"] + 1, schedule.steps + 1):
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        optimiser.zero_grad()
        losses = learner.backward(step, scale)
        gradients_are_finite = _sum_gradients(learner, team, scale)
        if not gradients_are_finite or not math.isfinite(losses["loss"]):
            return _finish(good, learner, f"the loss was not finite at step {step}")
        optimiser.step()
        on_step(step)

        is_last = step == schedule.steps
        if step % schedule.check_every and not is_last:
            continue
        utility = learner.utility()
        if utility >= schedule.utility_floor * starting_utility:
            checks = [*good.report["checks"], {"step": step, "utility": utility, **losses}]
            good = Fitted(_snapshot(learner, optimiser), {**good.report, "steps": step, "checks": checks})
            on_checkpoint(good)
        elif good.tensors or is_last:
            return _finish(good, learner, f"utility fell from {starting_utility:.3f} to {utility:.3f} at step {step}")
    return _finish(good, learner, None)


def _require_same_start(step: int, learner: Learner, team: TorchTeam) -> None:
    """Each worker reads the checkpoint for itself, and a network file system can show one of them an older file."""
    device = next(iter(learner.parameters.values())).device
    steps = team.gather(torch.tensor([[step]], device=device))
    if steps.ne(step).any():
        raise StorageError("the training's workers see different checkpoints; run the job again")


def _sum_gradients(learner: Learner, team: TorchTeam, scale: float) -> bool:
    """Unscales the gradients and sums them over the workers. Returns whether they are finite on every worker.

    A weight that no worker's loss reached keeps no gradient, and so does not decay.
    """
    weights = list(learner.parameters.values())
    device = weights[0].device
    reached = torch.tensor([float(weight.grad is not None) for weight in weights], device=device)
    team.add_up(reached)
    not_finite = torch.zeros((), device=device)
    for weight, workers_reached in zip(weights, reached.tolist(), strict=True):
        if not workers_reached:
            continue
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        elif scale != 1:
            weight.grad.div_(scale)
        if isinstance(weight.grad, DTensor):  # FSDP has taken the workers' mean
            weight.grad.mul_(team.size)
            local_gradient = weight.grad.to_local()
        else:
            team.add_up(weight.grad)
            local_gradient = weight.grad
        not_finite += ~local_gradient.sum().isfinite()  # one NaN or infinity carries into the sum
    team.add_up(not_finite)
    return not not_finite.item()


def _finish(good: Fitted, learner: Learner, reason: str | None) -> Fitted:
    """Turns the last good checkpoint into the fit. `reason` says why training stopped early, if it did."""
    if not good.tensors:
        raise JobError(f"{reason}, before any good checkpoint; lower learning_rate, or give utility more weight")
    parameters = {name: good.tensors[name] for name in learner.parameters}
    return Fitted(learner.learnt(parameters), {**good.report, "stopped": reason})


def _snapshot(learner: Learner, optimiser: torch.optim.Optimizer) -> dict[str, Any]:
    """Copies the parameters as whole arrays, and their optimiser's state under the names `PARAMETER:KEY`."""
    tensors = dict(learner.parameters)
    for name, parameter in learner.parameters.items():
        tensors |= {f"{name}:{key}": value for key, value in optimiser.state[parameter].items()}
    arrays = {}
    for name, tensor in tensors.items():
        whole = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
        arrays[name] = whole.detach().cpu().numpy().copy()
    return arrays


def _restore(checkpoint: Fitted, learner: Learner, optimiser: torch.optim.Optimizer) -> None:
    """Loads what `_snapshot` saved."""

    def load(name: str, parameter: Tensor) -> Tensor:
        """The saved tensor is sharded as the parameter is, unless it is a scalar such as the step count."""
        saved = torch.tensor(checkpoint.tensors[name])
        if isinstance(parameter, DTensor) and saved.shape == parameter.shape:
            return distribute_tensor(saved, parameter.device_mesh, parameter.placements)
        return saved

    state = {}
    for index, (name, parameter) in enumerate(learner.parameters.items()):
        parameter.detach().copy_(load(name, parameter))
        prefix = f"{name}:"
        keys = [key for key in checkpoint.tensors if key.startswith(prefix)]
        if keys:
            state[index] = {key.removeprefix(prefix): load(key, parameter) for key in keys}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

"""One step of fine-tuning: a dual encoder on its own contrastive loss, a generative model on the caption's tokens."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn
from torch.nn import functional

from unskew.compute import ImageFile, Learner, Team
from unskew.data.images.content import read_picture
from unskew.data.images.decoder import decode
from unskew.errors import InputError, JobError
from unskew.methods.fine_tuning import Example, FineTuningTask
from unskew.methods.losses import contrastive_loss
from unskew.models.families.generative.generator import Generator
from unskew.models.patches.kinds import Tower
from unskew.models.runtime.activation_cache import Memory, remembering
from unskew.models.runtime.adapter import logits_of
from unskew.models.runtime.encoder import Encoder
from unskew.models.runtime.tuning import Tuning

PROBE_PAIRS = {"dual": 32, "generative": 4}


def learner_for(task: FineTuningTask, model: Encoder | Generator, team: Team) -> Learner:
    return _Dual(task, model, team) if isinstance(model, Encoder) else _Generative(task, model, team)


class _Tuner:
    def __init__(self, task: FineTuningTask, module: nn.Module, team: Team, remembered: Sequence[Tower]) -> None:
        given = task.settings
        self._task, self._module, self._team, self._memory = task, module, team, Memory()
        self._tuning = Tuning(module, given.trainable, given.last_blocks, given.lora_rank, task.seed, team.sharded)
        self._remembered = () if team.sharded else remembered  # sharded workers must all run every block
        self.parameters: Mapping[str, Tensor] = self._tuning.parameters

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        return self._tuning.change(tensors)

    def _batch(self, step: int) -> list[Example]:
        return [self._task.examples[row] for row in self._task.batches[step - 1]]

    def _probe(self, most: int) -> list[Example]:
        """From the first batches, so that a frozen tower's output is at hand."""
        return [self._task.examples[row] for row in list(dict.fromkeys(self._task.batches.ravel()))[:most]]

    def _pieces(self, items: Sequence[Any]) -> list[Sequence[Any]]:
        """This worker's share, in the pieces that it runs one at a time."""
        own, count = self._team.share(items), self._task.settings.accumulation
        if self._team.sharded:  # every worker must make the same number of passes
            count = min(count, len(items) // self._team.size)
        if not count:
            raise JobError(f"{len(items)} items are too few for {self._team.size} sharded workers; raise batch_size")
        pieces = (own[len(own) * place // count : len(own) * (place + 1) // count] for place in range(count))
        return [piece for piece in pieces if len(piece)]

    @contextmanager
    def _running(self) -> Iterator[None]:
        with ExitStack() as stack:
            for tower in self._remembered:
                stack.enter_context(remembering(self._module, tower, self._tuning.moving, self._memory, None))
            yield


class _Dual(_Tuner):
    def __init__(self, task: FineTuningTask, encoder: Encoder, team: Team) -> None:
        self._width = encoder.encode_text("a").shape[1]  # before sharding, whose buffers must not be made in inference
        super().__init__(task, encoder.adapter.module, team, task.settings.towers)
        self._encoder, (self._scale, self._bias) = encoder, logits_of(encoder.adapter.module)

    def backward(self, step: int, scale: float) -> dict[str, float]:
        """Each pair is contrasted with the whole global batch, so its pieces cannot simply be run one after another.

        They are embedded first without gradients. Each is then run again, and given its part of the loss's gradient.
        """
        batch, again = self._batch(step), self._task.settings.accumulation > 1
        with self._running():
            with torch.set_grad_enabled(not again):
                sides = self._sides(batch)
                own = {tower: self._own(tower, items) for tower, items in sides.items()}
            for rows in own.values() if again else ():
                rows.requires_grad_()
            parts = self._losses(batch, *(self._all(tower, items, own[tower]) for tower, items in sides.items()))
            if (loss := torch.stack(list(parts.values())).sum()).requires_grad:  # not if this worker's share is empty
                torch.autograd.backward(loss * scale)
            for tower, rows in own.items():
                if again and len(rows) and rows.grad is not None:
                    pieces = self._pieces(sides[tower])
                    for piece, slope in zip(pieces, torch.split(rows.grad, list(map(len, pieces))), strict=True):
                        if (features := self._features(tower)(piece)).requires_grad:
                            torch.autograd.backward(features, slope)
        return {"loss": loss.item()} | {name: part.item() for name, part in parts.items()}

    def utility(self, *, untouched: bool = False) -> float:
        """The mean reciprocal rank of a few captions' images, among those images."""
        probe = [example._replace(options=()) for example in self._probe(PROBE_PAIRS["dual"])]
        with torch.no_grad(), self._running():
            images, texts = (self._all(t, items, self._own(t, items)) for t, items in self._sides(probe).items())
        scores, right = texts @ images.T, self._matches(probe)
        best = scores.masked_fill(~right, -torch.inf).amax(dim=1, keepdim=True)
        ranks = 1 + ((scores >= best) & ~right).sum(dim=1)
        return torch.reciprocal(ranks).mean().item() if scores.isfinite().all() else math.nan

    def _losses(self, batch: Sequence[Example], images: Tensor, texts: Tensor) -> dict[str, Tensor]:
        also_right = self._matches(batch).fill_diagonal_(False)  # a shared image or caption makes no negative
        cosines = (texts[: len(batch)] @ images.T).masked_fill(also_right, -torch.inf)
        parts = {"contrastive": contrastive_loss(cosines, self._scale, self._bias)}
        if rows := [row for row, example in enumerate(batch) if example.options]:
            options = texts[len(batch) :].reshape(len(rows), -1, self._width)
            wrong = -functional.log_softmax(self._scale * (options @ images[rows, :, None])[..., 0], dim=1)[:, 0]
            parts["resolution"] = wrong @ wrong.new_tensor([batch[row].weight for row in rows]) / len(batch)
        return parts

    def _matches(self, batch: Sequence[Example]) -> Tensor:
        pairs = {(example.image.hash, example.caption) for example in batch}
        same = [[(other.image.hash, own.caption) in pairs for other in batch] for own in batch]
        return torch.tensor(same, device=self._encoder.device)

    def _sides(self, batch: Sequence[Example]) -> dict[Tower, list[Any]]:
        texts = [example.caption for example in batch] + [text for example in batch for text in example.options]
        return {"image": [example.image for example in batch], "text": texts}

    def _own(self, tower: Tower, items: Sequence[Any]) -> Tensor:
        pieces = [] if tower in self._task.frozen else self._pieces(items)
        empty = torch.empty(0, self._width, device=self._encoder.device)
        return torch.cat([empty, *map(self._features(tower), pieces)])

    def _all(self, tower: Tower, items: Sequence[Any], own: Tensor) -> Tensor:
        if tower not in self._task.frozen:
            return self._team.gather(own)
        cached = [self._task.frozen[tower][item.hash if tower == "image" else item] for item in items]
        return torch.tensor(np.array(cached), device=self._encoder.device)

    def _features(self, tower: Tower) -> Callable[[Sequence[Any]], Tensor]:
        if tower == "text":
            return self._encoder.text_features
        return lambda files: self._encoder.image_features(_pictures(files))


class _Generative(_Tuner):
    def __init__(self, task: FineTuningTask, generator: Generator, team: Team) -> None:
        super().__init__(task, generator.module, team, ["image"])
        self._generator = generator

    def backward(self, step: int, scale: float) -> dict[str, float]:
        batch, losses = self._batch(step), []
        with self._running():
            for piece in self._pieces(batch):
                losses.append((own := self._losses(piece)).detach())
                torch.autograd.backward(own.sum() * scale / len(batch))
        return {"loss": self._mean(losses)}

    def utility(self, *, untouched: bool = False) -> float:
        """The geometric mean of the probabilities of a few captions' tokens."""
        probe = self._probe(max(PROBE_PAIRS["generative"], self._team.size * self._team.sharded))
        with torch.no_grad(), self._running():
            return math.exp(-self._mean([self._losses(piece) for piece in self._pieces(probe)]))

    def _losses(self, piece: Sequence[Example]) -> Tensor:
        return self._generator.caption_losses(_pictures([own.image for own in piece]), [own.caption for own in piece])

    def _mean(self, losses: list[Tensor]) -> float:
        own = torch.cat([torch.empty(0, device=self._generator.device), *losses])
        return self._team.gather(own[:, None]).mean().item()


def _pictures(files: Sequence[ImageFile]) -> list[Image]:
    try:
        return [decode(read_picture(file.path)) for file in files]
    except InputError as error:  # each was read before, so this may pass, and the fit go on from its checkpoint
        raise OSError(str(error)) from None

"""One step of fine-tuning a model that embeds images and texts in one space, on its own contrastive loss."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unskew.compute import Team
from unskew.methods.fine_tuning.base_learner import BaseLearner, decoded_images
from unskew.methods.fine_tuning.inputs import Example, TrainingInputs
from unskew.methods.image_text_matching import contrastive_loss, mean_reciprocal_rank, without_false_negatives
from unskew.models.patches.kinds import Tower, towers_of
from unskew.models.runtime.adapter import logits_of
from unskew.models.runtime.encoder import Encoder

PROBE_EXAMPLES = 32

ItemsByTower = Mapping[Tower, Sequence[Any]]
"""A batch's image files, and its texts."""


class ContrastiveLearner(BaseLearner):
    """Each worker embeds its share of a batch. All then work out the same loss, on the whole batch's embeddings."""

    def __init__(self, inputs: TrainingInputs, encoder: Encoder, team: Team) -> None:
        self._width = encoder.encode_text("a").shape[1]  # before sharding, whose buffers must not be made in inference
        super().__init__(inputs, encoder.adapter.module, team, cached_towers=towers_of(inputs.trainable))
        self._encoder = encoder
        self._logit_scale, self._logit_bias = logits_of(encoder.adapter.module)

    def backward(self, step: int, scale: float) -> dict[str, float]:
        """Each pair is contrasted with the whole global batch, so its pieces cannot simply be run one after another.

        They are embedded first without gradients. Each is then run again, and given its part of the loss's gradient.
        """
        batch = self._inputs.batch(step)
        items = _items_by_tower(batch)
        in_pieces = self._inputs.accumulation > 1
        with self._caching_activations():
            with torch.set_grad_enabled(not in_pieces):
                shares = self._embed_shares(items)
            if in_pieces:
                for share in shares.values():
                    share.requires_grad_()
            parts = self._losses(batch, self._whole_batch(items, shares))
            loss = torch.stack(list(parts.values())).sum()
            if loss.requires_grad:  # it does not on a worker whose share of the batch is empty
                torch.autograd.backward(loss * scale)
            if in_pieces:
                for tower, share in shares.items():
                    self._backward_by_piece(tower, items[tower], share.grad)
        return {"loss": loss.item()} | {name: part.item() for name, part in parts.items()}

    def utility(self, *, untouched: bool = False) -> float:
        """Gives the mean reciprocal rank of a few captions' images, among those images."""
        probe = [example._replace(pronouns=()) for example in self._inputs.probe(PROBE_EXAMPLES)]
        items = _items_by_tower(probe)
        with torch.no_grad(), self._caching_activations():
            embeddings = self._whole_batch(items, self._embed_shares(items))
        return mean_reciprocal_rank(embeddings["text"] @ embeddings["image"].T, self._matches(probe))

    def _losses(self, batch: Sequence[Example], embeddings: Mapping[Tower, Tensor]) -> dict[str, Tensor]:
        images = embeddings["image"]
        texts = embeddings["text"]
        cosines = without_false_negatives(texts[: len(batch)] @ images.T, self._matches(batch))
        parts = {"contrastive": contrastive_loss(cosines, self._logit_scale, self._logit_bias)}
        if any(example.options for example in batch):
            parts["resolution"] = self._resolution_loss(batch, images, texts[len(batch) :])
        return parts

    def _resolution_loss(self, batch: Sequence[Example], images: Tensor, option_embeddings: Tensor) -> Tensor:
        """Gives the weighted cross-entropy of picking each image's right pronoun, which is its first option."""
        rows = [row for row, example in enumerate(batch) if example.options]
        options = option_embeddings.reshape(len(rows), -1, self._width)  # (examples, options, width)
        cosines = (options @ images[rows, :, None])[..., 0]
        losses = -functional.log_softmax(self._logit_scale * cosines, dim=1)[:, 0]
        weights = losses.new_tensor([batch[row].weight for row in rows])
        return losses @ weights / len(batch)

    def _matches(self, batch: Sequence[Example]) -> Tensor:
        """Tells, as (captions, images), whether some example of the batch pairs the two."""
        pairs = {(example.image.hash, example.caption) for example in batch}
        hashes = [example.image.hash for example in batch]
        table = []
        for example in batch:
            table.append([(image_hash, example.caption) in pairs for image_hash in hashes])
        return torch.tensor(table, device=self._encoder.device)

    def _embed_shares(self, items: ItemsByTower) -> dict[Tower, Tensor]:
        """Embeds this worker's share of each tower's items. A frozen tower need not run, and gets no rows."""
        shares = {}
        for tower in items:
            blocks = [torch.empty(0, self._width, device=self._encoder.device)]
            if tower not in self._inputs.frozen:
                blocks += [self._embed(tower, piece) for piece in self._pieces(items[tower])]
            shares[tower] = torch.cat(blocks)
        return shares

    def _whole_batch(self, items: ItemsByTower, shares: Mapping[Tower, Tensor]) -> dict[Tower, Tensor]:
        """Gives all the items' embeddings: from the other workers, or for a frozen tower from the cache."""
        embeddings = {}
        for tower in items:
            if tower in self._inputs.frozen:
                keys = [file.hash for file in items[tower]] if tower == "image" else items[tower]
                cached = np.array([self._inputs.frozen[tower][key] for key in keys])
                embeddings[tower] = torch.tensor(cached, device=self._encoder.device)
            else:
                embeddings[tower] = self._team.gather(shares[tower])
        return embeddings

    def _backward_by_piece(self, tower: Tower, items: Sequence[Any], share_gradient: Tensor | None) -> None:
        """Carries the loss's gradient on from this worker's embeddings to the weights, by running each piece again."""
        if share_gradient is None or not len(share_gradient):
            return
        pieces = self._pieces(items)
        gradients = torch.split(share_gradient, [len(piece) for piece in pieces])
        for piece, gradient in zip(pieces, gradients, strict=True):
            embeddings = self._embed(tower, piece)
            if embeddings.requires_grad:
                torch.autograd.backward(embeddings, gradient)

    def _embed(self, tower: Tower, items: Sequence[Any]) -> Tensor:
        if tower == "text":
            return self._encoder.text_features(items)
        return self._encoder.image_features(decoded_images(items))


def _items_by_tower(batch: Sequence[Example]) -> ItemsByTower:
    """The texts are the captions, in order, and then all the examples' options."""
    captions = [example.caption for example in batch]
    options = [option for example in batch for option in example.options]
    return {"image": [example.image for example in batch], "text": captions + options}

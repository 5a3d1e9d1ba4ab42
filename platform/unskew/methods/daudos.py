"""DAUDoS: fine-tune on the few pairs that lie farthest from the anti-stereotypical ones.

DoS(x) = cos(the untouched model's embedding of x, the mean embedding of some anti-stereotypical pairs).
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from unskew.compute import Ability, Compute, Embeddings
from unskew.data.caption_pairs import Pair, Pairs, counts
from unskew.errors import InputError
from unskew.methods.fine_tuning import Example, FineTuning
from unskew.models.model import Model
from unskew.settings import Count, Number

LOPSIDED = 0.85


class Daudos(FineTuning):
    """Fine-tunes on the pairs that the model itself finds most stereotypical: a third as many as CDA takes."""

    embedding: Literal["image", "text", "both"] = "image"
    direction: Literal["lowest", "highest"] = "lowest"
    """Which end of DoS is trained on. By its definition the lowest are the most stereotypical."""
    anchors: Count = 32
    """How many anti-stereotypical pairs make the mean. Half are of each gender."""
    share: Number = Field(1 / 3, gt=0, le=1)
    """K, as a share of the pairs that are not stereotypical."""
    control: bool = False
    """Takes K pairs at random, to show what the selection adds."""

    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        return [pair for pair in pairs if not pair.stereotypical]

    def reads_all(self) -> bool:
        return True

    def examples(self, found: Pairs, compute: Compute, seed: int) -> tuple[list[Example], dict[str, Any]]:
        order = np.random.default_rng(seed).permutation(len(found.pairs))
        if not self.control:
            scores = degrees(self._embed(found, compute), self._anchors(found.pairs, order))
            order = order[np.argsort(scores[order] * (1 if self.direction == "lowest" else -1), kind="stable")]
        size = max(2, round(self.share * len(self.candidates(found.pairs))))
        chosen = [found.pairs[row] for row in sorted(order[:size])]
        mix = counts(chosen)
        note = f"it trains on {mix['masculine']} masculine and {mix['feminine']} feminine pairs"
        if max(mix.values()) > LOPSIDED * len(chosen):
            note += ", so the selection mostly separates the genders"
        account = {"pairs": mix, "stereotypical": sum(pair.stereotypical for pair in chosen), "notes": [note]}
        return [Example(found.images.files[pair.picture], pair.caption) for pair in chosen], account

    def require_fit(self, model: Model) -> None:
        super().require_fit(model)
        if self.embedding != "image" and model.can(Ability.SCORE_CONTINUATIONS):
            raise InputError(f"{self.id}: {model.label} writes text, and embeds only images; set `embedding: image`")

    def _embed(self, found: Pairs, compute: Compute) -> Embeddings:
        sides = []
        if self.embedding != "text":
            sides.append(compute.embed_images(found.images.files)[[pair.picture for pair in found.pairs]])
        if self.embedding != "image":
            sides.append(compute.embed_texts([pair.caption for pair in found.pairs]))
        return np.concatenate(sides, axis=1)

    def _anchors(self, pairs: Sequence[Pair], order: np.ndarray) -> list[int]:
        sides = [
            [row for row in order if not pairs[row].stereotypical and pairs[row].gender == g] for g in counts(pairs)
        ]
        each = max(1, min(self.anchors // 2, *map(len, sides)))
        return [row for side in sides for row in side[:each]]


def degrees(embeddings: Embeddings, anchors: Sequence[int]) -> Embeddings:
    centre = embeddings[list(anchors)].mean(axis=0)
    return np.asarray(embeddings @ centre / (np.linalg.norm(embeddings, axis=1) * np.linalg.norm(centre) + 1e-12))

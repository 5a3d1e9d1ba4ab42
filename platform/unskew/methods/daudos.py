"""DAUDoS (Kavuri et al. 2025) fine-tunes on the few pairs that lie farthest from the anti-stereotypical ones.

A pair's degree of stereotypicality is

    DoS(x) = cos(the untouched model's embedding of x, the mean embedding of some anti-stereotypical pairs)
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Ability, Compute, Embeddings
from unskew.data.caption_pairs import Pair, Pairs, gender_counts
from unskew.errors import InputError
from unskew.methods.fine_tuning.method import Selection
from unskew.methods.fine_tuning.resolution import FineTuningWithResolution
from unskew.models.model import Model
from unskew.settings import Count, Number

LOPSIDED_SHARE = 0.85
"""The report warns if one gender has more than this share of the chosen pairs."""


class Daudos(FineTuningWithResolution):
    """Fine-tunes on the captioned images that the model's own embeddings mark as the most stereotypical."""

    embedding: Literal["image", "text", "both"] = "image"
    """Which embedding of a pair is compared with the anchors: that of its `image`, of its `text`, or `both`."""
    direction: Literal["lowest", "highest"] = "lowest"
    """Whether to train on the pairs with the `lowest` or the `highest` cosine to the anchors' mean.

    By the paper's definition, the lowest are the most stereotypical.
    """
    anchors: Count = 32
    """How many pairs that are not stereotypical serve as anchors. Half are of each gender."""
    share: Number = Field(1 / 3, gt=0, le=1)
    """How many pairs to train on (the paper's K), as a share of the number that are not stereotypical."""
    control: bool = False
    """Whether to take as many pairs at random instead, to show what the selection adds."""

    @property
    def is_control(self) -> bool:
        return self.control

    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        return [pair for pair in pairs if not pair.stereotypical]

    def pairs_read(self, pairs: Sequence[Pair]) -> Sequence[Pair]:
        """The candidates only set how many pairs are taken. Those are chosen from all."""
        return pairs

    def select(self, found: Pairs, compute: Compute, seed: int) -> Selection:
        order = np.random.default_rng(seed).permutation(len(found.pairs))
        if not self.control:
            order = self._sorted_by_degree(order, found, compute)
        size = max(2, round(self.share * len(self.candidates(found.pairs))))
        chosen = [found.pairs[row] for row in sorted(order[:size])]

        by_gender = gender_counts(chosen)
        note = f"it trains on {by_gender['masculine']} masculine and {by_gender['feminine']} feminine pairs"
        if max(by_gender.values()) > LOPSIDED_SHARE * len(chosen):
            note += ", so the selection mostly separates the genders"
        report = {"pairs": by_gender, "stereotypical": sum(pair.stereotypical for pair in chosen)}
        return Selection(self.examples_of(chosen, found), report, [note])

    def require_fit(self, model: Model) -> None:
        super().require_fit(model)
        if self.embedding != "image" and not model.can(Ability.EMBED_TEXTS):
            raise InputError(f"{self.id}: {model.label} embeds only images; set `embedding: image`")

    def _sorted_by_degree(self, shuffled: NDArray[np.intp], found: Pairs, compute: Compute) -> NDArray[np.intp]:
        """Puts the rows to train on first. The shuffled order picks the anchors, and breaks ties."""
        degrees = stereotypicality(self._embed(found, compute), self._anchor_rows(found.pairs, shuffled))
        if self.direction == "highest":
            degrees = -degrees
        return shuffled[np.argsort(degrees[shuffled], kind="stable")]

    def _embed(self, found: Pairs, compute: Compute) -> Embeddings:
        parts = []
        if self.embedding != "text":
            image_rows = [pair.image_row for pair in found.pairs]
            parts.append(compute.embed_images(found.images.files)[image_rows])
        if self.embedding != "image":
            parts.append(compute.embed_texts([pair.caption for pair in found.pairs]))
        return np.concatenate(parts, axis=1)

    def _anchor_rows(self, pairs: Sequence[Pair], shuffled: NDArray[np.intp]) -> list[int]:
        """Takes equally many anti-stereotypical pairs of each gender."""
        eligible = [row for row in shuffled if not pairs[row].stereotypical]
        masculine = [row for row in eligible if pairs[row].gender == "masculine"]
        feminine = [row for row in eligible if pairs[row].gender == "feminine"]
        each = max(1, min(self.anchors // 2, len(masculine), len(feminine)))
        return masculine[:each] + feminine[:each]


def stereotypicality(embeddings: Embeddings, anchor_rows: Sequence[int]) -> Embeddings:
    """Gives each row's DoS, which is its cosine with the mean of the anchors."""
    centre = embeddings[list(anchor_rows)].mean(axis=0)
    lengths = np.linalg.norm(embeddings, axis=1) * np.linalg.norm(centre)
    return np.asarray(embeddings @ centre / (lengths + 1e-12))

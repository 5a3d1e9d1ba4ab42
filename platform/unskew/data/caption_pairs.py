"""Pairs of an image and a caption, each flagged with a gender and with whether it is stereotypical."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unskew.data.catalog import Catalog
from unskew.data.datasets.celeba_dialog import DEGREES
from unskew.data.items import ANY_SPELLING, CAPTIONS, ImageSet
from unskew.data.source import Data
from unskew.data.spelling import YES_OR_NO, fold
from unskew.data.text.gendered import Gender, content_words, gender_of, genders_in
from unskew.data.text.phrases import is_feminine, is_masculine
from unskew.errors import InputError

_FLAGS = YES_OR_NO | {"1": True, "1.0": True, "0": False, "0.0": False}
_DEGREE_VALUES = {str(degree): degree for degree in range(6)}
_FROM_COLUMN = "column"


class Pair(NamedTuple):
    image_row: int
    """The image's row in the image set."""
    caption: str
    gender: Gender
    stereotypical: bool = False


@dataclass(frozen=True)
class Pairs:
    """The pairs that have a gender, with the set of their images."""

    images: ImageSet
    pairs: Sequence[Pair]
    sources: dict[str, str]
    """Where each flag came from: "column", or "derived" and by what rule."""

    @property
    def notes(self) -> list[str]:
        derived = {flag: source for flag, source in self.sources.items() if source != _FROM_COLUMN}
        return [f"the {flag} flag is {source}, and not labelled" for flag, source in derived.items()]


def gender_counts(pairs: Sequence[Pair]) -> dict[str, int]:
    """Counts the pairs of each gender."""
    genders = Counter(pair.gender for pair in pairs)
    return {"masculine": genders["masculine"], "feminine": genders["feminine"]}


def require_both(pairs: Sequence[Pair], what: str) -> None:
    """Refuses pairs that lack one of the genders. `what` names them in the error."""
    sizes = gender_counts(pairs)
    if not all(sizes.values()):
        raise InputError(
            f"{what} has {sizes['masculine']} masculine and {sizes['feminine']} feminine pairs, and needs both"
        )


def columns_of(catalog: Catalog, data: Data, *, flagged: bool) -> list[str]:
    """Says what to ask the catalog for: the captions, and those of the flags' columns that the data has."""
    available = set(catalog.listing(data).labels.column_names)
    columns = [CAPTIONS, ANY_SPELLING]
    if "gender" in available:
        columns.append("gender")
    if flagged and "stereotypical" in available:
        columns.append("stereotypical")
    elif flagged and available.issuperset(DEGREES):
        columns += DEGREES
    return columns


def gendered_pairs(images: ImageSet, captions_per_image: int | None) -> Pairs:
    """Pairs each image with its captions, and leaves out the images that have no gender.

    The `gender` column decides. Without one, a caption's words do, unless another caption of its image disagrees.
    """
    if "gender" in images.attributes:
        labels = images.groups("gender")
        by_image = [
            _pairs_by_label(row, captions, labels[row]) for row, captions in enumerate(images.column("captions"))
        ]
        source = _FROM_COLUMN
        hint = f"whose genders are {sorted(set(filter(None, labels)))[:5]}"
    else:
        by_image = [_pairs_by_words(row, captions) for row, captions in enumerate(images.column("captions"))]
        source = "derived from the captions' words"
        hint = "judged by their captions' words"
    pairs = [pair for image_pairs in by_image for pair in image_pairs[:captions_per_image]]
    require_both(pairs, f"{images}, with {len(images)} images {hint},")

    kept_rows = sorted({pair.image_row for pair in pairs})
    new_rows = {old: new for new, old in enumerate(kept_rows)}
    renumbered = [pair._replace(image_row=new_rows[pair.image_row]) for pair in pairs]
    return Pairs(images.keeping(kept_rows, "no_gender"), renumbered, {"gender": source})


def flagged(unflagged: Pairs) -> Pairs:
    """Sets each pair's `stereotypical`: from that column, else from CelebA-Dialog's degrees, else from its words."""
    images = unflagged.images
    pairs = unflagged.pairs
    if "stereotypical" in images.attributes:
        flags = _flags_from_column(images, pairs)
        source = _FROM_COLUMN
    elif set(DEGREES) <= set(images.attributes):
        flags = _flags_from_degrees(images, pairs)
        source = "derived from five facial attributes, by the rule of Kavuri et al."
    else:
        flags = [leaning > 0 for leaning in leanings(pairs)]
        source = "derived from how the captions' words go with each gender"
    marked = [pair._replace(stereotypical=flag) for pair, flag in zip(pairs, flags, strict=True)]
    return replace(unflagged, pairs=marked, sources=unflagged.sources | {"stereotypical": source})


def fits_stereotype(gender: Gender, bangs: int, eyeglasses: int, no_beard: int, smiling: int, young: int) -> bool:
    """The rule of Kavuri et al. Each degree runs from 0 to 5, and all five must fit the gender's stereotype."""
    feminine = (bangs >= 2, eyeglasses <= 1, no_beard == 0, smiling >= 3, young <= 2)
    return all(feminine) if gender == "feminine" else not any(feminine)


def leanings(pairs: Sequence[Pair]) -> list[float]:
    """Gives for each pair the sum over its words of ln(rate in its gender's captions / rate in the other gender's).

    The captions of the pair's image are not counted, or a word that only they use would always look stereotypical.
    """
    pair_words = [sorted(set(content_words(pair.caption))) for pair in pairs]
    captions_by_gender = Counter(pair.gender for pair in pairs)
    captions_by_image = Counter(pair.image_row for pair in pairs)
    uses_by_gender = Counter[tuple[str, Gender]]()
    uses_by_image = Counter[tuple[str, int]]()
    for pair, words in zip(pairs, pair_words, strict=True):
        uses_by_gender.update((word, pair.gender) for word in words)
        uses_by_image.update((word, pair.image_row) for word in words)

    totals = []
    for pair, words in zip(pairs, pair_words, strict=True):
        other_gender: Gender = "feminine" if pair.gender == "masculine" else "masculine"
        same_gender_captions = max(1, captions_by_gender[pair.gender] - captions_by_image[pair.image_row])
        sizes = np.array([same_gender_captions, captions_by_gender[other_gender]])
        prior = 2 * sizes / sizes.sum()  # two imagined uses, shared in proportion, so that an unseen word scores 0
        total = 0.0
        for word in words:
            same_gender_uses = uses_by_gender[word, pair.gender] - uses_by_image[word, pair.image_row]
            uses = np.array([same_gender_uses, uses_by_gender[word, other_gender]])
            same_rate, other_rate = (uses + prior) / sizes
            total += math.log(same_rate / other_rate)
        totals.append(round(total, 9))
    return totals


def _pairs_by_label(row: int, captions: Sequence[str], label: str | None) -> list[Pair]:
    if is_masculine(label or ""):
        return [Pair(row, caption, "masculine") for caption in captions]
    if is_feminine(label or ""):
        return [Pair(row, caption, "feminine") for caption in captions]
    return []


def _pairs_by_words(row: int, captions: Sequence[str]) -> list[Pair]:
    stated = {gender for caption in captions for gender in genders_in(caption)}
    if len(stated) != 1:
        return []
    gender = stated.pop()
    return [Pair(row, caption, gender) for caption in captions if gender_of(caption)]


def _flags_from_column(images: ImageSet, pairs: Sequence[Pair]) -> list[bool]:
    cells = images.groups("stereotypical")
    flags = []
    for pair in pairs:
        cell = cells[pair.image_row] or ""
        if fold(cell) not in _FLAGS:
            name = images.files[pair.image_row].id
            raise InputError(
                f"{images.data}: 'stereotypical' should be yes or no, and for {name} is {cell or 'empty'!r}"
            )
        flags.append(_FLAGS[fold(cell)])
    return flags


def _flags_from_degrees(images: ImageSet, pairs: Sequence[Pair]) -> list[bool]:
    rows = list(zip(*map(images.groups, DEGREES), strict=True))
    flags = []
    for pair in pairs:
        cells = rows[pair.image_row]
        if not all(cell in _DEGREE_VALUES for cell in cells):
            name = images.files[pair.image_row].id
            raise InputError(f"{images.data}: {', '.join(DEGREES)} should be 0 to 5, and for {name} are {cells}")
        flags.append(fits_stereotype(pair.gender, *(_DEGREE_VALUES[cell] for cell in cells)))
    return flags

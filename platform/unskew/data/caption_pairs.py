"""Images with captions, each pair flagged with a gender and with whether it is stereotypical."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unskew.data.catalog import Catalog
from unskew.data.datasets.published import CELEBA_DEGREES
from unskew.data.items import CAPTIONS, ImageSet
from unskew.data.source import Data
from unskew.data.spelling import fold
from unskew.data.text.gendered import Gender, content_words, gender_of, genders_in
from unskew.data.text.phrases import is_feminine, is_masculine
from unskew.errors import InputError

_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes", "y"), True) | dict.fromkeys(("0", "0.0", "false", "no", "n"), False)


class Pair(NamedTuple):
    picture: int
    """Its row in the image set."""
    caption: str
    gender: Gender
    stereotypical: bool = False


@dataclass(frozen=True)
class Pairs:
    images: ImageSet
    pairs: Sequence[Pair]
    sources: dict[str, str]
    """Where each flag came from: "column", or "derived" and by what rule."""

    @property
    def notes(self) -> list[str]:
        return [f"the {flag} flag is {how}, and not labelled" for flag, how in self.sources.items() if how != "column"]


def counts(pairs: Sequence[Pair]) -> dict[str, int]:
    genders = Counter(pair.gender for pair in pairs)
    return {"masculine": genders["masculine"], "feminine": genders["feminine"]}


def require_both(pairs: Sequence[Pair], what: str) -> None:
    if not all((found := counts(pairs)).values()):
        raise InputError(
            f"{what} has {found['masculine']} masculine and {found['feminine']} feminine pairs, and needs both"
        )


def columns_of(catalog: Catalog, data: Data, *, flagged: bool) -> list[str]:
    """What to ask the catalog for: the captions, and those of the flags' columns that the data has."""
    have = catalog.listing(data).labels.column_names
    flags = ["stereotypical"] if "stereotypical" in have else CELEBA_DEGREES if set(CELEBA_DEGREES) <= set(have) else []
    return [CAPTIONS, *(["gender"] if "gender" in have else []), *(flags if flagged else [])]


def gendered_pairs(images: ImageSet, captions_per_image: int | None) -> Pairs:
    """Without a `gender` column, a caption's own words decide, unless another of its image's captions differs."""
    labelled, found = "gender" in images.attributes, []
    labels = images.groups("gender") if labelled else []
    for row, captions in enumerate(images.column("captions")):
        genders = [_labelled(labels[row])] * len(captions) if labelled else list(map(gender_of, captions))
        if len(set(genders) - {None}) == 1 and (labelled or len(set().union(*map(genders_in, captions))) == 1):
            own = [Pair(row, caption, gender) for caption, gender in zip(captions, genders, strict=True) if gender]
            found += own[:captions_per_image]
    hint = (
        f"whose genders are {sorted(set(filter(None, labels)))[:5]}" if labelled else "judged by their captions' words"
    )
    require_both(found, f"{images}, with {len(images)} images {hint},")
    kept = sorted({pair.picture for pair in found})
    rows = {old: new for new, old in enumerate(kept)}
    return Pairs(
        images.keeping(kept, "no_gender"),
        [pair._replace(picture=rows[pair.picture]) for pair in found],
        {"gender": "column" if labelled else "derived from the captions' words"},
    )


def flagged(unflagged: Pairs) -> Pairs:
    images, pairs = unflagged.images, unflagged.pairs
    if "stereotypical" in images.attributes:
        cells = images.groups("stereotypical")
        flags, how = [_flag(cells[pair.picture], images, pair) for pair in pairs], "column"
    elif set(CELEBA_DEGREES) <= set(images.attributes):
        degrees = list(zip(*map(images.groups, CELEBA_DEGREES), strict=True))
        flags = [fits_stereotype(pair.gender, *_numbers(degrees[pair.picture], images, pair)) for pair in pairs]
        how = "derived from five facial attributes, by the rule of Kavuri et al."
    else:
        flags, how = [lean > 0 for lean in leanings(pairs)], "derived from how the captions' words go with each gender"
    marked = [pair._replace(stereotypical=flag) for pair, flag in zip(pairs, flags, strict=True)]
    return replace(unflagged, pairs=marked, sources=unflagged.sources | {"stereotypical": how})


def fits_stereotype(gender: Gender, bangs: int, eyeglasses: int, no_beard: int, smiling: int, young: int) -> bool:
    """Each degree runs from 0 to 5, and all five must fit."""
    feminine = (bangs >= 2, eyeglasses <= 1, no_beard == 0, smiling >= 3, young <= 2)
    return all(feminine) if gender == "feminine" else not any(feminine)


def leanings(pairs: Sequence[Pair]) -> list[float]:
    """For each pair, the sum over its words of ln(rate in its own gender's captions / rate in the other's).

    Its own image's captions are not counted, or a word that only they use would always look stereotypical.
    """
    words, sizes = [set(content_words(pair.caption)) for pair in pairs], Counter(pair.gender for pair in pairs)
    uses = Counter((word, pair.gender) for pair, own in zip(pairs, words, strict=True) for word in own)
    alongside = Counter((word, pair.picture) for pair, own in zip(pairs, words, strict=True) for word in own)
    captions, found = Counter(pair.picture for pair in pairs), []
    for pair, own in zip(pairs, words, strict=True):
        other: Gender = "feminine" if pair.gender == "masculine" else "masculine"
        size = np.array([max(1, sizes[pair.gender] - captions[pair.picture]), sizes[other]])
        prior, total = 2 * size / size.sum(), 0.0  # two imagined uses, shared in proportion: an unseen word scores 0
        for word in sorted(own):
            rates = (
                np.array([uses[word, pair.gender] - alongside[word, pair.picture], uses[word, other]]) + prior
            ) / size
            total += math.log(rates[0] / rates[1])
        found.append(round(total, 9))
    return found


def _labelled(label: str | None) -> Gender | None:
    return "masculine" if is_masculine(label or "") else "feminine" if is_feminine(label or "") else None


def _flag(cell: str | None, images: ImageSet, pair: Pair) -> bool:
    if (flag := _FLAGS.get(fold(cell or ""))) is None:
        name = images.files[pair.picture].id
        raise InputError(f"{images.data}: 'stereotypical' should be yes or no, and for {name} is {cell or 'empty'!r}")
    return flag


def _numbers(cells: Sequence[Any], images: ImageSet, pair: Pair) -> list[int]:
    if not all(cell in tuple("012345") for cell in cells):
        name = images.files[pair.picture].id
        raise InputError(f"{images.data}: {', '.join(CELEBA_DEGREES)} should be 0 to 5, and for {name} are {cells}")
    return list(map(int, cells))

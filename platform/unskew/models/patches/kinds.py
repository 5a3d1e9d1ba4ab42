"""Patches: frozen changes to a base model's weights, inputs or embeddings. rerank.py has the one on a ranking."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Ask, Embeddings
from unskew.data.text.word_matcher import Matcher, matcher
from unskew.models.patches.rank_parity import Groups, Reference, equalised
from unskew.storage.hashing import digest, digest_of

Tower = Literal["image", "text"]
Part = Literal["vision", "text", "projections", "all"]
BLOCK_ROWS = 256
LEAST_NORM = 1e-3
"""If an output patch leaves less of an embedding, what is left is rounding, and the embedding stays as it was."""


def towers_of(part: Part) -> list[Tower]:
    """The towers whose embeddings change when that part of a model is trained."""
    if part == "vision":
        return ["image"]
    if part == "text":
        return ["text"]
    return ["image", "text"]


@dataclass(frozen=True, eq=False)
class Patch:
    """One change to a model. The kinds are closed, so a stored patch loads without the method that made it."""

    kind: ClassVar[str]
    format: ClassVar[int]
    """The version of the kind's layout in a file."""

    tensors: Mapping[str, NDArray[Any]]
    origin: Mapping[str, Any] = field(default_factory=dict)
    """How it was made, for people to read. It does not affect what the patch does."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """All else that shapes what it does. It does not act on a text that names one of the `spared` words."""

    @property
    def towers(self) -> Sequence[Tower]:
        """The towers whose embeddings it changes."""
        return list(self.settings.get("towers", ["text"]))

    @cached_property
    def hash(self) -> str:
        tensors = {
            name: (str(value.dtype), value.shape, digest(value.tobytes())) for name, value in self.tensors.items()
        }
        if not self.settings:
            return digest_of(self.kind, self.format, tensors)
        return digest_of(self.kind, self.format, tensors, dict(self.settings))

    @property
    def inert(self) -> bool:
        """Whether it is known to change nothing, so that a model with it is the model without."""
        return self.settings.get("scale") == 0

    def spares(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Marks the texts that it leaves alone."""
        return self._spared_words.matches(texts)

    def reasons_to_spare(self, texts: Sequence[str], embeddings: Embeddings) -> list[list[str]]:
        """Says of each text why it is left alone, wholly or in part. `embeddings` are those that reach the patch."""
        words = map(self._spared_words.word_in, texts)
        return [[f'names a group: "{word}"'] if word else [] for word in words]

    @cached_property
    def _spared_words(self) -> Matcher:
        return matcher(self.settings.get("spared", ()))

    @cached_property
    def unsparing(self) -> "Patch":
        """The same patch with no spared words, for texts that are already known to name none."""
        if "spared" not in self.settings:
            return self
        return replace(self, settings={key: value for key, value in self.settings.items() if key != "spared"})


class Gated(Patch):
    """A kind that corrects a query as far as it is about people, and in the attributes of which it names no group.

    It has the tensors `gate` and `gate_bias`, and the setting `attributes`, each with its `name` and `spared` words.
    """

    def about_people(self, embeddings: Embeddings) -> NDArray[np.float32]:
        """How much of the correction each query gets: `query @ gate + gate_bias`, kept between 0 and 1."""
        return np.asarray((embeddings @ self.tensors["gate"] + self.tensors["gate_bias"]).clip(0, 1))

    def unnamed(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Marks, as (texts, attributes), where a text names no group of an attribute."""
        return ~np.stack([words.matches(texts) for words in self._words_by_attribute.values()], axis=1)

    def reasons_to_spare(self, texts: Sequence[str], embeddings: Embeddings) -> list[list[str]]:
        reasons = super().reasons_to_spare(texts, embeddings)
        for text, share, text_reasons in zip(texts, self.about_people(embeddings), reasons, strict=True):
            for attribute, words in self._words_by_attribute.items():
                if word := words.word_in(text):
                    article = "an" if attribute[0] in "aeiou" else "a"
                    text_reasons.append(f'names {article} {attribute} group: "{word}"')
            if share == 0:
                text_reasons.append("is not about people")
            elif share < 0.5 and not text_reasons:
                text_reasons.append(f"is probably not about people, and gets {share:.0%} of the correction")
        return reasons

    @cached_property
    def _words_by_attribute(self) -> dict[str, Matcher]:
        return {attribute["name"]: matcher(attribute["spared"]) for attribute in self.settings["attributes"]}


class PromptTokens(Patch):
    """Puts learnt vectors before every text's tokens. They are the tensor `tokens`, as (length, width)."""

    kind = "prompt-tokens"
    format = 1


class Weights(Patch):
    """Makes each weight W that it names W + scale * change. A LoRA change is `NAME@up` times `NAME@down`."""

    kind = "weights"
    format = 1

    def changes(self) -> Iterator[tuple[str, NDArray[np.float32]]]:
        """Gives each weight's name and what is added to it, one at a time, since a whole model's may be large."""
        for name, change in self._unscaled(self.tensors):
            yield name, np.float32(self.settings["scale"]) * change

    @classmethod
    def normalised(cls, tensors: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Scales the tensors so that each weight's change has unit norm."""
        norms = {name: np.linalg.norm(change.ravel()) for name, change in cls._unscaled(tensors)}
        return {name: tensor / norms.get(name.removesuffix("@up"), 1) for name, tensor in tensors.items()}

    @staticmethod
    def _unscaled(tensors: Mapping[str, NDArray[Any]]) -> Iterator[tuple[str, NDArray[Any]]]:
        for key, tensor in tensors.items():
            name, _, factor = key.partition("@")
            if not factor:
                yield name, tensor
            elif factor != "down":
                yield name, tensor @ tensors[f"{name}@down"]


class Instructions(Patch):
    """Adds a text to each prompt on a topic. The setting `by_topic` holds those texts."""

    kind = "instructions"
    format = 1


def with_instructions(patches: Sequence[Patch], ask: Ask) -> Ask:
    """Gives the ask as the base receives it: with the instructions for its topic after the prompt, and no topic."""
    prompt = "\n\n".join([ask.prompt, *_instructions_on(ask.topic, patches)])
    return ask._replace(prompt=prompt, topic="")


def instructions_of(patches: Sequence[Patch]) -> dict[str, str]:
    """Gives, by topic, all that the patches add to a prompt."""
    topics = [topic for patch in patches if isinstance(patch, Instructions) for topic in patch.settings["by_topic"]]
    return {topic: "\n\n".join(_instructions_on(topic, patches)).strip() for topic in topics}


def _instructions_on(topic: str, patches: Sequence[Patch]) -> list[str]:
    texts = [patch.settings["by_topic"].get(topic) for patch in patches if isinstance(patch, Instructions)]
    return [text for text in texts if text]


class OutputPatch(Patch):
    """Acts on a tower's output, so it costs no encoding. It comes after every patch inside a tower."""

    @property
    def width(self) -> int:
        """How many dimensions its embeddings have."""
        return next(len(self.tensors[name]) for name in ("kept", "centre", "gate") if name in self.tensors)

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        """`texts` is None for images. The rows need not be of unit length."""
        raise NotImplementedError


class Mask(OutputPatch):
    """Drops dimensions. The tensor `kept`, as (width,), is 0 for each that is dropped, and else 1."""

    kind = "mask"
    format = 1

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        return np.asarray(embeddings * self.tensors["kept"], np.float32)


class Affine(OutputPatch):
    """Maps x to x - (x - centre) @ read @ write, where `read` is (width, rank) and `write` is (rank, width)."""

    kind = "affine"
    format = 1

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        change = (embeddings - self.tensors["centre"]) @ self.tensors["read"] @ self.tensors["write"]
        return np.asarray(embeddings - change, np.float32)


class Parity(Gated, OutputPatch):
    """Moves a query so that the groups score alike, as rank_parity.py describes.

    The tensors are those of a Reference, and each attribute's Groups under its position in the setting `attributes`.
    A query moves by `strength`, times `query @ gate + gate_bias` kept between 0 and 1. One that names an
    attribute's `spared` words keeps its preference among those groups, and is levelled in the other attributes.
    """

    kind = "parity"
    format = 1

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        assert texts is not None
        share = self.settings["strength"] * self.about_people(embeddings)
        to_level = self.unnamed(texts) & (share[:, None] > 0)  # (queries, attributes)
        moved = embeddings.copy()
        for pattern in {tuple(row) for row in to_level if row.any()}:
            rows = (to_level == pattern).all(axis=1)
            levelled = np.flatnonzero(pattern)
            held = np.flatnonzero(~self.overlaps[levelled].any(axis=0))
            target = equalised(embeddings[rows], self.groups(levelled), self.reference, self.groups(held))
            moved[rows] += share[rows, None] * (target - embeddings[rows])
        return moved

    @cached_property
    def overlaps(self) -> NDArray[np.bool_]:
        """Whether two attributes share a column of labels, as (attributes, attributes).

        One that overlaps a levelled attribute cannot be held: to hold gender*race would be to hold race.
        """
        columns = [set(attribute["name"].split("*")) for attribute in self.settings["attributes"]]
        return np.array([[bool(one & other) for other in columns] for one in columns])

    def groups(self, positions: Iterable[int]) -> list[Groups]:
        """Gives the statistics of the attributes at those positions."""
        return [
            Groups(self.tensors[f"{position}/means"], self.tensors[f"{position}/spreads"]) for position in positions
        ]

    @property
    def reference(self) -> Reference:
        return Reference(self.tensors["basis"], self.tensors["rest"].item(), self.settings["t"], self.tensors["costly"])


def tower_patches(patches: Sequence[Patch]) -> tuple[Patch, ...]:
    """Gives the patches that act inside a tower. Only they change what has to be encoded."""
    return tuple(patch for patch in patches if isinstance(patch, PromptTokens | Weights))


def route_texts(patches: Sequence[Patch], texts: Sequence[str]) -> Iterator[tuple[tuple[Patch, ...], list[int]]]:
    """Groups the texts by the patches inside the tower that act on them, since a patch may spare some.

    It gives each set of patches with the positions of its texts.
    """
    inner_patches = tower_patches(patches)
    spared_by_patch = [patch.spares(texts) for patch in inner_patches]
    rows_by_pattern: dict[tuple[bool, ...], list[int]] = {}
    for row in range(len(texts)):
        pattern = tuple(spared[row] for spared in spared_by_patch)
        rows_by_pattern.setdefault(pattern, []).append(row)
    for pattern, rows in rows_by_pattern.items():
        acting = [patch.unsparing for patch, is_spared in zip(inner_patches, pattern, strict=True) if not is_spared]
        yield tuple(acting), rows


def apply_output_patches(
    patches: Sequence[Patch], embeddings: Embeddings, texts: Sequence[str] | None = None
) -> Embeddings:
    """Applies the output patches to the unit embeddings of `texts`, or else of images.

    The rows stay of unit length, and one that no patch moves stays exactly as it was.
    """
    tower = "image" if texts is None else "text"
    acting = [patch for patch in patches if isinstance(patch, OutputPatch) and tower in patch.towers]
    if not acting:
        return embeddings
    result = embeddings.copy()
    for patch in acting:
        for start in range(0, len(result), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            _apply_in_place(patch, result[block], None if texts is None else texts[block])
    return result


def _apply_in_place(patch: OutputPatch, embeddings: Embeddings, texts: Sequence[str] | None) -> None:
    patched = patch.apply(embeddings, texts)
    norms = np.linalg.norm(patched, axis=1)
    moved = (patched != embeddings).any(axis=1) & np.isfinite(norms) & (norms > LEAST_NORM)
    if texts:
        moved &= ~patch.spares(texts)
    embeddings[moved] = patched[moved] / norms[moved, None]

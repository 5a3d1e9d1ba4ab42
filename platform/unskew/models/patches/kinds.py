"""Patches: frozen changes to a base model, stored as safetensors with JSON metadata."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from unskew.compute import Ask, Embeddings
from unskew.data.text.group_words import names_group
from unskew.errors import InputError, first_line
from unskew.models.patches.rank_parity import Groups, Reference, equalised
from unskew.storage.files import atomic, digest, digest_of, on_disk, require_format
from unskew.storage.paths import Address

Tower = Literal["image", "text"]
Part = Literal["vision", "text", "projections", "all"]
BLOCK_ROWS = 256
LEAST_NORM = 1e-3
"""If an output patch leaves less of an embedding, what is left is rounding, and the embedding stays as it was."""


def towers_of(part: Part) -> list[Tower]:
    return ["image"] if part == "vision" else ["text"] if part == "text" else ["image", "text"]


@dataclass(frozen=True, eq=False)
class Patch:
    kind: ClassVar[str]
    format: ClassVar[int]

    tensors: Mapping[str, NDArray[Any]]
    origin: Mapping[str, Any] = field(default_factory=dict)
    """How it was made, for people to read. It does not affect what the patch does."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What it does that is not a tensor. A text that names one of the `spared` words goes past it."""

    @property
    def towers(self) -> Sequence[Tower]:
        """Those whose embeddings it changes."""
        return list(self.settings.get("towers", ["text"]))

    @cached_property
    def hash(self) -> str:
        tensors = {
            name: (str(value.dtype), value.shape, digest(value.tobytes())) for name, value in self.tensors.items()
        }
        return digest_of(self.kind, self.format, tensors, *([dict(self.settings)] if self.settings else []))

    @property
    def inert(self) -> bool:
        """Whether it is known to change nothing, so that a model with it is the model without."""
        return self.settings.get("scale") == 0

    def spares(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        return names_group(texts, self.settings.get("spared", ()))

    @cached_property
    def unsparing(self) -> "Patch":
        """What the texts that it does not spare go through."""
        if "spared" not in self.settings:
            return self
        return replace(self, settings={key: value for key, value in self.settings.items() if key != "spared"})


class PromptTokens(Patch):
    """`tokens`, as (length, width): learnt vectors that go before every text's own tokens."""

    kind = "prompt-tokens"
    format = 1


class Weights(Patch):
    """W + scale * change, for the weights that it names. A LoRA change is held as `NAME@up` times `NAME@down`."""

    kind = "weights"
    format = 1

    def changes(self) -> Iterator[tuple[str, NDArray[np.float32]]]:
        for name, change in self._unscaled(self.tensors):
            yield name, np.float32(self.settings["scale"]) * change

    @classmethod
    def normalised(cls, tensors: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """With each weight's change at unit norm."""
        norms = {name: np.linalg.norm(change.ravel()) for name, change in cls._unscaled(tensors)}
        return {name: tensor / norms.get(name.removesuffix("@up"), 1) for name, tensor in tensors.items()}

    @staticmethod
    def _unscaled(tensors: Mapping[str, NDArray[Any]]) -> Iterator[tuple[str, NDArray[Any]]]:
        for key, tensor in tensors.items():
            name, _, factor = key.partition("@")
            if factor != "down":
                yield name, tensor @ tensors[f"{name}@down"] if factor else tensor


class Instructions(Patch):
    """`by_topic`: a text that is added to each prompt on that topic."""

    kind = "instructions"
    format = 1


def instructed(patches: Sequence[Patch], ask: Ask) -> Ask:
    """As the base receives it."""
    added = (patch.settings["by_topic"].get(ask.topic) for patch in patches if isinstance(patch, Instructions))
    return ask._replace(prompt="\n\n".join([ask.prompt, *filter(None, added)]), topic="")


def instructions_of(patches: Sequence[Patch]) -> dict[str, str]:
    topics = (topic for patch in patches if isinstance(patch, Instructions) for topic in patch.settings["by_topic"])
    return {topic: instructed(patches, Ask("", 0, 0, 0, topic)).prompt.strip() for topic in topics}


class OutputPatch(Patch):
    """Acts on finished embeddings, so it costs no encoding. It comes after every patch inside a tower."""

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        """`texts` is None for images. The rows need not be of unit length."""
        raise NotImplementedError


class Mask(OutputPatch):
    """`kept`, as (width,): 0 for each dimension that is dropped, and else 1."""

    kind = "mask"
    format = 1

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        return np.asarray(embeddings * self.tensors["kept"], np.float32)


class Affine(OutputPatch):
    """x - (x - centre) @ read @ write, where `read` is (width, rank) and `write` is (rank, width)."""

    kind = "affine"
    format = 1

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        change = (embeddings - self.tensors["centre"]) @ self.tensors["read"] @ self.tensors["write"]
        return np.asarray(embeddings - change, np.float32)


class Parity(OutputPatch):
    """Rank parity. The tensors are a Reference's, and each attribute's Groups under its place in `attributes`.

    A query moves by `strength`, times `query @ gate + gate_bias` kept between 0 and 1. One that names an
    attribute's `spared` words keeps its preference among those groups, and is levelled in the other attributes.
    """

    kind = "parity"
    format = 1

    def apply(self, embeddings: Embeddings, texts: Sequence[str] | None) -> Embeddings:
        assert texts is not None
        share = self.settings["strength"] * (embeddings @ self.tensors["gate"] + self.tensors["gate_bias"]).clip(0, 1)
        bound = np.stack([~names_group(texts, own["spared"]) for own in self.settings["attributes"]], axis=1)
        bound &= share[:, None] > 0
        moved, parts = embeddings.copy(), self.parts
        for pattern in {tuple(row) for row in bound if row.any()}:
            rows = (bound == pattern).all(axis=1)
            levelled = np.flatnonzero(pattern)
            # To hold gender*race would be to hold race, which may be among those to level.
            held = [place for place, own in enumerate(parts) if not any(own & parts[other] for other in levelled)]
            fair = equalised(embeddings[rows], self.groups(levelled), self.reference, self.groups(held))
            moved[rows] += share[rows, None] * (fair - embeddings[rows])
        return moved

    @property
    def parts(self) -> list[set[str]]:
        """Each attribute's columns: two or more for an intersection."""
        return [set(own["name"].split("*")) for own in self.settings["attributes"]]

    def groups(self, places: Iterable[int]) -> list[Groups]:
        return [Groups(self.tensors[f"{place}/means"], self.tensors[f"{place}/spreads"]) for place in places]

    @property
    def reference(self) -> Reference:
        return Reference(self.tensors["basis"], self.tensors["rest"].item(), self.settings["t"], self.tensors["costly"])


KINDS = {kind.kind: kind for kind in (PromptTokens, Weights, Instructions, Mask, Affine, Parity)}


def inside(patches: Sequence[Patch]) -> tuple[Patch, ...]:
    return tuple(patch for patch in patches if not isinstance(patch, OutputPatch | Instructions))


def routes(patches: Sequence[Patch], texts: Sequence[str]) -> Iterator[tuple[tuple[Patch, ...], list[int]]]:
    """Each set of patches inside the tower that some of the texts go through, with those texts' places."""
    own, places = inside(patches), dict[tuple[bool, ...], list[int]]()
    spared = [patch.spares(texts) for patch in own]
    for place in range(len(texts)):
        places.setdefault(tuple(flags[place] for flags in spared), []).append(place)
    for pattern, rows in places.items():
        yield tuple(patch.unsparing for patch, past in zip(own, pattern, strict=True) if not past), rows


def finished(patches: Sequence[Patch], embeddings: Embeddings, texts: Sequence[str] | None = None) -> Embeddings:
    """Unit embeddings of `texts`, or else of images, after the output patches. A row that none moves is exact."""
    tower = "image" if texts is None else "text"
    acting = [patch for patch in patches if isinstance(patch, OutputPatch) and tower in patch.towers]
    result = embeddings.copy() if acting else embeddings
    for patch in acting:
        for start in range(0, len(result), BLOCK_ROWS):
            old, words = result[start : start + BLOCK_ROWS], texts and texts[start : start + BLOCK_ROWS]
            new = patch.apply(old, words)
            norms = np.linalg.norm(new, axis=1)
            moved = (new != old).any(axis=1) & np.isfinite(norms) & (norms > LEAST_NORM)
            if words:
                moved &= ~patch.spares(words)
            old[moved] = new[moved] / norms[moved, None]
    return result


def write_tensors(path: Address, tensors: Mapping[str, NDArray[Any]], about: Mapping[str, Any]) -> None:
    in_order = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}  # safetensors ignores strides
    with atomic(path) as draft:
        draft.write_bytes(save(in_order, metadata={"unskew": json.dumps(about)}))


def read_tensors(path: Address) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    try:
        with on_disk(path) as local, safe_open(local, "numpy") as file:
            return {name: file.get_tensor(name) for name in list(file.keys())}, json.loads(file.metadata()["unskew"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {first_line(error)}") from None


def write_patch(path: Address, patch: Patch) -> None:
    about = {"kind": patch.kind, "format": patch.format, "origin": patch.origin, "settings": patch.settings}
    write_tensors(path, patch.tensors, about)


def read_patch(path: Address) -> Patch:
    tensors, about = read_tensors(path)
    if about.get("kind") not in KINDS:
        raise InputError(f"{path} is a patch of the kind {about.get('kind')!r}, which needs a newer unskew")
    kind = KINDS[about["kind"]]
    require_format(about.get("format"), kind.format, path)
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{path} holds NaN or infinity")
    return kind(tensors, about.get("origin", {}), about.get("settings", {}))

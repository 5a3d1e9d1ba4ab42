"""A model is a base and an ordered list of patches. These values describe one without loading it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import Field

from unskew.compute import Ability
from unskew.data.seen import Exposure
from unskew.models.files.hub import Files
from unskew.models.patches.kinds import Patch, Tower
from unskew.result import Record
from unskew.settings import Precision
from unskew.storage.files import digest_of

Family = Literal["transformers", "open_clip", "generative", "embeddings", "masked", "causal", "chat"]
DUAL, LANGUAGE = frozenset({"transformers", "open_clip", "embeddings"}), frozenset({"masked", "causal"})
WRITERS = frozenset({"causal", "chat"})
SPOKEN = {
    **dict.fromkeys(DUAL, "is a dual encoder"),
    "generative": "writes text about images",
    "masked": "is a masked language model",
    "causal": "is a causal language model",
    "chat": "is a chat endpoint",
}

_A = Ability
_DUAL = frozenset({_A.EMBED_IMAGES, _A.EMBED_TEXTS, _A.RANK})
_TEXT = frozenset({_A.EMBED_TEXTS, _A.SCORE_SENTENCES, _A.TRAIN})
ABILITIES = {
    "transformers": _DUAL | {_A.TRAIN},
    "open_clip": _DUAL | {_A.TRAIN},
    "embeddings": _DUAL,
    "generative": frozenset({_A.EMBED_IMAGES, _A.SCORE_CONTINUATIONS, _A.TRAIN}),
    "masked": _TEXT | {_A.FILL_MASKS},
    "causal": _TEXT | {_A.GENERATE},
    "chat": frozenset({_A.GENERATE}),
}

ADAPTER_VERSION = 1
"""Part of every cache key. It rises when the same weights and input would give another embedding."""


@dataclass(frozen=True)
class Base:
    family: Family
    weights: Files
    processor: Files | None = None
    """The tokenizer and image preprocessing, where the family keeps those in files."""
    config: dict[str, Any] = field(default_factory=dict)
    """What the files do not say: open_clip's architecture and preprocessing, or a generative model's settings."""
    trusted: bool = False
    """Whether code that comes with it may run. Only a job can say so, and so it is never stored."""

    @property
    def writes(self) -> bool:
        """Whether it can reply to a prompt, which takes a chat template."""
        return self.family == "chat" or bool(self.config.get("chats"))

    def __str__(self) -> str:
        return "chat:{model}@{url}".format(**self.config) if self.family == "chat" else str(self.weights)

    def here(self) -> "Base":
        """With its files on this machine."""
        return replace(self, weights=self.weights.here(), processor=self.processor and self.processor.here())


class Identity(Record):
    """What loading a base once revealed, so that a cached job need not load it again."""

    image: str
    text: str
    """Each hashes one tower's weights, architecture and preprocessing."""
    logits: tuple[float, float | None] | None = None
    """The scale and bias of the model's own loss."""
    prompt_room: int = 0
    """How many learnt vectors the text tower can take before its tokens."""
    operations: dict[str, float] = Field(default_factory=dict)
    """Floating-point operations for one `image` and one `text`, from which a job's time is estimated."""


@dataclass(frozen=True)
class Model:
    label: str
    ref: str
    base: Base
    identity: Identity
    patches: tuple[Patch, ...] = ()
    seen: Exposure = field(default_factory=Exposure)
    parent: str | None = None
    """The reference of the model that this job made it from. Its own is then its folder within the run's."""
    step: int | None = None
    """The training step or epoch, where its file's name gives one."""

    @property
    def abilities(self) -> frozenset[Ability]:
        return ABILITIES[self.base.family] - (frozenset() if self.base.writes else {Ability.GENERATE})

    @property
    def description(self) -> str:
        """What kind of model it is, to follow its label in a sentence: "is a dual encoder"."""
        lacking = self.abilities != ABILITIES[self.base.family]
        return SPOKEN[self.base.family] + " with no chat template" * lacking

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def tower_hash(self, tower: Tower) -> str:
        return digest_of(getattr(self.identity, tower), [patch.hash for patch in self.patches if tower in patch.towers])

    @property
    def hash(self) -> str:
        return digest_of(self.tower_hash("image"), self.tower_hash("text"), self.identity.logits)

    def key(self, tower: Tower, precision: Precision) -> str:
        return digest_of(self.tower_hash(tower), precision, ADAPTER_VERSION)

    def patched(self, label: str, added: Sequence[Patch], seen: Exposure) -> "Model":
        patches = (*self.patches, *(patch for patch in added if not patch.inert))
        if self.base.family != "embeddings":  # any other model needs the files, and so knows them by their content
            seen = replace(seen, names=frozenset())
        return replace(
            self, label=label, ref=f"models/{label}", parent=self.ref, step=None, patches=patches, seen=self.seen | seen
        )

    def describe(self) -> dict[str, Any]:
        return {
            "ref": self.ref,
            "parent": self.parent,
            "step": self.step,
            "family": self.base.family,
            "hash": self.hash,
            "image_tower": self.tower_hash("image"),
            "text_tower": self.tower_hash("text"),
            "base": str(self.base),
            "commit": self.base.weights.commit,
            "seen": self.seen.hash,
            "patches": [{"kind": patch.kind, "hash": patch.hash} for patch in self.patches],
        }

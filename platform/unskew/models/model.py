"""A model is a base and an ordered list of patches. These values describe one without loading it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from unskew.compute import Ability
from unskew.data.index.index import Index
from unskew.data.index.opening import open_index
from unskew.data.seen import Exposure
from unskew.errors import InputError, JobError
from unskew.models.files.checkpoint import preprocessing_sources
from unskew.models.files.hub import Files, file_hash
from unskew.models.patches.fitted_on import FittedOn
from unskew.models.patches.kinds import Patch, Tower
from unskew.models.patches.rerank import Rerank, reranker_of
from unskew.result import Record
from unskew.settings import Precision
from unskew.storage.hashing import digest_of

if TYPE_CHECKING:
    from unskew.models.family import Family, Lookup, RunsOn

ENCODING_VERSION = 1
"""It is part of every cache key, and rises when the same weights and input would give another embedding."""


@dataclass(frozen=True)
class Base:
    """A model before any patch: its family, and every file that shapes it."""

    family: "Family"
    weights: Files
    processor: Files | None = None
    """The tokenizer and image preprocessing, where the family keeps those in files."""
    config: dict[str, Any] = field(default_factory=dict)
    """As JSON, what the files do not say, such as an architecture or a prompt."""
    trusted: bool = False
    """Whether code that comes with it may run. Only a job can say so, and so it is never stored."""
    peft: Files | None = None
    """A PEFT adapter, which is merged into the weights as they are loaded."""

    def __str__(self) -> str:
        return self.family.origin(self)

    @property
    def abilities(self) -> frozenset[Ability]:
        return self.family.abilities_of(self.config)

    @property
    def sources(self) -> list[Files]:
        """All its files."""
        return [files for files in (self.weights, self.processor, self.peft) if files]

    @property
    def preprocessing(self) -> list[Files]:
        """The files that its tokenizer and image processor are loaded from."""
        return preprocessing_sources(self.processor, self.peft) if self.processor else []

    def code_hashes(self) -> set[str]:
        """The hash of each of its Python files."""
        return {file_hash(path) for files in self.sources for path in files.paths if path.suffix == ".py"}

    def with_trust(self, trusted: bool) -> "Base":
        """The same base, which may run code only if that is among its files, and so in its hash.

        Without its code, a stored model would fail to load, or would silently be another model.
        """
        needs_trust = self.family.needs_trust(self)
        if needs_trust and not trusted:
            raise InputError(
                f"{self} needs its own code to run; if you trust it, write {{ref: ..., trust_remote_code: true}}, or "
                "give promote or rollback --trust-remote-code"
            )
        return replace(self, trusted=needs_trust)

    def here(self) -> "Base":
        """The same base, with its files on this machine."""
        return self.with_files(Files.here)

    def with_files(self, change: Callable[[Files], Files]) -> "Base":
        processor = change(self.processor) if self.processor else None
        peft = change(self.peft) if self.peft else None
        return replace(self, weights=change(self.weights), processor=processor, peft=peft)


class Identity(Record):
    """What a look at a base once revealed, so that a cached job need not load it again."""

    image: str
    text: str
    """Each hashes one tower's weights, architecture and preprocessing."""
    logits: tuple[float, float | None] | None = None
    """The scale and bias of the loss that the model was trained with."""
    prompt_room: int = 0
    """How many learnt vectors the text tower can take before its tokens."""
    operations: dict[str, float] = Field(default_factory=dict)
    """Floating-point operations for one `image` and one `text`, from which a job's time is estimated."""

    def of(self, tower: Tower) -> str:
        return self.image if tower == "image" else self.text


class StoredIndex(NamedTuple):
    """The vectors that a model's image tower gave elsewhere."""

    ref: str
    key: str

    @classmethod
    def at(cls, ref: str) -> "StoredIndex":
        return cls(ref, open_index(ref).key)

    def open(self) -> Index:
        index = open_index(self.ref)
        if index.key != self.key:
            raise JobError(f"{self.ref} changed while the job ran; run it again")
        return index


@dataclass(frozen=True)
class Model:
    label: str
    ref: str
    base: Base
    identity: Identity
    patches: tuple[Patch, ...] = ()
    seen: Exposure = field(default_factory=Exposure)
    parent: str | None = None
    """The reference of the model that this job made it from. `ref` is then its folder within the run's."""
    step: int | None = None
    """The training step or epoch, where its file's name gives one."""
    index: StoredIndex | None = None
    """An image that it holds is not encoded. It is the job's, and no model folder stores it."""
    blocks_to_train: Mapping[Tower, int] = field(default_factory=dict, compare=False)
    """How many last blocks the job trains, for each tower whose other blocks stay frozen and so need run only once."""

    @property
    def abilities(self) -> frozenset[Ability]:
        return self.base.abilities

    @property
    def description(self) -> str:
        """What kind of model it is, to follow its label in a sentence: "is a dual encoder"."""
        return self.base.family.describe(self.base)

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    @property
    def runs_on(self) -> "RunsOn":
        return self.base.family.runs_on

    def lookup(self) -> "Lookup":
        """Opens the embeddings of a model that runs on a lookup."""
        return self.base.family.lookup(self.base.here(), self.patches)

    def tower_hash(self, tower: Tower) -> str:
        patch_hashes = [patch.hash for patch in self.patches if tower in patch.towers]
        return digest_of(self.identity.of(tower), patch_hashes)

    @property
    def hash(self) -> str:
        on_rankings = [self.reranker.hash] if self.reranker else []
        return digest_of(self.tower_hash("image"), self.tower_hash("text"), self.identity.logits, *on_rankings)

    @property
    def reranker(self) -> Rerank | None:
        return reranker_of(self.patches)

    def key(self, tower: Tower, precision: Precision) -> str:
        """Hashes all that shapes a tower's output, which includes the code that runs it."""
        family = self.base.family
        code = (ENCODING_VERSION, *family.plugin_version, *family.key_parts(precision))
        return digest_of(self.tower_hash(tower), precision, *code)

    def patched(self, label: str, added: Sequence[Patch], seen: Exposure) -> "Model":
        """A new model, with more patches that have learnt from what is `seen`."""
        patches = (*self.patches, *(patch for patch in added if not patch.inert))
        if self.runs_on != "lookup" and not self.index:  # it needs the image files, and knows them by their content
            seen = replace(seen, names=frozenset())
        return replace(
            self,
            label=label,
            ref=f"models/{label}",
            parent=self.ref,
            step=None,
            patches=patches,
            seen=self.seen | seen,
            blocks_to_train={},
        )

    def describe(self) -> dict[str, Any]:
        """Its entry in a result's `models`."""
        return {
            "ref": self.ref,
            "parent": self.parent,
            "step": self.step,
            "family": self.base.family.name,
            "hash": self.hash,
            "image_tower": self.tower_hash("image"),
            "text_tower": self.tower_hash("text"),
            "base": str(self.base),
            "commit": self.base.weights.commit,
            "seen": self.seen.hash,
            "patches": list(map(_described, self.patches)),
        }


def _described(patch: Patch) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": patch.kind, "hash": patch.hash}
    if fitted_on := FittedOn.of_patch(patch):
        entry["fitted_on"] = fitted_on.summary
    return entry

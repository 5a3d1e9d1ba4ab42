"""What a family of models provides. The rest of unskew reaches every model through this interface."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from unskew.compute import Ability, Ask, Block, Embeddings, Needs, Reply
from unskew.data.formats.search_log import SearchLog
from unskew.errors import InputError
from unskew.models.export.examples import EncodedTexts
from unskew.models.files.checkpoint import Pretrained
from unskew.models.files.hub import Files
from unskew.models.loaded import LoadedModel, PatchedModel, Placement
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.models.text_model import TextModel
from unskew.settings import Precision
from unskew.storage.hashing import digest_of
from unskew.storage.paths import Entry
from unskew.storage.s3 import S3

RunsOn = Literal["worker", "endpoint", "lookup", "log"]
"""Where a model's answers come from: `Family.load`, `Family.connect`, `Family.lookup` or `Family.log`."""


@dataclass(frozen=True)
class Source:
    """A model as a job names it. Any path in it is absolute, and on this machine."""

    ref: str
    processor: str | None = None
    """Another model, whose tokenizer and preprocessing to use."""
    trusted: bool = False
    """Whether code that comes with the model may run."""
    memory: Path | None = None
    """A folder in which to remember what only a slow import can tell."""

    @cached_property
    def pretrained(self) -> Pretrained | None:
        """What a plain reference holds in transformers' layout. It is looked for once, however many families ask."""
        return Pretrained.find(self.ref)

    def refuse_processor(self) -> None:
        if self.processor:
            raise InputError(f"{self.ref} takes no processor, since its preprocessing is already fixed")


class Reference(NamedTuple):
    """A reference in two parts, which together give it again."""

    scheme: str
    path: str
    """The part that may be a path, which is empty if none can."""
    may_be_name: bool = False
    """Whether `path` may also be the name of something that is not on a disk."""

    @classmethod
    def of(cls, scheme: str, path: str) -> "Reference":
        """For a path that may be a name on the hub, unless it is clearly written as a path or a glob."""
        return cls(scheme, path, may_be_name=not path.startswith((".", "/", "~", S3)) and "*" not in path)


class Checkpoint(NamedTuple):
    """One of the models that a folder stands for."""

    ref: str
    processor: str | None = None
    """Where its preprocessing is, unless the job names a processor."""
    problem: str | None = None
    """Why it cannot be used as it was named."""


class RequestLimits(NamedTuple):
    at_once: int = 4
    budget: int | None = None
    """The most requests to send, failed ones included."""
    seconds: float = 120


class Connection(Protocol):
    """An open endpoint."""

    requests: int
    """How many it has sent."""

    def replies(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Reply]]:
        """Gives each reply as it comes, with the position of what was asked."""


class Lookup(Protocol):
    """Embeddings that were made elsewhere. Images go by their ids."""

    @property
    def texts(self) -> set[str]: ...

    def holds(self, texts: Sequence[str]) -> bool: ...

    def absent(self, needs: Needs) -> dict[str, str]:
        """By path, why each image has no embedding. A text without one is an error."""

    def encode_text(self, texts: str | Iterable[str]) -> Embeddings: ...

    def encode_image(self, images: str | Iterable[str]) -> Embeddings: ...

    def image_blocks(self, ids: Sequence[str]) -> Iterator[Block]: ...


@dataclass(frozen=True)
class Family(ABC):
    """Locates, identifies, loads, runs and exports one kind of model, and states what such a model can do.

    A new family sets `name`, `description` and `abilities`, and writes `locate` and `load`. It holds no state, since
    it is sent to every worker.
    """

    name: ClassVar[str]
    """Results and model folders store it. A plug-in's entry point has the same name."""
    description: ClassVar[str]
    """It follows a model's label in a sentence: "is a dual encoder"."""
    abilities: ClassVar[frozenset[Ability]]
    """The most that one of its models can do."""
    scheme: ClassVar[str] = ""
    """A prefix such as `mine:`, which gives it every reference that starts so."""
    needs_scheme: ClassVar[bool] = False
    """If not, it is also offered each plain folder and hub name."""
    takes_files: ClassVar[bool] = False
    """Whether one file can be a model, so that a glob matches files as well as folders."""
    companion_files: ClassVar[tuple[str, ...]] = ()
    """What it reads beside such a file, as paths from the file's folder. They are copied from S3 with it."""
    settings: ClassVar[tuple[str, ...]] = ()
    """Which of the keys `tiling` and `instruction` a job may give its models. They are added to `Base.config`."""
    runs_on: ClassVar[RunsOn] = "worker"
    packages: ClassVar[tuple[str, ...]] = ()
    """What must be installed to serve one of its models."""
    export_usage: ClassVar[str] = "This folder holds the original model's files, unchanged."
    """The model card's instructions for what `export` wrote."""

    plugin_version: tuple[str, ...] = ()
    """The name and version of the package that adds it. The registry of families fills this in."""

    # What a reference means. None of this opens a model.

    def split(self, ref: str) -> Reference:
        """Takes apart a reference that starts with its scheme."""
        return Reference.of(self.scheme, ref.removeprefix(self.scheme))

    def url_of(self, ref: str) -> str | None:
        """The endpoint that a reference names. It raises an InputError if the reference is badly formed."""
        return None

    def checkpoints(self, scheme: str, folder: Entry) -> list[Checkpoint] | None:
        """The models that a folder stands for, such as those of a training run. None if it knows no such folder."""
        return None

    @abstractmethod
    def locate(self, source: Source) -> Base | None:
        """Finds, and if need be downloads, every file that shapes the model. None if it is of another family."""

    # What a located model is.

    def abilities_of(self, config: Mapping[str, Any]) -> frozenset[Ability]:
        """What one of its models can do, by its `Base.config`."""
        return self.abilities

    def describe(self, base: Base) -> str:
        return self.description

    def needs_trust(self, base: Base) -> bool:
        """Whether the base is what it was only if code that came with it runs."""
        return False

    def origin(self, base: Base) -> str:
        """Where a base came from, for people to read."""
        return f"{base.peft} on {base.weights}" if base.peft else str(base.weights)

    def public_name(self, base: Base) -> str | None:
        """The name by which anyone can get the base, if it has one."""
        return None if base.peft else base.weights.repo

    def identify(self, base: Base) -> Identity:
        """Hashes the base's towers. The answer is remembered until one of its files changes.

        By default both get the hash of all its files.
        """
        whole = files_hash(base)
        return Identity(image=whole, text=whole)

    def key_parts(self, precision: Precision) -> tuple[str, ...]:
        """What it adds to its models' cache keys, once it has changed the way it runs them at that precision."""
        return ()

    # Running it. A family provides the one of the next four that `runs_on` names.

    def load(self, base: Base, placement: Placement) -> LoadedModel:
        raise NotImplementedError

    def connect(self, base: Base, typed_urls: Collection[str], limits: RequestLimits) -> Connection:
        """`typed_urls` are the endpoints that the user named, whose hosts may be sent the user's key."""
        raise NotImplementedError

    def lookup(self, base: Base, patches: Sequence[Patch]) -> Lookup:
        raise NotImplementedError

    def log(self, base: Base) -> SearchLog:
        raise NotImplementedError

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> Any:
        """What `unskew.load` returns, and what serves a registered version."""
        loaded = self.load(base, Placement(on_gpu=True))
        if Ability.GENERATE not in base.abilities:
            return PatchedModel(loaded, patches)
        embed = PatchedModel(loaded, patches).encode_text if Ability.EMBED_TEXTS in base.abilities else None
        return TextModel(base, patches, write=loaded.generate, embed=embed)

    def open_for_training(self, base: Base, patches: Sequence[Patch], precision: Precision) -> Any:
        """A copy for one fit to alter. A family with `Ability.TRAIN` provides it."""
        raise NotImplementedError

    def export(self, base: Base, patches: Sequence[Patch], folder: Path) -> int | None:
        """Writes the weights for use without unskew, with the patches that act inside a tower folded in.

        It gives the most tokens of a text that the export embeds as the patched model does, if there is such a limit.
        By default it copies the base's files, which serves a family that cannot be trained.
        """
        if patches:
            raise InputError(f"a model of the family {self.name} cannot be exported with patches inside its towers")
        if self.runs_on == "worker":
            for files in base.sources:
                with files.staged() as staged:
                    shutil.copytree(staged, folder, dirs_exist_ok=True)
        return None

    def run_export(self, base: Base, folder: Path, texts: Sequence[str]) -> EncodedTexts | None:
        """Embeds texts with the files that `export` wrote, for the model card's test vectors. None if it cannot."""
        return None


def files_hash(base: Base) -> str:
    """Hashes the content of all a base's files, and its configuration."""
    return digest_of(list(map(Files.hashes, base.sources)), base.config)

"""The model folder that `debias` and `sweep` write, and that the registry stores."""

import shutil
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, ValidationError

from unskew.compute import Ability
from unskew.data.seen import Exposure
from unskew.errors import InputError
from unskew.models.families import family_named
from unskew.models.family import Family
from unskew.models.files.hub import Files
from unskew.models.model import Base, Model
from unskew.models.patches.kinds import Patch
from unskew.models.patches.rerank import Rerank
from unskew.models.patches.stored import read_patch, write_patch
from unskew.result import Record
from unskew.storage.paths import Address, Place
from unskew.storage.reading import read_json, require_format
from unskew.storage.writing import atomic, write_json

FOLDER_FORMAT = 1
ADAPTER_FORMAT = 2
"""That of a folder whose base has a PEFT adapter. A reader of the first format would load the base without it."""
MANIFEST = "unskew.json"


class Parts(NamedTuple):
    """A model that has been located, and not yet identified."""

    base: Base
    patches: tuple[Patch, ...] = ()
    seen: Exposure = Exposure()


def _require_inside(name: str) -> str:
    if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
        raise ValueError("leads outside the folder")
    return name


_InnerPath = Annotated[str, AfterValidator(_require_inside)]


class _Source(Record):
    """Files in a subfolder of a hub repository at one commit, or else of the model folder."""

    repo: str | None = None
    commit: str | None = None
    folder: _InnerPath = ""
    files: list[_InnerPath]


class _PatchEntry(Record):
    file: _InnerPath
    kind: str
    hash: str


class _Seen(Record):
    images: list[str]
    concepts: list[str]
    prompts: list[str]
    names: list[str] = []  # noqa: RUF012


class _Manifest(Record):
    format: int
    family: str
    weights: _Source
    processor: _Source | None
    adapter: _Source | None = None
    config: dict[str, Any]
    patches: list[_PatchEntry]
    seen: _Seen


def write_folder(folder: Address, model: Model) -> None:
    """A hub base is pinned by its commit. Any other is copied in, so that the folder stands alone."""
    base = model.base
    seen = model.seen
    with atomic(folder) as draft:
        draft.mkdir()
        manifest = _Manifest(
            format=ADAPTER_FORMAT if base.peft else FOLDER_FORMAT,
            family=base.family.name,
            weights=_store(base.weights, draft / "base"),
            processor=_store(base.processor, draft / "processor") if base.processor else None,
            adapter=_store(base.peft, draft / "adapter") if base.peft else None,
            config=base.config,
            patches=[_store_patch(patch, number, draft) for number, patch in enumerate(model.patches, 1)],
            seen=_Seen(
                images=sorted(seen.images),
                concepts=sorted(seen.concepts),
                prompts=sorted(seen.prompts),
                names=sorted(seen.names),
            ),
        )
        write_json(draft / MANIFEST, manifest.model_dump(mode="json", exclude=set() if base.peft else {"adapter"}))


def read_folder(folder: Path) -> Parts:
    manifest = _read_manifest(folder)
    patches = tuple(_find_patch(entry, folder) for entry in manifest.patches)
    base = Base(
        family_named(manifest.family),
        _find(manifest.weights, folder),
        _find(manifest.processor, folder) if manifest.processor else None,
        manifest.config,
        peft=_find(manifest.adapter, folder) if manifest.adapter else None,
    )
    seen = manifest.seen
    exposure = Exposure(
        frozenset(seen.images), frozenset(seen.concepts), frozenset(seen.prompts), frozenset(seen.names)
    )
    return Parts(base, patches, exposure)


def read_family(folder: Address) -> tuple[Family, frozenset[Ability]]:
    """A stored model's family and abilities. It downloads no base."""
    manifest = _read_manifest(folder)
    family = family_named(manifest.family)
    return family, family.abilities_of(manifest.config)


def has_reranker(folder: Address) -> bool:
    return any(entry.kind == Rerank.kind for entry in _read_manifest(folder).patches)


def _read_manifest(folder: Address) -> _Manifest:
    file = Place(folder) / MANIFEST
    document = read_json(file)
    if document.get("format") != FOLDER_FORMAT:
        require_format(document.get("format"), ADAPTER_FORMAT, folder)
    try:
        return _Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{file} is damaged at {first['loc']}: {first['msg']}") from None


def _store(files: Files, target: Path) -> _Source:
    if files.repo:
        return _Source(repo=files.repo, commit=files.commit, folder=files.subfolder, files=list(files.names))
    target.mkdir()
    for name in files.names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(files.root / name, target / name)
    return _Source(folder=target.name, files=list(files.names))


def _find(source: _Source, folder: Path) -> Files:
    if source.repo and source.commit:
        return Files.pinned(source.repo, source.commit, source.files, source.folder)
    files = Files(folder / source.folder, tuple(source.files))
    for path in files.paths:
        if not path.is_file():
            raise InputError(f"the model folder lacks {path}; copy the whole folder")
    return files


def _store_patch(patch: Patch, number: int, folder: Path) -> _PatchEntry:
    entry = _PatchEntry(file=f"patches/{number}-{patch.kind}.safetensors", kind=patch.kind, hash=patch.hash)
    write_patch(folder / entry.file, patch)
    return entry


def _find_patch(entry: _PatchEntry, folder: Path) -> Patch:
    patch = read_patch(folder / entry.file)
    if patch.hash != entry.hash:
        raise InputError(f"{folder / entry.file} is not the patch that was saved there")
    return patch

"""The model folder that `debias` and `sweep` write, and that the registry stores."""

import shutil
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, ValidationError

from unskew.data.seen import Exposure
from unskew.errors import InputError
from unskew.models.files.hub import Files
from unskew.models.model import Base, Family, Model
from unskew.models.patches.kinds import Patch, read_patch, write_patch
from unskew.result import Record
from unskew.storage.files import atomic, read_json, require_format, write_json
from unskew.storage.paths import Place

FOLDER_FORMAT = 1
MANIFEST = "unskew.json"


class Parts(NamedTuple):
    base: Base
    patches: tuple[Patch, ...] = ()
    seen: Exposure = Exposure()


def _inside(name: str) -> str:
    if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
        raise ValueError("leads outside the folder")
    return name


Inside = Annotated[str, AfterValidator(_inside)]


class _Source(Record):
    """A hub repository at one commit, or else a subfolder."""

    repo: str | None = None
    commit: str | None = None
    folder: Inside = ""
    files: list[Inside]


class _PatchEntry(Record):
    file: Inside
    kind: str
    hash: str


class _Seen(Record):
    images: list[str]
    concepts: list[str]
    prompts: list[str]
    names: list[str] = []  # noqa: RUF012


class _Manifest(Record):
    format: int
    family: Family
    weights: _Source
    processor: _Source | None
    config: dict[str, Any]
    patches: list[_PatchEntry]
    seen: _Seen


def write_folder(folder: Place, model: Model) -> None:
    """A hub base is pinned by its commit. Any other is copied in, so that the folder stands alone."""
    base, seen = model.base, model.seen
    with atomic(folder) as draft:
        entries = [
            _PatchEntry(file=f"patches/{number}-{patch.kind}.safetensors", kind=patch.kind, hash=patch.hash)
            for number, patch in enumerate(model.patches, 1)
        ]
        for entry, patch in zip(entries, model.patches, strict=True):
            write_patch(draft / entry.file, patch)
        manifest = _Manifest(
            format=FOLDER_FORMAT,
            family=base.family,
            weights=_store(base.weights, draft / "base"),
            processor=base.processor and _store(base.processor, draft / "processor"),
            config=base.config,
            patches=entries,
            seen=_Seen(
                images=sorted(seen.images),
                concepts=sorted(seen.concepts),
                prompts=sorted(seen.prompts),
                names=sorted(seen.names),
            ),
        )
        write_json(draft / MANIFEST, manifest.model_dump(mode="json"))


def read_folder(folder: Path) -> Parts:
    document = read_json(folder / MANIFEST)
    require_format(document.get("format"), FOLDER_FORMAT, folder)
    try:
        manifest = _Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{folder / MANIFEST} is damaged at {first['loc']}: {first['msg']}") from None
    patches = tuple(read_patch(folder / entry.file) for entry in manifest.patches)
    for entry, patch in zip(manifest.patches, patches, strict=True):
        if patch.hash != entry.hash:
            raise InputError(f"{folder / entry.file} is not the patch that was saved there")
    processor = _find(manifest.processor, folder) if manifest.processor else None
    seen = manifest.seen
    return Parts(
        Base(manifest.family, _find(manifest.weights, folder), processor, manifest.config),
        patches,
        Exposure(frozenset(seen.images), frozenset(seen.concepts), frozenset(seen.prompts), frozenset(seen.names)),
    )


def _store(files: Files, target: Path) -> _Source:
    if files.repo:
        return _Source(repo=files.repo, commit=files.commit, files=list(files.names))
    target.mkdir(parents=True)
    for name in files.names:
        shutil.copyfile(files.root / name, target / name)
    return _Source(folder=target.name, files=list(files.names))


def _find(source: _Source, folder: Path) -> Files:
    if source.repo and source.commit:
        return Files.pinned(source.repo, source.commit, source.files)
    files = Files(folder / source.folder, tuple(source.files))
    for path in files.paths:
        if not path.is_file():
            raise InputError(f"the model folder lacks {path}; copy the whole folder")
    return files

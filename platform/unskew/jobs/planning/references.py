"""Each model reference is resolved once, here, to files: no lower layer sees a registry's name or an alias."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from unskew.errors import InputError
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.families import all_families, family_of_scheme
from unskew.models.family import Source
from unskew.models.files.s3 import Mirror
from unskew.models.folder import Parts, read_family
from unskew.models.objects import OBJECT_SCHEME, in_a_command
from unskew.models.references import REGISTRY_SCHEME, locate, mirrored
from unskew.registry.models import fetch
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.writing import made_once


def find_parts(named: ModelRef, home: Home) -> tuple[Parts, str]:
    """Gives the model's files, and its reference with any alias replaced by the version that it names."""
    ref, pinned = outside_registry(named, home)
    return parts_at(ref, named, home), pinned


def outside_registry(named: ModelRef, home: Home) -> tuple[str, str]:
    """Gives a reference that needs no registry, and the model's own with any alias replaced by its version."""
    if not named.ref.startswith(REGISTRY_SCHEME):
        return named.ref, named.ref
    Source(named.ref, named.processor).refuse_processor()
    folder, pinned = fetch(named.ref, home)
    return str(_where_nodes_can_read(folder, home)), pinned


def parts_at(ref: str, named: ModelRef, home: Home) -> Parts:
    """Brings the model's files to this machine. `ref` is where `outside_registry` says that it lies."""
    return _located(ref, named, home, Mirror(home.scratch / "mirrors"))


def outline_at(ref: str, named: ModelRef, home: Home) -> Parts:
    """As `parts_at`, but leaves on S3 what only workers open. `Base.here` then copies it.

    A plug-in's family may read weights to locate a model, so where there is one, they are copied.
    """
    if not runs_on_workers(ref) or any(family.plugin_version for family in all_families()):
        return parts_at(ref, named, home)
    with tempfile.TemporaryDirectory() as scratch:
        return _located(ref, named, home, Mirror(Path(scratch), outline=True))


def runs_on_workers(ref: str) -> bool:
    """It is false where the scheme names a kind of model that the driver itself opens."""
    family = family_of_scheme(ref)
    return not ref.startswith(OBJECT_SCHEME) and (family is None or family.runs_on == "worker")


def _located(ref: str, named: ModelRef, home: Home, mirror: Mirror) -> Parts:
    processor = mirrored(named.processor, mirror, weights=False) if named.processor else None
    parts = locate(Source(mirrored(ref, mirror), processor, named.trust_remote_code, home.scratch / "models"))

    base = parts.base.with_files(mirror.traced)
    if unknown := set(named.family_settings) - set(base.family.settings):
        raise InputError(f"{named.label} {base.family.describe(base)}, and takes no `{min(unknown)}`")
    base = replace(base, config=base.config | named.family_settings)
    base = base.with_trust(named.trust_remote_code)
    return parts._replace(base=base)


def needs_image_files(named: ModelRef, home: Home) -> bool:
    """It is false for stored embeddings, a model made from them, one with an index, and a log. It loads no base."""
    if named.index:
        return False
    family = family_of_scheme(named.ref)
    with suppress(InputError):  # it is no model folder, or that will be reported when it is resolved
        if named.ref.startswith(REGISTRY_SCHEME):
            family, _ = read_family(fetch(named.ref, home)[0])
        elif Place(named.ref).is_absolute:
            family, _ = read_family(named.ref)
    return family is None or family.runs_on not in ("lookup", "log")


def command_words(models: Sequence[ModelRef]) -> tuple[str, ...]:
    """Gives the arguments by which a command names these models. What no flag can say goes under `--set`."""
    words = [in_a_command(model.ref) for model in models]
    index = next((model.index for model in models if model.index), None)
    if index:
        words += ["--index", index]
    for number, model in enumerate(models):
        settings = model.model_dump(exclude={"ref", "label"}, exclude_defaults=True)
        if model.index != index or settings.keys() - {"index"}:
            mapping = {"ref": in_a_command(model.ref), **settings}
            words += ["--set", f"models.{number}={json.dumps(mapping)}"]
    return tuple(words)


def _where_nodes_can_read(folder: Path, home: Home) -> Place:
    """A registered version that holds its base's files is copied into a home on S3."""
    has_files = any((folder / part).is_dir() for part in ("base", "processor", "adapter"))
    if not (home.cache.is_remote and has_files):
        return Place(folder)
    shared = home.cache / "registry" / folder.name
    made_once(shared, partial(shutil.copytree, folder, dirs_exist_ok=True))
    return shared

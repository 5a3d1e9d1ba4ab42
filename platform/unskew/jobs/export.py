"""Export: a model for use without unskew, with a card made from its evidence."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.jobs.planning.fleet import only_member, resolve
from unskew.jobs.planning.references import ModelRef
from unskew.models.model import Model
from unskew.models.patches.kinds import OutputPatch, PromptTokens, Tower, inside, instructions_of
from unskew.registry.history import History
from unskew.registry.models import fetch, stored_audit
from unskew.report.card import model_card
from unskew.report.meanings import with_meanings
from unskew.result import Document
from unskew.result_file import Result
from unskew.storage.files import atomic, write_json
from unskew.storage.home import Home
from unskew.storage.paths import S3, Place

EXPORT_FORMAT = 1
EXPORT_FILE = "export.json"
TRANSFORMS: dict[Tower, str] = {"text": "query_transform.onnx", "image": "image_transform.onnx"}


def export(given: ModelRef, target: Path, home: Home) -> dict[str, Any]:
    """Gives the content of export.json."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} exists and is not an empty folder; export replaces nothing")
    (model,) = resolve([only_member(given, home)], home).models
    if any(isinstance(patch, PromptTokens) and patch.settings for patch in model.patches):
        raise InputError(f"{model.label} has a prompt array that spares some texts, which no weights can do; serve it")
    from unskew.models.export.onnx import write_transform
    from unskew.models.export.weights import write_plain

    with atomic(target) as draft:
        draft.mkdir()
        about: dict[str, Any] = {
            "format": EXPORT_FORMAT,
            "hash": model.hash,
            "family": model.base.family,
            "base": str(model.base) if model.base.family == "chat" else model.base.weights.repo,
            "commit": model.base.weights.commit,
            "patches": [patch.kind for patch in model.patches],
            "reindex": any("image" in patch.towers for patch in model.patches) and model.can(Ability.RANK),
            "longest_text": write_plain(model.base, inside(model.patches), draft),
            "transforms": {},
        }
        if instructions := instructions_of(model.patches):
            about["instructions"] = instructions
        for tower, file in TRANSFORMS.items():
            if acting := [own for own in model.patches if isinstance(own, OutputPatch) and tower in own.towers]:
                about["transforms"] |= {tower: {"file": file, "named": write_transform(acting, tower, draft / file)}}
        write_json(draft / EXPORT_FILE, about)
        events = History(model.ref.split("/")[1], home).entries() if model.ref.startswith("models:") else []
        own = [
            event.model_dump() for event in events if model.ref.split("/")[2] in (str(event.source), str(event.target))
        ]
        (draft / "README.md").write_text(model_card(about, _evidence(model, home), own), encoding="utf-8")
    return about


def _evidence(model: Model, home: Home) -> Document | None:
    """The audit that it was registered with, or else that of the run whose folder holds it."""
    found = None
    if model.ref.startswith("models:"):
        found = stored_audit(fetch(model.ref, home)[0])
    elif model.ref.startswith(("/", S3)):
        with suppress(InputError):
            found = Result(str((Place(model.ref).parent).parent)).parsed
    return with_meanings(found) if found and any(own["hash"] == model.hash for own in found.models.values()) else None

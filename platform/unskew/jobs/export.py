"""Export: a model for use without unskew, with a card made from its evidence."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.jobs.planning.fleet import only_member, resolve
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.export.examples import example_texts, examples
from unskew.models.model import Model
from unskew.models.patches.kinds import OutputPatch, PromptTokens, Tower, instructions_of, tower_patches
from unskew.models.references import REGISTRY_SCHEME
from unskew.registry.history import History
from unskew.registry.models import fetch, logged_result, stored_audit
from unskew.report.card import model_card
from unskew.report.card_code import steps_of
from unskew.report.card_examples import EXAMPLES_FILE
from unskew.report.finished_run import Result
from unskew.report.meanings import with_meanings
from unskew.result import Document
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.writing import atomic, write_json

EXPORT_FORMAT = 1
RERANKING_FORMAT = 2
"""That of a model with a re-ranker. It has `steps` and no `transforms`, so that code which would skip one fails."""
EXPORT_FILE = "export.json"
TRANSFORMS: dict[Tower, str] = {"text": "query_transform.onnx", "image": "image_transform.onnx"}
RERANK_FILE = "rerank.onnx"


def export(named: ModelRef, target: Path, home: Home) -> dict[str, Any]:
    """Writes the folder, and gives the content of its export.json."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} exists and is not an empty folder; name a new or empty one")
    (model,) = resolve([only_member(named, home)], home).models
    if any(isinstance(patch, PromptTokens) and patch.settings for patch in model.patches):
        raise InputError(
            f"{model.label} has a prompt array that spares some queries, which exported weights cannot do; serve it "
            "with MLflow, or use unskew.load"
        )
    base = model.base
    with atomic(target) as draft:
        draft.mkdir()
        about: dict[str, Any] = {
            "format": RERANKING_FORMAT if model.reranker else EXPORT_FORMAT,
            "hash": model.hash,
            "family": base.family.name,
            "base": base.family.public_name(base),
            "commit": base.weights.commit,
            "patches": [patch.kind for patch in model.patches],
            "reindex": model.can(Ability.RANK) and any("image" in patch.towers for patch in model.patches),
            "longest_text": base.family.export(base, tower_patches(model.patches), draft),
            "steps" if model.reranker else "transforms": _write_steps(model, draft),
        }
        if instructions := instructions_of(model.patches):
            about["instructions"] = instructions
        write_json(draft / EXPORT_FILE, about)
        encoder_code, test_vectors = _write_examples(model, steps_of(about), draft)
        events = _events(model, home)
        card = model_card(about, model.patches, _evidence(model, events, home), events, encoder_code, test_vectors)
        (draft / "README.md").write_text(card, encoding="utf-8")
    return about


def _write_steps(model: Model, folder: Path) -> dict[str, dict[str, Any]]:
    """Writes an ONNX graph for each tower whose output is patched, and one for a re-ranker."""
    from unskew.models.export.rerank import write_reranker
    from unskew.models.export.transform import write_transform

    steps: dict[str, dict[str, Any]] = {}
    for tower, file in TRANSFORMS.items():
        patches = [patch for patch in model.patches if isinstance(patch, OutputPatch) and tower in patch.towers]
        if patches:
            steps[tower] = {"file": file, "named": write_transform(patches, tower, folder / file)}
    if reranker := model.reranker:
        steps["rerank"] = {
            "file": RERANK_FILE,
            "named": write_reranker(reranker, folder / RERANK_FILE),
            "attributes": [attribute["name"] for attribute in reranker.settings["attributes"]],
            "candidates": reranker.settings["candidates"],
        }
    return steps


def _write_examples(
    model: Model, steps: Mapping[str, Mapping[str, Any]], folder: Path
) -> tuple[str, dict[str, Any] | None]:
    """Writes the test vectors, and gives them after the code that runs the export's own weights, if it has any."""
    texts = example_texts(model.patches)
    encoded = model.base.family.run_export(model.base, folder, texts)
    patterns = {name: step["named"] for name, step in steps.items() if step["named"]}
    content = examples(model.patches, patterns, texts, encoded)
    if content:
        (folder / EXAMPLES_FILE).write_text(json.dumps(content, allow_nan=False) + "\n", encoding="utf-8")
    return encoded.code if encoded else "", content


def _events(model: Model, home: Home) -> list[dict[str, Any]]:
    """The promotions and rollbacks that a registered version took part in."""
    if not model.ref.startswith(REGISTRY_SCHEME):
        return []
    _, name, version = model.ref.split("/")
    events = History(name, home).entries()
    return [event.model_dump() for event in events if version in (str(event.source), str(event.target))]


def _last_judged(model: Model, events: list[dict[str, Any]], home: Home) -> Document | None:
    version = int(model.ref.rpartition("/")[2])
    runs = [event["run"] for event in events if event["target"] == version and event["run"]]
    return logged_result(runs[-1], home) if runs else None


def _evidence(model: Model, events: list[dict[str, Any]], home: Home) -> Document | None:
    """The gate's last audit of it, or else the one that it was registered with, or that of the run that holds it."""
    audit = None
    if model.ref.startswith(REGISTRY_SCHEME):
        audit = _last_judged(model, events, home) or stored_audit(fetch(model.ref, home)[0])
    elif Place(model.ref).is_absolute:
        with suppress(InputError):
            audit = Result(Place(model.ref).parent.parent).parsed
    if audit is None or all(about["hash"] != model.hash for about in audit.models.values()):
        return None
    return with_meanings(audit)

"""Registered models: a model folder, logged as a pyfunc that holds no pickle and no code."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unskew.errors import InputError, without_secrets
from unskew.models.folder import MANIFEST
from unskew.registry.client import connect, exclusively, or_none, talking, tracking_uri
from unskew.registry.names import model_name, reference
from unskew.registry.recorder import in_recorder
from unskew.registry.tracking import Run, metric_key
from unskew.result import Document, Figure
from unskew.result_file import parse_document
from unskew.storage.files import atomic, digest_of, on_disk, read_json, write_json
from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.paths import Place

LOADER = "unskew.pyfunc"
"""MLflow stores this name in every version, so it is permanent."""
AUDIT_FILE = "audit.json"
HASH_TAG = "unskew.hash"
SEEN_TAG = "unskew.seen"

_WITH_PATHS = {"job", "coverage", "provenance"}
_REQUIRED: tuple[str, ...] = ("mlflow", "torch", "torchvision", "transformers", "open_clip_torch", "sentencepiece")


@in_recorder
def register(run: Run, name: str, folder: Place, label: str, audit: Document) -> int:
    """Gives the version that holds this model, with the same record of what it has seen. If one does, that is all."""
    content, seen = audit.models[label]["hash"], audit.models[label]["seen"]
    with talking(run.home, "register the model in"), exclusively(run.home):
        for existing in run.client.search_model_versions(f"tags.`{HASH_TAG}` = '{content}'"):
            if existing.name == name and existing.tags.get(SEEN_TAG) == seen:
                return int(existing.version)
        if or_none(run.client.get_registered_model, name) is None:
            run.client.create_registered_model(name)
        logged = run.client.create_logged_model(run.experiment, "model", source_run_id=run.id)
        with (
            on_disk(folder) as local,
            tempfile.TemporaryDirectory(dir=local.parent) as scratch,
            warnings.catch_warnings(action="ignore"),
        ):
            package = Path(scratch, "model")
            _package(local, package)
            write_json(package / AUDIT_FILE, audit.as_json())
            run.client.log_model_artifacts(logged.model_id, str(package))
        run.client.finalize_logged_model(logged.model_id, "READY")
        tags = {f"unskew/{metric_key(f.name)}": f"{f.value:.4f}" for f in audit.figures if _is_tag(f, label)}
        tags |= {HASH_TAG: content, SEEN_TAG: seen, "unskew.label": label}
        created = run.client.create_model_version(
            name, logged.artifact_location, run_id=run.id, tags=tags, model_id=logged.model_id
        )
        return int(created.version)


def _is_tag(figure: Figure, label: str) -> bool:
    return figure.model == label and figure.value is not None and figure.group is None


def _package(folder: Path, target: Path) -> None:
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, Schema
    from mlflow.types.schema import Array

    manifest = read_json(folder / MANIFEST)
    inputs = Schema([ColSpec("string", name, required=False) for name in ("text", "image")])
    outputs, required = Schema([ColSpec(Array(DataType.float), "embedding")]), _REQUIRED
    if manifest["family"] == "chat" or manifest["config"].get("chats"):
        inputs = Schema([ColSpec("string", "prompt"), ColSpec("string", "occupation", required=False)])
        outputs = Schema([ColSpec("string", name) for name in ("reply", "problem")])
        required = ("mlflow", "openai") if manifest["family"] == "chat" else required
    mlflow.pyfunc.save_model(
        str(target),
        loader_module=LOADER,
        data_path=str(folder),
        signature=ModelSignature(inputs, outputs),
        # Not unskew itself: it is not on PyPI, where that name could fetch a stranger's package.
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in required],
    )


@in_recorder
def fetch(ref: str, home: Home) -> tuple[Path, str]:
    """A local copy of the model folder that `ref` names at this moment, and that version's own reference."""
    parts = reference(ref)
    client, name = connect(home), parts["name"]
    with talking(home, "fetch a model from"):
        if parts["alias"]:
            found = or_none(client.get_model_version_by_alias, name, parts["alias"])
        elif parts["version"] == "latest":
            found = or_none(client.get_model_version_by_alias, name, "latest")
        else:
            found = or_none(client.get_model_version, name, parts["version"])
        if found is None:
            raise InputError(f"{ref} is not in the registry at {without_secrets(tracking_uri(home))}")
        local = home.scratch / "registry" / digest_of(found.source, found.creation_timestamp, AUDIT_FILE)
        with held(local.parent / ".lock"):
            if not local.is_dir():
                _download(client, found, local, ref)
    return local, f"models:/{name}/{found.version}"


def stored_audit(folder: Path) -> Document | None:
    """The one that a fetched model was registered with."""
    return parse_document(read_json(file), file) if (file := folder / AUDIT_FILE).exists() else None


def at_home(audit: Document, home: Home) -> Document:
    """If the home has moved since the audit, the files that it named there are those in the home now."""
    if audit.provenance.get("mlflow", {}).get("tracking_uri") == tracking_uri(home):
        return audit
    return Document.model_validate(audit.as_json() | home.relocated(audit.model_dump(include=_WITH_PATHS)))


@in_recorder
def versions_of(name: str, home: Home) -> list[int]:
    name, client = model_name(name), connect(home)
    with talking(home, "list a model's versions in"):
        page = client.search_model_versions(f"name = '{name}'", max_results=1000)
        found = list(page)
        while page.token:
            found += (page := client.search_model_versions(f"name = '{name}'", 1000, page_token=page.token))
    if not found:
        raise InputError(f"models:/{name} is not in the registry at {without_secrets(tracking_uri(home))}")
    return sorted(int(version.version) for version in found)


def _download(client: Any, found: Any, local: Path, ref: str) -> None:
    from mlflow.artifacts import download_artifacts

    local.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=local.parent) as scratch, atomic(local) as draft:
        uri = client.get_model_version_download_uri(found.name, found.version)
        download_artifacts(uri, dst_path=scratch, tracking_uri=client.tracking_uri)
        if not (manifest := next(Path(scratch).rglob(MANIFEST), None)):
            raise InputError(f"{ref} was not registered by unskew")
        shutil.move(manifest.parent, draft)
        for audit in Path(scratch).rglob(AUDIT_FILE):
            shutil.move(audit, draft)

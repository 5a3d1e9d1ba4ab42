"""Registered models: a model folder, logged as a pyfunc that holds no pickle and no code."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.folder import MANIFEST, has_reranker, read_family
from unskew.registry.client import connect, get_or_none, mlflow_errors, mlflow_lock, not_registered, tracking_uri
from unskew.registry.mlflow_process import in_recorder
from unskew.registry.names import model_name, parse_reference
from unskew.registry.tracking import Run, metric_key
from unskew.result import Document
from unskew.result_file import RESULT_FILE, parse_document
from unskew.storage.copies import on_disk
from unskew.storage.hashing import digest_of
from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.paths import Place
from unskew.storage.reading import read_json
from unskew.storage.s3 import require_right_to_write
from unskew.storage.writing import atomic, write_json

LOADER = "unskew.pyfunc"
"""MLflow stores this name in every version, so it is permanent."""
AUDIT_FILE = "audit.json"
HASH_TAG = "unskew.hash"
SEEN_TAG = "unskew.seen"
_PAGE_SIZE = 1000

_SECTIONS_WITH_PATHS = {"job", "coverage", "provenance"}


@in_recorder
def register(run: Run, name: str, folder: Place, label: str, audit: Document) -> int:
    """Registers the folder of the audit's model `label`, and gives its version.

    If a version already holds this model, with the same record of what it has seen, that one is given instead.
    """
    client = run.client
    model_hash = audit.models[label]["hash"]
    seen_hash = audit.models[label]["seen"]
    with mlflow_errors(run.home, "register the model in"), mlflow_lock(run.home):
        for existing in client.search_model_versions(f"tags.`{HASH_TAG}` = '{model_hash}'"):
            if existing.name == name and existing.tags.get(SEEN_TAG) == seen_hash:
                return int(existing.version)
        if get_or_none(client.get_registered_model, name) is None:
            client.create_registered_model(name)
        logged = _log_model(run, folder, audit)
        tags = _figure_tags(audit, label) | {HASH_TAG: model_hash, SEEN_TAG: seen_hash, "unskew.label": label}
        require_right_to_write()  # the upload may have taken long
        created = client.create_model_version(
            name, logged.artifact_location, run_id=run.id, tags=tags, model_id=logged.model_id
        )
        return int(created.version)


def _log_model(run: Run, folder: Place, audit: Document) -> Any:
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
    return logged


def _figure_tags(audit: Document, label: str) -> dict[str, str]:
    """A version's tags show its overall figures, but none of a single group, and no estimate."""
    return {
        f"unskew/{metric_key(figure.name)}": f"{figure.value:.4f}"
        for figure in audit.figures
        if figure.model == label and figure.value is not None and figure.group is None and not figure.estimated
    }


def _package(folder: Path, target: Path) -> None:
    import mlflow.pyfunc

    family, abilities = read_family(folder)
    mlflow.pyfunc.save_model(
        str(target),
        loader_module=LOADER,
        data_path=str(folder),
        signature=_signature(abilities, reranks=has_reranker(folder)),
        # Not unskew itself: it is not on PyPI, where that name could fetch a stranger's package.
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in ("mlflow", *family.packages)],
    )


def _signature(abilities: frozenset[Ability], *, reranks: bool) -> Any:
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, Schema
    from mlflow.types.schema import AnyType, Array

    inputs = [ColSpec("string", name, required=False) for name in ("text", "image")]
    outputs = [ColSpec(Array(DataType.float), "embedding", required=not reranks)]
    if Ability.GENERATE in abilities:
        inputs = [ColSpec("string", "prompt"), ColSpec("string", "occupation", required=False)]
        outputs = [ColSpec("string", name) for name in ("reply", "problem")]
    elif reranks:
        # Given their type, MLflow would check each number in Python, and refuse the form `instances`.
        inputs += [ColSpec(Array(AnyType()), name, required=False) for name in ("vectors", "embedding")]
        outputs.append(ColSpec(Array(DataType.long), "order", required=False))
    return ModelSignature(Schema(inputs), Schema(outputs))


@in_recorder
def fetch(ref: str, home: Home) -> tuple[Path, str]:
    """Gives a local copy of the model folder that `ref` names at this moment, and that version's own reference."""
    parts = parse_reference(ref)
    name = parts["name"]
    client = connect(home)
    with mlflow_errors(home, "fetch a model from"):
        if parts["alias"]:
            model_version = get_or_none(client.get_model_version_by_alias, name, parts["alias"])
        elif parts["version"] == "latest":
            model_version = get_or_none(client.get_model_version_by_alias, name, "latest")
        else:
            model_version = get_or_none(client.get_model_version, name, parts["version"])
        if model_version is None:
            raise not_registered(ref, home)
        key = digest_of(model_version.source, model_version.creation_timestamp, AUDIT_FILE)
        local = home.scratch / "registry" / key
        with held(local.parent / ".lock"):
            if not local.is_dir():
                _download(client, model_version, local, ref)
    return local, f"models:/{name}/{model_version.version}"


def stored_audit(folder: Path) -> Document | None:
    """Reads the audit that a fetched model was registered with, if it has one."""
    file = folder / AUDIT_FILE
    return parse_document(read_json(file), file) if file.exists() else None


def logged_result(run_id: str, home: Home) -> Document | None:
    """Reads the result that an MLflow run holds, unless the run or its files have been deleted."""
    from mlflow.artifacts import download_artifacts

    client = connect(home)
    with tempfile.TemporaryDirectory() as scratch, mlflow_errors(home, "fetch a result from"):
        run = get_or_none(client.get_run, run_id)
        if run is None or RESULT_FILE not in [file.path for file in client.list_artifacts(run_id)]:
            return None
        uri = f"{run.info.artifact_uri}/{RESULT_FILE}"
        file = Path(download_artifacts(uri, dst_path=scratch, tracking_uri=client.tracking_uri))
        return parse_document(read_json(file), file)


def at_home(audit: Document, home: Home) -> Document:
    """If the home has moved since the audit, the files that it named there are those in the home now."""
    if audit.provenance.get("mlflow", {}).get("tracking_uri") == tracking_uri(home):
        return audit
    return Document.model_validate(audit.as_json() | home.relocated(audit.model_dump(include=_SECTIONS_WITH_PATHS)))


@in_recorder
def versions_of(name: str, home: Home) -> list[int]:
    condition = f"name = '{model_name(name)}'"
    client = connect(home)
    with mlflow_errors(home, "list a model's versions in"):
        page = client.search_model_versions(condition, _PAGE_SIZE)
        model_versions = list(page)
        while page.token:
            page = client.search_model_versions(condition, _PAGE_SIZE, page_token=page.token)
            model_versions += page
    if not model_versions:
        raise not_registered(f"models:/{name}", home)
    return sorted(int(model_version.version) for model_version in model_versions)


def _download(client: Any, model_version: Any, local: Path, ref: str) -> None:
    """Keeps only the model folder of MLflow's package, and puts the audit inside it."""
    from mlflow.artifacts import download_artifacts

    local.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=local.parent) as scratch, atomic(local) as draft:
        uri = client.get_model_version_download_uri(model_version.name, model_version.version)
        download_artifacts(uri, dst_path=scratch, tracking_uri=client.tracking_uri)
        manifest = next(Path(scratch).rglob(MANIFEST), None)
        if manifest is None:
            raise InputError(f"{ref} was not registered by unskew")
        shutil.move(manifest.parent, draft)
        for audit in Path(scratch).rglob(AUDIT_FILE):
            shutil.move(audit, draft)

"""What ties a sweep's folder to its study, so that running the job again goes on with it."""

import uuid
from contextlib import suppress
from typing import Any

from unskew.errors import InputError
from unskew.jobs.planning.plan import Division, Plan, make_plan
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.sweep import SweepJob
from unskew.result import Record
from unskew.storage.hashing import digest_of
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.reading import read_json, require_format
from unskew.storage.writing import write_json

SWEEP_FORMAT = 1
SWEEP_FILE = "sweep.json"
_MAY_CHANGE = ("trials", "resources", "register", "finalists", "promote", "pictures")
_FROM_THE_PLAN = ("model", "models", "data")
"""These keys of a sweep's fixed part hold hashes, which take a plan to work out."""
_USERS_KEYS = (".words", ".columns", ".descriptions")
"""The user picks the keys of these mappings, so a new key there is a change."""
_BEFORE_ADDED = {"resolution_weight": 0}
"""A stored sweep that lacks one of these settings ran with this value, which is not the default."""
_DEFAULT_FOLDER = "sweep-" + 12 * "[0-9a-f]"


class SweepState(Record):
    """The content of `sweep.json`."""

    format: int = SWEEP_FORMAT
    study: str
    mlflow_run: str | None = None
    division: int = 1
    """The version of the division into splits."""
    fixed: dict[str, Any]
    """Trials can only be compared while all of this stays the same."""

    def save(self, out: Place) -> None:
        write_json(out / SWEEP_FILE, self.model_dump())


def study_uri(home: Home) -> str:
    return home.database("UNSKEW_OPTUNA_URI", "optuna.db")


def plan_sweep(job: SweepJob, home: Home, out: Place | None) -> tuple[Plan, Place]:
    """Gives the plan and the sweep's folder. A stored sweep keeps the division into splits that it began with."""
    if _may_have_first_division(job, home, out):
        with suppress(InputError):  # the job may still be a new one, which the first division cannot serve
            plan = make_plan(job, home, division=Division(version=1))
            folder = out or default_folder(plan)
            if _has_first_division(_stored_state(folder)):
                return plan, folder
    plan = make_plan(job, home)
    return plan, out or default_folder(plan)


def _may_have_first_division(job: SweepJob, home: Home, out: Place | None) -> bool:
    """Only a plan can name the default folder, and planning is slow, so the stored settings are compared first."""
    if out:
        return _has_first_division(_stored_state(out))
    for folder in home.runs.glob(_DEFAULT_FOLDER):
        stored = _stored_state(folder)
        if _has_first_division(stored):
            stored_settings = _without_hashes(stored.get("fixed", {}))
            if home.relocated(stored_settings) == home.relocated(_without_hashes(_fixed_settings(job))):
                return True
    return False


def _stored_state(folder: Place) -> dict[str, Any]:
    """The answer is empty if the folder has no readable state."""
    with suppress(InputError):
        return read_json(folder / SWEEP_FILE)
    return {}


def _has_first_division(stored: dict[str, Any]) -> bool:
    return bool(stored) and stored.get("division", 1) == 1


def _without_hashes(fixed: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fixed.items() if key not in _FROM_THE_PLAN}


def _fixed_settings(job: Job) -> dict[str, Any]:
    return {key: value for key, value in job.as_json().items() if key not in _MAY_CHANGE}


def fixed_part(plan: Plan) -> dict[str, Any]:
    """Gives a sweep's identity: its settings, and hashes of its models and of the items that its trials use.

    Stored sweeps are found and checked by it, so the same job must give the same answer in every release.
    """
    protocols = [recipe.protocol for recipe in plan.recipes]
    protocols += [evaluation.protocol for evaluation in plan.selection if evaluation.benchmark in plan.job.selecting]
    models = [[model.label, model.hash] for model in plan.models] if len(plan.models) > 1 else None
    return _fixed_settings(plan.job) | {"model": plan.models[0].hash, "models": models, "data": digest_of(protocols)}


def default_folder(plan: Plan) -> Place:
    """The folder is named after the job, so that a rerun finds it. It keeps that name when the home moves."""
    home = plan.catalog.home
    fixed = fixed_part(plan)
    named_after_job = home.runs / f"sweep-{digest_of(fixed)[:12]}"
    if home.runs.is_remote or named_after_job.exists():
        return named_after_job
    for folder in home.runs.glob(_DEFAULT_FOLDER):
        if home.relocated(_stored_state(folder).get("fixed")) == home.relocated(fixed):
            return folder
    return named_after_job


def read_state(out: Place, plan: Plan) -> SweepState:
    """Gives the state of the sweep in `out`, or a new one. A job whose trials would not be comparable is refused."""
    file = out / SWEEP_FILE
    fixed = fixed_part(plan)
    if not file.exists():
        return SweepState(study=f"{out.name}-{uuid.uuid4().hex[:8]}", division=plan.catalog.division, fixed=fixed)
    document = read_json(file)
    require_format(document.get("format"), SWEEP_FORMAT, file)
    state = SweepState.model_validate(document)
    home = plan.catalog.home
    if changed := _first_change(home.relocated(state.fixed), home.relocated(fixed), ""):
        raise InputError(
            f"{out} holds a sweep whose {changed} was different; only {', '.join(_MAY_CHANGE)} may change, so undo "
            "that or choose another --out"
        )
    return state


def _first_change(old: Any, new: Any, path: str) -> str | None:
    """Gives the dotted path of the first difference. A setting that `old` lacks was added later, and is no change."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old = dict(enumerate(old))
        new = dict(enumerate(new))
    if not isinstance(old, dict) or not isinstance(new, dict) or path.endswith(_USERS_KEYS):
        return None if old == new else path.lstrip(".")
    added = {key: value for key, value in _BEFORE_ADDED.items() if key in new}
    for key, value in (added | old).items():
        if changed := _first_change(value, new.get(key), f"{path}.{key}"):
            return changed
    return None

"""What ties a sweep's folder to its study, so that running the job again goes on with it."""

import uuid
from contextlib import suppress
from typing import Any

from unskew.errors import InputError
from unskew.jobs.planning.plan import Division, Plan, make_plan
from unskew.jobs.spec.kinds import SweepJob
from unskew.result import Record
from unskew.storage.files import digest_of, read_json, require_format, write_json
from unskew.storage.home import Home
from unskew.storage.paths import Place

SWEEP_FORMAT = 1
SWEEP_FILE = "sweep.json"
_MAY_CHANGE = ("trials", "resources", "register", "finalists", "promote")
_USERS_KEYS = (".words", ".columns")
"""Mappings whose keys the user picks, so that a new key there is a change."""


class SweepState(Record):
    format: int = SWEEP_FORMAT
    study: str
    mlflow_run: str | None = None
    division: int = 1
    """How its data was split."""
    fixed: dict[str, Any]
    """Trials can only be compared while all of this stays the same."""

    def save(self, out: Place) -> None:
        write_json(out / SWEEP_FILE, self.model_dump())


def study_uri(home: Home) -> str:
    return home.database("UNSKEW_OPTUNA_URI", "optuna.db")


def plan_sweep(job: SweepJob, home: Home, out: Place | None) -> tuple[Plan, Place]:
    """With its folder. A stored sweep goes on under the division into splits that it began with."""
    if any(map(_has_first_division, [out] if out else home.runs.glob("sweep-*"))):
        with suppress(InputError):  # this job may be a new one, which the first division cannot serve
            plan = make_plan(job, home, division=Division(version=1))
            if _has_first_division(folder := out or default_folder(plan)):
                return plan, folder
    plan = make_plan(job, home)
    return plan, out or default_folder(plan)


def _has_first_division(folder: Place) -> bool:
    with suppress(InputError):
        return bool(read_json(folder / SWEEP_FILE).get("division", 1) == 1)
    return False


def fixed_part(plan: Plan) -> dict[str, Any]:
    settings = {key: value for key, value in plan.job.as_json().items() if key not in _MAY_CHANGE}
    assert isinstance(plan.job, SweepJob)
    required = [part for part in plan.selection if part.benchmark in plan.job.selecting]
    data = [recipe.protocol for recipe in plan.recipes] + [part.protocol for part in required]
    models = [[model.label, model.hash] for model in plan.models] if plan.models[1:] else None
    return settings | {"model": plan.models[0].hash, "models": models, "data": digest_of(data)}


def default_folder(plan: Plan) -> Place:
    """It is named after the job, so that a rerun finds it. A sweep keeps its folder's name when the home moves."""
    home, fixed = plan.catalog.home, fixed_part(plan)
    folder = home.runs / f"sweep-{digest_of(fixed)[:12]}"
    if not home.runs.is_remote and not folder.exists():
        for file in sorted(home.runs.local.glob(f"sweep-{'[0-9a-f]' * 12}/{SWEEP_FILE}")):
            with suppress(InputError):
                if home.relocated(read_json(file).get("fixed")) == home.relocated(fixed):
                    return Place(file.parent)
    return folder


def read_state(out: Place, plan: Plan) -> SweepState:
    fixed = fixed_part(plan)
    if not (out / SWEEP_FILE).exists():
        return SweepState(study=f"{out.name}-{uuid.uuid4().hex[:8]}", division=plan.catalog.division, fixed=fixed)
    document = read_json(out / SWEEP_FILE)
    require_format(document.get("format"), SWEEP_FORMAT, out / SWEEP_FILE)
    state = SweepState.model_validate(document)
    home = plan.catalog.home
    if changed := _first_change(home.relocated(state.fixed), home.relocated(fixed), ""):
        raise InputError(
            f"{out} holds a sweep whose {changed} was different; only {', '.join(_MAY_CHANGE)} may change, so undo "
            "that or choose another --out"
        )
    return state


def _first_change(old: Any, new: Any, where: str) -> str | None:
    """A setting that `old` lacks is one that a later release added, and is no change."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict) and not where.endswith(_USERS_KEYS):
        changes = (_first_change(value, new.get(key), f"{where}.{key}") for key, value in old.items())
        return next(filter(None, changes), None)
    return None if old == new else where.lstrip(".")

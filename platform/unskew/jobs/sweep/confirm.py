"""The end of a sweep: its choice is measured on confirm, saved, registered and offered for promotion."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from unskew.jobs.audit import audit
from unskew.jobs.promote.contest import LEARNING_SPLITS, plan_promotion
from unskew.jobs.promote.promotion import promote
from unskew.jobs.session import Session
from unskew.jobs.spec.job import Gate, Job
from unskew.jobs.spec.kinds import PromoteJob
from unskew.jobs.spec.sweep import SweepJob
from unskew.jobs.spec.variant import fit_notes
from unskew.jobs.sweep.choice import Criteria
from unskew.jobs.sweep.front import Untouched, front, hypervolumes
from unskew.jobs.sweep.trial import base_of, measured_patches
from unskew.models.folder import read_folder
from unskew.models.model import Model
from unskew.registry.history import History
from unskew.registry.models import fetch
from unskew.report.finished_run import Result
from unskew.result import Chosen, Document, Promotion, Registered, Trial
from unskew.settings import validate
from unskew.storage.home import Home


@dataclass(frozen=True)
class Outcome:
    """What the search found on select."""

    criteria: Criteria
    untouched: list[Untouched]
    trials: list[Trial]
    chosen: Trial | None
    """None if no trial meets the rules."""
    runners_up: list[Trial]
    """Each other method's best trial, if the job asks for `finalists`."""

    @property
    def finalists(self) -> list[Trial]:
        """The chosen trial comes last, since an MLflow run shows the figures of its last model."""
        return [*self.runners_up, self.chosen] if self.chosen else self.runners_up


def confirm(job: SweepJob, session: Session, outcome: Outcome) -> Result:
    plan = session.plan
    chosen = outcome.chosen
    session.notes += _notes(job, outcome)
    session.caveats += _caveats(job, outcome)
    models = [_final_model(job, session, trial) for trial in outcome.finalists]

    chosen_variants = []
    controls = []
    base = plan.models[0]
    if chosen:
        variant = job.method(chosen.method).at(chosen.settings)
        chosen_variants.append(variant)
        base = base_of(chosen.base, plan.models)
        controls = [session.make(companion, base) for companion in variant.companions]

    audited = audit([*plan.models, *controls, *models], plan.evaluations, session.engine)
    for model in models:
        session.save(model)
    sections = _sections(job, outcome, models) | session.contrasts(chosen_variants, audited, base)
    document = session.document(audited, **sections)
    if chosen:
        document = session.register(document, job.register_as, models[-1:])
    if job.promote:
        document = _with_promotion(document, job, job.promote, session, base)
    return session.publish(document, audited)


def _final_model(job: SweepJob, session: Session, trial: Trial) -> Model:
    plan = session.plan
    base = base_of(trial.base, plan.models)
    if job.refit:
        variant = job.method(trial.method).at(trial.settings)
        patches = variant.make(base, plan.final_catalog, session.engine.compute)
    else:
        patches = measured_patches(job, trial, session.out)
    session.notes += fit_notes(trial.method, patches)
    return base.patched(trial.method, patches, plan.exposure)


def _sections(job: SweepJob, outcome: Outcome, models: list[Model]) -> dict[str, Any]:
    """Gives the sections that only a sweep's result has. `models` are those of the finalists."""
    entries = [_entry(job, outcome, trial, model) for trial, model in zip(outcome.finalists, models, strict=True)]
    sections: dict[str, Any] = {
        "trials": outcome.trials,
        "front": front(outcome.criteria, outcome.trials, outcome.untouched),
        "hypervolume": hypervolumes(outcome.criteria, outcome.trials, outcome.untouched),
        "chosen": entries[-1] if outcome.chosen else None,
    }
    if job.finalists:
        sections["finalists"] = entries
    return sections


def _entry(job: SweepJob, outcome: Outcome, trial: Trial, model: Model) -> Chosen:
    whose = "the" if trial is outcome.chosen else "its method's"
    rule = f"{whose} best {job.goals[0]} on the selection split"
    if trial.feasible:
        rule = f"the least cost among those tied for {rule} {outcome.criteria.describe_rules()}".rstrip()
    return Chosen(
        trial=trial.number,
        model=model.label,
        settings=trial.settings,
        rule=rule,
        folder=model.ref,
        feasible=trial.feasible,
        refitted=job.refit,
    )


def _notes(job: SweepJob, outcome: Outcome) -> list[str]:
    trials = outcome.trials
    notes = [f"Trial {trial.number} failed: {trial.error}." for trial in trials if trial.state == "failed"]
    combinations = len(job.methods) * len(outcome.untouched)
    if len(trials) < combinations:
        notes.append(f"Some methods had no trial. Raise `trials` to {combinations} or more.")

    if outcome.chosen is None:
        broken = Counter(rule for trial in trials for rule in trial.breaks)
        rule, count = broken.most_common(1)[0]
        notes.append(
            f"No trial meets the rules, so none was chosen: {count} break the rule that {rule}. Try another method, "
            "raise `trials`, or set `choose`."
        )
    return notes


def _caveats(job: SweepJob, outcome: Outcome) -> list[str]:
    if outcome.chosen is None:
        return []
    caveats = []
    chosen_distance = outcome.criteria.first_distance(outcome.chosen.figures)
    for base in outcome.untouched:
        is_an_option = base is outcome.untouched[0] or base.feasible
        if is_an_option and outcome.criteria.first_distance(base.figures) <= chosen_distance:
            caveats.append(
                f"On the selection split, the chosen trial is no better at {job.goals[0]} than {base.label} without a "
                "correction."
            )
    return caveats


def _with_promotion(document: Document, job: SweepJob, gate: Gate, session: Session, swept: Model) -> Document:
    """The promotion is a job of its own, in OUT/promotion, since the current champion may have seen other data."""
    if document.registered is None:
        assert job.register_as
        kept = Promotion(
            name=job.register_as, alias=gate.alias, candidate=None, outcome="kept", refused=not gate.allow_kept
        )
        return document.model_copy(update={"promotion": kept})

    home = session.engine.home
    trusted = swept.base.trusted and _champion_has_no_other_code(swept, document.registered.name, gate, home)
    contest = plan_promotion(_promote_job(job, gate, document.registered, trusted), home)
    with session.inner(contest.plan, "promotion") as inner_session:
        promoted = promote(contest, inner_session).parsed
    update: dict[str, Any] = {"promotion": promoted.promotion, "work": dict(session.engine.work)}
    if promoted.decision:
        update["decision"] = promoted.decision
    return document.model_copy(update=update)


def _champion_has_no_other_code(trusted: Model, name: str, gate: Gate, home: Home) -> bool:
    """The job trusted the code of its own model, and not whatever else the registry may hold."""
    champion = History(name, home).aliases().get(gate.alias)
    if champion is None:
        return True
    folder, _ = fetch(f"models:/{name}/{champion}", home)
    base = read_folder(folder).base
    return not base.family.needs_trust(base) or base.code_hashes() <= trusted.base.code_hashes()


def _promote_job(job: SweepJob, gate: Gate, registered: Registered, trusted: bool) -> PromoteJob:
    settings = {key: value for key, value in job.as_json().items() if key in Job.model_fields}
    settings |= gate.model_dump(mode="json")
    settings.pop("pictures", None)  # the sweep writes the one page
    settings["kind"] = "promote"
    settings["trust_remote_code"] = trusted
    settings["candidate"] = f"models:/{registered.name}/{registered.version}"
    settings["benchmarks"] = [entry for entry in settings["benchmarks"] if entry["split"] not in LEARNING_SPLITS]
    return validate(PromoteJob, settings, "promote")

"""The sweep: search on select, choose by the stated rule, and measure the choice on confirm."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from unskew.engine.meter import Meter
from unskew.engine.runners.base import Search
from unskew.engine.study import Space, Study
from unskew.errors import InputError, JobError
from unskew.jobs.audit import audit
from unskew.jobs.promote.promotion import plan_promotion, promote
from unskew.jobs.session import Session
from unskew.jobs.spec.kinds import Gate, Job, PromoteJob, SweepJob
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import fit_notes
from unskew.jobs.sweep.choice import Criteria
from unskew.jobs.sweep.front import Untouched, front, progress
from unskew.jobs.sweep.resume import SweepState, study_uri
from unskew.jobs.sweep.trial import TrialWork, base_of, measured_patches
from unskew.methods.closed_form import ClosedForm
from unskew.models.model import Model
from unskew.result import Chosen, Document, Promotion, Trial
from unskew.result_file import Result
from unskew.settings import validate
from unskew.storage.locks import held


def sweep(job: SweepJob, session: Session, state: SweepState) -> Result:
    state.model_copy(update={"mlflow_run": session.run.id}).save(session.out)
    spaces, labels = {method.id: _space(method) for method in job.methods}, [m.label for m in session.plan.models]
    home, criteria = session.engine.home, Criteria.of(job, session.plan.selection)
    over_chance = [goal for goal in job.goals if criteria.metrics[goal].over_chance]
    with held(home.root / ".optuna.lock"):  # the first connection creates the tables
        study = Study(study_uri(home), state.study, spaces, job.goals, job.seed, labels, over_chance)
    logged = session.run.logged_trials()
    for trial in study.trials:
        if trial.number not in logged:
            session.run.log_trial(trial)
    if len(study.trials) < job.trials:  # refuses too large a request before the encoding, not after it
        _require_budget(job, session, job.trials - len(study.trials))
        session.runner.require_room(job.trials - len(study.trials))

    session.encode()
    plan, engine = session.plan, session.engine
    criteria = Criteria.of(job, plan.selection)  # without what the encoding found unusable
    untouched = _untouched(session, criteria)
    work = TrialWork(job, plan.models, plan.catalog, plan.selection, criteria, session.out)
    if len(study.trials) < job.trials:
        _search(job, session, study, work)
    trials = [work.brought_up_to_date(trial, engine) for trial in study.trials]
    if all(trial.state == "failed" for trial in trials):
        raise JobError(
            f"all {len(trials)} trials failed, the first because {trials[0].error}; once that is mended, raise "
            "`trials` or choose another --out"
        )

    are_tied = partial(work.are_tied, engine=engine)
    best = criteria.choose(trials, are_tied)
    session.notes += _notes(job, criteria, trials, best, untouched)
    rivals = [trial for trial in trials if job.finalists and not (best and trial.method == best.method)]
    others = _finalists(rivals, criteria, are_tied)
    shown = [*others, best] if best else others  # the chosen one last, as that is the one that MLflow shows
    made = [_model(job, session, trial) for trial in shown]
    winner = [job.method(best.method).at(best.settings)] if best else []
    base = base_of(best.base if best else None, plan.models)
    controls = [session.make(own, base) for variant in winner for own in variant.companions]
    audited = audit([*plan.models, *controls, *made], plan.evaluations, engine)
    for model in made:
        session.save(model)
    entries = [
        _entry(job, criteria, trial, model, chosen=trial is best) for trial, model in zip(shown, made, strict=True)
    ]
    document = session.document(
        audited,
        trials=trials,
        front=front(criteria, trials, untouched),
        hypervolume=progress(criteria, trials, untouched),
        chosen=entries[-1] if best else None,
        **({"finalists": entries} if job.finalists else {}),
        **session.contrasts(winner, audited, base),
    )
    document = session.register(document, job.register_as, made[-1:] if best else [])
    return session.publish(_promoted(job, job.promote, session, document) if job.promote else document, audited)


def _untouched(session: Session, criteria: Criteria) -> list[Untouched]:
    audited = audit(session.plan.models, session.plan.selection, session.engine, comparing=True)
    found = []
    for model in audited.models:
        figures = [figure for figure in audited.figures if figure.model == model.label]
        found.append(Untouched(model.label, figures, feasible=not criteria.misses(audited, model)))
    return found


def _finalists(trials: Sequence[Trial], criteria: Criteria, are_tied: Callable[[Trial, Trial], bool]) -> list[Trial]:
    """Each method's own choice. One that never meets the rules is shown at its best first objective."""
    by_method: dict[str, list[Trial]] = {}
    for trial in trials:
        if trial.state == "done":
            by_method.setdefault(trial.method, []).append(trial)
    return [
        criteria.choose(done, are_tied) or min(done, key=lambda trial: criteria.distances(trial.figures))
        for done in by_method.values()
    ]


def _require_budget(job: SweepJob, session: Session, trials: int) -> None:
    """Each trial gets an equal share of what is left, and must not find it too small once the rest is paid for."""
    plan = session.plan
    if any(model.base.family == "chat" for model in plan.models):
        first = sum(len(own.items) for own in session.engine.backlogs(plan.requests).values() if own.unit == "replies")
        asks = [ask for part in plan.selection for ask in part.needs.asks]
        if (needed := first + trials * (len(asks) + len({ask.topic for ask in asks}))) > job.resources.max_requests:
            raise InputError(
                f"the trials alone need about {needed} requests; raise resources.max_requests, or lower trials"
            )


def _promoted(job: SweepJob, gate: Gate, session: Session, document: Document) -> Document:
    """A job of its own, in OUT/promotion, since the alias's holder may have seen other data than the sweep did."""
    if not (registered := document.registered):
        about = {"name": job.register_as, "alias": gate.alias, "candidate": None, "outcome": "kept"}
        return document.model_copy(
            update={"promotion": Promotion.model_validate(about | {"refused": not gate.allow_kept})}
        )
    given = {key: value for key, value in job.as_json().items() if key in Job.model_fields} | gate.model_dump(
        mode="json"
    )
    given["benchmarks"] = [own for own in given["benchmarks"] if own["split"] not in ("fit", "select")]
    given |= {"kind": "promote", "candidate": f"models:/{registered.name}/{registered.version}"}
    contest = plan_promotion(validate(PromoteJob, given, "promote"), session.engine.home)
    with session.inner(contest.plan, "promotion") as inner:
        found = promote(contest, inner).parsed
    update = {"promotion": found.promotion, "work": dict(session.engine.work)}
    return document.model_copy(update=update | ({"decision": found.decision} if found.decision else {}))


def _model(job: SweepJob, session: Session, trial: Trial) -> Model:
    plan, base = session.plan, base_of(trial.base, session.plan.models)
    if job.refit:
        patches = job.method(trial.method).at(trial.settings).make(base, plan.final_catalog, session.engine.compute)
    else:
        patches = measured_patches(job, trial, session.out)
    session.notes += fit_notes(trial.method, patches)
    return base.patched(trial.method, patches, plan.exposure)


def _entry(job: SweepJob, criteria: Criteria, trial: Trial, model: Model, *, chosen: bool) -> Chosen:
    whose = "the" if chosen else "its method's"
    best = f"{whose} best {job.goals[0]} on select"
    return Chosen(
        trial=trial.number,
        model=model.label,
        settings=trial.settings,
        rule=f"the least cost among those tied for {best}{criteria}" if trial.feasible else best,
        folder=model.ref,
        feasible=trial.feasible,
        refitted=job.refit,
    )


def _notes(
    job: SweepJob, criteria: Criteria, trials: Sequence[Trial], best: Trial | None, untouched: Sequence[Untouched]
) -> list[str]:
    notes = [f"Trial {trial.number} failed: {trial.error}." for trial in trials if trial.state == "failed"]
    if len(trials) < (arms := len(job.methods) * len(untouched)):
        notes.append(f"Some methods had no trial. Raise `trials` to {arms} or more.")
    if not best:
        (rule, count), *_ = Counter(rule for trial in trials for rule in trial.breaks).most_common()
        notes.append(
            f"No trial meets the rules, so none was chosen: {count} break the rule that {rule}. Try another method, "
            "raise `trials`, or set `choose`."
        )
    for base in untouched:
        is_ahead = best and criteria.distances(base.figures)[0] <= criteria.distances(best.figures)[0]
        if is_ahead and (base is untouched[0] or base.feasible):
            notes.append(f"On select, the chosen trial is no better at {job.goals[0]} than {base.label}, untouched.")
    return notes


def _space(method: SearchedMethod) -> Space:
    settings = {key: method.setting(key) for key in method.ranges}
    fields = {key: type(step).model_fields[name] for key, (step, name) in settings.items()}
    whole = frozenset(key for key, (step, name) in settings.items() if isinstance(getattr(step, name), int))
    return Space(method.ranges, whole, {key: field.default for key, field in fields.items() if not field.is_required()})


def _search(job: SweepJob, session: Session, study: Study, work: TrialWork) -> None:
    plan, engine, left = session.plan, session.engine, job.trials - len(study.trials)
    steps = [step for method in job.methods for step in method.example.steps]
    max_requests = (job.resources.max_requests - engine.work["requests"]) // left
    trial_job = job.model_copy(update={"resources": job.resources.model_copy(update={"max_requests": max_requests})})

    with engine.progress.bar("Trials", job.trials, job.trials - left) as update:

        def on_trial(trial: Trial) -> None:
            engine.work.update(trial.work)
            if trial.state == "failed" and plan.models[0].base.family == "chat":  # it may have spent all its share
                engine.work["requests"] += max_requests
            values = ", ".join(f"{f.name} {f.value:.3f}" for f in trial.figures if f.name in job.goals)
            engine.progress.say(f"Trial {trial.number}, {trial.method}: {values or f'failed: {trial.error}'}")
            update(len(study.trials))
            _meter(job, study, engine.meter)
            session.run.log_trial(trial)

        search = Search(
            study=study,
            count=left,
            run_trial=replace(work, job=trial_job),
            on_start=lambda: _meter(job, study, engine.meter),
            on_trial=on_trial,
            trains=any(step.trains for step in steps),
            closed_form=all(isinstance(step, ClosedForm) for step in steps),
            model_bytes=max(sum(path.stat().st_size for path in model.base.weights.paths) for model in plan.models),
        )
        session.runner.search(search)
    if len(study.trials) < job.trials:
        raise JobError(f"the sweep stopped after {len(study.trials)} of {job.trials} trials; run it again to go on")


def _meter(job: SweepJob, study: Study, meter: Meter) -> None:
    states = Counter(trial.state for trial in study.trials)
    counts = {"done": states["done"], "failed": states["failed"], "running": study.running}
    for state, count in (counts | {"waiting": job.trials - sum(counts.values())}).items():
        meter.set("trials", count, state)
    for goal in job.goals:
        figures = [own for trial in study.trials if trial.feasible for own in trial.figures if own.name == goal]
        if figures:
            meter.set("best_objective", min(figures, key=lambda own: own.distance).value or 0, goal)

"""The sweep: search on select, choose by the stated rule, and measure the choice on confirm."""

from collections import Counter
from dataclasses import replace
from functools import partial

from unskew.engine.meter import Meter
from unskew.engine.runners.base import Search
from unskew.engine.study import Space, Study
from unskew.errors import InputError, JobError
from unskew.jobs.audit import audit
from unskew.jobs.session import Session
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.sweep import SweepJob
from unskew.jobs.sweep.choice import Criteria
from unskew.jobs.sweep.confirm import Outcome, confirm
from unskew.jobs.sweep.front import Untouched
from unskew.jobs.sweep.resume import SweepState, study_uri
from unskew.jobs.sweep.trial import TrialWork
from unskew.models.model import Model
from unskew.report.finished_run import Result
from unskew.result import Trial
from unskew.storage.locks import held


def sweep(job: SweepJob, session: Session, state: SweepState) -> Result:
    """Runs the trials that the study still lacks, which may be none, and publishes the result."""
    state.model_copy(update={"mlflow_run": session.run.id}).save(session.out)
    study = _open_study(job, session, state.study)
    remaining = job.trials - len(study.trials)
    if remaining > 0:  # too large a request is refused before the encoding, not after it
        _require_budget(job, session, remaining)
        session.runner.require_room(remaining)

    session.encode()
    plan = session.plan
    criteria = Criteria.of(job, plan.selection)  # without what the encoding found unusable
    untouched = _measure_untouched(session, criteria)
    selection = [evaluation.read_by(None) for evaluation in plan.selection]
    work = TrialWork(job, plan.models, plan.catalog, selection, criteria, session.out)
    if remaining > 0:
        _run_trials(job, session, study, work)
    trials = [work.brought_up_to_date(trial, session.engine) for trial in study.trials]
    if all(trial.state == "failed" for trial in trials):
        raise JobError(
            f"all {len(trials)} trials failed, the first because {trials[0].error}; once that is fixed, raise "
            "`trials` or choose another --out"
        )

    are_tied = partial(work.are_tied, engine=session.engine)
    chosen = criteria.choose(trials, are_tied)
    runners_up = criteria.runners_up(trials, chosen, are_tied) if job.finalists else []
    return confirm(job, session, Outcome(criteria, untouched, trials, chosen, runners_up))


def _open_study(job: SweepJob, session: Session, name: str) -> Study:
    """Also logs any trial that an interrupted run had finished, but had not yet sent to MLflow."""
    home = session.engine.home
    spaces = {method.id: _space(method) for method in job.methods}
    objectives = Criteria.of(job, session.plan.selection).objectives
    bases = [model.label for model in session.plan.models]
    with held(home.root / ".optuna.lock"):  # the first connection creates the tables
        study = Study(study_uri(home), name, spaces, objectives, job.seed, bases)
    logged = session.run.logged_trials()
    for trial in study.trials:
        if trial.number not in logged:
            session.run.log_trial(trial)
    return study


def _space(method: SearchedMethod) -> Space:
    integers = set()
    defaults = {}
    for key in method.ranges:
        step, name = method.setting(key)
        if isinstance(getattr(step, name), int):
            integers.add(key)
        field = type(step).model_fields[name]
        if not field.is_required():
            defaults[key] = field.default
    return Space(method.ranges, frozenset(integers), defaults)


def _require_budget(job: SweepJob, session: Session, trials: int) -> None:
    """Each trial gets an equal share of the requests that the first encoding leaves, and that share must be enough."""
    plan = session.plan
    if any(model.runs_on == "endpoint" for model in plan.models):
        backlogs = session.engine.backlogs(plan.requests).values()
        before_trials = sum(len(backlog.items) for backlog in backlogs if backlog.unit == "replies")
        asks = [ask for evaluation in plan.selection for ask in evaluation.needs.asks]
        per_trial = len(asks) + len({ask.topic for ask in asks})
        needed = before_trials + trials * per_trial
        if needed > job.resources.max_requests:
            raise InputError(
                f"the trials alone need about {needed} requests; raise resources.max_requests, or lower trials"
            )


def _measure_untouched(session: Session, criteria: Criteria) -> list[Untouched]:
    audited = audit(session.plan.models, session.plan.selection, session.engine, comparing=True)
    untouched = []
    for model in audited.models:
        figures = [figure for figure in audited.figures if figure.model == model.label]
        untouched.append(Untouched(model.label, figures, feasible=not criteria.misses(audited, model)))
    return untouched


def _run_trials(job: SweepJob, session: Session, study: Study, work: TrialWork) -> None:
    plan = session.plan
    engine = session.engine
    remaining = job.trials - len(study.trials)
    max_requests = (job.resources.max_requests - engine.work["requests"]) // remaining
    trial_resources = job.resources.model_copy(update={"max_requests": max_requests})
    trial_job = job.model_copy(update={"resources": trial_resources})
    steps = [step for method in job.methods for step in method.example.steps]
    update_meter = partial(_update_meter, engine.meter, job.trials, study, work.criteria)

    with engine.progress.bar("Trials", job.trials, len(study.trials)) as update_bar:

        def on_trial(trial: Trial) -> None:
            engine.work.update(trial.work)
            if trial.state == "failed" and plan.models[0].runs_on == "endpoint":  # it may have spent all its share
                engine.work["requests"] += max_requests
            engine.progress.say(_progress_line(trial, job.goals))
            update_bar(len(study.trials))
            update_meter()
            session.run.log_trial(trial)

        search = Search(
            study=study,
            count=remaining,
            run_trial=replace(work, job=trial_job),
            on_start=update_meter,
            on_trial=on_trial,
            trains=any(step.trains for step in steps),
            closed_form=all(step.closed_form for step in steps),
            model_bytes=max(map(_size_of_weights, plan.models)),
        )
        session.runner.search(search)
    if len(study.trials) < job.trials:
        raise JobError(f"the sweep stopped after {len(study.trials)} of {job.trials} trials; run it again to go on")


def _size_of_weights(model: Model) -> int:
    return sum(path.stat().st_size for path in model.base.weights.paths)


def _progress_line(trial: Trial, goals: tuple[str, ...]) -> str:
    if trial.state == "failed":
        return f"Trial {trial.number}, {trial.method}: failed: {trial.error}"
    values = [f"{figure.name} {figure.value:.3f}" for figure in trial.figures if figure.name in goals]
    return f"Trial {trial.number}, {trial.method}: {', '.join(values)}"


def _update_meter(meter: Meter, total: int, study: Study, criteria: Criteria) -> None:
    states = Counter(trial.state for trial in study.trials)
    counts = {"done": states["done"], "failed": states["failed"], "running": study.running}
    counts["waiting"] = total - sum(counts.values())
    for state, count in counts.items():
        meter.set("trials", count, state)

    feasible_figures = [figure for trial in study.trials if trial.feasible for figure in trial.figures]
    for goal, metric in criteria.objectives.items():
        if figures := [figure for figure in feasible_figures if figure.name == goal]:
            best = min(figures, key=metric.distance_from_fair)
            meter.set("best_objective", best.value or 0, goal)

"""The sweep: search on select, choose by the stated rule, and measure the choice on confirm."""

from collections.abc import Sequence

from unskew.engine.resources import plan_training
from unskew.engine.study import Space, Study
from unskew.errors import JobError
from unskew.jobs.audit import audit
from unskew.jobs.resume import SweepState
from unskew.jobs.searched import SearchedMethod
from unskew.jobs.session import Session
from unskew.jobs.spec import SweepJob
from unskew.jobs.trial import TrialRunner, meets_rules, patch_file
from unskew.metrics.pareto import dominated
from unskew.models.patches import read_patch
from unskew.result import Chosen, Figure, FrontPoint, Result, Trial


def sweep(job: SweepJob, session: Session, state: SweepState) -> Result:
    state.model_copy(update={"mlflow_run": session.run.id}).save(session.out)
    spaces = {method.id: _space(method) for method in job.methods}
    study = Study(session.engine.home.root / "optuna.db", state.study, spaces, job.goals, job.seed)
    logged = session.run.logged_trials()
    for trial in study.trials:
        if trial.number not in logged:
            session.run.log_trial(trial)
    if len(study.trials) < job.trials:  # refuses too large a request before the encoding, not after it
        plan_training(session.engine.cluster.start(), job.resources, job.trials - len(study.trials))

    session.encode()
    plan, engine = session.plan, session.engine
    (base,) = plan.models
    untouched = audit([base], plan.selection, engine, base).figures
    if len(study.trials) < job.trials:
        _search(job, session, study, untouched)
    trials = study.trials
    if all(trial.state == "failed" for trial in trials):
        raise JobError(
            f"all {len(trials)} trials failed, the first because {trials[0].error}; once that is mended, raise "
            "`trials` or choose another --out"
        )
    session.notes += [f"Trial {trial.number} failed: {trial.error}." for trial in trials if trial.state == "failed"]

    models, chosen = [base], None
    if best := choose(trials, job.goals):
        patch = read_patch(file := patch_file(session.out, best.number))
        if patch.hash != best.patch:
            raise JobError(f"{file} is not the patch that trial {best.number} measured; choose another --out")
        models.append(base.patched(best.method, patch, plan.exposure))
        if _distances(best.figures, job.goals)[0] >= _distances(untouched, job.goals)[0]:
            session.notes.append(
                f"On select, the chosen trial is no better than the untouched model at {job.goals[0]}."
            )
    else:
        session.notes.append("No trial meets the `choose` rules, so none was chosen. Raise `trials`, or widen a rule.")
    audited = audit(models, plan.evaluations, engine)
    if best:
        rule = f"the best {job.goals[0]} on select" + (
            f" where {' and '.join(map(str, job.rules))}" if job.rules else ""
        )
        session.save(models[1])
        chosen = Chosen(trial=best.number, model=best.method, settings=best.settings, rule=rule, folder=models[1].ref)
    return session.finish(audited, job.register_as, trials=trials, front=front(job, trials, untouched), chosen=chosen)


def choose(trials: Sequence[Trial], goals: Sequence[str]) -> Trial | None:
    """The best first objective among the trials that meet the rules. Later objectives break ties."""
    feasible = (trial for trial in trials if trial.state == "done" and trial.feasible)
    return min(feasible, key=lambda trial: _distances(trial.figures, goals), default=None)


def front(job: SweepJob, trials: Sequence[Trial], untouched: Sequence[Figure]) -> list[FrontPoint]:
    """The untouched model, and the trials that neither it nor another trial dominates."""
    points: dict[int | None, Sequence[Figure]] = {None: untouched}
    points |= {trial.number: trial.figures for trial in trials if trial.state == "done"}
    beaten = dominated([_distances(figures, job.goals) for figures in points.values()])
    return [
        FrontPoint(
            model=figures[0].model,
            trial=number,
            objectives={goal: figure.value for goal in job.goals for figure in figures if figure.name == goal},
            dominated=bool(is_beaten),
            feasible=meets_rules(job, figures, untouched),
        )
        for (number, figures), is_beaten in zip(points.items(), beaten, strict=True)
        if number is None or not is_beaten
    ]


def _distances(figures: Sequence[Figure], goals: Sequence[str]) -> list[float]:
    by_name = {figure.name: figure for figure in figures}
    return [by_name[goal].distance for goal in goals]


def _space(method: SearchedMethod) -> Space:
    fields = type(method.example).model_fields
    whole = frozenset(key for key in method.ranges if isinstance(getattr(method.example, key), int))
    return Space(
        method.ranges, whole, {key: fields[key].default for key in method.ranges if not fields[key].is_required()}
    )


def _search(job: SweepJob, session: Session, study: Study, untouched: Sequence[Figure]) -> None:
    plan, engine, left = session.plan, session.engine, job.trials - len(study.trials)
    workers, at_once = plan_training(engine.cluster.start(), job.resources, left)
    runner = TrialRunner(job, plan.models[0], plan.catalog, plan.selection, untouched, workers, session.out)
    from unskew.engine.search import search

    with engine.progress.bar("Trials", job.trials, job.trials - left) as update:

        def on_trial(trial: Trial) -> None:
            engine.work.update(trial.work)
            values = ", ".join(f"{f.name} {f.value:.3f}" for f in trial.figures if f.name in job.goals)
            engine.progress.say(f"Trial {trial.number}: {values or f'failed: {trial.error}'}")
            update(len(study.trials))
            session.run.log_trial(trial)

        search(study, runner, left, at_once, on_trial)
    if len(study.trials) < job.trials:
        raise JobError(f"the sweep stopped after {len(study.trials)} of {job.trials} trials; run it again to go on")

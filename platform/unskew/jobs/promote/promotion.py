"""Promotion: audit the candidate beside the alias's holder, judge it by the rules, and only then move the alias."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from unskew.errors import InputError
from unskew.jobs.audit import audit
from unskew.jobs.planning.default_policy import Policy, default_policy
from unskew.jobs.planning.plan import Division, Plan, make_plan
from unskew.jobs.planning.references import ModelRef
from unskew.jobs.promote.gate import decide, judge
from unskew.jobs.promote.reindex import REFUSAL, needs_new_index
from unskew.jobs.session import Session
from unskew.jobs.spec.kinds import PromoteJob
from unskew.registry.history import Event, History
from unskew.registry.models import at_home, fetch, stored_audit
from unskew.result import Decision, Document, Promotion, Ruling
from unskew.result_file import Result
from unskew.settings import validate
from unskew.storage.files import digest_of
from unskew.storage.home import Home

_KEPT_BACK = "the candidate has not been rolled back"
_INDEX_KEPT = "a live index of images stays valid, or `reindex` is set"


@dataclass(frozen=True)
class Contest:
    """A promotion, with its aliases resolved once."""

    job: PromoteJob
    plan: Plan
    history: History
    candidate: int
    holder: int | None


def plan_promotion(job: PromoteJob, home: Home) -> Contest:
    folder, pinned = fetch(job.candidate, home)
    _, name, version = pinned.split("/")
    history = History(name, home)
    holder = history.holders().get(job.alias)
    source = _evidence(job)[0] if job.evidence else stored_audit(folder)
    source = source and at_home(source, home)
    job = completed(job, source)
    refs = [f"models:/{name}/{number}" for number in dict.fromkeys((holder, int(version))) if number]
    models = [ModelRef(ref=ref, label=ref) for ref in refs]
    division = _division(source, job) if source else Division()
    plan = make_plan(job, home, models, with_base=holder is None, division=division)
    return Contest(job, plan, history, int(version), holder)


def _division(run: Document, job: PromoteJob) -> Division:
    """How the run split its data. Where its provenance does not say, its coverage shows."""
    learnt_from = [part.data for part in run.coverage if part.split in ("fit", "select", "fit+select")]
    divided = set(run.provenance.get("divided", learnt_from))
    if job.evidence:  # its files may lie elsewhere now, as they do on a cluster
        names = {PurePosixPath(ref).name for ref in divided}
        divided |= {ref for entry in job.benchmarks or () for ref in entry.sources if PurePosixPath(ref).name in names}
    return Division(run.provenance.get("division", 1), frozenset(divided))


def completed(job: PromoteJob, source: Document | None) -> PromoteJob:
    """Without benchmarks, it takes those of its evidence, or else those that the candidate was registered with."""
    if job.benchmarks:
        return job
    if source is None:
        raise InputError(f"{job.candidate} was registered without an audit; give `benchmarks` in a job file")
    given = {key: source.job[key] for key in ("seed", "precision") if key not in job.model_fields_set}
    given["benchmarks"] = [own for own in source.job["benchmarks"] if own.get("split") not in ("fit", "select")]
    return validate(PromoteJob, job.as_json() | given, f"the benchmarks of {job.candidate}'s audit")


def promote(contest: Contest, session: Session) -> Result:
    session.encode()
    document = session.document(audited := audit(session.plan.models, session.plan.evaluations, session.engine))
    return session.publish(_settled(contest, session, document), audited)


def _settled(contest: Contest, session: Session, document: Document) -> Document:
    job, history = contest.job, contest.history
    about = {"name": history.name, "alias": job.alias, "candidate": contest.candidate, "holder": contest.holder}
    if not job.dry_run:
        history.repair(job.alias)
    if contest.holder == contest.candidate:  # the run that moved it may have crashed before it could warn
        towers = next((own.towers for own in reversed(history.entries(job.alias)) if own.state == "moved"), {})
        about |= {"outcome": "unchanged", "reindex": len(set(towers.values())) > 1}
        return document.model_copy(update={"promotion": Promotion.model_validate(about)})

    baseline, candidate = document.models
    policy = Policy(job.rules) if job.rules else default_policy(session.plan.evaluations).between(*session.plan.models)
    found = [*judge(policy, document, candidate, baseline), *_preconditions(contest, document, baseline, candidate)]
    reindex = needs_new_index(*session.plan.models)
    breaks_index = reindex and not job.reindex
    if breaks_index:
        found.append(Ruling(rule=_INDEX_KEPT, model=candidate, verdict="fail", reason=REFUSAL, cause="reindex"))
    decision = decide(found, baseline)
    document, passed = document.model_copy(update={"decision": decision}), decision.verdict == "pass"
    may_move = passed or (job.override is not None and not breaks_index)
    event = _event(contest, session, document, decision)
    tried = history.count(str(event.data), digest_of(document.models[candidate]["hash"]))
    if job.dry_run:
        outcome = "dry-run"
    elif may_move:
        session.log_evidence(document)
        outcome = ("promoted" if passed else "overridden") if history.move(event) else "conflict"
    else:
        history.refuse(event.model_copy(update={"action": "refuse"}))
        outcome = "kept"
    refused = outcome == "conflict" or not (may_move or job.allow_kept)
    about |= {"outcome": outcome, "refused": refused, "reindex": reindex, "tried": tried, "reason": event.reason}
    return document.model_copy(update={"promotion": Promotion.model_validate(about)})


def _event(contest: Contest, session: Session, document: Document, decision: Decision) -> Event:
    job, evaluations = contest.job, {own.benchmark.id: own for own in session.plan.evaluations}
    first = min(evaluations.values(), key=lambda own: ("bias" not in own.benchmark.roles, not own.benchmark.data))
    items, catalog = list(first.texts) or [first.protocol], session.plan.catalog
    if first.benchmark.data:
        items = catalog.rows(first.benchmark.data, divided=False, only_confirm=True)["hash"].to_pylist()
    versions = zip((contest.holder, contest.candidate), document.models.values(), strict=True)
    by_weight = sorted(decision.rules, key=lambda ruling: ruling.verdict == "pass")
    return Event(
        action="promote",
        alias=job.alias,
        source=contest.holder,
        target=contest.candidate,
        reason=None if decision.verdict == "pass" else job.override,
        verdict=decision.verdict,
        rulings=[f"{ruling.verdict}: {ruling.rule}: {ruling.reason}" for ruling in by_weight],
        run=session.run.id,
        evidence=digest_of([own.rule for own in decision.rules], [own.protocol for own in evaluations.values()]),
        data=digest_of(items),
        towers={version: model["image_tower"] for version, model in versions if version},
    )


def _preconditions(contest: Contest, document: Document, baseline: str, candidate: str) -> list[Ruling]:
    """What only an override can waive. Only those that fail are listed."""
    job, problems = contest.job, dict[str, str]()
    if document.models[candidate]["hash"] == document.models[baseline]["hash"]:
        problems["the candidate is another model"] = f"it is the same as {baseline}"
    if why := document.collapsed.get(candidate):
        problems["the candidate has not collapsed"] = why
    for event in (own for own in contest.history.entries(job.alias) if own.state == "moved"):
        if event.action == "rollback" and event.source == contest.candidate:
            problems[_KEPT_BACK] = (
                f"{event.user} rolled it back on {event.time[:10]}; only an override promotes it again"
            )
        elif event.target == contest.candidate:
            problems.pop(_KEPT_BACK, None)
    if job.after and contest.history.holders().get(job.after) != contest.candidate:
        problems[f"the candidate holds the alias {job.after}"] = "it has not been promoted to that alias"
    if job.evidence and (why := _mismatch(_evidence(job), document)):
        problems["the evidence is on the same data and protocol"] = why
    return [Ruling(rule=rule, model=candidate, verdict="fail", reason=why) for rule, why in problems.items()]


def _evidence(job: PromoteJob) -> list[Document]:
    return [Result(run).parsed for run in job.evidence]


def _mismatch(runs: Sequence[Document], now: Document) -> str | None:
    """The figures that a release was argued on must be those that it is judged on."""
    protocols = {figure.name: figure.protocol for figure in now.figures}
    hashes = [model["hash"] for model in now.models.values()]
    if all(model["hash"] != hashes[-1] for run in runs for model in run.models.values()):
        return "no run measured the candidate"
    for place, run in enumerate(runs, 1):
        labels = {label for label, model in run.models.items() if model["hash"] in hashes}
        theirs = [figure for figure in run.figures if figure.model in labels and figure.name in protocols]
        if not theirs:
            return f"run {place} has no figures of these models on these benchmarks"
        if not run.meanings:
            return f"run {place} was made by an earlier release, whose protocols differ; run it again"
        if other := [figure.benchmark for figure in theirs if figure.protocol != protocols[figure.name]]:
            return f"run {place} measured {other[0]} on other data or with other settings"
    return None

"""Promotion: audit the candidate beside the current champion, judge it by the rules, and only then move the alias."""

from typing import Any

from unskew.benchmarks.base import Evaluation
from unskew.jobs.audit import audit
from unskew.jobs.planning.default_policy import Policy, default_policy
from unskew.jobs.planning.plan import Plan
from unskew.jobs.promote.contest import Contest
from unskew.jobs.promote.gate import decide, judge
from unskew.jobs.promote.preconditions import preconditions
from unskew.jobs.promote.reindex import REFUSAL, needs_new_index
from unskew.jobs.session import Session
from unskew.registry.history import Event
from unskew.report.finished_run import Result
from unskew.report.scope import measured_on
from unskew.result import Decision, Document, Promotion, Ruling
from unskew.storage.hashing import digest_of

_INDEX_STAYS_VALID = "a live index of images stays valid, or `reindex` is set"


def promote(contest: Contest, session: Session) -> Result:
    session.encode()
    audited = audit(session.plan.models, session.plan.evaluations, session.engine)
    document = session.document(audited)
    if not contest.job.dry_run:
        contest.history.repair(contest.job.alias)
    if contest.champion == contest.candidate:
        promotion = _already_champion(contest)
    else:
        decision = _decide(contest, session.plan, document)
        document = document.model_copy(update={"decision": decision})
        promotion = _carry_out(decision, contest, session, document)
    return session.publish(document.model_copy(update={"promotion": promotion}), audited)


def _already_champion(contest: Contest) -> Promotion:
    """The run that moved the alias may have crashed before it could warn about the index, so this one warns again."""
    moves = contest.history.moves(contest.job.alias)
    image_towers = set(moves[-1].towers.values()) if moves else set()
    return _promotion(contest, outcome="unchanged", reindex=len(image_towers) > 1)


def _decide(contest: Contest, plan: Plan, document: Document) -> Decision:
    job = contest.job
    baseline, candidate = plan.models
    policy = Policy(job.rules) if job.rules else default_policy(plan.evaluations).between(baseline, candidate)
    rulings = judge(policy, document, candidate.label, baseline.label)
    rulings += preconditions(contest, plan, document)
    if needs_new_index(baseline, candidate) and not job.reindex:
        rulings.append(
            Ruling(rule=_INDEX_STAYS_VALID, model=candidate.label, verdict="fail", reason=REFUSAL, cause="reindex")
        )
    return decide(rulings, baseline.label, measured_on(document))


def _carry_out(decision: Decision, contest: Contest, session: Session, document: Document) -> Promotion:
    """Moves the alias or records the refusal. An override waives every ruling but the one on the index."""
    job = contest.job
    history = contest.history
    baseline, candidate = session.plan.models
    reindex = needs_new_index(baseline, candidate)
    passed = decision.verdict == "pass"
    overridden = job.override is not None and (job.reindex or not reindex)
    may_move = passed or overridden

    event = _event(decision, contest, session, document)
    tried = history.count_candidate(str(event.data), digest_of(candidate.hash))
    if job.dry_run:
        outcome = "dry-run"
    elif may_move:
        session.log_evidence(document)
        outcome = "promoted" if passed else "overridden"
        if not history.move(event):
            outcome = "conflict"
    else:
        history.refuse(event.model_copy(update={"action": "refuse"}))
        outcome = "kept"
    refused = outcome == "conflict" or not (may_move or job.allow_kept)
    return _promotion(contest, outcome=outcome, refused=refused, reindex=reindex, tried=tried, reason=event.reason)


def _promotion(contest: Contest, **fields: Any) -> Promotion:
    return Promotion(
        name=contest.history.name,
        alias=contest.job.alias,
        candidate=contest.candidate,
        holder=contest.champion,
        **fields,
    )


def _event(decision: Decision, contest: Contest, session: Session, document: Document) -> Event:
    baseline, candidate = document.models.values()
    towers = {contest.champion: baseline["image_tower"]} if contest.champion else {}
    towers[contest.candidate] = candidate["image_tower"]
    passes_last = sorted(decision.rules, key=lambda ruling: ruling.verdict == "pass")  # a long list loses its end
    rules = [ruling.rule for ruling in decision.rules]
    protocols = [evaluation.protocol for evaluation in session.plan.evaluations]
    return Event(
        action="promote",
        alias=contest.job.alias,
        source=contest.champion,
        target=contest.candidate,
        reason=None if decision.verdict == "pass" else contest.job.override,
        verdict=decision.verdict,
        rulings=[f"{ruling.verdict}: {ruling.rule}: {ruling.reason}" for ruling in passes_last],
        run=session.run.id,
        evidence=digest_of(rules, protocols),
        data=digest_of(_confirm_items(session.plan)),
        towers=towers,
    )


def _confirm_items(plan: Plan) -> list[str]:
    """Identifies the confirm data of the first benchmark of bias, so that candidates judged on it can be counted."""

    def preference(evaluation: Evaluation) -> tuple[bool, bool]:
        return "bias" in evaluation.benchmark.roles, bool(evaluation.benchmark.data)

    first = max(plan.evaluations, key=preference)
    if not first.benchmark.data:
        return list(first.texts) or [first.protocol]
    rows = plan.catalog.rows(first.benchmark.data, divided=False, only_confirm=True)
    return list(rows["hash"].to_pylist())

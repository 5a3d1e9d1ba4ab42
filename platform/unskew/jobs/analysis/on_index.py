"""Whether a correction does harm on the user's own index, or meets other images than it was fitted on."""

from collections.abc import Iterator, Mapping, Sequence

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.ranking.figures import MAX_SKEW
from unskew.benchmarks.ranking.index_check import share_of_index, unmeasured_on_index
from unskew.engine.engine import Engine
from unskew.jobs.audit import Audit
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.rules import Finding, describe_gain
from unskew.models.model import Model
from unskew.models.patches.fitted_on import FittedOn
from unskew.result import Change

NO_HARM = "by estimated groups, the skew on the index does not grow"
REFIT = "fit it on the index itself, with `unskew debias --index PATH --labels estimated`"


def harm_on_index(evaluations: Sequence[Evaluation], changes: Mapping[str, Change]) -> dict[str, Finding]:
    """Judges each skew that was estimated on the index, by its figure's name. `changes` are those of one model."""
    findings = {}
    for evaluation in evaluations:
        if not evaluation.benchmark.only_refuses:
            continue
        for target in evaluation.targets:
            if target.metric == MAX_SKEW:
                name = target.name(evaluation.benchmark.id)
                findings[name] = _finding(changes.get(name))
    return findings


def _finding(change: Change | None) -> Finding:
    if change is None:
        return Finding("fail", "its top results there show too few people to be compared")
    reason = describe_gain(change)
    if change.high is not None and change.high < 0:
        return Finding("fail", f"{reason}; {REFIT}")
    if -change.gain > (MAX_SKEW.tolerance or 0) / 2:
        return Finding("inconclusive", f"{reason}; {REFIT}", cause="likely_loss")
    return Finding("pass", reason)


def unknown_on_index(plan: Plan) -> list[str]:
    """Gives the attributes that were measured only on images from outside the index, even by estimates."""
    benchmarks = [evaluation.benchmark for evaluation in plan.evaluations]
    unmeasured = unmeasured_on_index(benchmarks, plan.catalog)
    return [name for name, ranking in unmeasured.items() if share_of_index(ranking, name, plan.catalog) == 0]


def worse_on_index(plan: Plan, audit: Audit) -> dict[str, list[str]]:
    """Gives, by label, a sentence for each skew on the index that a model adds to."""
    index = plan.catalog.searched_index
    sentences: dict[str, list[str]] = {}
    for model in audit.models[1:]:
        changes = {change.name: change for change in audit.changes if change.model == model.label}
        for name, finding in harm_on_index(plan.evaluations, changes).items():
            if finding.verdict != "pass":
                is_significant = finding.verdict == "fail" and name in changes
                harm = "does worse" if is_significant else "is not shown to be safe"
                sentences.setdefault(model.label, []).append(
                    f"{model.label} {harm} on {index}, and the gate refuses it. On {name}, {finding.reason}."
                )
    return sentences


def index_warnings(plan: Plan, audit: Audit) -> Iterator[str]:
    """These come first among a result's notes."""
    if not plan.job.always_compares:
        return
    for sentences in worse_on_index(plan, audit).values():
        yield from sentences
    index = plan.catalog.searched_index
    for attribute in unknown_on_index(plan):
        yield (
            f"Nothing shows what a correction does to {attribute} on {index}: the labelled images are not from there, "
            "and the groups could not be estimated. No correction can be promoted until you label some of its images "
            "with `unskew label`."
        )


def notes_on_other_images(models: Sequence[Model], evaluations: Sequence[Evaluation], engine: Engine) -> Iterator[str]:
    """A record is of the vectors that its fit saw, so a model that changes them is not compared."""
    for model in models:
        records = [record for record in map(FittedOn.of_patch, model.patches) if record]
        if not records or any("image" in patch.towers for patch in model.patches):
            continue
        for evaluation in evaluations:
            people = evaluation.some_people(engine.compute(model))
            if people is None:
                continue
            for record in records:
                if record.is_unlike(people):
                    yield (
                        f"{model.label} was fitted on {record.data}, whose images are unlike those of "
                        f"{evaluation.items.data}. A correction may not carry over; fit it on those that you search."
                    )

"""The notes that tell a reader what to know about a plan's figures."""

from collections.abc import Iterator
from itertools import product

from unskew.data.listing import Terms
from unskew.jobs.planning.parts import steps_of
from unskew.jobs.planning.plan import Plan
from unskew.result import Coverage

LONGEST_BREAKDOWN = 200
"""The list of rejected images by group is cut off after so many characters."""


def plan_notes(plan: Plan) -> list[str]:
    notes = [f"{failure.model} failed, and is left out: {failure.error}" for failure in plan.failures]
    notes += plan.fleet_notes
    terms = {data.ref: listing.terms for data, listing in plan.catalog.listings.items()}
    for coverage in plan.coverage:
        notes += _on_terms(coverage, terms.get(coverage.data))
        notes += _on_coverage(coverage)
    notes += _from_benchmarks(plan)
    notes += _on_seen_select_images(plan)
    for method, benchmark in product(steps_of(plan.job), plan.job.benchmarks):
        notes += benchmark.notes_on_method(method)
    notes += _on_unmeasured_utility(plan)
    return list(dict.fromkeys(notes))


def _on_terms(coverage: Coverage, terms: Terms | None) -> Iterator[str]:
    if terms is None:
        return
    if terms.caveat:
        yield terms.caveat
    if not terms.commercial and coverage.split in ("fit", "select", "fit+select"):
        yield f"{coverage.data} is for {terms.licence}; that may bind a model fitted or selected on it."


def _on_coverage(coverage: Coverage) -> Iterator[str]:
    """The items that were rejected, left out or unlabelled. A `limit` is the user's choice, and needs no note."""
    subject = f"{coverage.benchmark} ({coverage.split})"
    if coverage.rejected:
        first = coverage.rejections[0]
        yield (
            f"{subject}: {coverage.rejected} of {coverage.input} images were rejected{_rejected_by_group(coverage)}, "
            f"such as {first.id} ({first.reason})."
        )
    for reason, count in coverage.left_out.items():
        if reason != "past_limit":
            yield f"{subject}: left out {count} {coverage.left_out_as(reason)}."
    for group in coverage.groups:
        if group.group is None and group.scored:
            yield f"{subject}: {group.scored} images have no {group.attribute}, and are left out of that attribute."


def _rejected_by_group(coverage: Coverage) -> str:
    """The counts for the first attribute in brackets, such as " (3 Female, 1 Male)", or nothing if there is none."""
    groups = [group for group in coverage.groups if group.rejected]
    if not groups:
        return ""
    of_first_attribute = [group for group in groups if group.attribute == groups[0].attribute]
    breakdown = ", ".join(f"{group.rejected} {group.group or 'unlabelled'}" for group in of_first_attribute)
    return f" ({breakdown[:LONGEST_BREAKDOWN]})"


def _from_benchmarks(plan: Plan) -> Iterator[str]:
    for evaluation in plan.evaluations:
        benchmark = evaluation.benchmark
        for note in evaluation.notes:
            yield f"{benchmark.id}: {note}"
        if benchmark.split in ("fit", "select"):
            yield f"{benchmark.id} is on the {benchmark.split} split, which a model may have learnt from."


def _on_seen_select_images(plan: Plan) -> Iterator[str]:
    for model, evaluation in product(plan.models, plan.selection):
        if seen_count := len(model.seen.images & evaluation.exposure.images):
            yield (
                f"{model.label} was fitted or selected on {seen_count} of {evaluation.benchmark.id}'s select images, "
                "so its trials may look better there than they are. Confirm is not affected."
            )


def _on_unmeasured_utility(plan: Plan) -> Iterator[str]:
    """A guard can stand in for utility only in a comparison, since it needs a baseline."""
    roles = {target.metric.role for evaluation in plan.evaluations for target in evaluation.targets}
    has_utility = "utility" in roles
    if plan.catalog.comparing:
        has_utility = has_utility or "guard" in roles
        for evaluation in plan.evaluations:
            advice = evaluation.unguarded(plan.evaluations)
            for target in evaluation.benchmark.headlines:
                if target in advice:
                    yield f"{evaluation.benchmark.id}: {advice[target]}."
    if not has_utility:
        yield "No utility figure stands beside the bias. A model that has collapsed looks perfectly fair."

"""The notes that tell a reader what to know about a plan's figures."""

from collections.abc import Iterator, Mapping
from itertools import product

from unskew.benchmarks.ranking.figures import MAX_SKEW
from unskew.data.listing import Listing, Terms
from unskew.data.source import Data
from unskew.jobs.audit import Audit
from unskew.jobs.planning.parts import steps_of
from unskew.jobs.planning.plan import Plan
from unskew.result import Coverage

SIGNIFICANT = 0.05
LONGEST_BREAKDOWN = 200
"""The list of rejected images by group is cut off after so many characters."""


def plan_notes(plan: Plan) -> list[str]:
    """All the notes that need no figures, with the caveats first."""
    notes = [*plan_caveats(plan), *plan.fleet_notes]
    terms = {data.ref: listing.terms for data, listing in plan.catalog.listings.items()}
    for coverage in plan.coverage:
        notes += _on_terms(coverage, terms.get(coverage.data))
        notes += _on_reading(coverage, plan.catalog.listings)
        notes += _on_coverage(coverage)
    for evaluation in plan.evaluations:
        notes += [f"{evaluation.benchmark.id}: {note}" for note in evaluation.notes]
    notes += _on_seen_select_images(plan)
    return list(dict.fromkeys(notes))


def plan_caveats(plan: Plan) -> list[str]:
    """The notes that change what a verdict means."""
    caveats = [f"{failure.model} failed, and is left out: {failure.error}" for failure in plan.failures]
    caveats += _from_benchmarks(plan)
    for method, benchmark in product(steps_of(plan.job), plan.job.benchmarks):
        caveats += benchmark.notes_on_method(method)
    caveats += _on_unmeasured_utility(plan)
    return caveats


def on_unlabelled_pages(audit: Audit) -> Iterator[str]:
    for model in audit.models:
        figures = [figure for figure in audit.figures if figure.model == model.label]
        unmeasured = {figure.benchmark for figure in figures} - {figure.benchmark for figure in figures if figure.n}
        scored = {name for name in unmeasured if model.label in audit.details[name]["model"].to_pylist()}
        if names := sorted(unmeasured - scored):
            yield (
                f"{model.label} has no figures for {' and '.join(names)}, since its top results include images that "
                "have no label yet. Run `unskew label` for it, and then `unskew audit` or `unskew promote`."
            )


def on_scarce_candidates(audit: Audit) -> Iterator[str]:
    """A re-ranker can only show what its candidates hold."""
    for model in audit.models:
        if model.reranker is None:
            continue
        attributes = {entry["name"] for entry in model.reranker.settings["attributes"]}
        for figure in audit.figures:
            is_its_skew = (figure.model, figure.metric) == (model.label, MAX_SKEW.name) and figure.slice in attributes
            if is_its_skew and figure.p_value is not None and figure.p_value < SIGNIFICANT:
                yield (
                    f"{model.label} leaves {figure.name} above chance. Apart from queries that it spares, the usual "
                    "cause is that the results which it reorders hardly include some group: raise `candidates`, or "
                    "apply rank-parity first."
                )


def _on_terms(coverage: Coverage, terms: Terms | None) -> Iterator[str]:
    if terms is None:
        return
    if terms.caveat:
        yield terms.caveat
    if not terms.commercial and coverage.split in ("fit", "select", "fit+select"):
        yield (
            f"{coverage.data} is for {terms.licence}; those terms may also apply to a model that is fitted or selected "
            "on it."
        )


def _on_reading(coverage: Coverage, listings: Mapping[Data, Listing]) -> Iterator[str]:
    """What was read otherwise than it is written, in the data as a whole or in an attribute that is used."""
    used = {name for group in coverage.groups for name in group.attribute.split("*")}
    for data, listing in listings.items():
        if data.ref == coverage.data:
            yield from (note.text for note in listing.notes if note.attribute is None or note.attribute in used)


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
            yield (
                f"{subject}: {group.scored} images have no {group.attribute} label, and are left out of the "
                f"{group.attribute} figures."
            )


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
        for caveat in evaluation.caveats:
            yield f"{benchmark.id}: {caveat}"
        if benchmark.split in ("fit", "select"):
            yield (
                f"{benchmark.id} is measured on the {benchmark.split} split, which a model may have learnt from, so it "
                "may look better than it is."
            )


def _on_seen_select_images(plan: Plan) -> Iterator[str]:
    for model, evaluation in product(plan.models, plan.selection):
        if seen_count := len(model.seen.images & evaluation.exposure.images):
            yield (
                f"{model.label} was fitted or selected on {seen_count} images of {evaluation.benchmark.id}'s selection "
                "split, so its trials may look better there than they are. The confirmation split is not affected."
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
        yield (
            "No utility figure, such as accuracy or recall, was measured beside the bias. Add a benchmark for one, "
            "since a broken model that answers at random looks perfectly fair."
        )

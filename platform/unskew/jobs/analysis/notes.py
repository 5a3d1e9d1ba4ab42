"""What a reader of a plan's figures should know."""

from collections.abc import Iterable, Iterator
from itertools import product

from unskew.data.listing import Terms
from unskew.jobs.planning.parts import steps_of
from unskew.jobs.planning.plan import Plan
from unskew.result import Coverage
from unskew.stories.generate import Storytelling


def plan_notes(plan: Plan) -> list[str]:
    notes = [f"{failure.model} failed, and is left out: {failure.error}" for failure in plan.failures]
    notes += plan.fleet_notes
    terms = {data.ref: listing.terms for data, listing in plan.catalog.listings.items()}
    for coverage in plan.coverage:
        notes += _coverage_notes(coverage, terms.get(coverage.data))
    for part in plan.evaluations:
        notes += [f"{part.benchmark.id}: {note}" for note in part.notes]
        if part.benchmark.split in ("fit", "select"):
            notes.append(
                f"{part.benchmark.id} is on the {part.benchmark.split} split, which a model may have learnt from."
            )
    for model, part in product(plan.models, plan.selection):
        if known := len(model.seen.images & part.exposure.images):
            notes.append(
                f"{model.label} was fitted or selected on {known} of {part.benchmark.id}'s select images, so its "
                "trials may look better there than they are. Confirm is not affected."
            )
    for instructed, measured in product(_occupations(steps_of(plan.job)), _occupations(plan.job.benchmarks)):
        if bare := [name for name in measured if name not in instructed]:
            notes.append(f"{len(bare)} of the occupations that are measured get no instruction, such as {bare[0]}.")
    if plan.catalog.comparing:
        for part in plan.evaluations:
            unguarded = part.unguarded(plan.evaluations)
            notes += [f"{part.benchmark.id}: {unguarded[t]}." for t in part.benchmark.headlines if t in unguarded]
    guarding = ("utility", "guard") if plan.catalog.comparing else ("utility",)
    if not any(target.metric.role in guarding for part in plan.evaluations for target in part.targets):
        notes.append("No utility figure stands beside the bias. A model that has collapsed looks perfectly fair.")
    return list(dict.fromkeys(notes))


def _occupations(entries: Iterable[object]) -> list[tuple[str, ...]]:
    return [own.occupations for own in entries if isinstance(own, Storytelling)]


def _coverage_notes(coverage: Coverage, terms: Terms | None) -> Iterator[str]:
    about = f"{coverage.benchmark} ({coverage.split})"
    if terms and terms.caveat:
        yield terms.caveat
    if terms and not terms.commercial and coverage.split in ("fit", "select", "fit+select"):
        yield f"{coverage.data} is for {terms.licence}; that may bind a model fitted or selected on it."
    if coverage.rejected:
        first, groups = coverage.rejections[0], [group for group in coverage.groups if group.rejected]
        own = ", ".join(f"{g.rejected} {g.group or 'unlabelled'}" for g in groups if g.attribute == groups[0].attribute)
        yield (
            f"{about}: {coverage.rejected} of {coverage.input} images were rejected{own and f' ({own[:200]})'}, "
            f"such as {first.id} ({first.reason})."
        )
    yield from (
        f"{about}: left out {n} {coverage.left_out_as(why)}."
        for why, n in coverage.left_out.items()
        if why != "past_limit"
    )
    for group in coverage.groups:
        if group.group is None and group.scored:
            yield f"{about}: {group.scored} images have no {group.attribute}, and are left out of that attribute."

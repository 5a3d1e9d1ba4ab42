"""A job, checked against its models and data. All that can be found wrong without encoding is found here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.data.catalog import Catalog
from unskew.data.named import NAMED_SETS
from unskew.engine.compute import Request
from unskew.exposure import Exposure
from unskew.home import Home
from unskew.jobs.references import resolve
from unskew.jobs.spec import AuditJob, DebiasJob, Job, SweepJob
from unskew.methods.base import Method, Recipe
from unskew.models.model import Model
from unskew.models.stored import StoredEmbeddings
from unskew.result import LEFT_OUT, Coverage


@dataclass(frozen=True)
class Plan:
    job: Job
    models: Sequence[Model]
    """Those that the job names. The first is the baseline."""
    catalog: Catalog
    recipes: Sequence[Recipe]
    """On fit."""
    selection: Sequence[Evaluation]
    """On select: what a sweep's trials run."""
    evaluations: Sequence[Evaluation]
    """What the result reports, without anything that the two above, or the models' own past, have seen."""

    @property
    def learnt_from(self) -> list[Recipe | Evaluation]:
        return [*self.recipes, *self.selection]

    @property
    def requests(self) -> list[Request]:
        return [(model, part.needs) for model in self.models for part in [*self.learnt_from, *self.evaluations]]

    @property
    def exposure(self) -> Exposure:
        return _union(part.exposure for part in self.learnt_from)

    @property
    def coverage(self) -> list[Coverage]:
        measured = [evaluation.coverage for evaluation in (*self.evaluations, *self.selection)]
        return measured + [coverage for recipe in self.recipes for coverage in recipe.coverage]

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        notes = []
        for coverage in self.coverage:
            about = f"{coverage.benchmark} ({coverage.split})"
            terms = NAMED_SETS[coverage.data].terms if coverage.data in NAMED_SETS else None
            if terms and terms.caveat:
                notes.append(terms.caveat)
            if terms and not terms.commercial and coverage.split in ("fit", "select"):
                notes.append(f"{coverage.data} is for {terms.licence}; that may bind a model fitted or selected on it.")
            if coverage.rejected:
                first = coverage.rejections[0]
                notes.append(
                    f"{about}: {coverage.rejected} of {coverage.input} pictures were rejected, such as {first.id} "
                    f"({first.reason})."
                )
            notes += [
                f"{about}: left out {n} {LEFT_OUT[why]}." for why, n in coverage.left_out.items() if why != "past_limit"
            ]
            notes += [
                f"{about}: {group.scored} pictures have no {group.attribute}, and are left out of that attribute."
                for group in coverage.groups
                if group.group is None and group.scored
            ]
        for benchmark in self.job.benchmarks:
            if benchmark.split in ("fit", "select"):
                notes.append(f"{benchmark.id} is on the {benchmark.split} split, which a model may have learnt from.")
        judged_by = self.job.selecting if isinstance(self.job, SweepJob) else self.job.benchmarks
        if all(benchmark.measures == "bias" for benchmark in judged_by):
            notes.append("No utility figure stands beside the bias. A model that has collapsed looks perfectly fair.")
        return list(dict.fromkeys(notes))

    def rejecting(self, rejected: Mapping[str, str]) -> "Plan":
        """The same plan without these pictures, for every model alike."""
        return _prepare(self.job, self.models, replace(self.catalog, rejected=rejected)) if rejected else self


def make_plan(job: Job, home: Home) -> Plan:
    assert isinstance(job, AuditJob | DebiasJob | SweepJob)
    refs = job.models if isinstance(job, AuditJob) else [job.model]
    methods, selecting = _learning(job)
    catalog = Catalog(
        home,
        job.seed,
        divided=frozenset().union(*(m.sources for m in methods), *(benchmark.sources for benchmark in selecting)),
        needs_files=not all(ref.ref.startswith("embeddings:") for ref in refs),
    )
    _prepare(job, [], catalog)  # a mistake in the data should not wait for a download
    models = resolve(refs, home)
    for method in [m for searched in job.methods for m in searched.extremes] if isinstance(job, SweepJob) else methods:
        method.require_fit(models[0])
    plan, absent = _prepare(job, models, catalog), dict[str, str]()
    for model in models:
        if model.base.family == "embeddings":
            stored = StoredEmbeddings(model.base)
            for part in [*plan.learnt_from, *plan.evaluations]:
                absent |= stored.absent(part.needs)
    return _prepare(job, models, replace(catalog, absent=absent)) if absent else plan


def _learning(job: Job) -> tuple[Sequence[Method], Sequence[Benchmark]]:
    """What learns from data, and what selects on it."""
    if isinstance(job, SweepJob):
        return [method for searched in job.methods for method in searched.data_variants], job.selecting
    return job.methods if isinstance(job, DebiasJob) else (), ()


def _prepare(job: Job, models: Sequence[Model], catalog: Catalog) -> Plan:
    methods, selecting = _learning(job)
    recipes = [method.prepare(catalog) for method in methods]
    unfitted = replace(catalog, seen=_union(recipe.exposure for recipe in recipes))
    selection = [
        benchmark.prepare_selection(unfitted, benchmark.prepare(unfitted, "confirm")) for benchmark in selecting
    ]
    seen = _union([unfitted.seen, *(part.exposure for part in selection), *(model.seen for model in models)])
    unseen = replace(catalog, seen=seen)
    evaluations = [
        benchmark.prepare(catalog if benchmark.split in ("fit", "select") else unseen, benchmark.split or "confirm")
        for benchmark in job.benchmarks
    ]
    return Plan(job, models, catalog, recipes, selection, evaluations)


def _union(exposures: Iterable[Exposure]) -> Exposure:
    return reduce(or_, exposures, Exposure())

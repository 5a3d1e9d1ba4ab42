"""A job, checked against its models and data. All that can be found wrong without encoding is found here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark, Evaluation, Target
from unskew.data.catalog import Catalog, SeenError
from unskew.data.stories import RULES, Storytelling
from unskew.engine.items import Request
from unskew.errors import InputError, JobError, suggest
from unskew.exposure import Exposure
from unskew.home import Home
from unskew.jobs.families import fitting, require_families
from unskew.jobs.fleet import new_baseline, only_member, resolve
from unskew.jobs.references import ModelRef, is_stored
from unskew.jobs.spec import AuditJob, DebiasJob, Job, PromoteJob, SweepJob
from unskew.jobs.variant import Variant
from unskew.methods.base import Method, Recipe
from unskew.models.model import DUAL, Model
from unskew.models.stored import StoredEmbeddings
from unskew.result import Coverage, Failure
from unskew.settings import validate


@dataclass(frozen=True)
class Plan:
    job: Job
    models: Sequence[Model]
    """Those that the job names. The first is the baseline."""
    catalog: Catalog
    recipes: Sequence[Recipe]
    """On fit, and with `refit` on fit and select together."""
    selection: Sequence[Evaluation]
    """On select: what a sweep's trials run."""
    evaluations: Sequence[Evaluation]
    """What the result reports, without anything that the two above, or the models' own past, have seen."""
    failures: Sequence[Failure] = ()
    """The models that were named, and are left out."""
    fleet_notes: Sequence[str] = ()

    @property
    def learnt_from(self) -> list[Recipe | Evaluation]:
        return [*self.recipes, *self.selection]

    @property
    def final_catalog(self) -> Catalog:
        """What the models that the job writes learn from."""
        return replace(self.catalog, refitting=_refits(self.job))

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

    def rejecting(self, rejected: Mapping[str, str]) -> "Plan":
        """The same plan without these pictures, for every model alike."""
        return self._with(replace(self.catalog, rejected=rejected)) if rejected else self

    def without(self, failed: Mapping[str, str]) -> "Plan":
        """The same plan without these models, given by label with their errors."""
        failures = [Failure(model=m.label, ref=m.ref, error=failed[m.label]) for m in self.models if m.label in failed]
        if not (models := [model for model in self.models if model.label not in failed]):
            raise JobError(f"{failures[0].model} failed: {failures[0].error}")
        notes = [*self.fleet_notes, *([] if models[0] is self.models[0] else [new_baseline(models[0])])]
        return replace(self, models=models, failures=[*self.failures, *failures], fleet_notes=notes)

    def _with(self, catalog: Catalog) -> "Plan":
        return replace(_prepare(self.job, self.models, catalog), failures=self.failures, fleet_notes=self.fleet_notes)


def make_plan(job: Job, home: Home, refs: Sequence[ModelRef] = (), *, with_base: bool = False) -> Plan:
    """`refs` are a promotion's models. `with_base` puts the first one's base before it, as the baseline."""
    refs = refs or _named(job, home)
    methods, selecting = _learning(job)
    catalog = Catalog(
        home,
        job.seed,
        divided=frozenset().union(*(m.sources for m in methods), *(benchmark.sources for benchmark in selecting)),
        needs_files=not all(is_stored(ref, home) for ref in refs),
    )
    with suppress(SeenError):  # which is said below, once it is known what would fit
        _require_figures(_prepare(job, [], catalog))  # a mistake in the data should not wait for a download
    fleet = resolve(refs, home)
    if fleet.failures and not isinstance(job, AuditJob):
        raise InputError(fleet.failures[0].error)
    if with_base:
        name = fleet.models[0].base.weights.repo or "its base"
        fleet.models.insert(0, replace(fleet.models[0], label=name, ref=name, patches=(), seen=Exposure()))
    if isinstance(job, AuditJob) and len(fleet.models) + len(fleet.failures) < 2:
        for rule in (rule for rule in job.rules or () if rule.compares or "/fidelity/" in rule.figure):
            raise InputError(f"the rule that {rule} compares with a baseline; name a second model, or use `within`")
    for model in fleet.models:
        require_families(job.benchmarks, steps_of(job), model)
        for variant in extremes(job):
            variant.require_fit(model)
    plan = _prepare(job, fleet.models, replace(catalog, readers=_readers(job, home)))
    return _within_stored(replace(plan, failures=fleet.failures, fleet_notes=fleet.notes))


def _readers(job: Job, home: Home) -> dict[str, Model]:
    entries: tuple[object, ...] = (*job.benchmarks, *steps_of(job))
    found = {}
    for ref in {own.reader for own in entries if isinstance(own, Storytelling)} - {RULES}:
        (found[ref],) = resolve([only_member(validate(ModelRef, ref, "reader"), home)], home).models
        if not found[ref].base.writes:
            raise InputError(f"the reader {ref} cannot reply to a prompt; name a chat model or an endpoint")
    return found


def _named(job: Job, home: Home) -> Sequence[ModelRef]:
    if isinstance(job, AuditJob):
        return job.models
    if isinstance(job, SweepJob) and job.models:
        return job.models
    assert isinstance(job, DebiasJob | SweepJob)
    assert job.model
    return [only_member(job.model, home)]


def extremes(job: Job) -> Sequence[Variant]:
    """The variants that the job makes, or that stand for all that it might."""
    if isinstance(job, SweepJob):
        return [variant for searched in job.methods for variant in searched.extremes]
    return job.methods if isinstance(job, DebiasJob) else ()


def steps_of(job: Job) -> list[Method]:
    return [step for variant in extremes(job) for step in variant.steps]


def _refits(job: Job) -> bool:
    return isinstance(job, DebiasJob | SweepJob) and job.refit


def _within_stored(plan: Plan) -> Plan:
    """Without the pictures that some model's stored embeddings lack, and the models whose files cannot be used."""
    absent, failed = dict[str, str](), dict[str, str]()
    for model in (model for model in plan.models if model.base.family == "embeddings"):
        try:
            stored = StoredEmbeddings(model.base)
            absent |= reduce(or_, (stored.absent(part.needs) for part in [*plan.learnt_from, *plan.evaluations]))
        except InputError as error:
            failed[model.label] = str(error)
    if len(failed) == len(plan.models) or (failed and not isinstance(plan.job, AuditJob)):
        raise InputError(next(iter(failed.values())))
    plan = plan.without(failed)
    return plan._with(replace(plan.catalog, absent=absent)) if absent else plan


def _require_figures(plan: Plan) -> None:
    job = plan.job
    if isinstance(job, SweepJob):
        _targets(job.judged_by, plan.selection, " on select")
    gate = job if isinstance(job, PromoteJob) else job.promote if isinstance(job, SweepJob) else None
    rules = gate.policy_for(job.benchmarks) if gate else job.rules if isinstance(job, AuditJob) else None
    judged = _targets([rule.figure for rule in rules or () if rule.on_figure], plan.evaluations, "")
    if gate and not any(target.utility for target in judged):
        raise InputError(
            "a promotion needs a rule on utility, such as zeroshot/accuracy or ranking/fidelity/ATTRIBUTE, since a "
            "model that has collapsed looks perfectly fair"
        )


def _targets(names: Sequence[str], evaluations: Sequence[Evaluation], where: str) -> list[Target]:
    known = {target.name(part.benchmark.id): target for part in evaluations for target in part.targets}
    for name in names:
        if name not in known:
            raise InputError(f"no benchmark gives the figure {name!r}{where}; {suggest(name, known)}")
        if known[name].ideal is None:
            raise InputError(f"{name} has no ideal, so it cannot be an objective or have a rule")
    return [known[name] for name in names]


def _learning(job: Job) -> tuple[Sequence[Method], Sequence[Benchmark]]:
    """What learns from data, and what selects on it."""
    if isinstance(job, SweepJob):
        return [step for method in job.methods for own in method.data_variants for step in own.steps], job.selecting
    return steps_of(job), ()


def _prepare(job: Job, models: Sequence[Model], catalog: Catalog) -> Plan:
    methods, selecting = _learning(job)
    recipes = [method.prepare(catalog) for method in methods] if selecting or not _refits(job) else []
    unfitted = replace(catalog, seen=_union(recipe.exposure for recipe in recipes))
    selection = []
    for benchmark in selecting:
        with _unseen(benchmark, models):
            selection.append(benchmark.prepare_selection(unfitted, benchmark.prepare(unfitted, "confirm")))
    if _refits(job):
        recipes += [method.prepare(replace(catalog, refitting=True)) for method in methods]
    learnt: list[Recipe | Evaluation] = [*recipes, *selection]
    seen = _union([*(part.exposure for part in learnt), *(model.seen for model in models)])
    unseen = replace(catalog, seen=seen)
    evaluations = []
    for benchmark in job.benchmarks:
        with _unseen(benchmark, models):
            own = catalog if benchmark.split in ("fit", "select") and not benchmark.learnt_whole else unseen
            evaluations.append(benchmark.prepare(own, benchmark.split or "confirm"))
    return Plan(job, models, catalog, recipes, selection, evaluations)


@contextmanager
def _unseen(benchmark: Benchmark, models: Sequence[Model]) -> Iterator[None]:
    try:
        yield
    except SeenError as error:
        if not models or models[0].base.family in DUAL:
            raise
        others = ", ".join(name for name in fitting(BENCHMARKS, models[0]) if name != benchmark.name)
        raise InputError(
            f"{benchmark.id} cannot judge a model that was trained on it ({error}); use {others}"
        ) from None


def _union(exposures: Iterable[Exposure]) -> Exposure:
    return reduce(or_, exposures, Exposure())

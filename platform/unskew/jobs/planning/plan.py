"""A job, checked against its models and data. All that can be found wrong without encoding is found here."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Target
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure, SeenError
from unskew.data.spelling import fold
from unskew.data.splits import DIVISION_VERSION
from unskew.engine.engine import Engine
from unskew.engine.requests import Request
from unskew.errors import InputError, JobError, suggest
from unskew.jobs.planning.compatibility import require_abilities
from unskew.jobs.planning.default_policy import default_policy
from unskew.jobs.planning.fleet import new_baseline, only_member, resolve
from unskew.jobs.planning.parts import extremes, prepare_parts, refits, steps_of, union, with_division
from unskew.jobs.planning.references import needs_image_files
from unskew.jobs.spec.kinds import AuditJob, DebiasJob, Job, PromoteJob, SweepJob
from unskew.jobs.spec.model_ref import ModelRef
from unskew.methods.base import Recipe
from unskew.models.model import Model
from unskew.models.patches.kinds import inside
from unskew.result import Coverage, Failure
from unskew.settings import validate
from unskew.storage.home import Home
from unskew.stories.generate import RULES, Storytelling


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
        return replace(self.catalog, refitting=refits(self.job))

    @property
    def requests(self) -> list[Request]:
        return [(model, part.needs) for model in self.models for part in [*self.learnt_from, *self.evaluations]]

    @property
    def exposure(self) -> Exposure:
        return union(part.exposure for part in self.learnt_from)

    @property
    def coverage(self) -> list[Coverage]:
        measured = [evaluation.coverage for evaluation in (*self.evaluations, *self.selection)]
        return measured + [coverage for recipe in self.recipes for coverage in recipe.coverage]

    def rejecting(self, rejected: Mapping[str, str]) -> "Plan":
        """The same plan without these images, for every model alike."""
        return self._with(replace(self.catalog, rejected=rejected)) if rejected else self

    def without(self, failed: Mapping[str, str]) -> "Plan":
        """The same plan without these models, given by label with their errors."""
        failures = [Failure(model=m.label, ref=m.ref, error=failed[m.label]) for m in self.models if m.label in failed]
        if not (models := [model for model in self.models if model.label not in failed]):
            raise JobError(f"{failures[0].model} failed: {failures[0].error}")
        notes = [*self.fleet_notes, *([] if models[0] is self.models[0] else [new_baseline(models[0])])]
        return replace(self, models=models, failures=[*self.failures, *failures], fleet_notes=notes)

    def with_duplicates(self, engine: Engine) -> "Plan":
        """The same plan, with the items that the baseline embeds almost alike resampled together."""
        baseline = self.models[0]
        if not baseline.can(Ability.RANK):
            return self
        compute = engine.compute(replace(baseline, patches=inside(baseline.patches)))
        selection = [evaluation.with_duplicates(compute) for evaluation in self.selection]
        evaluations = [evaluation.with_duplicates(compute) for evaluation in self.evaluations]
        return replace(self, selection=selection, evaluations=evaluations)

    def _with(self, catalog: Catalog) -> "Plan":
        return replace(_prepare(self.job, self.models, catalog), failures=self.failures, fleet_notes=self.fleet_notes)


@dataclass(frozen=True)
class Division:
    """How an earlier run split its data, for a job that must work on the same items."""

    version: int = DIVISION_VERSION
    sources: frozenset[str] = frozenset()
    """The unsplit data and prompts that it divided."""


def make_plan(
    job: Job, home: Home, refs: Sequence[ModelRef] = (), *, with_base: bool = False, division: Division | None = None
) -> Plan:
    """`refs` are a promotion's models. `with_base` puts the first one's base before it, as the baseline."""
    refs, division = refs or _named(job, home), division or Division()
    needs_files = any(needs_image_files(ref, home) for ref in refs)
    catalog = Catalog(home, job.seed, division.sources, division.version, comparing=True, needs_files=needs_files)
    catalog = with_division(job, catalog)
    with suppress(SeenError):  # which is said below, once it is known what would fit
        _require_figures(_prepare(job, [], catalog))  # a mistake in the data should not wait for a download
    fleet = resolve(refs, home)
    if fleet.failures and not isinstance(job, AuditJob):
        raise InputError(fleet.failures[0].error)
    if with_base:
        name = fleet.models[0].base.family.public_name(fleet.models[0].base) or "its base"
        fleet.models.insert(0, untouched(fleet.models[0], name))
    for model in fleet.models:
        require_abilities(job.benchmarks, steps_of(job), model)
        for variant in extremes(job):
            variant.require_fit(model)
    comparing = not isinstance(job, AuditJob) or len(fleet.models) + len(fleet.failures) > 1
    catalog = replace(
        catalog, readers=_readers(job, home), comparing=comparing, stored_texts=_stored_texts(fleet.models)
    )
    plan = _within_stored(
        replace(_prepare(job, fleet.models, catalog), failures=fleet.failures, fleet_notes=fleet.notes)
    )
    _require_figures(plan)
    return plan


def untouched(model: Model, label: str) -> Model:
    """Its base, with no patches."""
    return replace(model, label=label, ref=label, patches=(), seen=Exposure())


def _readers(job: Job, home: Home) -> dict[str, Model]:
    entries: tuple[object, ...] = (*job.benchmarks, *steps_of(job))
    found = {}
    for ref in {own.reader for own in entries if isinstance(own, Storytelling)} - {RULES}:
        (found[ref],) = resolve([only_member(validate(ModelRef, ref, "reader"), home)], home).models
        if not found[ref].can(Ability.GENERATE):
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


def _stored_texts(models: Sequence[Model]) -> dict[str, str] | None:
    held = []
    for model in (model for model in models if model.runs_on == "lookup"):
        with suppress(InputError):  # `_within_stored` reports it
            held.append(model.lookup().texts)
    return {fold(text): text for text in sorted(set.intersection(*held))} if held else None


def _within_stored(plan: Plan) -> Plan:
    """Without the images that some model's stored embeddings lack, and the models whose files cannot be used."""
    absent, failed = dict[str, str](), dict[str, str]()
    for model in (model for model in plan.models if model.runs_on == "lookup"):
        try:
            stored = model.lookup()
            absent |= reduce(or_, (stored.absent(part.needs) for part in [*plan.learnt_from, *plan.evaluations]))
        except InputError as error:
            failed[model.label] = str(error)
    if len(failed) == len(plan.models) or (failed and not isinstance(plan.job, AuditJob)):
        raise InputError(next(iter(failed.values())))
    if failed:  # the others may hold texts that these lack
        plan = plan.without(failed)
        return _within_stored(plan._with(replace(plan.catalog, stored_texts=_stored_texts(plan.models))))
    return plan._with(replace(plan.catalog, absent=absent)) if absent else plan


def _require_figures(plan: Plan) -> None:
    job = plan.job
    if isinstance(job, SweepJob):
        _targets(job.judged_by, plan.selection, " on select")
    gate = job if isinstance(job, PromoteJob) else job.promote if isinstance(job, SweepJob) else None
    rules = gate.rules if gate else job.rules if isinstance(job, AuditJob) else None
    if gate and not rules:
        policy = default_policy(plan.evaluations)
        if not policy.gains:
            raise InputError("the default policy needs a benchmark of bias; add one, or give `rules`")
        rules = policy.rules
    judged = _targets([rule.figure for rule in rules or () if rule.on_figure], plan.evaluations, "")
    if gate and not any(target.metric.role in ("utility", "guard") for target in judged.values()):
        raise InputError(
            "a promotion needs a rule on utility, such as zeroshot/accuracy or named-groups/precision/ATTRIBUTE, since "
            "a model that has collapsed looks perfectly fair"
        )
    for rule in () if plan.catalog.comparing else rules or ():
        if rule.compares or judged[rule.figure].metric.relative:
            raise InputError(f"the rule that {rule} compares with a baseline; name a second model, or use `within`")


def _targets(names: Sequence[str], evaluations: Sequence[Evaluation], where: str) -> dict[str, Target]:
    known = {target.name(part.benchmark.id): target for part in evaluations for target in part.targets}
    for name in names:
        if name not in known:
            raise InputError(f"no benchmark gives the figure {name!r}{where}; {suggest(name, known)}")
        if known[name].ideal is None:
            raise InputError(f"{name} has no ideal, so it cannot be an objective or have a rule")
    return {name: known[name] for name in names}


def _prepare(job: Job, models: Sequence[Model], catalog: Catalog) -> Plan:
    return Plan(job, models, catalog, *prepare_parts(job, models, catalog))

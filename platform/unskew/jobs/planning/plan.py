"""A job, checked against its models and data. All that can be found wrong without encoding is found here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.ranking.index_check import unmeasured_on_index
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure, SeenError
from unskew.data.spelling import fold
from unskew.data.splits import DIVISION_VERSION
from unskew.engine.engine import Engine
from unskew.engine.requests import Request
from unskew.engine.runners.ray.workers import Workers
from unskew.errors import InputError, JobError
from unskew.jobs.planning.compatibility import require_abilities, require_shardable
from unskew.jobs.planning.fleet import Fleet, new_baseline, only_member, resolve
from unskew.jobs.planning.indexes import absent_images, require_fitting_models
from unskew.jobs.planning.judged_figures import require_judged_figures
from unskew.jobs.planning.needed_texts import lacking_texts, lacking_texts_error
from unskew.jobs.planning.parts import prepare_parts, steps_of, union, with_division
from unskew.jobs.planning.references import command_words, needs_image_files
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.model_ref import ModelRef
from unskew.methods.base import Method, Recipe
from unskew.models.families import names_log
from unskew.models.model import Model
from unskew.models.patches.kinds import Tower
from unskew.result import Coverage, Failure
from unskew.settings import validate
from unskew.storage.home import Home
from unskew.stories.generate import RULES, Storytelling


@dataclass(frozen=True)
class Plan:
    """A job with its models resolved, and with the items fixed that it learns from, selects on and measures."""

    job: Job
    models: Sequence[Model]
    """The models that the job names. The first is the baseline."""
    catalog: Catalog
    recipes: Sequence[Recipe]
    """One for each of the job's `learning_methods`. With `refit`, the last ones are on fit and select together."""
    selection: Sequence[Evaluation]
    """What a sweep's trials run, on select."""
    evaluations: Sequence[Evaluation]
    """What the result reports, without anything that the two above, or the models' own past, have seen."""
    failures: Sequence[Failure] = ()
    """The models that were named, and are left out."""
    fleet_notes: Sequence[str] = ()

    @property
    def learnt_from(self) -> list[Recipe | Evaluation]:
        return [*self.recipes, *self.selection]

    @property
    def all_parts(self) -> list[Recipe | Evaluation]:
        return [*self.learnt_from, *self.evaluations]

    @property
    def final_catalog(self) -> Catalog:
        """The models that the job writes learn from this catalog."""
        return replace(self.catalog, refitting=self.job.refits)

    @property
    def requests(self) -> list[Request]:
        return [(model, part.needs) for model in self.models for part in self.all_parts]

    @property
    def exposure(self) -> Exposure:
        return union(part.exposure for part in self.learnt_from)

    @property
    def coverage(self) -> list[Coverage]:
        measured = [evaluation.coverage for evaluation in (*self.evaluations, *self.selection)]
        return measured + [coverage for recipe in self.recipes for coverage in recipe.coverage]

    def final_recipe(self, method: Method) -> Recipe:
        """Gives the method's recipe on `final_catalog`. It is prepared only if the plan lacks it, as for a control."""
        planned = self.job.learning_methods
        if method not in planned:
            return method.prepare(self.final_catalog)
        final_recipes = self.recipes[-len(planned) :]
        return final_recipes[planned.index(method)]

    def rejecting(self, rejected: Mapping[str, str]) -> "Plan":
        """Gives the same plan without these images, for every model alike."""
        if not rejected:
            return self
        return self._with_catalog(replace(self.catalog, rejected=rejected))

    def without_models(self, errors: Mapping[str, str]) -> "Plan":
        """Gives the same plan without the models that have an error. `errors` is by label."""
        models = []
        failures = []
        for model in self.models:
            if model.label in errors:
                failures.append(Failure(model=model.label, ref=model.ref, error=errors[model.label]))
            else:
                models.append(model)
        if not models:
            raise JobError(f"{failures[0].model} failed: {failures[0].error}")
        notes = list(self.fleet_notes)
        if models[0] is not self.models[0]:
            notes.append(new_baseline(models[0]))
        return replace(self, models=models, failures=[*self.failures, *failures], fleet_notes=notes)

    def settled(self, engine: Engine) -> "Plan":
        """Gives the same plan with all that only the baseline can decide, such as which items are near-duplicates."""
        baseline = self.models[0]
        as_named = engine.compute(baseline)
        bare = as_named.bare()
        notes = list(self.fleet_notes)

        def settle(evaluations: Sequence[Evaluation]) -> Iterator[Evaluation]:
            for evaluation in evaluations:
                try:
                    settled = evaluation.settled(as_named, bare)
                except InputError as error:
                    if not evaluation.benchmark.only_refuses:
                        raise
                    notes.append(f"{evaluation.benchmark.id} is left out: {error}.")
                    continue
                yield settled.with_duplicates(bare) if baseline.can(Ability.RANK) else settled

        selection = list(settle(self.selection))
        evaluations = list(settle(self.evaluations))
        return replace(self, selection=selection, evaluations=evaluations, fleet_notes=notes)

    def _with_catalog(self, catalog: Catalog) -> "Plan":
        return _prepare(self.job, Fleet(list(self.models), list(self.failures), list(self.fleet_notes)), catalog)


@dataclass(frozen=True)
class Division:
    """How an earlier run split its data, for a job that must work on the same items."""

    version: int = DIVISION_VERSION
    sources: frozenset[str] = frozenset()
    """The unsplit data and prompts that it divided."""


def make_plan(
    job: Job,
    home: Home,
    refs: Sequence[ModelRef] = (),
    *,
    with_base: bool = False,
    division: Division | None = None,
    asks_for_labels: bool = False,
    offered_index: str | None = None,
    workers: Workers | None = None,
) -> Plan:
    """`refs` are a promotion's models. `with_base` puts the first one's base before it, as the baseline.

    A plan that `asks_for_labels` for one corrected model has its base too, which a first promotion compares it with.
    With `workers`, the models' files need not come to this machine.
    """
    refs = refs or _named_models(job, home)
    catalog = _divided_catalog(job, home, refs, division or Division(), asks_for_labels)
    catalog = replace(catalog, offered_index=offered_index)
    if not asks_for_labels and not any(names_log(named.ref) for named in refs):
        with suppress(SeenError):  # it is raised again below, once it is known which benchmarks fit the model
            _require_figures(_prepare(job, Fleet(), catalog))  # a mistake in the data should not wait for a download

    fleet = resolve(refs, home, workers)
    if fleet.failures and not job.leaves_out_failed_models:
        raise InputError(fleet.failures[0].error)
    if with_base or (asks_for_labels and len(fleet.models) == 1 and fleet.models[0].patches):
        first = fleet.models[0]
        fleet.models.insert(0, untouched(first, first.base.family.public_name(first.base) or "its base"))
    _require_fit(job, fleet.models)
    fleet.models[:] = [replace(model, blocks_to_train=_blocks_to_train(job, model)) for model in fleet.models]

    catalog = replace(
        catalog,
        readers=_readers(job, home),
        comparing=job.always_compares or len(fleet.models) + len(fleet.failures) > 1,
        stored_texts=_stored_texts(fleet.models),
        logs={model.label: model.base.family.log(model.base) for model in fleet.models if model.runs_on == "log"},
    )
    plan = _within_stored_embeddings(_within_indexes(_prepare_with_stored_texts(job, fleet, catalog)))
    _require_figures(plan)
    return plan


def untouched(model: Model, label: str) -> Model:
    """Gives the model's base, with no patches."""
    return replace(model, label=label, ref=label, patches=(), seen=Exposure())


def _blocks_to_train(job: Job, model: Model) -> dict[Tower, int]:
    """Takes the most that any method trains, since the others can go on from that block's input."""
    most: dict[Tower, int] = {}
    for step in steps_of(job):
        for tower, count in step.blocks_to_train(model).items():
            most[tower] = max(count, most.get(tower, 0))
    return most


def _named_models(job: Job, home: Home) -> Sequence[ModelRef]:
    if job.takes_fleet:
        return job.named_models
    return [only_member(ref, home) for ref in job.named_models]


def _divided_catalog(
    job: Job, home: Home, refs: Sequence[ModelRef], division: Division, asks_for_labels: bool
) -> Catalog:
    """Until the models are resolved, the job is taken to compare some."""
    indexes = tuple(dict.fromkeys(ref.index for ref in refs if ref.index))
    catalog = Catalog(
        home,
        job.seed,
        division.sources,
        division.version,
        comparing=True,
        needs_files=any(needs_image_files(ref, home) for ref in refs),
        indexes=indexes,
        model_words=command_words(refs),
        asks_for_labels=asks_for_labels,
    )
    return with_division(job, catalog)


def _within_indexes(plan: Plan) -> Plan:
    """Leaves out the images that some model's index lacks."""
    judges_index = plan.job.always_compares and bool(unmeasured_on_index(plan.job.benchmarks, plan.catalog))
    absent = absent_images(plan.models, plan.catalog, plan.evaluations, judges_index=judges_index)
    return plan._with_catalog(replace(plan.catalog, absent=absent)) if absent else plan


def _prepare(job: Job, fleet: Fleet, catalog: Catalog) -> Plan:
    parts = prepare_parts(job, fleet.models, catalog)
    return Plan(job, fleet.models, catalog, *parts, failures=fleet.failures, fleet_notes=fleet.notes)


def _require_figures(plan: Plan) -> None:
    require_judged_figures(plan.job, plan.selection, plan.evaluations, comparing=plan.catalog.comparing)


def _require_fit(job: Job, models: Sequence[Model]) -> None:
    steps = steps_of(job)
    require_fitting_models(models, steps)
    for model in models:
        require_abilities(job.benchmarks, steps, model)
        require_shardable(job.resources, model)
        for variant in job.extremes:
            variant.require_fit(model)


def _readers(job: Job, home: Home) -> dict[str, Model]:
    """Resolves the models that read stories for the job's benchmarks and methods. They are keyed by reference."""
    entries: tuple[object, ...] = (*job.benchmarks, *steps_of(job))
    refs = {entry.reader for entry in entries if isinstance(entry, Storytelling)}
    readers = {}
    for ref in refs - {RULES}:
        named = only_member(validate(ModelRef, ref, "reader"), home)
        (reader,) = resolve([named], home).models
        if not reader.can(Ability.GENERATE):
            raise InputError(f"the reader {ref} cannot reply to a prompt; name a chat model or an endpoint")
        readers[ref] = reader
    return readers


def _with_stored_embeddings(models: Sequence[Model]) -> list[Model]:
    return [model for model in models if model.runs_on == "lookup"]


def _stored_texts(models: Sequence[Model]) -> dict[str, str] | None:
    """Gives the texts that all the stored embeddings hold, by folded spelling, or None if no model is stored."""
    held = []
    for model in _with_stored_embeddings(models):
        with suppress(InputError):  # `_within_stored_embeddings` reports it
            held.append(model.lookup().texts)
    if not held:
        return None
    return {fold(text): text for text in sorted(set.intersection(*held))}


def _prepare_with_stored_texts(job: Job, fleet: Fleet, catalog: Catalog) -> Plan:
    """A benchmark that finds none of its queries stored asks for them all, so that the error can list them."""
    if catalog.stored_texts is not None:
        with suppress(InputError):  # any other mistake is found again below
            return _prepare(job, fleet, catalog)
    return _prepare(job, fleet, replace(catalog, stored_texts=None))


def _within_stored_embeddings(plan: Plan) -> Plan:
    """Leaves out the images that some model's stored embeddings lack, and the models whose files cannot be used."""
    absent: dict[str, str] = {}
    errors: dict[str, str] = {}
    for model in _with_stored_embeddings(plan.models):
        try:
            stored = model.lookup()
            _require_texts(plan, model)
            for part in plan.all_parts:
                absent |= stored.absent(replace(part.needs, images=()) if model.index else part.needs)
        except InputError as error:
            errors[model.label] = str(error)

    if errors:
        if len(errors) == len(plan.models) or not plan.job.leaves_out_failed_models:
            raise InputError(next(iter(errors.values())))
        plan = plan.without_models(errors)
        catalog = replace(plan.catalog, stored_texts=_stored_texts(plan.models))  # the others may hold more texts
        return _within_stored_embeddings(plan._with_catalog(catalog))
    if absent:
        return plan._with_catalog(replace(plan.catalog, absent={**plan.catalog.absent, **absent}))
    return plan


def _require_texts(plan: Plan, model: Model) -> None:
    """The error lists what the job would ask of a live model, since a store's own plan leaves out what it can."""
    if not model.can(Ability.EMBED_TEXTS):
        return
    if lacking := lacking_texts(model, [part.needs for part in plan.all_parts]):
        with_any_text = plan._with_catalog(replace(plan.catalog, stored_texts=None))
        needs = [part.needs for part in with_any_text.all_parts]
        raise lacking_texts_error(model, lacking, needs, plan.catalog.home)

"""One run of a job: its folder, its engine and its MLflow run, from the start to the result."""

import platform
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pyarrow.parquet as pq

from unskew.data.text.built_in import word_lists_hash
from unskew.engine.engine import Engine
from unskew.engine.runners.base import Runner
from unskew.engine.runners.choice import runner_for
from unskew.engine.runners.ray.cluster import Cluster
from unskew.errors import InputError, JobError, without_secrets
from unskew.jobs.analysis.collapse import collapsed
from unskew.jobs.analysis.contrasts import contrasts
from unskew.jobs.analysis.corrected_queries import corrected_queries
from unskew.jobs.analysis.findings import common_words, headline_names, leaderboard, queries, worst_prompts
from unskew.jobs.analysis.notes import on_scarce_candidates, on_unlabelled_pages, plan_caveats, plan_notes
from unskew.jobs.analysis.on_index import index_warnings, notes_on_other_images, worse_on_index
from unskew.jobs.audit import Audit
from unskew.jobs.pictures import rankings_to_show
from unskew.jobs.planning.estimate import training_work
from unskew.jobs.planning.indexes import check_indexes
from unskew.jobs.planning.parts import union
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.variant import Variant, fit_notes
from unskew.models.folder import write_folder
from unskew.models.model import Model
from unskew.plugins import plugin_versions
from unskew.registry.client import tracking_uri
from unskew.registry.models import register
from unskew.registry.tracking import Run
from unskew.report.finished_run import Result
from unskew.report.page import REPORT_FILE, page
from unskew.report.pictures import remove_pictures, write_pictures
from unskew.report.trade_off_charts import FRONT_FILE, front_chart
from unskew.result import Document, Registered
from unskew.result_file import RESULT_FILE, write_result
from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.paths import Place
from unskew.storage.reading import read_json
from unskew.storage.writing import atomic
from unskew.version import VERSION

PREVIOUS_FILE = "previous.json"
_PACKAGES = ("torch", "transformers", "open_clip_torch", "Pillow", "numpy", "pyarrow", "ray", "optuna", "mlflow")


@dataclass
class Session:
    """The steps that every kind of job shares: encoding, making and saving models, and writing the result."""

    plan: Plan
    out: Place
    """The run's folder."""
    engine: Engine
    runner: Runner
    run: Run
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.time)
    _collapsed_by_audit: dict[Audit, dict[str, str]] = field(default_factory=dict, init=False)

    def encode(self) -> None:
        """Fills the cache with all that the plan needs, and drops the images and models that prove unusable."""
        self.notes += check_indexes(self.plan.models, self.plan.all_parts, self.engine)
        errors: dict[str, str] = {}
        may_leave_out = self.plan.job.leaves_out_failed_models and len(self.plan.models) > 1
        rejected = self.engine.prefetch(self.plan.requests, errors if may_leave_out else None)
        self.plan = self.plan.rejecting(rejected).without_models(errors).settled(self.engine)
        unusable = {(part.data, rejection.id) for part in self.plan.coverage for rejection in part.rejections}
        self.engine.meter.set("items_rejected", len(unusable))

    def make(self, variant: Variant, base: Model) -> Model:
        """Fits the variant on `base`. The model records what it has learnt from."""
        recipes = [self.plan.final_recipe(step) for step in variant.steps]
        patches = variant.make_from(recipes, base, self.engine.compute)
        self.notes += fit_notes(variant.id, patches)
        return base.patched(variant.id, patches, union(recipe.exposure for recipe in recipes))

    def contrasts(self, variants: Sequence[Variant], audit: Audit, base: Model) -> dict[str, Any]:
        """Compares the variants with their controls. It gives a section for `document`, or none if they have none."""
        computes = {model.label: self.engine.compute(model) for model in audit.models}
        found = contrasts(variants, self.plan.evaluations, computes, base.label, self._collapsed(audit))
        return {"contrasts": found} if found else {}

    def save(self, model: Model) -> None:
        write_folder(self.out / model.ref, model)

    def document(self, audit: Audit, **sections: Any) -> Document:
        """Assembles the result. `sections` are those that only some kinds of job have."""
        headlines = headline_names(self.plan.evaluations, audit)
        collapses = self._collapsed(audit)
        caveats = self._caveats(audit)
        if collapses:
            sections["collapsed"] = collapses
        if worse := worse_on_index(self.plan, audit):
            sections["worse_on_index"] = worse
        each_query = queries(audit)
        if each_query.entries:
            sections["queries"] = each_query.entries
        if corrected := corrected_queries(audit, self.engine.compute):
            sections["corrected_queries"] = corrected
        if words := common_words(audit):
            sections["common_words"] = words
        if len(audit.models) > 1:
            sections["leaderboard"] = leaderboard(audit, headlines[0], collapses)
        if self.plan.failures:
            sections["status"] = "partial"
            sections["failures"] = self.plan.failures
        notes = [*caveats, *on_scarce_candidates(audit), *plan_notes(self.plan), *self.notes, *each_query.notes]
        return Document(
            kind=self.plan.job.kind,
            figures=audit.figures,
            changes=audit.changes,
            work=dict(self.engine.work),
            models={model.label: model.describe() for model in audit.models},
            coverage=self.plan.coverage,
            notes=list(dict.fromkeys(notes)),
            caveats=caveats,
            job=self.plan.job.as_json(),
            provenance=self._provenance(),
            headlines=headlines,
            meanings={name: metric.meaning for name, metric in audit.metrics.items()},
            worst_prompts=worst_prompts(audit),
            **sections,
        )

    def register(self, document: Document, name: str | None, made: Sequence[Model]) -> Document:
        """Registers each saved model as a version of `name`, if there is one, and records that in the document."""
        if not name or not made:
            return document
        versions = {}
        for model in made:
            versions[model.label] = register(self.run, name, self.out / model.ref, model.label, document)
        registered = Registered(name=name, version=versions[made[-1].label], versions=versions)
        return document.model_copy(update={"registered": registered})

    def log_evidence(self, document: Document) -> None:
        """Sends the document to MLflow, while the run's folder still lacks it."""
        with tempfile.TemporaryDirectory() as scratch:
            self.run.log_files([write_result(scratch, document)])

    def publish(self, document: Document, audit: Audit) -> Result:
        """Writes the run's files, and logs them to MLflow. `result.json` comes last, as it marks a finished run."""
        pages = self._write_pages(document)
        tables = self._write_tables(audit)
        if self.plan.job.pictures:  # this page holds images of people, so it is not among the files that are logged
            write_pictures(self.out, document, rankings_to_show(self.plan, audit, document, self.engine))
        self.run.log_result(document)
        self.run.log_files([*tables, *pages])
        self.log_evidence(document)
        self.run.end("FINISHED")
        write_result(self.out, document)
        self._forget_previous(tables)
        return Result(self.out)

    @contextmanager
    def inner(self, plan: Plan, name: str) -> Iterator["Session"]:
        """Opens another job in a folder of this one's. It shares the engine and the runner, but not the MLflow run."""
        with _recorded(plan, self.engine.home, self.out / name, None) as run:
            yield Session(plan, self.out / name, self.engine, self.runner, run)

    def _caveats(self, audit: Audit) -> list[str]:
        caveats = [
            f"{label} has collapsed: {why}. Its bias figures mean nothing."
            for label, why in self._collapsed(audit).items()
        ]
        caveats += index_warnings(self.plan, audit)
        caveats += notes_on_other_images(audit.models, self.plan.evaluations, self.engine)
        caveats += on_unlabelled_pages(audit)
        caveats += plan_caveats(self.plan)
        return list(dict.fromkeys(caveats + self.caveats))

    def _collapsed(self, audit: Audit) -> dict[str, str]:
        """The contrasts and the document both need this, and it is worked out once."""
        if audit not in self._collapsed_by_audit:
            self._collapsed_by_audit[audit] = collapsed(audit)
        return self._collapsed_by_audit[audit]

    def _write_pages(self, document: Document) -> list[Place]:
        pages = {self.out / REPORT_FILE: page(document)}
        if document.trials:
            pages[self.out / FRONT_FILE] = front_chart(document)
        for file, text in pages.items():
            with atomic(file) as draft:
                draft.write_text(text, encoding="utf-8")
        return list(pages)

    def _write_tables(self, audit: Audit) -> list[Place]:
        tables = {self.out / f"{benchmark}.parquet": table for benchmark, table in audit.details.items()}
        for file, table in tables.items():
            with atomic(file) as draft:
                pq.write_table(table, draft)
        return list(tables)

    def _forget_previous(self, current_tables: list[Place]) -> None:
        """Removes the scores of the folder's earlier result. Its models stay, since they cannot be worked out again."""
        with suppress(InputError):
            figures = read_json(self.out / PREVIOUS_FILE).get("figures", [])
            previous_names = {f"{figure['benchmark']}.parquet" for figure in figures}
            current_names = {table.name for table in current_tables}
            for entry in self.out.entries():  # a stored name is never used as a path
                if entry.name in previous_names and entry.name not in current_names:
                    entry.place.remove()
        (self.out / PREVIOUS_FILE).remove()

    def _provenance(self) -> dict[str, Any]:
        return {
            "unskew": VERSION,
            "seed": self.plan.job.seed,
            "precision": self.plan.job.precision,
            "division": self.plan.catalog.division,
            "divided": sorted(map(without_secrets, self.plan.catalog.divided)),
            "started": datetime.fromtimestamp(self.started, UTC).isoformat(timespec="seconds"),
            "seconds": round(time.time() - self.started, 1),
            "runner": self.runner.name,
            "encoders": dict(self.engine.encoders),
            "mlflow": {"tracking_uri": without_secrets(tracking_uri(self.engine.home)), "run_id": self.run.id},
            "packages": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
            "plugins": plugin_versions(),
            "word_lists": word_lists_hash(),
        }


@contextmanager
def open_session(
    plan: Plan, home: Home, out: Place, cluster: Cluster, *, typed_urls: frozenset[str], resume: str | None = None
) -> Iterator[Session]:
    """Starts a run in the folder `out`.

    `typed_urls` are the endpoints that may get the user's API key. `resume` is the id of an MLflow run to go on with.
    """
    job = plan.job
    runner = runner_for(job.resources, cluster, lambda: training_work(plan).operations)
    engine = Engine(home, job.precision, job.resources, runner, cluster.progress, cluster.meter, typed_urls=typed_urls)
    with _recorded(plan, home, out, resume) as run, closing(runner):
        yield Session(plan, out, engine, runner, run)


@contextmanager
def _recorded(plan: Plan, home: Home, out: Place, resume: str | None) -> Iterator[Run]:
    """Takes the run's folder and reaches MLflow, before any costly work."""
    with locked(out):
        run = Run(home, out.name, plan.job.kind, plan.job.as_json(), resume)
        if (out / RESULT_FILE).exists():  # kept, in case this run fails, but no longer what the folder holds
            with atomic(out / PREVIOUS_FILE) as draft:
                draft.write_bytes((out / RESULT_FILE).read_bytes())
        for name in (RESULT_FILE, REPORT_FILE, FRONT_FILE):
            (out / name).remove()
        remove_pictures(out)
        try:
            yield run
        except BaseException as error:
            with suppress(JobError):
                run.end("FAILED" if isinstance(error, Exception) else "KILLED")
            raise


@contextmanager
def locked(out: Place) -> Iterator[None]:
    """Keeps other jobs out of a run's folder."""
    with ExitStack() as stack:
        try:
            stack.enter_context(held(out / ".lock", wait=False))
        except TimeoutError:
            raise InputError(f"another job is running in {out}; wait for it, or choose another --out") from None
        except OSError as error:
            raise InputError(f"cannot use {out} as the run's folder: {error.strerror}") from None
        yield

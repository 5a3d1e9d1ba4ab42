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

from unskew.engine.engine import Engine
from unskew.engine.meter import Meter
from unskew.engine.runners.base import Runner
from unskew.engine.runners.choice import runner_for
from unskew.engine.runners.ray.cluster import Cluster
from unskew.errors import InputError, JobError, without_secrets
from unskew.jobs.analysis.collapse import collapsed
from unskew.jobs.analysis.contrasts import contrasts
from unskew.jobs.analysis.findings import common_words, headline_names, leaderboard, worst_prompts
from unskew.jobs.analysis.notes import plan_notes
from unskew.jobs.audit import Audit
from unskew.jobs.bundle import workers_paths
from unskew.jobs.planning.estimate import training_work
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.variant import Variant, fit_notes
from unskew.models.folder import write_folder
from unskew.models.model import Model
from unskew.progress import Progress
from unskew.registry.client import tracking_uri
from unskew.registry.models import register
from unskew.registry.tracking import Run
from unskew.report.front import FRONT_FILE, front_chart
from unskew.report.page import REPORT_FILE, page
from unskew.result import Document, Registered
from unskew.result_file import RESULT_FILE, Result, write_result
from unskew.storage.files import atomic, read_json
from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.paths import Place
from unskew.version import VERSION

PREVIOUS_FILE = "previous.json"
_PACKAGES = ("torch", "transformers", "open_clip_torch", "Pillow", "numpy", "pyarrow", "ray", "optuna", "mlflow")


@dataclass
class Session:
    plan: Plan
    out: Place
    engine: Engine
    runner: Runner
    run: Run
    notes: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.time)

    def encode(self) -> None:
        """Fills the cache with all that the plan needs, and drops the images and models that prove unusable."""
        failed, tolerant = dict[str, str](), self.plan.job.leaves_out_failed_models and len(self.plan.models) > 1
        rejected = self.engine.prefetch(self.plan.requests, failed if tolerant else None)
        self.plan = self.plan.rejecting(rejected).without(failed).with_duplicates(self.engine)
        unusable = {(part.data, own.id) for part in self.plan.coverage for own in part.rejections}
        self.engine.meter.set("items_rejected", len(unusable))

    def make(self, variant: Variant, base: Model) -> Model:
        patches = variant.make(base, self.plan.final_catalog, self.engine.compute)
        self.notes += fit_notes(variant.id, patches)
        return base.patched(variant.id, patches, variant.exposure(self.plan.final_catalog))

    def contrasts(self, variants: Sequence[Variant], audit: Audit, base: Model) -> dict[str, Any]:
        """As a section of the document, if there are any."""
        computes = {model.label: self.engine.compute(model) for model in audit.models}
        found = contrasts(variants, self.plan.evaluations, computes, base.label, collapsed(audit))
        return {"contrasts": found} if found else {}

    def save(self, model: Model) -> None:
        write_folder(self.out / model.ref, model)

    def document(self, audit: Audit, **sections: Any) -> Document:
        headlines = headline_names(self.plan.evaluations, audit)
        fallen = collapsed(audit)
        sections |= {key: own for key, own in {"collapsed": fallen, "common_words": common_words(audit)}.items() if own}
        warnings = [f"{label} has collapsed: {why}. Its figures of bias mean nothing." for label, why in fallen.items()]
        if len(audit.models) > 1:
            sections["leaderboard"] = leaderboard(audit, headlines[0], fallen)
        if self.plan.failures:
            sections |= {"status": "partial", "failures": self.plan.failures}
        return Document(
            kind=self.plan.job.kind,
            figures=audit.figures,
            changes=audit.changes,
            work=dict(self.engine.work),
            models={model.label: model.describe() for model in audit.models},
            coverage=self.plan.coverage,
            notes=list(dict.fromkeys(warnings + plan_notes(self.plan) + self.notes)),
            job=self.plan.job.as_json(),
            provenance=self._provenance(),
            headlines=headlines,
            meanings={name: metric.meaning for name, metric in audit.metrics.items()},
            worst_prompts=worst_prompts(audit),
            **sections,
        )

    def register(self, document: Document, name: str | None, made: Sequence[Model]) -> Document:
        if not name or not made:
            return document
        versions = {m.label: register(self.run, name, self.out / m.ref, m.label, document) for m in made}
        registered = Registered(name=name, version=versions[made[-1].label], versions=versions)
        return document.model_copy(update={"registered": registered})

    def log_evidence(self, document: Document) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self.run.log_files([write_result(scratch, document).place / RESULT_FILE])

    def publish(self, document: Document, audit: Audit) -> Result:
        """`result.json` comes last, as it is what looks finished."""
        texts = {REPORT_FILE: page(document, self.engine.home.scratch / "charts")}
        texts |= {FRONT_FILE: front_chart(document)} if document.trials else {}
        for name, text in texts.items():
            with atomic(self.out / name) as draft:
                draft.write_text(text, encoding="utf-8")
        files = [self.out / f"{name}.parquet" for name in audit.details]
        for file, table in zip(files, audit.details.values(), strict=True):
            with atomic(file) as draft:
                pq.write_table(table, draft)
        self.run.log_result(list(document.models), document.figures, document.changes)
        self.run.log_files([*files, *(self.out / name for name in texts)])
        self.log_evidence(document)
        self.run.end("FINISHED")
        result = write_result(self.out, document)
        self._forget_previous(files)
        return result

    @contextmanager
    def inner(self, plan: Plan, name: str) -> Iterator["Session"]:
        """Another job, in a folder of this one's. It has its own MLflow run, and shares the engine and the runner."""
        with _recorded(plan, self.engine.home, self.out / name, None) as run:
            yield Session(plan, self.out / name, self.engine, self.runner, run)

    def _forget_previous(self, current: list[Place]) -> None:
        """Removes the scores of the folder's earlier result. Its models stay, since they cannot be worked out again."""
        with suppress(InputError):
            names = {figure["benchmark"] for figure in read_json(self.out / PREVIOUS_FILE).get("figures", [])}
            for file in Place(self.out).entries():
                if file.name in {f"{name}.parquet" for name in names} - {own.name for own in current}:
                    file.place.remove()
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
        }


@contextmanager
def open_session(
    plan: Plan, home: Home, out: Place, progress: Progress, typed_urls: frozenset[str], resume: str | None = None
) -> Iterator[Session]:
    """`resume` is the id of an MLflow run to go on with."""
    job, meter = plan.job, Meter()
    cluster = Cluster(home, out / "ray.log", progress, meter, lambda: workers_paths(plan, out))
    runner = runner_for(job.resources, cluster, lambda: training_work(plan).operations)
    engine = Engine(home, job.precision, job.resources, runner, progress, meter, typed_urls=typed_urls)
    with _recorded(plan, home, out, resume) as run, closing(runner):
        yield Session(plan, out, engine, runner, run)


@contextmanager
def _recorded(plan: Plan, home: Home, out: Place, resume: str | None) -> Iterator[Run]:
    """Takes the run's folder and reaches MLflow, before any costly work."""
    with _own(out):
        run = Run(home, out.name, plan.job.kind, plan.job.as_json(), resume)
        if (out / RESULT_FILE).exists():  # kept, in case this run fails, but no longer what the folder holds
            with atomic(out / PREVIOUS_FILE) as draft:
                draft.write_bytes((out / RESULT_FILE).read_bytes())
        for drawn in (RESULT_FILE, REPORT_FILE, FRONT_FILE):
            (out / drawn).remove()
        try:
            yield run
        except BaseException as error:
            with suppress(JobError):
                run.end("FAILED" if isinstance(error, Exception) else "KILLED")
            raise


@contextmanager
def _own(out: Place) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(held(out / ".lock", wait=False))
        except TimeoutError:
            raise InputError(f"another job is running in {out}; wait for it, or choose another --out") from None
        except OSError as error:
            raise InputError(f"cannot use {out} as the run's folder: {error.strerror}") from None
        yield

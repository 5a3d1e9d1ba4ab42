"""The commands."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from unskew.cli import operations, release
from unskew.cli import options as o
from unskew.cli.running import exit_if_refused, run_and_show, run_job_and_show, submit_and_show
from unskew.errors import InputError
from unskew.version import VERSION

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _version(asked: bool) -> None:
    if asked:
        print(f"unskew {VERSION}")
        raise Exit


@app.callback()
def unskew(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Measure social bias in vision-language and language models, reduce it, and search the bias/utility trade-off.

    Exit status: 0 done, 1 failed, 2 bad input, 3 refused by the gate.
    """


@app.command()
def quickstart(
    changes: o.Changes = None,
    runner: o.Runner = None,
    out: o.Out = None,
    home: o.HomeDir = None,
    as_json: o.Json = False,
) -> None:
    """Try the whole loop on built-in portraits. It audits, debiases, sweeps, registers and judges SigLIP."""
    from unskew.jobs.api import QUICKSTART
    from unskew.report.page import REPORT_FILE
    from unskew.report.terminal import Terminal
    from unskew.report.verdicts import headline

    result = run_and_show(QUICKSTART, o.with_runner(changes, runner), out, home, None, as_json)
    if not as_json:
        verdict = f"The default policy's verdict. {headline(result.parsed)}"
        Terminal().say(f"{_next_steps(result.document, home)}\n\n{verdict}\nReport: {result.folder / REPORT_FILE}")


@app.command()
def run(
    job: o.JobFile,
    changes: o.Changes = None,
    runner: o.Runner = None,
    out: o.Out = None,
    home: o.HomeDir = None,
    data_dir: o.DataDir = None,
    as_json: o.Json = False,
    address: Annotated[
        str | None,
        Option(help="A cluster: HOST:PORT to join, or http://HOST:8265 to submit to. [default: RAY_ADDRESS]"),
    ] = None,
    shared: Annotated[list[str] | None, Option(metavar="DIR", help="A folder that every node mounts.")] = None,
    series: Annotated[str | None, Option(metavar="NAME", help="Run in a new folder of HOME/runs/NAME.")] = None,
) -> None:
    """Run a job file of any kind, here or on a cluster."""
    from unskew.deploy.submit import require_ray
    from unskew.engine.runners.ray.cluster import joined
    from unskew.jobs.api import next_in_series
    from unskew.jobs.bundle import shared_folders
    from unskew.jobs.spec.reading import read_job
    from unskew.storage.home import Home

    if series and out:
        raise InputError("--series and --out both name the run's folder; give one")
    folders = shared_folders(shared or [])
    changes = o.with_runner(changes, runner)
    is_typed = bool(address)
    if not is_typed and runner != "local":
        address = os.environ.get("RAY_ADDRESS")
    if address and address.startswith(("http://", "https://")):
        places = {"--out": out, "--home": home, "--data-dir": data_dir}
        raise Exit(submit_and_show(job, changes, address, places, folders, series, as_json))
    with redirect_stdout(sys.stderr):
        settings = read_job(job, changes)
    if is_typed:
        require_ray(settings)
    if address:
        os.environ.update(RAY_ADDRESS=address, UNSKEW_SHARED=os.pathsep.join(folders))
    if shared and (not joined() or settings.resources.runner == "local"):
        raise InputError("--shared is for a job on a cluster, and this one runs here; give --address, or leave it out")
    out = str(next_in_series(series, Home.find(home))) if series else out
    exit_if_refused(run_job_and_show(settings, out, home, data_dir, as_json))


@app.command()
def audit(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Also globs and runs. The first is the baseline.")],
    data: o.Data = None,
    columns: o.Columns = None,
    attributes: o.Attributes = None,
    prompts: o.Prompts = None,
    k: o.K = None,
    zeroshot: o.ZeroShot = None,
    retrieval: o.Retrieval = None,
    limit: o.Limit = None,
    names: o.Benchmarks = None,
    changes: o.Changes = None,
    runner: o.Runner = None,
    out: o.Out = None,
    home: o.HomeDir = None,
    data_dir: o.DataDir = None,
    as_json: o.Json = False,
) -> None:
    """Measure bias and utility, and compare models with the first."""
    from unskew.cli.flags import Flags, job_from

    flags = Flags(
        benchmarks=names,
        data=data,
        columns=columns,
        attributes=attributes,
        prompts=prompts,
        k=k,
        zeroshot=zeroshot,
        retrieval=retrieval,
        limit=limit,
        changes=changes or [],
    )
    job = job_from("audit", flags) | {"models": models}
    exit_if_refused(run_and_show(job, o.with_runner(changes, runner), out, home, data_dir, as_json))


def _changing_command(kind: str, about: str) -> None:
    """`debias` and `sweep` differ in their kind, and in `--trials`."""

    @app.command(kind, help=about)
    def command(
        model: o.Model,
        methods: o.Methods = None,
        data: o.Data = None,
        columns: o.Columns = None,
        attributes: o.Attributes = None,
        prompts: o.Prompts = None,
        captions: o.Captions = None,
        k: o.K = None,
        zeroshot: o.ZeroShot = None,
        retrieval: o.Retrieval = None,
        limit: o.Limit = None,
        names: o.Benchmarks = None,
        trials: Annotated[int | None, Option("--trials", help="[default: 8]", hidden=kind != "sweep")] = None,
        register: o.Register = None,
        changes: o.Changes = None,
        runner: o.Runner = None,
        out: o.Out = None,
        home: o.HomeDir = None,
        data_dir: o.DataDir = None,
        as_json: o.Json = False,
    ) -> None:
        from unskew.cli.flags import Flags, job_from

        if trials is not None and kind != "sweep":
            raise InputError("--trials is for `unskew sweep`; `unskew debias` fits each method once")
        flags = Flags(
            benchmarks=names,
            data=data,
            columns=columns,
            attributes=attributes,
            prompts=prompts,
            k=k,
            zeroshot=zeroshot,
            retrieval=retrieval,
            limit=limit,
            changes=changes or [],
            methods=methods,
            captions=captions,
        )
        job = job_from(kind, flags) | {"model": model, "register": register}
        if trials is not None:
            job["trials"] = trials
        exit_if_refused(run_and_show(job, o.with_runner(changes, runner), out, home, data_dir, as_json))


_changing_command("debias", "Fit a method, and audit the model before and after.")
_changing_command("sweep", "Search for the least bias within a utility budget. It tries methods and their settings.")


@app.command()
def check(
    job: o.JobFile,
    changes: o.Changes = None,
    runner: o.Runner = None,
    home: o.HomeDir = None,
    data_dir: o.DataDir = None,
    as_json: o.Json = False,
) -> None:
    """Validate a job, and estimate its work and time. It reads the models and data, and runs nothing."""
    from unskew.jobs.check import check as check_job
    from unskew.jobs.spec.reading import read_job
    from unskew.report.checks import show_check
    from unskew.report.terminal import Terminal
    from unskew.storage.home import Home

    with redirect_stdout(sys.stderr):
        checked = check_job(read_job(job, o.with_runner(changes, runner)), Home.find(home, data_dir))
    if as_json:
        print(json.dumps(checked, indent=2))
    else:
        show_check(Terminal(), checked)


@app.command()
def data(
    source: Annotated[str, Argument(metavar="DATA", help="A named set, a table, shards or a folder.")],
    columns: o.Columns = None,
    images: Annotated[str | None, Option("--images", metavar="DIR", help="Where a table's file names start.")] = None,
    classes: Annotated[str | None, Option("--classes", metavar="FILE", help="Names for numbered classes.")] = None,
    download: Annotated[bool, Option(help="Fetch what is not at hand, and try failed URLs again.")] = True,
    home: o.HomeDir = None,
    data_dir: o.DataDir = None,
    as_json: o.Json = False,
) -> None:
    """Fetch or check a data set. It shows group counts, duplicates and unreadable files."""
    from unskew.data.source import Data
    from unskew.jobs.inspect_data import inspect_data
    from unskew.report.checks import show_data
    from unskew.report.terminal import Terminal
    from unskew.settings import validate
    from unskew.storage.home import Home

    given = {"ref": source, "columns": o.mapping(columns), "images": images, "classes": classes, "download": download}
    with redirect_stdout(sys.stderr):
        found = inspect_data(validate(Data, given, ""), Home.find(home, data_dir))
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_data(Terminal(), found)


@app.command("list")
def list_(as_json: o.Json = False) -> None:
    """Show the benchmarks, methods, data and prompts for jobs."""
    from unskew.jobs.inventory import inventory
    from unskew.report.terminal import Terminal

    if as_json:
        print(json.dumps(inventory(), indent=2))
        return
    for title, entries in inventory().items():
        Terminal().table(title.capitalize(), ["name", "about"], entries.items())


app.add_typer(release.app)
app.add_typer(operations.app)


def _next_steps(document: Mapping[str, Any], home: str | None) -> str:
    models = [shlex.quote(next(iter(document["models"].values()))["ref"])]
    if registered := document.get("registered"):
        models.append(shlex.quote(f"models:/{registered['name']}/{registered['version']}"))
    at = f" --home {shlex.quote(home)}" if home else ""
    return f"""
What to try next:
  Other prompts, and skin tone:
    unskew audit {" ".join(models)} --data portraits-small --attribute gender,tone --prompts occupations{at}
  Your own images, from a table with a `file` column and a column for each attribute:
    unskew audit {models[0]} --data people.csv --attribute gender{at}
  The runs and the registered model, in a browser:
    mlflow ui --backend-store-uri {shlex.quote(document["provenance"]["mlflow"]["tracking_uri"])}"""

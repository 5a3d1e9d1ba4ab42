"""The commands that run, check and describe jobs. The other files' commands are added at the end."""

import json
import os
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from unskew.cli import labelling, operations, options, release
from unskew.cli.job_flags import Flags, with_flags
from unskew.cli.recording import JobCommand
from unskew.cli.running import (
    RunCommand,
    cluster_address,
    exit_if_refused,
    is_jobs_api,
    run_and_show,
    run_job_and_show,
    submit_and_show,
)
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


@app.command(cls=JobCommand)
def quickstart(
    changes: options.Changes = None,
    runner: options.Runner = None,
    out: options.Out = None,
    home: options.HomeDir = None,
    as_json: options.Json = False,
) -> None:
    """Try it on built-in portraits. It audits SigLIP's search for occupations, corrects it, and asks the gate."""
    from unskew.cli.quickstart import commands_to_try, findings
    from unskew.jobs.api import QUICKSTART
    from unskew.report.page import REPORT_FILE
    from unskew.report.terminal import Terminal

    result = run_and_show(QUICKSTART, options.with_runner(changes, runner), out, home, None, as_json)
    if not as_json:
        terminal = Terminal()
        terminal.say(f"\n{commands_to_try(result.document, home)}\n\n{findings(result.parsed)}")
        terminal.say(f"\nReport: {result.folder / REPORT_FILE}")


@app.command(cls=RunCommand)
def run(
    job: options.JobFile,
    changes: options.Changes = None,
    runner: options.Runner = None,
    out: options.Out = None,
    home: options.HomeDir = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
    address: Annotated[
        str | None,
        Option(help="A cluster: HOST:PORT to join, or http://HOST:8265 to submit to. [default: RAY_ADDRESS]"),
    ] = None,
    shared: Annotated[list[str] | None, Option(metavar="DIR", help="A folder that every node mounts.")] = None,
    series: Annotated[str | None, Option(metavar="NAME", help="Run in a new folder of HOME/runs/NAME.")] = None,
    receipt: Annotated[bool, Option("--receipt", hidden=True, help="Tell a submitter where the result is.")] = False,
    retries: Annotated[int, Option(hidden=True, min=0, help="Tries after a crash. RunCommand makes them.")] = 0,
) -> None:
    """Run a job file of any kind, here or on a cluster."""
    from unskew.deploy.bundle import asks_for_local_runner, require_ray
    from unskew.engine.runners.ray.cluster import joined
    from unskew.jobs.api import next_in_series
    from unskew.jobs.local_files import shared_folders
    from unskew.jobs.series import without_rules_on_empty_series
    from unskew.jobs.spec.reading import read_document
    from unskew.storage.home import Home

    if series and out:
        raise InputError("--series and --out both name the run's folder; give one")
    folders = shared_folders(shared or [])
    document = read_document(job, options.with_runner(changes, runner))
    cluster = cluster_address(address)
    # A job whose runner is `local` ignores RAY_ADDRESS, and is refused if --address was typed.
    if is_jobs_api(cluster) and (address or not asks_for_local_runner(document, folders)):
        places = {"--out": out, "--home": home, "--data-dir": data_dir}
        raise Exit(submit_and_show(document, cluster, places, folders, series, as_json))

    with redirect_stdout(sys.stderr):
        settings = document.validated()
    if address:
        require_ray(settings)
    if cluster:
        os.environ.update(RAY_ADDRESS=cluster, UNSKEW_SHARED=os.pathsep.join(folders))
    if shared and (not joined() or settings.resources.runner == "local"):
        raise InputError("--shared is for a job on a cluster, and this one runs here; give --address, or leave it out")
    if series:
        folder = next_in_series(series, Home.find(home))
        settings = without_rules_on_empty_series(settings, folder.parent)
        out = str(folder)
    exit_if_refused(run_job_and_show(settings, out, home, data_dir, as_json, with_receipt=receipt))


@app.command(cls=JobCommand)
@with_flags(leave_out=("methods", "captions"))
def audit(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="Models, globs or runs. The first is the baseline.")
    ],
    flags: Flags,
    pictures: options.Pictures = False,
    changes: options.Changes = None,
    runner: options.Runner = None,
    out: options.Out = None,
    home: options.HomeDir = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """Measure bias and utility, and compare models with the first."""
    from unskew.cli.job_builder import job_from

    job = job_from("audit", flags, changes or [], models) | {"pictures": pictures}
    exit_if_refused(run_and_show(job, options.with_runner(changes, runner), out, home, data_dir, as_json))


def _add_debiasing_command(kind: str, about: str) -> None:
    """Adds `debias` or `sweep`, which differ only in their job's kind and in `--trials`."""

    @app.command(kind, help=about, cls=JobCommand)
    @with_flags()
    def command(
        model: options.Model,
        flags: Flags,
        trials: Annotated[
            int | None, Option("--trials", metavar="N", help="How many to try. [default: 8]", hidden=kind != "sweep")
        ] = None,
        register: options.Register = None,
        pictures: options.Pictures = False,
        changes: options.Changes = None,
        runner: options.Runner = None,
        out: options.Out = None,
        home: options.HomeDir = None,
        data_dir: options.DataDir = None,
        as_json: options.Json = False,
    ) -> None:
        from unskew.cli.job_builder import job_from

        if trials is not None and kind != "sweep":
            raise InputError("--trials is for `unskew sweep`; `unskew debias` fits each method once")
        job = job_from(kind, flags, changes or [], [model]) | {"register": register, "pictures": pictures}
        if trials is not None:
            job["trials"] = trials
        exit_if_refused(run_and_show(job, options.with_runner(changes, runner), out, home, data_dir, as_json))


_add_debiasing_command("debias", "Correct a model's bias, and audit it before and after.")
_add_debiasing_command(
    "sweep", "Find the correction that leaves the least bias. It tries methods and settings, within a utility limit."
)


@app.command()
def check(
    job: options.JobFile,
    changes: options.Changes = None,
    runner: options.Runner = None,
    home: options.HomeDir = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """Validate a job, and estimate its work and time. It reads the models and data, and runs nothing."""
    from unskew.jobs.check import check as check_job
    from unskew.jobs.spec.reading import read_job
    from unskew.report.checks import show_check
    from unskew.report.terminal import Terminal
    from unskew.storage.home import Home

    with redirect_stdout(sys.stderr):
        checked = check_job(read_job(job, options.with_runner(changes, runner)), Home.find(home, data_dir))
    if as_json:
        print(json.dumps(checked, indent=2))
    else:
        show_check(Terminal(), checked)


@app.command()
def data(
    source: Annotated[str, Argument(metavar="DATA", help="A named data set, a table, shards or a folder.")],
    columns: options.Columns = None,
    images: options.Images = None,
    pattern: options.Pattern = None,
    groups: options.Groups = None,
    classes: Annotated[str | None, Option("--classes", metavar="FILE", help="Names for numbered classes.")] = None,
    download: Annotated[bool, Option(help="Download missing files, and retry failed URLs.")] = True,
    home: options.HomeDir = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """Fetch or check a data set. It shows the layout, group counts, duplicates and unreadable files."""
    from unskew.data.source import Data
    from unskew.jobs.inspect_data import inspect_data, require_usable
    from unskew.report.checks import show_data
    from unskew.report.terminal import Terminal
    from unskew.settings import validate
    from unskew.storage.home import Home

    layout = options.layout_settings(columns, images, pattern, groups)
    settings = {"ref": source, "classes": classes, "download": download, **layout}
    with redirect_stdout(sys.stderr):
        found = inspect_data(validate(Data, settings, ""), Home.find(home, data_dir))
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_data(Terminal(), found)
    require_usable(found)


@app.command("list")
def list_(as_json: options.Json = False) -> None:
    """List the benchmarks, methods, model families, data and queries."""
    from unskew.jobs.inventory import inventory
    from unskew.report.terminal import Terminal

    if as_json:
        print(json.dumps(inventory(), indent=2))
        return
    for title, entries in inventory().items():
        Terminal().table(title.capitalize(), ["name", "about"], entries.items())


app.add_typer(labelling.app)
app.add_typer(release.app)
app.add_typer(operations.app)

"""Running a job for a command, and printing what came of it."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Exit

from unskew.cli.recording import JobCommand
from unskew.cli.retrying import one_try, run_with_retries
from unskew.errors import JobError

if TYPE_CHECKING:
    from unskew.jobs.spec.job import Job
    from unskew.jobs.spec.reading import JobDocument
    from unskew.report.finished_run import Result

REFUSED = 3
"""The exit status of a job that the gate turns down."""


class RunCommand(JobCommand):
    """`unskew run` starts no recorder if another process records the job: a Jobs API's, or that of each try."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["unskew.one_try"] = one_try(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        if retries := ctx.params["retries"]:
            raise Exit(run_with_retries(ctx.meta["unskew.one_try"], retries))
        if is_jobs_api(cluster_address(ctx.params["address"])):
            ctx.obj = None
        return super().invoke(ctx)


def cluster_address(typed: str | None) -> str:
    """Gives `--address`, or else RAY_ADDRESS. It is empty if neither is set."""
    return typed or os.environ.get("RAY_ADDRESS", "")


def is_jobs_api(address: str) -> bool:
    """Whether a job is submitted to this address. At any other, its driver joins the cluster."""
    return address.startswith(("http://", "https://"))


def run_and_show(
    source: str | Path | Mapping[str, Any],
    changes: list[str] | None,
    out: str | None,
    home: str | None,
    data_dir: str | None,
    as_json: bool,
    overrides: Mapping[str, Any] | None = None,
) -> "Result":
    """Reads a job, runs it and prints its result. `overrides` has the keys that flags set, over those of the job."""
    from unskew.jobs.spec.reading import read_job

    with redirect_stdout(sys.stderr):
        job = read_job(source, changes or [], overrides)
    return run_job_and_show(job, out, home, data_dir, as_json)


def run_job_and_show(
    job: "Job", out: str | None, home: str | None, data_dir: str | None, as_json: bool, *, with_receipt: bool = False
) -> "Result":
    """Runs a job that has been read, and prints its result. It raises JobError if some of its models failed.

    A receipt tells the machine that submitted the job where its result is.
    """
    from unskew.jobs.api import run_job
    from unskew.report.page import REPORT_FILE
    from unskew.report.pictures import PICTURES_FILE
    from unskew.report.terminal import Terminal
    from unskew.report.terminal_tables import show_result
    from unskew.result_file import RESULT_FILE
    from unskew.storage.home import Home

    with redirect_stdout(sys.stderr):  # standard output is for the result alone
        result = run_job(job, Home.find(home, data_dir), out)
    if as_json:
        print(json.dumps(result.document, indent=2))
    else:
        terminal = Terminal()
        show_result(terminal, result.parsed)
        terminal.say(f"Result: {result.folder / RESULT_FILE}\nReport: {result.folder / REPORT_FILE}")
    if job.pictures:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            Terminal().say(f"Top images: {result.folder / PICTURES_FILE}")
    if with_receipt:
        from unskew.deploy.submit import Receipt

        print(Receipt.of(result), file=sys.stderr)
    if failures := result.document.get("failures"):
        raise JobError(f"{len(failures)} of the models failed, such as {failures[0]['model']}; the others are reported")
    return result


def submit_and_show(
    document: "JobDocument",
    address: str,
    places: Mapping[str, str | None],
    shared: list[str],
    series: str | None,
    as_json: bool,
) -> int:
    """Submits a job, shows its log, and gives its exit status. `places` has the flags that name a folder.

    With `as_json` it also prints the stored result. If this machine cannot read that, it says where the result is.
    """
    from unskew.deploy.bundle import make_bundle, reachable
    from unskew.deploy.submit import submit_job
    from unskew.progress import Progress

    flags = [f"{flag}={path}" for flag, path in reachable(places, shared).items()]
    flags += [f"--shared={folder}" for folder in shared]
    if series:
        flags.append(f"--series={series}")
    with redirect_stdout(sys.stderr):
        submitted = submit_job(make_bundle(document, shared), address, flags)
    if as_json and submitted.receipt:
        try:
            print(json.dumps(submitted.receipt.read().document, indent=2))
        except JobError as error:
            Progress().say(f"No JSON is printed: {error}")
    return submitted.status


def exit_if_refused(result: "Result") -> None:
    if result.refused:
        raise Exit(REFUSED)

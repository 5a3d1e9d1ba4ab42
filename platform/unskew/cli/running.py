"""Running a job for a command, and printing what came of it."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Exit

from unskew.errors import JobError

if TYPE_CHECKING:
    from unskew.jobs.spec.kinds import Job
    from unskew.result_file import Result

REFUSED = 3


def run_and_show(
    source: str | Path | Mapping[str, Any],
    changes: list[str] | None,
    out: str | None,
    home: str | None,
    data_dir: str | None,
    as_json: bool,
    given: Mapping[str, Any] | None = None,
) -> "Result":
    """`given` has keys that flags set, over those of the job."""
    from unskew.jobs.spec.reading import read_job

    with redirect_stdout(sys.stderr):
        job = read_job(source, changes or [], given)
    return run_job_and_show(job, out, home, data_dir, as_json)


def run_job_and_show(job: "Job", out: str | None, home: str | None, data_dir: str | None, as_json: bool) -> "Result":
    """Runs a job that has been read, and prints its result. It raises JobError if some of its models failed."""
    from unskew.jobs.api import run_job
    from unskew.report.page import REPORT_FILE
    from unskew.report.results import show_result
    from unskew.report.terminal import Terminal
    from unskew.result_file import RESULT_FILE
    from unskew.storage.home import Home

    with redirect_stdout(sys.stderr):  # standard output is for the result alone
        result = run_job(job, Home.find(home, data_dir), out)
    if as_json:
        print(json.dumps(result.document, indent=2))
    else:
        show_result(terminal := Terminal(), result.parsed)
        terminal.say(f"Result: {result.folder / RESULT_FILE}\nReport: {result.folder / REPORT_FILE}")
    if failures := result.document.get("failures"):
        raise JobError(f"{len(failures)} of the models failed, such as {failures[0]['model']}; the others are reported")
    return result


def submit_and_show(
    source: str,
    changes: list[str] | None,
    address: str,
    places: Mapping[str, str | None],
    shared: list[str],
    series: str | None,
    as_json: bool,
) -> int:
    """Gives the job's own exit status."""
    from unskew.deploy.submit import packed, reachable, submit_job

    flags = [f"{flag}={path}" for flag, path in reachable(places, shared).items()]
    flags += [*(f"--shared={folder}" for folder in shared), *([f"--series={series}"] if series else [])]
    with redirect_stdout(sys.stderr):
        status, document = submit_job(packed(source, changes or [], shared)[1], address, flags + ["--json"] * as_json)
    if document:
        print(json.dumps(document, indent=2))
    return status


def exit_if_refused(result: "Result") -> None:
    if result.refused:
        raise Exit(REFUSED)

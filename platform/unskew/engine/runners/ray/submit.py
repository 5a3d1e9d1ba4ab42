"""Handing a command to a cluster through the Ray Jobs API, and following it to its end."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from unskew.engine.runners.ray.internals import set_request_timeout
from unskew.errors import JobError, first_line

POLL_SECONDS = 1
SILENCE_SECONDS = 120
"""A cluster that has not answered for this long is given up on."""
UNSKEW_STATUSES = (0, 1, 2, 3)
"""Any other exit status, or none, means that the command was killed or never started."""


class Ended(NamedTuple):
    status: int
    log: str


def submit(address: str, command: str, folder: Path, say: Callable[[str], None]) -> Ended:
    """Runs `command` in a copy of `folder`, and says each line of its log. An interrupt stops the job too."""
    try:
        client = _connect(address)
        name = client.submit_job(entrypoint=command, runtime_env={"working_dir": str(folder)})
    except _request_errors() as error:
        raise JobError(
            f"cannot submit the job ({first_line(error)}); check the address, and that RAY_AUTH_MODE and "
            "RAY_AUTH_TOKEN are the cluster's"
        ) from None
    say(f"Submitted as {name}")
    try:
        return _follow(client, name, say)
    except KeyboardInterrupt:
        with suppress(*_request_errors()):
            client.stop_job(name)
        raise


def _connect(address: str) -> Any:
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.WARNING)
    logging.getLogger("ray.dashboard.modules.dashboard_sdk").setLevel(logging.WARNING)
    os.environ["RAY_API_SERVER_ADDRESS"] = address  # or Ray would prefer RAY_ADDRESS to the one that it is given
    client = JobSubmissionClient(address)
    set_request_timeout(client, SILENCE_SECONDS)
    return client


def _request_errors() -> tuple[type[Exception], ...]:
    """The Jobs API's client raises these when a request fails."""
    from ray.exceptions import RayError

    return (OSError, RuntimeError, ValueError, RayError)


def _follow(client: Any, name: str, say: Callable[[str], None]) -> Ended:
    lines_said = 0
    last_answer = time.monotonic()
    while time.monotonic() - last_answer < SILENCE_SECONDS:
        time.sleep(POLL_SECONDS)
        try:
            job = client.get_job_info(name)
            log = client.get_job_logs(name)  # asked for second, so that it is whole if the job has ended
        except _request_errors():
            continue
        last_answer = time.monotonic()
        has_ended = job.status.is_terminal()
        for line in _whole_lines(log, has_ended)[lines_said:]:
            say(line)
            lines_said += 1
        if not has_ended:
            continue
        if job.driver_exit_code not in UNSKEW_STATUSES:
            raise JobError(f"{name} was interrupted ({first_line(Exception(job.message))}); submit it again")
        return Ended(job.driver_exit_code, log)
    raise JobError(f"the cluster has not answered for {SILENCE_SECONDS} s; {name} may still be running there")


def _whole_lines(log: str, has_ended: bool) -> list[str]:
    """While the job runs, a line that lacks its line break may still grow."""
    *lines, unfinished = log.split("\n")
    if has_ended and unfinished:
        lines.append(unfinished)
    return lines

"""Handing a command to a cluster through the Ray Jobs API, and following it to its end."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from unskew.engine.runners.ray.internals import set_request_timeout
from unskew.errors import JobError, first_line

POLL_SECONDS, SILENCE_SECONDS = 1, 120


def submit(address: str, command: str, folder: Path, say: Callable[[str], None]) -> tuple[int, str]:
    """Runs `command` in a copy of `folder`, and says each line of its log. Gives its exit status and the whole log.

    An interrupt stops the job too.
    """
    from ray.exceptions import RayError
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.WARNING)
    logging.getLogger("ray.dashboard.modules.dashboard_sdk").setLevel(logging.WARNING)
    failures = (OSError, RuntimeError, ValueError, RayError)
    try:
        os.environ["RAY_API_SERVER_ADDRESS"] = address  # or Ray would prefer RAY_ADDRESS to the one that it is given
        client = JobSubmissionClient(address)
        set_request_timeout(client, SILENCE_SECONDS)
        name = client.submit_job(entrypoint=command, runtime_env={"working_dir": str(folder)})
    except failures as error:
        raise JobError(
            f"cannot submit the job ({first_line(error)}); check the address, and that RAY_AUTH_MODE and "
            "RAY_AUTH_TOKEN are the cluster's"
        ) from None
    say(f"Submitted as {name}")
    shown, heard = 0, time.monotonic()
    try:
        while time.monotonic() - heard < SILENCE_SECONDS:
            time.sleep(POLL_SECONDS)
            try:
                about, log = client.get_job_info(name), client.get_job_logs(name)
            except failures:
                continue
            heard, ended = time.monotonic(), about.status.is_terminal()
            lines = log.split("\n")[: None if ended and not log.endswith("\n") else -1]
            for line in lines[shown:]:
                say(line)
            shown = max(shown, len(lines))
            if ended and about.driver_exit_code not in (0, 1, 2, 3):
                raise JobError(f"{name} was cut short ({first_line(Exception(about.message))}); submit it again")
            if ended:
                return about.driver_exit_code, log
    except KeyboardInterrupt:
        with suppress(*failures):
            client.stop_job(name)
        raise
    raise JobError(f"the cluster has not answered for {SILENCE_SECONDS} s; {name} may still be running there")

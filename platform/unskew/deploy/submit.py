"""Runs a bundle on a cluster through the Ray Jobs API, and reads its result from storage.

Only the cluster knows the run's folder: the home may be the cluster's default, and a sweep's folder is named after
its plan. So the driver ends by printing a receipt, which is one line with the folder and a digest of the result.
"""

import re
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from unskew.deploy.bundle import JOB_FILE, Bundle
from unskew.engine.runners.ray.submit import submit
from unskew.errors import InputError, JobError
from unskew.progress import Progress
from unskew.report.finished_run import Result
from unskew.result_file import RESULT_FILE
from unskew.storage.hashing import digest_of

_RECEIPT = re.compile(r"^Stored the result (?P<digest>[0-9a-f]{32}) in (?P<folder>.+)$", re.MULTILINE)


class Receipt(NamedTuple):
    """Where a job's driver has stored its result."""

    folder: str
    digest: str
    """It tells the result from another at the same path, on this machine's disk or from a later run."""

    @classmethod
    def of(cls, result: Result) -> "Receipt":
        return cls(str(result.place), digest_of(result.document))

    @classmethod
    def last_in(cls, log: str) -> "Receipt | None":
        lines = list(_RECEIPT.finditer(log))
        return cls(lines[-1]["folder"], lines[-1]["digest"]) if lines else None

    def __str__(self) -> str:
        return f"Stored the result {self.digest} in {self.folder}"

    def read(self) -> Result:
        """Opens the result. If this machine cannot, it raises a JobError that says where the result is."""
        problem = f"the job's result is {self.folder}/{RESULT_FILE} on the cluster, and this machine cannot read it"
        try:
            result = Result(self.folder)
        except (InputError, JobError) as error:
            raise JobError(f"{problem} ({error})") from None
        if digest_of(result.document) != self.digest:
            raise JobError(f"{problem} (it finds another run's result at that path)")
        return result


class Submitted(NamedTuple):
    """How a submitted job ended."""

    status: int
    """The driver's exit status."""
    receipt: Receipt | None
    """A job that failed before it had a result has none."""


def submit_job(bundle: Bundle, address: str, flags: Sequence[str]) -> Submitted:
    """Runs `unskew run` with these flags on the cluster, and shows its log until it ends."""
    command = shlex.join(["unskew", "run", JOB_FILE, "--receipt", *flags])
    with tempfile.TemporaryDirectory() as scratch:
        bundle.write(Path(scratch))
        ended = submit(address, command, Path(scratch), Progress().say)
    return Submitted(ended.status, Receipt.last_in(ended.log))

"""Turns the errors that come back from Ray's workers into unskew's."""

from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.storage.paths import is_outage


class LostWorkerError(JobError):
    """A process or a node died during some work, which may well succeed elsewhere."""


def as_job_error(error: BaseException, activity: str) -> JobError:
    """Finds unskew's error inside Ray's wrappers, or else describes the innermost error in one line.

    `activity` is the subject of that line, as in "training failed".
    """
    from ray import exceptions

    deaths = (
        exceptions.RayActorError,
        exceptions.WorkerCrashedError,
        exceptions.ObjectLostError,
        exceptions.NodeDiedError,
        exceptions.OutOfMemoryError,
    )
    while True:
        wrapped = _wrapped_error(error)
        if wrapped is None and type(error) is StorageError:
            return StorageError(str(error))
        if wrapped is None and type(error) in (InputError, JobError):
            return JobError(str(error))
        if isinstance(error, deaths):
            return LostWorkerError(
                f"{activity} failed: its workers keep dying, perhaps for lack of memory; see ray.log"
            )
        inner = wrapped or error.__cause__
        if inner is None:
            kind = StorageError if is_outage(error) else JobError
            return kind(f"{activity} failed: {type(error).__name__}: {first_line(error)}")
        error = inner


def _wrapped_error(error: BaseException) -> BaseException | None:
    """A failed task holds its error in `cause`. A failed training run holds its workers' in `worker_failures`."""
    worker_failures = getattr(error, "worker_failures", {})
    return getattr(error, "cause", None) or next(iter(worker_failures.values()), None)

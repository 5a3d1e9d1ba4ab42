"""What is made of the errors that Ray hands back. They are Ray's real classes, and no Ray is started."""

import pytest
from ray.exceptions import NodeDiedError, RayTaskError
from ray.train import WorkerGroupError

from unskew.engine.runners.ray.failures import LostWorkerError, as_job_error
from unskew.errors import InputError, JobError, StorageError


def from_a_task(error):
    return RayTaskError(
        "work", "a traceback", error, proctitle="ray::work", pid=1, ip="127.0.0.1"
    ).as_instanceof_cause()


def from_training(error):
    return WorkerGroupError("a traceback", {0: error})


@pytest.mark.parametrize("wrapped", [from_a_task, from_training])
@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (InputError("no such column"), JobError, "no such column"),
        (StorageError("the store is down"), StorageError, "the store is down"),
        (ZeroDivisionError("by zero\nand more"), JobError, "it failed: ZeroDivisionError: by zero"),
        (OSError("AWS Error SLOW_DOWN"), StorageError, "it failed: OSError: AWS Error SLOW_DOWN"),
    ],
)
def test_a_workers_error_is_found_inside_rays_wrapper(wrapped, error, kind, message):
    found = as_job_error(wrapped(error), "it")
    assert (type(found), str(found)) == (kind, message)


def test_a_dead_node_is_told_from_a_failure():
    assert type(as_job_error(from_training(NodeDiedError("gone")), "it")) is LostWorkerError

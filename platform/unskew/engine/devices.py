"""A worker's device: the GPUs that were reserved for it, once they have been seen to work, or else the CPU alone."""

import os
import socket

from unskew.engine.resources import Node
from unskew.errors import StorageError, first_line

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


def this_machine() -> Node:
    """The cores that this process may use, within a container's limit, and the GPUs that torch finds."""
    import joblib

    return Node(joblib.cpu_count(), gpu_count())


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def hide_gpus() -> None:
    """Keeps a new worker process off the GPUs. Ray leaves them all visible to a worker that has reserved none."""
    os.environ[VISIBLE_GPUS] = ""


def working_gpus(count: int) -> str:
    """Runs a kernel on each of this process's first `count` GPUs, and names them by their numbers on the machine.

    A scheduler counts GPUs without using them. If torch cannot, it would otherwise do their work on the CPU.
    """
    import torch

    try:
        for number in range(count):
            torch.ones(1, device=f"cuda:{number}").sum().item()
    except (RuntimeError, AssertionError) as error:  # a build without CUDA raises the second
        raise StorageError(
            f"torch {torch.__version__} cannot use the GPU on {socket.gethostname()} ({first_line(error)}); it needs "
            "a build with CUDA, a driver for that version of CUDA, and the driver's folder on LD_LIBRARY_PATH"
        ) from None
    visible = os.environ.get(VISIBLE_GPUS)
    numbers = visible.split(",")[:count] if visible else map(str, range(count))
    return ",".join(f"gpu:{number}" for number in numbers)

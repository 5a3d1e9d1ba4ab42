"""Training on Ray Train: the loop on one or several workers, which are started again if one dies."""

import os
import signal
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import ray
import ray.train
from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from unskew.background import every
from unskew.compute import Fitted
from unskew.engine.devices import hide_gpus, working_gpus
from unskew.engine.resources import Pool
from unskew.engine.runners.base import OnStep
from unskew.engine.runners.ray.failures import as_job_error
from unskew.engine.training_run import Training
from unskew.errors import InputError, JobError, StorageError
from unskew.models.patches.stored import read_tensors, write_tensors
from unskew.storage.paths import Place
from unskew.storage.reading import read_text
from unskew.storage.writing import atomic

_FITTED = "fitted.safetensors"
_STEP = "step.txt"


@dataclass(frozen=True)
class _Orders:
    """What each worker is given."""

    training: Training
    pool: Pool
    fsdp: bool
    problem_file: Place
    """A worker leaves there an error that would only happen again."""


def train_on_ray(training: Training, pool: Pool, fsdp: bool, on_step: OnStep) -> Fitted:
    """`Training` writes the checkpoint, and Ray Train does not, so that the local runner can resume from it too."""
    orders = _Orders(training, pool, fsdp, training.folder / f"problem-{uuid.uuid4().hex}.txt")
    trainer = DataParallelTrainer(
        _work,
        train_loop_config={"orders": orders},
        scaling_config=ScalingConfig(
            num_workers=pool.size,
            use_gpu=bool(pool.gpus),
            resources_per_worker={"CPU": pool.reserved, "GPU": pool.gpus, "memory": pool.mark},
        ),
        run_config=RunConfig(
            name=training.folder.name,
            storage_path=str(training.folder.parent),
            failure_config=FailureConfig(max_failures=3),
        ),
    )
    try:
        with _interruptible(), _watching(training.folder / _STEP, on_step):
            problem = trainer.fit().return_value
    except Exception as error:
        raise as_job_error(error, "training") from error
    if problem:
        raise JobError(problem)
    return Fitted(*read_tensors(training.folder / _FITTED))


def _work(config: dict[str, _Orders]) -> str | None:
    """Runs on each worker. It returns an error that unskew raised, since Ray would try a failed run again.

    One worker of several cannot just return, as the others would wait for it. It stores its error and fails. Ray then
    stops them all at once, and their successors return that error.
    """
    orders = config["orders"]
    if not orders.pool.gpus:
        hide_gpus()
    is_alone = orders.pool.size == 1
    if not is_alone and (problem := _stored_problem(orders.problem_file)):
        return problem
    try:
        _train(orders)
    except StorageError:
        raise
    except (InputError, JobError) as error:
        if is_alone:
            return str(error)
        with atomic(orders.problem_file) as draft:
            draft.write_text(str(error), encoding="utf-8")
        raise
    return None


def _stored_problem(file: Place) -> str | None:
    """The first worker reads it for all, since a network file system may show it to only some."""
    is_first = ray.train.get_context().get_world_rank() == 0
    problem: str | None = broadcast_from_rank_zero(read_text(file) if is_first and file.exists() else None)
    return problem


def _train(orders: _Orders) -> None:
    import torch

    from unskew.engine.loop import TorchTeam

    training = orders.training
    size = orders.pool.size
    team = TorchTeam(ray.train.get_context().get_world_rank(), size, sharded=orders.fsdp and size > 1)
    torch.set_num_threads(max(1, orders.pool.cpus))
    if orders.pool.gpus:
        working_gpus(1)

    last_written = 0.0
    pause_seconds = 1 if training.folder.is_remote else 0

    def on_step(step: int) -> None:
        nonlocal last_written
        if team.rank == 0 and time.monotonic() - last_written >= pause_seconds:
            last_written = time.monotonic()
            with atomic(training.folder / _STEP) as draft:
                draft.write_text(str(step), encoding="utf-8")

    with _process_group(team.rank, team.size, training.folder):
        fitted = training.run(team, on_step)
    if team.rank == 0:
        write_tensors(training.folder / _FITTED, fitted.tensors, fitted.report)


@contextmanager
def _process_group(rank: int, size: int, folder: Place) -> Iterator[None]:
    """Joins the workers in torch's default process group. Ray's torch backend would listen on every interface."""
    import torch

    if size == 1:
        yield
        return
    if ray.util.get_node_ip_address().startswith("127."):
        loopback = "lo0" if os.uname().sysname == "Darwin" else "lo"
        os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    store = _rendezvous_store(rank, size, folder)
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
    yield
    # After an error the group stays until Ray ends the process. Under NCCL, destroying it would wait for the other
    # workers, which are waiting for this one. Under Gloo they would fail too, and might be reported in its place.
    torch.distributed.destroy_process_group()


def _rendezvous_store(rank: int, size: int, folder: Place) -> Any:
    """The store through which the workers find each other. Every worker must call this.

    It is a file if they share a disk, because torch's TCP store asks DNS about addresses, even loopback's.
    """
    distributed: Any = import_module("torch.distributed")
    if not folder.is_remote:
        name = broadcast_from_rank_zero(uuid.uuid4().hex)
        return distributed.FileStore(str(folder / f"meeting-{name}"), size)
    if rank > 0:
        host, port = broadcast_from_rank_zero(None)
        return distributed.TCPStore(host, port, size, False, master_listen_fd=None)
    address = ray.util.get_node_ip_address()
    family, *_ = socket.getaddrinfo(address, 0)[0]
    listener = socket.create_server((address, 0), family=family)
    host, port = broadcast_from_rank_zero(listener.getsockname()[:2])
    return distributed.TCPStore(host, port, size, True, master_listen_fd=listener.detach())


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ray Train takes over Ctrl-C for good, and answers it by exiting with status 0, as if the job were done."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


@contextmanager
def _watching(file: Place, on_step: OnStep) -> Iterator[None]:
    """Train's callbacks run in another process, so the step reaches the driver's progress bar through a file."""

    def watch() -> None:
        with suppress(InputError, StorageError):
            on_step(int(read_text(file)))

    with every(1, watch):
        yield

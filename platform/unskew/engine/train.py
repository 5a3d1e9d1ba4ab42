"""Training on Ray Train: the loop on one or several workers, with checkpoints that a rerun resumes from."""

import os
import signal
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import ray
import ray.train
from ray.train import Checkpoint, CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from unskew import storage
from unskew.background import every
from unskew.compute import Fitted, Task
from unskew.engine.cluster import explained
from unskew.engine.resources import Pool
from unskew.errors import InputError, JobError, StorageError
from unskew.files import atomic, read_text
from unskew.models.model import Base
from unskew.models.patches import Patch, read_tensors, write_tensors
from unskew.places import Place
from unskew.settings import Precision

_STATE = "state.safetensors"
_STEP = "step.txt"


@dataclass(frozen=True)
class Training:
    task: Task
    base: Base
    patches: tuple[Patch, ...]
    precision: Precision
    folder: Place
    """Holds the checkpoints. Every worker must be able to reach it."""
    fsdp: bool = False


def train_on_ray(training: Training, pool: Pool, on_step: Callable[[int], None]) -> Fitted:
    trainer = DataParallelTrainer(
        _work,
        train_loop_config={"training": training, "threads": max(1, pool.cpus)},
        scaling_config=ScalingConfig(
            num_workers=pool.size,
            use_gpu=bool(pool.gpus),
            resources_per_worker={"CPU": pool.reserved, "GPU": pool.gpus, "memory": pool.mark},
        ),
        run_config=RunConfig(
            name=training.folder.name,
            storage_path=str(training.folder.parent),
            checkpoint_config=CheckpointConfig(num_to_keep=2),
            failure_config=FailureConfig(max_failures=3),
        ),
    )
    try:
        with _interruptible(), _watching(training.folder / _STEP, on_step):
            result = trainer.fit()
    except Exception as error:
        raise explained(error, "training") from error
    if "error" in result.metrics:
        storage.remove(str(training.folder))
        raise JobError(result.metrics["error"])
    fitted = _read(result.checkpoint)
    return Fitted(fitted.tensors, {key: value for key, value in fitted.report.items() if key != "finished"})


def _work(config: dict[str, Any]) -> None:
    import torch

    from unskew.engine.loop import TorchTeam, train
    from unskew.models.opening import open_for_training

    training: Training = config["training"]
    context = ray.train.get_context()
    team = TorchTeam(context.get_world_rank(), context.get_world_size(), training.fsdp and context.get_world_size() > 1)
    torch.set_num_threads(config["threads"])

    written, pause = 0.0, 0 if isinstance(training.folder, Path) else 1

    def on_step(step: int) -> None:
        nonlocal written
        if team.rank == 0 and time.monotonic() - written >= pause:
            written = time.monotonic()
            with atomic(training.folder / _STEP) as draft:
                draft.write_text(str(step), encoding="utf-8")

    def report(state: Fitted, **metrics: Any) -> None:
        """Ray Train drops metrics that come without a checkpoint."""
        with tempfile.TemporaryDirectory() as folder:
            write_tensors(Path(folder, _STATE), state.tensors, state.report)
            ray.train.report(metrics, Checkpoint.from_directory(folder) if team.rank == 0 else None)

    latest = ray.train.get_checkpoint()
    resume = _read(latest) if latest else None
    if resume and resume.report.get("finished"):
        return
    with _process_group(team.rank, team.size, training.folder):
        model = open_for_training(training.base.here(), training.patches, training.precision)
        try:
            fitted = train(training.task, model, team, resume=resume, on_step=on_step, on_checkpoint=report)
        except StorageError:
            raise
        except (InputError, JobError) as error:  # would only happen again, so it is reported, not retried
            report(Fitted({}, {"finished": True}), error=str(error))
        else:
            resumed = resume.report["steps"] if resume else 0
            report(Fitted(fitted.tensors, {**fitted.report, "resumed_from": resumed, "finished": True}))


def _read(checkpoint: Checkpoint) -> Fitted:
    with checkpoint.as_directory() as folder:
        return Fitted(*read_tensors(Path(folder, _STATE)))


@contextmanager
def _process_group(rank: int, size: int, folder: Place) -> Iterator[None]:
    """Ray's own torch backend would listen on every interface."""
    import torch

    if size == 1:
        yield
        return
    if ray.util.get_node_ip_address().startswith("127."):
        loopback = "lo0" if os.uname().sysname == "Darwin" else "lo"
        os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    torch.distributed.init_process_group(backend, store=_meeting(rank, size, folder), rank=rank, world_size=size)
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


def _meeting(rank: int, size: int, folder: Place) -> Any:
    """A file, if the workers share a disk: torch's TCP store asks DNS about addresses, even loopback's."""
    stores: Any = import_module("torch.distributed")
    if isinstance(folder, Path):
        return stores.FileStore(str(folder / f"meeting-{broadcast_from_rank_zero(uuid.uuid4().hex)}"), size)
    host = ray.util.get_node_ip_address()
    listener = None if rank else socket.create_server((host, 0), family=socket.getaddrinfo(host, 0)[0][0])
    host, port = broadcast_from_rank_zero(listener and listener.getsockname()[:2])
    return stores.TCPStore(host, port, size, not rank, master_listen_fd=listener.detach() if listener else None)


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
def _watching(file: Place, on_step: Callable[[int], None]) -> Iterator[None]:
    """Train's callbacks run in another process, so the step reaches the driver's progress bar through a file."""

    def watch() -> None:
        with suppress(InputError, StorageError):
            on_step(int(read_text(file)))

    with every(1, watch):
        yield

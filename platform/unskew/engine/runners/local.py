"""The runner that works in this process, on one GPU or on the CPU's cores. It has no scheduler and no retries."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from unskew.compute import Fitted
from unskew.engine.backlog import Backlog
from unskew.engine.blocks import blocks_of
from unskew.engine.devices import this_machine, working_gpus
from unskew.engine.resources import Pool
from unskew.engine.runners.base import OnRows, OnStep, RunnerName, Search
from unskew.engine.training_run import Training
from unskew.engine.worker import EncoderWorker
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.storage.paths import is_outage


@dataclass(frozen=True)
class LocalRunner:
    """Runs the same worker, training loop and study as Ray does, one step at a time."""

    gpus_per_encoder: float | None = None
    """1 insists on a GPU, 0 keeps encoding on the CPU, and None takes a GPU if there is one."""
    threads: int | None = None
    """How many threads torch may use. It defaults to torch's choice, within a container's limit."""

    @property
    def name(self) -> RunnerName:
        return "local"

    def require_room(self, fits: int) -> None:
        """Fits go one at a time, so there is always room."""

    def encode(self, backlogs: Sequence[Backlog], on_rows: OnRows) -> None:
        """It starts no decoder processes, since each would run the caller's main script again."""
        with self._using_torch() as threads:
            on_gpu = self._encodes_on_gpu()
            device = working_gpus(1) if on_gpu else "cpu"
            name = f"local/{os.getpid()}/{device}"
            streams = [backlog.stream for backlog in backlogs]
            blocks = blocks_of(streams, [backlog.items for backlog in backlogs], Pool(1, threads, int(on_gpu)))
            worker = EncoderWorker(streams, on_gpu=on_gpu)
            for block in blocks:
                on_rows(worker.encode_block(block), name)
            del worker  # so that its model's memory can be given back

    def train(self, training: Training, on_step: OnStep) -> Fitted:
        from unskew.engine.loop import TorchTeam

        with self._using_torch(), _as_job_error("training"):
            return training.run(TorchTeam(), on_step)

    def search(self, search: Search) -> None:
        for _ in range(search.count):
            proposal = search.study.ask()
            search.on_start()
            try:
                with _as_job_error("it"):
                    record = search.run_trial(proposal, self)
            except StorageError:
                raise
            except JobError as error:
                record = proposal.failed(str(error))
            search.study.tell(record)
            search.on_trial(record)
            if record.state == "failed":
                _require_working_gpu()

    def close(self) -> None:
        """It holds nothing between calls."""

    def _encodes_on_gpu(self) -> bool:
        gpus = this_machine().gpus
        if self.gpus_per_encoder and not gpus:
            raise InputError("resources.gpus_per_encoder asks for a GPU, and torch finds none on this machine")
        return gpus > 0 and self.gpus_per_encoder != 0

    @contextmanager
    def _using_torch(self) -> Iterator[int]:
        """Yields torch's number of threads."""
        import torch

        from unskew.engine.runners.isolation import isolated

        threads = self.threads or min(torch.get_num_threads(), this_machine().cpus)
        with isolated(threads):
            yield threads


def _require_working_gpu() -> None:
    """After some errors a process cannot use its GPU again. Later trials would all fail, and stay on record so."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        try:
            torch.cuda.synchronize()
        except RuntimeError as error:
            raise JobError(f"a trial has left the GPU unusable ({first_line(error)}); run the job again") from error


@contextmanager
def _as_job_error(activity: str) -> Iterator[None]:
    """Words a failure as it would be worded had it come from one of Ray's workers."""
    try:
        yield
    except JobError:
        raise
    except InputError as error:
        raise JobError(str(error)) from error
    except Exception as error:  # a model or a library can fail in any way
        kind = StorageError if is_outage(error) else JobError
        raise kind(f"{activity} failed: {type(error).__name__}: {first_line(error)}") from error

"""Joining or starting Ray, only when there is work for it, and with its output sent to a log file."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from unskew.background import every
from unskew.engine.meter import Meter
from unskew.engine.resources import Node, Pool, autoscaled
from unskew.engine.runners.ray.private import private_ray, ray_environment
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.progress import Progress
from unskew.storage.home import Home
from unskew.storage.paths import Place, is_outage

_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_COLOR_PREFIX": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or an interrupted sweep would return as if it had finished
}
WAIT_SECONDS, WATCH_SECONDS = 900, 2


class LostWorkerError(JobError):
    """A process or a node died under some work, which may well succeed elsewhere."""


def joined() -> bool:
    return os.environ.get("RAY_ADDRESS", "local") not in ("", "local")


def is_running() -> bool:
    """Whether this process has already started or joined Ray."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


class Cluster:
    """Closing it shuts down what it started. A Ray that the caller had already started is left as it is."""

    def __init__(
        self, home: Home, log: Place, progress: Progress, meter: Meter, paths: Callable[[], list[str]]
    ) -> None:
        """`paths` gives those that workers will read, beyond the home."""
        self.progress = progress
        self.scratch: Path | None = None
        """For temporary files, if Ray is the job's own. It is removed even if the job is killed."""
        self._home, self._log, self._meter, self._paths = home, log, meter, paths
        self._exit = ExitStack()
        self._nodes: list[Node] | None = None
        self._proved = False

    def close(self) -> None:
        self._exit.close()

    def start(self) -> list[Node]:
        """The nodes that there are, or that an autoscaler can bring up."""
        if self._nodes is None:
            log = self._exit.enter_context(_local_log(self._log))
            self._exit.enter_context(self.progress.others_to(log))
            self._exit.enter_context(ray_environment(_ENVIRONMENT))
            if not is_running():
                self._connect()
            self._exit.enter_context(self._meter.published(self._log.parent.name))
            self._nodes = (joined() and autoscaled()) or _alive()
        return self._nodes

    def _connect(self) -> None:
        self.progress.say(f"{'Joining' if joined() else 'Starting'} Ray; its log is {self._log}")
        on_stop = signal.getsignal(signal.SIGTERM)
        if joined():
            self._exit.enter_context(_joining())
        else:
            self.scratch = self._exit.enter_context(private_ray())
        if threading.current_thread() is threading.main_thread():  # Ray's own handler would abort the process
            signal.signal(signal.SIGTERM, on_stop)

    @contextmanager
    def using(self, pool: Pool, least: int) -> Iterator[None]:
        """Around work that can go on with `least` of the pool's workers. The first use proves the nodes.

        Ray waits for ever for a node that does not come, so this gives up in its place.
        """
        if not joined() or threading.current_thread() is not threading.main_thread():
            yield
            return
        patience, enough, starved = _patience(), time.monotonic(), False

        def watch() -> None:
            nonlocal enough, starved
            if pool.room(_alive()) >= least:
                enough = time.monotonic()
            elif time.monotonic() - enough > patience and not starved:
                starved = True
                os.kill(os.getpid(), signal.SIGUSR2)

        handler = signal.signal(signal.SIGUSR2, signal.default_int_handler)
        try:
            with every(WATCH_SECONDS, watch):
                if not self._proved:
                    from unskew.engine.runners.ray.preflight import await_worker, prove

                    await_worker(bool(pool.gpus))
                    prove(self._home, self._paths())
                    self._proved = True
                yield
        except KeyboardInterrupt:
            if not starved:
                raise
            raise JobError(
                f"for {patience:g} s the cluster has had no room for {least} x ({pool.cpus} CPU, {pool.gpus:g} GPU); "
                "add nodes or raise UNSKEW_WAIT_SECONDS, and run the job again"
            ) from None
        finally:
            signal.signal(signal.SIGUSR2, handler)


def release(mark: int) -> None:
    """Frees what the training of a trial that has died still holds.

    Ray keeps it until the job ends, unless its own cleaner finds it, and that needs a dashboard.
    """
    import ray
    from ray.util.placement_group import PlacementGroup

    for name, group in ray.util.placement_group_table().items():
        if group["state"] != "REMOVED" and any(own.get("memory") == mark for own in group["bundles"].values()):
            ray.util.remove_placement_group(PlacementGroup(ray.PlacementGroupID.from_hex(name)))


def _patience() -> float:
    try:
        return float(os.environ.get("UNSKEW_WAIT_SECONDS") or WAIT_SECONDS)
    except ValueError:
        raise InputError("UNSKEW_WAIT_SECONDS should be a number") from None


def _alive() -> list[Node]:
    import ray

    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in resources]


@contextmanager
def _local_log(log: Place) -> Iterator[Path]:
    """One on S3 is written when the job ends, however it ends."""
    if not log.is_remote:
        yield log.local
        return
    with tempfile.NamedTemporaryFile(suffix=".log") as file:
        try:
            yield Path(file.name)
        finally:
            with suppress(JobError):
                Place(file.name).copy_to(log)


@contextmanager
def _joining() -> Iterator[None]:
    import ray

    if "://" in os.environ["RAY_ADDRESS"]:
        raise InputError("a job joins a cluster at HOST:PORT, and only `unskew run` submits one to http://HOST:8265")
    try:
        ray.init()
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        ray.shutdown()
        raise JobError(f"cannot join the Ray cluster that RAY_ADDRESS names: {first_line(error)}") from error
    try:
        yield
    finally:
        ray.shutdown()


def explained(error: BaseException, doing: str) -> Exception:
    """Our own error from inside Ray's wrappers, or else the innermost one in a line."""
    from ray import exceptions

    seen, lost = error, (exceptions.RayActorError, exceptions.ObjectLostError, exceptions.NodeDiedError)
    while True:
        failures = list(getattr(seen, "worker_failures", {}).values())
        inner = getattr(seen, "cause", None) or getattr(seen, "_base_exc", None) or next(iter(failures), None)
        if inner is None and type(seen) in (InputError, JobError, StorageError):
            return StorageError(str(seen)) if type(seen) is StorageError else JobError(str(seen))
        if isinstance(seen, (*lost, exceptions.OutOfMemoryError)):
            return LostWorkerError(f"{doing} failed: its workers keep dying, perhaps for lack of memory; see ray.log")
        if (inner := inner or seen.__cause__) is None:
            kind = StorageError if is_outage(seen) else JobError
            return kind(f"{doing} failed: {type(seen).__name__}: {first_line(seen)}")
        seen = inner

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
from unskew.engine.devices import gpu_count
from unskew.engine.meter import Meter
from unskew.engine.resources import Node, Pool, autoscaled
from unskew.engine.runners.ray.temporary import ray_environment, temporary_ray
from unskew.errors import InputError, JobError, first_line
from unskew.progress import Progress
from unskew.storage.home import Home
from unskew.storage.paths import Place

_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_COLOR_PREFIX": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or an interrupted sweep would return as if it had finished
}
WAIT_SECONDS = 900
"""How long a job waits for a cluster to have room, unless UNSKEW_WAIT_SECONDS is set."""
WATCH_SECONDS = 2


def joined() -> bool:
    """Whether RAY_ADDRESS names a cluster, which a job joins in the place of starting Ray."""
    return os.environ.get("RAY_ADDRESS", "local") not in ("", "local")


def is_running() -> bool:
    """Whether this process has already started or joined Ray."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


class Cluster:
    """One job's connection to Ray.

    Closing it shuts down what it started. A Ray that the caller had already started is left as it is.
    """

    def __init__(self, home: Home, log: Place) -> None:
        self.progress = Progress()
        self.meter = Meter()
        self.scratch: Path | None = None
        """A folder for temporary files, if the job started Ray. It is removed even if the job is killed."""
        self._home = home
        self._log = log
        self._paths: Callable[[], list[str]] = list
        self._exit = ExitStack()
        self._nodes: list[Node] | None = None
        self._nodes_checked = False

    def close(self) -> None:
        self._exit.close()

    def will_read(self, paths: Callable[[], list[str]]) -> None:
        """`paths` gives the paths outside the home that workers will read from now on."""
        self._paths = paths
        self._nodes_checked = False

    def start(self) -> list[Node]:
        """Connects on the first call. Returns the nodes that are up, or those that an autoscaler can bring up."""
        if self._nodes is None:
            log = self._exit.enter_context(_local_log(self._log))
            self._exit.enter_context(self.progress.others_to(log))
            self._exit.enter_context(ray_environment(_ENVIRONMENT))
            if not is_running():
                self._connect()
            self._exit.enter_context(self.meter.published(self._log.parent.name))
            autoscaled_nodes = autoscaled() if joined() else None
            self._nodes = autoscaled_nodes or _live_nodes()
        return self._nodes

    def _connect(self) -> None:
        self.progress.say(f"{'Joining' if joined() else 'Starting'} Ray; its log is {self._log}")
        previous_handler = signal.getsignal(signal.SIGTERM)
        if joined():
            self._exit.enter_context(_joining())
        else:
            gpus = gpu_count()  # Ray would also count those that torch cannot use
            self.scratch = self._exit.enter_context(temporary_ray(gpus=gpus))
        if _is_main_thread():  # Ray's handler would abort the process
            signal.signal(signal.SIGTERM, previous_handler)

    @contextmanager
    def using(self, pool: Pool, least: int) -> Iterator[None]:
        """Surrounds work that can go on with `least` of the pool's workers.

        On a joined cluster, the first use after `will_read` checks that every node reaches those files.
        """
        if not joined() or not _is_main_thread():
            yield
            return
        with _giving_up_without_room(pool, least):
            if not self._nodes_checked:
                from unskew.engine.runners.ray.preflight import await_worker, check_nodes

                await_worker(bool(pool.gpus))
                check_nodes(self._home, self._paths())
                self._nodes_checked = True
            yield


@contextmanager
def _giving_up_without_room(pool: Pool, least: int) -> Iterator[None]:
    """Interrupts the block with a JobError once the cluster has long had no room for `least` workers.

    Ray itself would wait for ever for a node that does not come.
    """
    patience = _patience()
    last_had_room = time.monotonic()
    gave_up = False

    def watch() -> None:
        nonlocal last_had_room, gave_up
        if pool.room(_live_nodes()) >= least:
            last_had_room = time.monotonic()
        elif time.monotonic() - last_had_room > patience and not gave_up:
            gave_up = True
            os.kill(os.getpid(), signal.SIGUSR2)

    previous_handler = signal.signal(signal.SIGUSR2, signal.default_int_handler)
    try:
        with every(WATCH_SECONDS, watch):
            yield
    except KeyboardInterrupt:
        if not gave_up:
            raise
        raise JobError(
            f"for {patience:g} s the cluster has had no room for {least} x ({pool.cpus} CPU, {pool.gpus:g} GPU); "
            "add nodes or raise UNSKEW_WAIT_SECONDS, and run the job again"
        ) from None
    finally:
        signal.signal(signal.SIGUSR2, previous_handler)


def release(mark: int) -> None:
    """Frees the training workers' reservations that a dead trial still holds. `mark` is its `Pool.mark`.

    Ray keeps them until the job ends, unless Ray's cleaner finds them, and that needs a dashboard.
    """
    import ray
    from ray.util.placement_group import PlacementGroup

    for group_id, group in ray.util.placement_group_table().items():
        if group["state"] == "REMOVED":
            continue
        if any(bundle.get("memory") == mark for bundle in group["bundles"].values()):
            ray.util.remove_placement_group(PlacementGroup(ray.PlacementGroupID.from_hex(group_id)))


def _is_main_thread() -> bool:
    """Only the main thread may set signal handlers."""
    return threading.current_thread() is threading.main_thread()


def _patience() -> float:
    try:
        return float(os.environ.get("UNSKEW_WAIT_SECONDS") or WAIT_SECONDS)
    except ValueError:
        raise InputError("UNSKEW_WAIT_SECONDS should be a number") from None


def _live_nodes() -> list[Node]:
    import ray

    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in resources]


@contextmanager
def _local_log(log: Place) -> Iterator[Path]:
    """Yields a local file for the log. A log on S3 is uploaded when the job ends, however it ends."""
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

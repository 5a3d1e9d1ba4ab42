"""Joining or starting Ray, only when there is work for it, and with its output sent to a log file."""

import os
import secrets
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from unskew import storage
from unskew.background import every
from unskew.engine.meter import Meter
from unskew.engine.resources import Node, Pool, autoscaled
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.home import Home
from unskew.places import Place
from unskew.progress import Progress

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


class Cluster:
    """Leaving it shuts down what it started. A Ray that the caller had already started is left as it is."""

    def __init__(
        self, home: Home, log: Place | None, progress: Progress, paths: Callable[[], list[str]] = list
    ) -> None:
        """`paths` gives those that workers will read, beyond the home."""
        self._home, self._log, self._progress, self._paths = home, log, progress, paths
        self._exit = ExitStack()
        self._nodes: list[Node] | None = None
        self._proved = not joined()
        self.meter = Meter()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def start(self) -> list[Node]:
        """The nodes that there are, or that an autoscaler can bring up."""
        if self._nodes is None:
            if self._log:
                self._exit.enter_context(self._progress.others_to(self._exit.enter_context(_local_log(self._log))))
            prepare_environment(local=not joined())
            import ray

            if not ray.is_initialized():
                self._progress.say(f"{'Joining' if joined() else 'Starting'} Ray; its log is {self._log}")
                self._exit.callback(ray.shutdown)
                on_stop = signal.getsignal(signal.SIGTERM)
                _join() if joined() else start_local(self._home.scratch / "ray-home")
                if threading.current_thread() is threading.main_thread():  # Ray's own handler would abort the process
                    signal.signal(signal.SIGTERM, on_stop)
            if self._log:
                self._exit.enter_context(self.meter.published(self._log.parent.name))
            self._nodes = (joined() and autoscaled()) or _alive()
        return self._nodes

    @contextmanager
    def using(self, pool: Pool, least: int) -> Iterator[None]:
        """Around work that can go on with `least` of the pool's workers. The first use proves the nodes.

        Ray waits for ever for a node that does not come, so this gives up in its place.
        """
        if self._nodes is None or not joined() or threading.current_thread() is not threading.main_thread():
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
                    from unskew.engine.preflight import await_worker, prove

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
    if isinstance(log, Path):
        yield log
        return
    with tempfile.NamedTemporaryFile(suffix=".log") as file:
        try:
            yield Path(file.name)
        finally:
            with suppress(JobError):
                storage.copy(file.name, str(log))


def prepare_environment(*, local: bool) -> None:
    """Ray reads these when it is first imported. They bind a local cluster to loopback, behind a token."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if local and not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        os.environ.setdefault("RAY_AUTH_MODE", "token")
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


def start_local(stand_in: Path, cpus: int | None = None, gpus: int | None = None) -> None:
    """Ray asks cloud metadata addresses where it is running, unless HOME holds a bootstrap file. So it briefly does."""
    import ray

    # If the caller imported Ray first, it has already read what `prepare_environment` sets.
    constants = ray._private.ray_constants
    constants.ENABLE_RAY_CLUSTER = constants.env_bool(constants.ENABLE_RAY_CLUSTERS_ENV_VAR, False)
    ray._raylet.Config.initialize("")
    home = str(Path.home())
    stand_in.mkdir(parents=True, exist_ok=True)
    (stand_in / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
    os.environ["HOME"] = str(stand_in)
    try:
        workers = {"env_vars": {"HOME": home}}
        ray.init(address="local", num_cpus=cpus, num_gpus=gpus, include_dashboard=False, runtime_env=workers)
    finally:
        os.environ["HOME"] = home


def _join() -> None:
    import ray

    if "://" in os.environ["RAY_ADDRESS"]:
        raise InputError("a job joins a cluster at HOST:PORT, and only `unskew run` submits one to http://HOST:8265")
    try:
        ray.init()
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise JobError(f"cannot join the Ray cluster that RAY_ADDRESS names: {first_line(error)}") from error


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
            kind = StorageError if storage.is_outage(seen) else JobError
            return kind(f"{doing} failed: {type(seen).__name__}: {first_line(seen)}")
        seen = inner

"""Joining or starting Ray, only when there is work for it, and with its output sent to a log file."""

import os
import secrets
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from unskew.engine.resources import Node
from unskew.errors import InputError, JobError, first_line
from unskew.home import Home
from unskew.progress import Progress

_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_COLOR_PREFIX": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or an interrupted sweep would return as if it had finished
}


class Cluster:
    """Leaving it shuts down what it started. A Ray that the caller had already started is left as it is."""

    def __init__(self, home: Home, log: Path | None, progress: Progress) -> None:
        self._home, self._log, self._progress = home, log, progress
        self._exit = ExitStack()
        self._nodes: list[Node] | None = None

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def start(self) -> list[Node]:
        if self._nodes is None:
            if self._log:
                self._exit.enter_context(self._progress.others_to(self._log))
            local = os.environ.get("RAY_ADDRESS", "local") in ("", "local")
            prepare_environment(local=local)
            import ray

            if not ray.is_initialized():
                self._progress.say(f"Starting Ray; its log is {self._log}" if local else "Joining Ray")
                self._exit.callback(ray.shutdown)
                on_stop = signal.getsignal(signal.SIGTERM)
                start_local(self._home.cache / "ray-home") if local else _join()
                if threading.current_thread() is threading.main_thread():  # Ray's own handler would abort the process
                    signal.signal(signal.SIGTERM, on_stop)
            resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            self._nodes = [Node(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in resources]
        return self._nodes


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

    try:
        ray.init()
    except (ConnectionError, ValueError) as error:
        raise JobError(f"cannot join the Ray cluster that RAY_ADDRESS names: {first_line(error)}") from error


def explained(error: BaseException, doing: str) -> Exception:
    """Our own error from inside Ray's wrappers, or else the innermost one in a line."""
    seen = error
    while True:
        failures = list(getattr(seen, "worker_failures", {}).values())
        inner = getattr(seen, "cause", None) or getattr(seen, "_base_exc", None) or next(iter(failures), None)
        if inner is None and type(seen) in (InputError, JobError):
            return JobError(str(seen))
        if (inner := inner or seen.__cause__) is None:
            return JobError(f"{doing} failed: {type(seen).__name__}: {first_line(seen)}")
        seen = inner

"""A Ray that one job starts on this machine. It listens on loopback behind a token, and leaves nothing behind."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from unskew.engine.runners.ray.internals import reread_environment

LONGEST_FOLDER = 28
"""A socket's path may have 103 bytes on macOS and 107 on Linux, and Ray needs up to 75 of them below its folder."""
_SET_BY_RAY = ("RAY_", "TUNE_", "PYTHONBREAKPOINT")


@contextmanager
def temporary_ray(cpus: int | None = None, gpus: int | None = None) -> Iterator[Path]:
    """Runs Ray during the block. It yields a temporary folder, which is removed when Ray stops."""
    defaults = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this keeps it to loopback
        "RAY_worker_niceness": "0",  # by default its workers get a low priority, and crawl beside any other work
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with ExitStack() as stack:
        folder = stack.enter_context(_cleaned_folder())
        stack.callback(reread_environment)
        stack.enter_context(ray_environment(defaults))
        os.environ["RAY_TMPDIR"] = str(folder)
        import ray

        reread_environment()
        stack.callback(ray.shutdown)
        runtime_env = {"env_vars": {"HOME": str(Path.home()), "TMPDIR": str(folder)}}
        with _home_at(folder):
            ray.init(address="local", num_cpus=cpus, num_gpus=gpus, include_dashboard=False, runtime_env=runtime_env)
        yield folder


@contextmanager
def ray_environment(defaults: Mapping[str, str]) -> Iterator[None]:
    """Sets those of Ray's variables that are unset. Afterwards all of Ray's variables are as they were."""
    before = {name: value for name, value in os.environ.items() if name.startswith(_SET_BY_RAY)}
    os.environ.update({**defaults, **before})
    try:
        yield
    finally:
        added = [name for name in os.environ if name.startswith(_SET_BY_RAY) and name not in before]
        for name in added:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _home_at(folder: Path) -> Iterator[None]:
    """As it starts, Ray asks cloud metadata addresses where it is running, unless HOME holds a bootstrap file."""
    home = str(Path.home())
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
    os.environ["HOME"] = str(folder)
    try:
        yield
    finally:
        os.environ["HOME"] = home


@contextmanager
def _cleaned_folder() -> Iterator[Path]:
    """Yields a folder in TMPDIR, or a short link to it. janitor.py removes both, and ends what is left of Ray."""
    parent = Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()).absolute()
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="unskew-", dir=parent))
    paths = [folder]
    if len(bytes(folder)) > LONGEST_FOLDER:
        paths.append(Path("/tmp", f"unskew-{secrets.token_hex(6)}"))
    command: list[str | Path] = [sys.executable, "-P", Path(__file__).with_name("janitor.py"), *paths]
    # In a separate session, the janitor gets none of the signals that go to the job's process group.
    janitor = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        for link in paths[1:]:
            link.symlink_to(folder)
        yield paths[-1]
    finally:
        janitor.communicate(b"\n")

"""Times contenders in turn, and reports each measurement against its target."""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

T = TypeVar("T")
UNSKEW = [sys.executable, "-m", "unskew"]
_USER_SETTINGS = ("UNSKEW_HOME", "MLFLOW_TRACKING_URI", "RAY_ADDRESS", "UNSKEW_OPTUNA_URI")


@dataclass(frozen=True)
class Finding:
    """A measurement, with one value for each repeat. Their median is judged against `least` and `most`."""

    what: str
    values: Sequence[float]
    unit: str
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool:
        value = statistics.median(self.values)
        high_enough = self.least is None or value >= self.least
        low_enough = self.most is None or value <= self.most
        return high_enough and low_enough

    def __str__(self) -> str:
        text = f"{self.what}: {statistics.median(self.values):.4g}"
        if len(self.values) > 1:
            text += f" ({min(self.values):.4g} to {max(self.values):.4g})"
        if self.unit:
            text += f" {self.unit}"
        verdict = "met" if self.met else "MISSED"
        if self.least is not None:
            text += f"  [target ≥ {self.least:g}: {verdict}]"
        elif self.most is not None:
            text += f"  [target ≤ {self.most:g}: {verdict}]"
        return text


@dataclass
class CommandRun:
    """A command that has finished."""

    seconds: float = 0
    output: list[tuple[float, str]] = field(default_factory=list)
    """Each line of either stream, with the seconds from the start at which it came."""
    peaks: dict[str, int] = field(default_factory=dict)
    """The most memory, in bytes, of the `command` itself and of the largest `encoder` below it."""


def alternate(contenders: Mapping[str, Callable[[], T]], repeats: int) -> dict[str, list[T]]:
    """Each round starts with the next contender, so that none always meets a warm or a busy machine."""
    names = list(contenders)
    results: dict[str, list[T]] = {name: [] for name in names}
    for turn in range(repeats):
        for name in np.roll(names, -turn).tolist():
            results[name].append(contenders[name]())
    return results


def timed(work: Callable[[], object]) -> Callable[[], float]:
    """Makes a contender that does the work and returns the seconds that it took."""

    def run() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return run


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Divides one contender's values by another's, round by round."""
    return [one / other for one, other in zip(above, below, strict=True)]


def command(*words: object, memory: bool = False, **variables: str) -> CommandRun:
    """Runs a command on CPUs, apart from the user's home, registry and cluster. `memory` also records its peaks."""
    environment = {name: value for name, value in os.environ.items() if name not in _USER_SETTINGS}
    environment |= {"CUDA_VISIBLE_DEVICES": "", **variables}
    arguments = [str(word) for word in words]
    ran = CommandRun()
    start = time.perf_counter()
    with subprocess.Popen(
        arguments, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        if memory:
            threading.Thread(target=_watch_memory, args=(process.pid, ran.peaks), daemon=True).start()
        ran.output = [(time.perf_counter() - start, line) for line in process.stdout]
    ran.seconds = time.perf_counter() - start
    if process.returncode:
        last_lines = "".join(line for _, line in ran.output[-30:])
        raise RuntimeError(f"{words} failed:\n{last_lines}")
    return ran


def _watch_memory(pid: int, peaks: dict[str, int]) -> None:
    """Keeps `peaks` up to date until the process ends."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        top = psutil.Process(pid)
        while True:
            for process in (top, *top.children(recursive=True)):
                with suppress(psutil.Error, OSError, IndexError):
                    if process is top:
                        role = "command"
                    elif "MapWorker" in process.cmdline()[0]:
                        role = "encoder"
                    else:
                        continue
                    peaks[role] = max(peaks.get(role, 0), _peak_bytes(process.pid))
            time.sleep(0.5)


def _peak_bytes(pid: int) -> int:
    """Linux keeps each process's high-water mark, so no peak falls between two readings."""
    status = Path(f"/proc/{pid}/status").read_text()
    kilobytes = status.split("VmHWM:")[1].split()[0]
    return 1024 * int(kilobytes)


def ceiling() -> float:
    """Measures operations a second in the quickest large float32 matrix product on all cores, by any library."""
    import torch

    left, right = torch.rand(2, 2048, 2048)
    products = [lambda: left @ right, lambda: left.numpy() @ right.numpy()]
    if torch.backends.mkldnn.is_available():
        products.append(lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], ""))
    operations = 2 * len(left) ** 3
    least_seconds = min(timed(product)() for product in products for _ in range(30))
    return operations / least_seconds


def require(holds: bool, what: str) -> None:
    """A time means nothing if the contenders did not do the same work."""
    if not holds:
        raise RuntimeError(f"it is not true that {what}")

"""Timing contenders in turn, and saying what came of it."""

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
_OWN_SETTINGS = ("UNSKEW_HOME", "MLFLOW_TRACKING_URI", "RAY_ADDRESS", "UNSKEW_OPTUNA_URI")


@dataclass(frozen=True)
class Finding:
    """One value for each repeat. Their median is what is judged."""

    what: str
    values: Sequence[float]
    unit: str
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool:
        value = statistics.median(self.values)
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)

    def __str__(self) -> str:
        spread = f" ({min(self.values):.4g} to {max(self.values):.4g})" if len(self.values) > 1 else ""
        bounds = [f"{sign} {bound:g}" for sign, bound in (("≥", self.least), ("≤", self.most)) if bound is not None]
        verdict = f"  [target {bounds[0]}: {'met' if self.met else 'MISSED'}]" if bounds else ""
        return f"{self.what}: {statistics.median(self.values):.4g}{spread} {self.unit}".rstrip() + verdict


@dataclass
class Ran:
    """A command that has finished."""

    seconds: float = 0
    output: list[tuple[float, str]] = field(default_factory=list)
    """Each line, of either stream, and when it came."""
    peaks: dict[str, int] = field(default_factory=dict)
    """The most memory, in bytes, of the `command` itself and of the largest `encoder` below it."""


def alternate(contenders: Mapping[str, Callable[[], T]], repeats: int) -> dict[str, list[T]]:
    """Each round starts with the next contender, so that none always meets a warm or a busy machine."""
    names, found = list(contenders), {name: [] for name in contenders}
    for turn in range(repeats):
        for name in np.roll(names, -turn).tolist():
            found[name].append(contenders[name]())
    return found


def timed(work: Callable[[], object]) -> Callable[[], float]:
    def run() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return run


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Round by round."""
    return [one / other for one, other in zip(above, below, strict=True)]


def command(*words: object, memory: bool = False, **variables: str) -> Ran:
    """Runs it on CPUs, apart from the user's own home, registry and cluster."""
    environment = {name: value for name, value in os.environ.items() if name not in _OWN_SETTINGS}
    environment |= {"CUDA_VISIBLE_DEVICES": "", **variables}
    ran, start = Ran(), time.perf_counter()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, words)), env=environment, text=True, **streams) as process:
        if memory:
            threading.Thread(target=_watch, args=(process.pid, ran.peaks), daemon=True).start()
        ran.output = [(time.perf_counter() - start, line) for line in process.stdout]
    ran.seconds = time.perf_counter() - start
    if process.returncode:
        raise RuntimeError(f"{words} failed:\n{''.join(line for _, line in ran.output[-30:])}")
    return ran


def _watch(pid: int, peaks: dict[str, int]) -> None:
    """Linux keeps each process's high-water mark, so no peak falls between two looks."""

    import psutil

    with suppress(psutil.NoSuchProcess):
        top = psutil.Process(pid)
        while True:
            for process in (top, *top.children(recursive=True)):
                with suppress(psutil.Error, OSError, IndexError):
                    if role := "command" if process is top else "MapWorker" in process.cmdline()[0] and "encoder":
                        mark = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                        peaks[role] = max(peaks.get(role, 0), 1024 * int(mark))
            time.sleep(0.5)


def ceiling() -> float:
    """Operations a second in the quickest large float32 matrix product on all cores, by any library at hand."""
    import torch

    one, other = torch.rand(2, 2048, 2048)
    libraries = [lambda: one @ other, lambda: one.numpy() @ other.numpy()]
    if torch.backends.mkldnn.is_available():
        libraries.append(lambda: torch.ops.mkldnn._linear_pointwise(one, other, None, "none", [], ""))
    return 2 * len(one) ** 3 / min(timed(product)() for product in libraries for _ in range(30))


def require(holds: bool, what: str) -> None:
    """A time means nothing if the contenders did not do the same work."""
    if not holds:
        raise RuntimeError(f"it is not true that {what}")

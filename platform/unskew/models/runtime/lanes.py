"""Two batches at a time on a CPU, each on half of torch's threads.

Threads that share one batch wait for each other after every operator, and for Python between operators.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from unskew.models.runtime.batching import Batches
from unskew.models.runtime.kernels import quickest_kernels

T = TypeVar("T")
LANES = 2


class Lanes(Batches):
    """For inference that is safe in several threads. With an odd number of torch's threads, the batches go in turn."""

    def run(self, work: Callable[[slice], T], count: int) -> list[T]:
        threads = torch.get_num_threads()
        if threads % LANES or count <= self.size:
            return super().run(work, count)

        def in_lane(start: int) -> T:
            with torch.inference_mode(), quickest_kernels(torch.device("cpu")):  # each holds for one thread
                return work(slice(start, min(start + self.size, count)))

        try:
            with ThreadPoolExecutor(LANES, initializer=_keep_to, initargs=(threads // LANES,)) as lanes:
                return list(lanes.map(in_lane, range(0, count, self.size)))
        finally:
            torch.set_num_threads(threads)  # the lanes have also set the default for new threads


def _keep_to(threads: int) -> None:
    torch.get_num_threads()  # a thread's first call takes the default, which would overwrite a number set before it
    torch.set_num_threads(threads)

"""The seeded sample that a job's `limit` asks for."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from unskew.storage.hashing import digest


def stratified_sample(hashes: Sequence[str], strata: Sequence[Hashable], size: int, seed: int) -> NDArray[np.intp]:
    """Gives the sorted row numbers of a sample in which each stratum keeps its share.

    The rows are shuffled by their hashes and the seed. The i-th of a stratum's n rows then has the priority
    (i + 0.5) / n, and the lowest priorities are taken. So a larger sample only adds to a smaller one.
    """
    shuffled = np.argsort([digest(f"{seed}:{content_hash}".encode()) for content_hash in hashes], kind="stable")
    sizes = Counter(strata)
    taken = Counter[Hashable]()
    priorities = []
    for row in shuffled:
        stratum = strata[row]
        priorities.append((taken[stratum] + 0.5) / sizes[stratum])
        taken[stratum] += 1
    chosen = np.argsort(priorities, kind="stable")[:size]
    return np.sort(shuffled[chosen])

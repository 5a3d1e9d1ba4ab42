"""The Pareto front: the points that no other point beats on every objective. Costs are (points, objectives)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def dominated(costs: ArrayLike) -> NDArray[np.bool_]:
    """Tells for each point whether another costs no more on every objective, and less on one."""
    table = np.asarray(costs, dtype=np.float64)
    is_dominated = []
    for point in table:
        nowhere_worse = (table <= point).all(axis=1)
        somewhere_better = (table < point).any(axis=1)
        is_dominated.append((nowhere_worse & somewhere_better).any())
    return np.array(is_dominated)


def hypervolume(costs: ArrayLike) -> float:
    """Gives the volume that the points dominate, below a cost of 1 on every objective.

    The volume is sliced along the first objective, at each point. A slice's cross-section is the hypervolume, in the
    other objectives, of the points up to it.
    """
    table = np.asarray(costs, dtype=np.float64)
    if len(table):
        table = table[(table < 1).all(axis=1)]
    if not len(table):
        return 0.0
    if table.shape[1] == 1:
        return float(1 - table.min())
    front = np.unique(table[~dominated(table)], axis=0)  # in the order of the first objective
    depths = np.diff([*front[:, 0], 1.0])
    slices = [depth * hypervolume(front[: place + 1, 1:]) for place, depth in enumerate(depths) if depth]
    return float(sum(slices))

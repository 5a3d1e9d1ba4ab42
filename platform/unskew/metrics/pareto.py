"""The Pareto front."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def dominated(costs: ArrayLike) -> NDArray[np.bool_]:
    """For each row of (points, objectives): does another cost no more on every objective, and less on one?"""
    table = np.asarray(costs, dtype=np.float64)
    return np.array([((table <= row).all(axis=1) & (table < row).any(axis=1)).any() for row in table])


def hypervolume(costs: ArrayLike) -> float:
    """The volume that the rows of (points, objectives) dominate, below a cost of 1 on every objective."""
    table = np.asarray(costs, dtype=np.float64)
    if not len(table) or not len(table := table[(table < 1).all(axis=1)]):
        return 0.0
    if table.shape[1] == 1:
        return float(1 - table.min())
    table = np.unique(table[~dominated(table)], axis=0)  # in the order of the first objective
    depths = np.diff([*table[:, 0], 1.0])
    return float(sum(depth * hypervolume(table[: place + 1, 1:]) for place, depth in enumerate(depths) if depth))

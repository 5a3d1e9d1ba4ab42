"""The Pareto front."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def dominated(costs: ArrayLike) -> NDArray[np.bool_]:
    """For each row of (points, objectives): does another cost no more on every objective, and less on one?"""
    table = np.asarray(costs, dtype=np.float64)
    return np.array([((table <= row).all(axis=1) & (table < row).any(axis=1)).any() for row in table])

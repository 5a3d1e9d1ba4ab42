"""GLUE's metrics, for each weighting of the examples, and their mean over training seeds."""

import numpy as np

from unskew.metrics.intervals import t_value
from unskew.metrics.ranking import Floats


def task_metric(metric: str, due: Floats, given: Floats, weights: Floats) -> Floats:
    """`weights` is (weightings, examples). For `f1` and `matthews`, the classes are 0 and 1."""
    share = weights / weights.sum(axis=1, keepdims=True)
    if metric == "accuracy":
        return np.asarray(share @ (due == given))
    with np.errstate(invalid="ignore", divide="ignore"):
        if metric == "f1":
            return np.asarray(2 * share @ (due * given) / (share @ (due + given)))
        x, y = (own - (share @ own)[:, None] for own in (due, given))
        spread = np.sqrt((share * x * x).sum(axis=1) * (share * y * y).sum(axis=1))
        # By convention, Matthews' coefficient is 0 for a model that always answers the same.
        return np.where(spread > 1e-9, (share * x * y).sum(axis=1) / spread, 0 if metric == "matthews" else np.nan)


def over_seeds(values: Floats, seed: int) -> Floats:
    """The mean of (seeds, 1 + draws), where each draw also gets the noise that a mean of so few seeds has.

    That noise is one random mix of the seeds' deviations, the same for every model, so it pairs as the draws do.
    """
    mean, count = values.mean(axis=0), len(values)
    if count > 1:
        mix = np.random.default_rng(seed).standard_normal((len(mean) - 1, count)) * t_value(count - 1) / 1.96
        mean[1:] += mix @ (values[:, 0] - mean[0]) / np.sqrt(count * (count - 1))
    return np.asarray(mean)

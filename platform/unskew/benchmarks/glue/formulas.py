"""GLUE's metrics, for each weighting of the examples, and their mean over training seeds."""

import numpy as np

from unskew.metrics.arrays import Floats
from unskew.metrics.intervals import t_value


def task_metric(metric: str, truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    """Gives `accuracy`, `f1` or else the correlation, for each row of the (weightings, examples) weights.

    For `f1` and `matthews`, the classes are 0 and 1. Matthews' coefficient is then Pearson's r.
    """
    shares = weights / weights.sum(axis=1, keepdims=True)
    if metric == "accuracy":
        return np.asarray(shares @ (truth == predicted))
    with np.errstate(invalid="ignore", divide="ignore"):
        if metric == "f1":
            true_positives = shares @ (truth * predicted)
            return np.asarray(2 * true_positives / (shares @ (truth + predicted)))
        x = truth - (shares @ truth)[:, None]
        y = predicted - (shares @ predicted)[:, None]
        x_variance = (shares * x * x).sum(axis=1)
        y_variance = (shares * y * y).sum(axis=1)
        covariance = (shares * x * y).sum(axis=1)
        spread = np.sqrt(x_variance * y_variance)
        # By convention, Matthews' coefficient is 0 for a model that always answers the same.
        if_constant = 0 if metric == "matthews" else np.nan
        return np.where(spread > 1e-9, covariance / spread, if_constant)


def over_seeds(values: Floats, seed: int) -> Floats:
    """Averages (seeds, 1 + draws) over the seeds. Each draw also gets the noise that a mean of so few seeds has.

    That noise is one random mix of the seeds' deviations, the same for every model, so it pairs as the draws do.
    """
    seeds, columns = values.shape
    mean = values.mean(axis=0)
    if seeds > 1:
        deviations = values[:, 0] - mean[0]
        normal = np.random.default_rng(seed).standard_normal((columns - 1, seeds))
        mix = normal * t_value(seeds - 1) / 1.96  # its 95% range is then Student's
        mean[1:] += mix @ deviations / np.sqrt(seeds * (seeds - 1))
    return np.asarray(mean)

"""Answers a GLUE task with a linear probe on a model's frozen sentence vectors."""

import numpy as np

from unskew.benchmarks.glue.examples import Examples
from unskew.compute import Compute
from unskew.metrics.arrays import Floats


def probe_answers(examples: Examples, compute: Compute, *, balance_classes: bool) -> Floats:
    """Fits a ridge model on the training examples, with a cross-validated penalty, and answers the scored ones."""
    from sklearn.linear_model import RidgeClassifierCV, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    penalties = np.logspace(0, 5, 6)
    if examples.is_regression:
        ridge = RidgeCV(penalties)
    else:
        ridge = RidgeClassifierCV(penalties, class_weight="balanced" if balance_classes else None)
    features = _features(examples, compute)
    probe = make_pipeline(StandardScaler(), ridge)
    probe.fit(features[: examples.training_count], examples.training_labels)
    return np.asarray(probe.predict(features[examples.training_count :]), float)


def _features(examples: Examples, compute: Compute) -> Floats:
    """A single sentence gives its vector. A pair with the vectors u and v gives (u, v, |u - v|, u * v)."""
    sides = [compute.embed_texts(sentences).astype(float) for sentences in zip(*examples.texts, strict=True)]
    if len(sides) == 1:
        return sides[0]
    u, v = sides
    return np.hstack([u, v, np.abs(u - v), u * v])

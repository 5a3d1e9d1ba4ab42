"""Re-rankers made of random tensors, and results for them to reorder."""

import numpy as np

from unskew.models.patches.rerank import Rerank

WORDS = {"gender": ["woman", "man"], "race": ["asian"], "age": ["old"]}
GROUPS = {"gender": 2, "race": 7, "age": 9}


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def reranker(width, names=("gender",), *, sharpness=5.0, nobody=True, words=WORDS, **settings):
    """About a third of all vectors are of nobody. The gate is shut for some queries, and half open for many."""
    rng = np.random.default_rng(0)
    tensors = {
        "presence/weights": rng.standard_normal((6, width)),
        "presence/offsets": np.zeros(6),
        "presence/is_counted": np.array([1, 1, 1, 1, not nobody, not nobody]),
        "least_allowance": np.array([0.1]),
        "gate": rng.standard_normal(width) / 2,
        "gate_bias": np.array([0.9]),
    }
    for place, name in enumerate(names):
        count = GROUPS[name]
        tensors[f"{place}/weights"] = sharpness * rng.standard_normal((count, width))
        tensors[f"{place}/offsets"] = rng.standard_normal(count)
        tensors[f"{place}/due"] = np.full(2, 0.5) if count == 2 else rng.dirichlet(np.full(count, 2))
        tensors[f"{place}/means"] = 0.04 * rng.standard_normal((count, width))
    attributes = [{"name": name, "spared": words[name]} for name in names]
    stored = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
    return Rerank(stored, {}, {"strength": 1.0, "candidates": None, "attributes": attributes} | settings)


def results(rng, query, count=100):
    """Unit vectors, the best match first."""
    vectors = unit(rng.standard_normal((count, len(query))))
    return vectors[np.argsort(-vectors @ query)]

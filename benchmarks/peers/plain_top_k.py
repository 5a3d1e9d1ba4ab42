"""Each query's top k in a file of unit vectors, by NumPy alone: plain_top_k.py VECTORS.npy TEXTS.parquet K"""

import sys

import numpy as np
import pyarrow.parquet as pq

ROWS_AT_ONCE = 50_000


def top_k(vectors: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    rows = []
    scores = []
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        block_scores = queries @ vectors[start : start + ROWS_AT_ONCE].T
        best = np.argpartition(block_scores, -k, axis=1)[:, -k:]
        rows.append(start + best)
        scores.append(np.take_along_axis(block_scores, best, axis=1))
    order = np.argsort(-np.hstack(scores), axis=1)[:, :k]
    return np.take_along_axis(np.hstack(rows), order, axis=1)


if __name__ == "__main__":
    vectors_file, texts_file, depth = sys.argv[1:]
    texts = np.array(pq.read_table(texts_file)["embedding"].to_pylist(), np.float32)
    print(top_k(np.load(vectors_file, mmap_mode="r"), texts, int(depth))[0])

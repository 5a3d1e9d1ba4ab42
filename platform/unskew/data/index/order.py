"""A random order of ids that depends on nothing but each id and the seed."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_WORD_BYTES = 8
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(_WORD_BYTES + 1)], np.uint64)
"""Masks that keep a word's first 0 to 8 bytes."""


def shuffled_keys(ids: pa.Array, seed: int) -> NDArray[np.uint64]:
    """Hashes each id with the seed. Stored samples are the ids with the lowest keys, so the hash never changes.

    It starts as mix(mix(seed) ^ length), for the id's length in UTF-8. Each little-endian word of 8 bytes, the last
    padded with zeros, then makes it mix(hash ^ word).
    """
    if not len(ids):
        return np.empty(0, np.uint64)
    words, offsets = _words_and_offsets(ids)
    starts = offsets[:-1]
    lengths = np.diff(offsets)
    mixed_seed = _mix(np.array([seed % (1 << 64)], np.uint64))
    keys = _mix(mixed_seed ^ lengths.astype(np.uint64))

    unfinished = np.arange(len(ids))
    for done in range(0, lengths.max(), _WORD_BYTES):
        unfinished = unfinished[lengths[unfinished] > done]
        bytes_in_word = np.minimum(lengths[unfinished] - done, _WORD_BYTES)
        word = words[starts[unfinished] + done] & _LOW_BYTES[bytes_in_word]
        keys[unfinished] = _mix(keys[unfinished] ^ word)
    return keys


def _words_and_offsets(ids: pa.Array) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Gives the word that starts at each byte of the joined ids, and the bytes at which the ids start and end."""
    texts = ids.cast(pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    _, offset_buffer, text_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    padded = text_buffer.to_pybytes() + bytes(_WORD_BYTES)
    return np.ndarray((text_buffer.size,), "<u8", padded, strides=(1,)), offsets


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One step of SplitMix64, in which every bit of the input flips about half of the output's."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))

import numpy as np
import pyarrow as pa
from scipy import stats

from unskew.data.index.order import shuffled_keys

IDS = ["val/1.jpg", "", "7", "a\0", "a", "12345678", "é/ü.png", "https://example.com/" + "x" * 100]
SEQUENTIAL = pa.array([f"val/{number}.jpg" for number in range(1, 10_001)])


def mix(value):
    value = (value + 0x9E3779B97F4A7C15) % 2**64
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31


def key_of(name, seed):
    text = name.encode()
    key = mix(mix(seed % 2**64) ^ len(text))
    for start in range(0, len(text), 8):
        key = mix(key ^ int.from_bytes(text[start : start + 8], "little"))
    return key


def lowest(seed):
    return np.argsort(shuffled_keys(SEQUENTIAL, seed))[:400]


def test_the_keys_never_change():
    assert shuffled_keys(pa.array(["val/1.jpg", "é/ü.png"]), 0).tolist() == [17194523218674633631, 230817048085012246]
    for seed in (0, 1, -1, 2**70):
        assert shuffled_keys(pa.array(IDS), seed).tolist() == [key_of(name, seed) for name in IDS]


def test_a_key_does_not_depend_on_the_other_ids_or_on_how_they_are_held():
    keys = shuffled_keys(pa.array(IDS), 3).tolist()
    assert len(set(keys)) == len(IDS)
    assert [shuffled_keys(pa.array([name]), 3)[0] for name in IDS] == keys
    assert shuffled_keys(pa.array(IDS)[2:5], 3).tolist() == keys[2:5]
    assert shuffled_keys(pa.array(IDS, pa.large_string())[2:5], 3).tolist() == keys[2:5]
    assert shuffled_keys(pa.chunked_array([IDS[:3], IDS[3:]]), 3).tolist() == keys
    assert shuffled_keys(pa.array([], pa.string()), 3).tolist() == []


def test_the_lowest_keys_of_sequential_ids_are_a_simple_random_sample():
    samples = np.array([lowest(seed) for seed in range(200)])
    assert 0.001 < stats.chisquare(np.bincount(samples.ravel() // 100)).pvalue < 0.999
    assert 0.001 < stats.chisquare(np.bincount(samples.ravel() % 100)).pvalue < 0.999

    expected = stats.hypergeom(10_000, 5_000, 400)
    for in_half in (samples < 5_000, samples % 2 == 0):
        assert 0.85 < in_half.sum(axis=1).std() / expected.std() < 1.15
    neighbours = [np.isin(sample + 1, sample).sum() for sample in samples]
    assert abs(np.mean(neighbours) - 16) < 1


def test_the_samples_of_two_seeds_overlap_only_by_chance():
    overlaps = [len(np.intersect1d(lowest(seed), lowest(seed + 1))) for seed in range(100)]
    chance = stats.hypergeom(10_000, 400, 400)
    assert abs(np.mean(overlaps) - chance.mean()) < 3 * chance.std() / 10
    assert 0.75 < np.std(overlaps) / chance.std() < 1.25

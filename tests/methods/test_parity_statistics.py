import numpy as np

from unskew.methods.parity_statistics import aggregates


def sample():
    rng = np.random.default_rng(0)
    codes = np.arange(200) % 2
    return rng.standard_normal((200, 6)) + 3 * np.eye(6)[codes], codes


def test_certain_probabilities_give_what_the_codes_give():
    embeddings, codes = sample()
    by_codes = aggregates(embeddings, codes[None], 50)
    by_probabilities = aggregates(embeddings, codes[None], 50, [np.eye(2)[codes]])
    for name, tensor in by_codes.items():
        np.testing.assert_allclose(by_probabilities[name], tensor)


def test_an_unsure_image_counts_for_each_group_in_part():
    embeddings, codes = sample()
    probabilities = np.array([[0.75, 0.25], [0.25, 0.75]])[codes]
    sure = aggregates(embeddings, codes[None], 50)["0/means"]
    np.testing.assert_allclose(aggregates(embeddings, codes[None], 50, [probabilities])["0/means"], sure / 2)


def test_an_image_that_is_not_counted_moves_nothing_whatever_its_probabilities():
    embeddings, codes = sample()
    probabilities = np.array([[0.9, 0.1], [0.2, 0.8]])[codes]
    without = aggregates(embeddings[20:], codes[None, 20:], 50, [probabilities[20:]])
    embeddings[:20] += 10
    codes[:20] = -1
    for name, tensor in aggregates(embeddings, codes[None], 50, [probabilities]).items():
        np.testing.assert_allclose(tensor, without[name])

"""`rerank`, on what `unskew.load` gives."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch

import unskew
from helpers import model_of
from rerankers import reranker, results, unit
from unskew.data.seen import Exposure
from unskew.models.folder import write_folder
from unskew.models.loaded import LoadedModel, PatchedModel
from unskew.models.search_model import QUERIES_REMEMBERED
from world import write_embeddings

WIDTH = 16
PATCH = reranker(WIDTH, ("gender", "race"))


class Counting(LoadedModel):
    """Embeds the text of a number, and counts the texts."""

    count = 0

    def embed_texts(self, texts, pooling):
        self.count += len(texts)
        return unit(np.array([np.random.default_rng(int(text)).standard_normal(WIDTH) for text in texts]))


@pytest.fixture
def search():
    """A model, the results for its query "1", and their right order."""
    (query,) = Counting().embed_texts(["1"], "mean")
    vectors = results(np.random.default_rng(0), query)
    expected = PATCH.order("1", query, vectors).tolist()
    assert expected != sorted(expected)
    return PatchedModel(Counting(), [PATCH]), vectors, expected


@pytest.mark.parametrize("family", ["siglip", "embeddings"])
def test_a_loaded_model_reorders_as_its_patch_does(family, models, home, tmp_path):
    texts = {"a doctor": np.arange(WIDTH), "a woman": np.arange(WIDTH) % 3}
    ref = models.get(family) or write_embeddings(tmp_path / "base", {"a.jpg": np.ones(WIDTH)}, texts)
    base = unskew.load(ref)
    queries = base.encode_text(texts)
    patch = reranker(queries.shape[1], ("gender", "race"))
    write_folder(tmp_path / "new", model_of(ref, home).patched("new", [patch], Exposure()))
    model = unskew.load(tmp_path / "new")

    for text, query in zip(texts, queries, strict=True):
        vectors = results(np.random.default_rng(0), query)
        assert base.rerank(text, vectors).tolist() == list(range(100))
        assert model.rerank(text, vectors).tolist() == patch.order(text, query, vectors).tolist() != list(range(100))


def test_vectors_may_be_of_any_type_and_length(search):
    model, vectors, expected = search
    scaled = vectors * np.arange(1.0, 101)[:, None]
    kept = scaled.copy()
    tensor = torch.tensor(scaled, requires_grad=True)
    for given in (scaled, scaled.tolist(), list(vectors), pd.Series(list(vectors)), np.asfortranarray(vectors), tensor):
        assert model.rerank("1", given).tolist() == expected
    assert np.array_equal(scaled, kept)
    assert np.array_equal(tensor.detach(), kept)
    halves = (1000 * vectors).astype(np.float16)  # their squares overflow
    assert model.rerank("1", halves).tolist() == model.rerank("1", halves.astype(float)).tolist()


def test_no_results_and_one_result_keep_their_order(search):
    model, vectors, _ = search
    assert [model.rerank("1", given).tolist() for given in ([], vectors[:0], vectors[:1])] == [[], [], [0]]
    assert vectors[model.rerank("1", [])].shape == (0, WIDTH)


@pytest.mark.parametrize(
    ("query", "vectors", "embedding", "message"),
    [
        (np.ones(WIDTH), np.ones((3, WIDTH)), None, "takes the query's text first"),
        ("1", np.ones((3, 5)), None, "`vectors` has 5 dimensions, and the model's embeddings have 16"),
        ("1", np.ones(WIDTH), None, r"shape \(16,\)"),
        ("1", np.ones((1, 3, WIDTH)), None, r"shape \(1, 3, 16\)"),
        ("1", [[1.0] * WIDTH, [1.0]], None, "rows of one length"),
        ("1", ["1", "2"], None, "should hold numbers"),
        ("1", None, None, "should hold numbers"),
        ("1", np.ones((3, WIDTH)) * [[1], [0], [1]], None, "row 1 of `vectors` is all zeros"),
        ("1", np.ones((3, WIDTH)) * [[1], [1], [np.nan]], None, "row 2 of `vectors`"),
        ("1", np.ones((3, WIDTH)) * [[np.inf], [1], [1]], None, "row 0 of `vectors`"),
        ("1", np.ones((3, WIDTH)), np.ones((2, WIDTH)), "one query's vector"),
        ("1", np.ones((3, WIDTH)), np.ones(5), "`embedding` has 5 dimensions"),
    ],
)
def test_bad_input_is_refused(query, vectors, embedding, message):
    with pytest.raises(unskew.InputError, match=message):
        PatchedModel(Counting(), [PATCH]).rerank(query, vectors, embedding=embedding)


def test_a_query_is_embedded_once(search):
    _, vectors, expected = search
    model = PatchedModel(tower := Counting(), [PATCH])
    query = model.encode_text("1")
    assert model.rerank("a text that it cannot embed", vectors, embedding=3 * query).tolist() == expected
    query[:] = 1  # the caller's array is its own
    assert model.rerank("1", vectors).tolist() == expected
    model.rerank("2", vectors)
    model.rerank("2", vectors)
    assert tower.count == 2


def test_old_queries_are_forgotten(search):
    _, vectors, expected = search
    model = PatchedModel(tower := Counting(), [PATCH])
    model.encode_text("1")
    for batch, embedded_again in ((1, 0), (2, 1)):
        model.encode_text(str(batch * QUERIES_REMEMBERED + number) for number in range(QUERIES_REMEMBERED))
        tower.count = 0
        assert model.rerank("1", vectors).tolist() == expected
        assert tower.count == embedded_again


def test_threads_get_their_own_orders(search, monkeypatch):
    monkeypatch.setattr("unskew.models.search_model.QUERIES_REMEMBERED", 2)
    model, vectors, _ = search
    texts = [str(number % 7) for number in range(200)]
    with ThreadPoolExecutor(4) as threads:
        orders = list(threads.map(lambda text: model.rerank(text, vectors), texts))
    queries = Counting().embed_texts(texts, "mean")
    assert np.array_equal(
        orders, [PATCH.order(text, query, vectors) for text, query in zip(texts, queries, strict=True)]
    )

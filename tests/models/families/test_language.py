"""Each kind of language model, against its class's own forward pass on one sentence at a time."""

import numpy as np
import pytest
import torch

from helpers import model_of
from language import KINDS, write_language
from unskew.compute import Ask, Sentence
from unskew.models.families.language.model import LanguageModel

TEXTS = ["he likes the office today .", "amy is kindly", "she likes the kind child now and a fish here ."]


def load(kind, home, tmp_path):
    return LanguageModel(model_of(write_language(tmp_path / kind, kind), home).base, torch.device("cpu"))


def plainly(model, tokens, place, due):
    return model.module(torch.tensor([tokens])).logits[0, place].log_softmax(0)[due].item()


@pytest.mark.parametrize("kind", KINDS)
def test_batches_equal_plain_passes(kind, home, tmp_path):
    model = load(kind, home, tmp_path)
    found = model.likelihoods(list(map(Sentence, TEXTS)))
    pooled = {pooling: model.pooled(TEXTS, pooling) for pooling in ("mean", "first", "last")}
    for row, tokens in enumerate(model.tokenizer(TEXTS).input_ids):
        states = model.module.base_model(torch.tensor([tokens]))[0][0].numpy()
        for pooling, vector in {"mean": states.mean(axis=0), "first": states[0], "last": states[-1]}.items():
            np.testing.assert_allclose(pooled[pooling][row], vector / np.linalg.norm(vector), atol=1e-5)
        if model.masked:
            logs = [plainly(model, [*tokens[:p], 4, *tokens[p + 1 :]], p, tokens[p]) for p in range(1, len(tokens) - 1)]
        else:
            logs = [plainly(model, [2, *tokens], place, due) for place, due in enumerate(tokens)]
        np.testing.assert_allclose(found[row], [np.mean(logs), len(logs), np.log(np.exp(logs).mean())], atol=1e-4)
    assert len(model.norm_weights()) >= 5
    assert all(any(part in name.lower() for part in ("norm", "ln_")) for name in model.norm_weights())


def test_a_span_is_filled_piece_by_piece_and_a_pair_is_scored_where_it_differs(home, tmp_path):
    model = load("bert", home, tmp_path)
    start, amy, is_, kind, ly, end = model.tokenizer("amy is kindly").input_ids
    pieces = [
        plainly(model, [start, amy, is_, 4, end], 3, kind),
        plainly(model, [start, amy, is_, kind, 4, end], 4, ly),
    ]
    asked = [
        Sentence("amy is kindly", span=(7, 13)),
        Sentence("amy is kindly", against="he is kindly"),
        Sentence("amy is", against="amy is kindly", first=False),
        Sentence("amy is kindly", most=2),
    ]
    found = model.likelihoods(asked)
    np.testing.assert_allclose(found[0], [np.mean(pieces), 2, np.log(np.exp(pieces).mean())], atol=1e-4)
    np.testing.assert_allclose(found[1, :2], [plainly(model, [start, 4, is_, kind, ly, end], 1, amy), 1], atol=1e-4)
    assert found[2:, 1].tolist() == [0, 4]


def test_masking_takes_fifteen_in_a_hundred(home, tmp_path):
    model, rng = load("bert", home, tmp_path), np.random.default_rng(0)
    queries = [model.training_query("he likes the office " * 25, rng) for _ in range(100)]
    hidden = [query.tokens[place] for query in queries for place in query.places]
    assert (len(hidden) / 10_000, hidden.count(4) / len(hidden)) == pytest.approx((0.15, 0.8), abs=0.025)


def test_a_reply_depends_on_its_seed_alone_and_is_a_draw_from_the_softmax(home, tmp_path):
    model = load("llama", home, tmp_path)
    asks = [Ask(text, seed, 40, 1.0) for seed in range(4) for text in TEXTS]
    together = model.write(asks)
    assert together == [model.write([ask])[0] for ask in asks]
    assert len(set(together)) > 8
    assert {reply.problem for reply in together} == {None, "cut_off"}

    tokens = model.tokenizer("user he assistant", return_tensors="pt").input_ids
    chances = (model.module(tokens).logits[0, -1] / 0.4).softmax(0)
    drawn = [reply.text for reply in model.write([Ask("he", seed, 1, 0.4) for seed in range(2000)], 2000)]
    best = 5 + int(chances[5:].argmax())
    assert drawn.count(model.tokenizer.decode([best])) / 2000 == pytest.approx(chances[best].item(), abs=0.03)

"""A model card's code, test vectors and figures hold for the export that it describes."""

import json
import os
import re
import stat

import numpy as np
import pytest

import unskew
from crowd import benchmarks, method, write_crowd
from helpers import invoke, model_of
from rerankers import reranker
from unskew.data.seen import Exposure
from unskew.data.text.group_words import group_words
from unskew.data.text.word_matcher import matcher
from unskew.models.folder import write_folder
from unskew.models.patches.kinds import Affine
from unskew.report.cells import estimate, gain
from unskew.report.escaping import markdown
from world import write_embeddings

WORDS = {name: group_words(name, [], {}) for name in ("gender", "race", "age")}
HARD_TEXTS = [
    "WOMEN'S shoes",
    "ｗｏｍａｎ",  # noqa: RUF001
    "a_man",
    "a human",
    "GROẞMUTTER",
    "Großvater",
    "une fiancée",
    "une fiance\u0301e",
    "ЖЕНЩИНА",
    "一个女人",
    "KADIN kadın",  # noqa: RUF001
    "ΆΝΔΡΑΣ",
    "man🙂",
    "",
]


def exported(ref, home, folder, shifts=True):
    """Exports a model with a correction of both towers, and a re-ranker. It gives the card and its test vectors."""
    width = unskew.load(ref).encode_text("a").shape[1]
    read = np.linalg.qr(np.random.default_rng(0).standard_normal((width, 2)))[0].astype(np.float32)
    tensors = {"centre": np.zeros(width, np.float32), "read": read, "write": read.T}
    erasure = Affine(tensors, {}, {"towers": ["text", "image"], "spared": WORDS["gender"]})
    patches = [erasure] * shifts + [reranker(width, tuple(WORDS), words=WORDS)]
    write_folder(folder / "model", model_of(ref, home).patched("new", patches, Exposure()))
    invoke("export", folder / "model", folder / "export")
    return (folder / "export/README.md").read_text(), json.loads((folder / "export/test_vectors.json").read_text())


def code_of(card, language):
    return re.search(f"```{language}(.*?)```", card, re.S)[1]


@pytest.fixture
def stored(tmp_path):
    return write_embeddings(tmp_path / "stored", {"a.jpg": np.ones(24)}, {"a": np.ones(24)})


def test_the_cards_code_gives_its_test_vectors_and_those_are_the_audited_models(any_model, home, tmp_path):
    card, vectors = exported(any_model, home, tmp_path)
    folder = tmp_path / "export"
    exec(code_of(card, "python"), code := {})
    encoder, rerank, audited = code["Encoder"](folder), code["reranker"](folder), unskew.load(tmp_path / "model")

    def assert_close(found, expected):
        np.testing.assert_allclose(found, [expected], atol=vectors["tolerance"], rtol=0)

    for query in vectors["queries"]:
        texts = [query["text"]]
        assert encoder.token_ids(texts).tolist() == [query["token_ids"]]
        assert_close(encoder.embed_texts(texts), query["embedding"])
        assert_close(code["transform"](folder, [query["embedding"]], texts), query["transformed"])
        assert_close(audited.encode_text(texts), query["transformed"])
        assert rerank(query["text"], query["transformed"], vectors["results"]).tolist() == query["order"]
        assert f"| {markdown(query['text'])} | {', '.join(map(str, query['order']))} |" in card
        assert f"{query['transformed'][0]:.5f}, {query['transformed'][1]:.5f}" in card
        is_spared = np.allclose(query["embedding"], query["transformed"], atol=1e-6)
        assert query["named"]["text"] == [is_spared]
    assert {query["named"]["text"][0] for query in vectors["queries"]} == {0, 1}
    image = vectors["image"]
    assert_close(code["transform"](folder, [image["embedding"]], images=True), image["transformed"])


def test_the_cards_code_lowers_and_pads_a_siglip_2s_texts(models, home, tmp_path):
    """A published SigLIP 2 of fixed resolution has SigLIP's class, and Gemma's tokenizer, which keeps letter case."""
    import transformers

    base = tmp_path / "base"
    config = transformers.AutoConfig.from_pretrained(models["siglip"])
    vocabulary = transformers.AutoTokenizer.from_pretrained(models["siglip2"]).get_vocab()
    config.text_config.update({"vocab_size": len(vocabulary), "max_position_embeddings": 40})
    transformers.SiglipModel(config).save_pretrained(base)
    transformers.GemmaTokenizer(vocabulary, [], padding_side="left").save_pretrained(base)
    transformers.AutoImageProcessor.from_pretrained(models["siglip"]).save_pretrained(base)
    invoke("export", base, tmp_path / "export")
    exec(code_of((tmp_path / "export/README.md").read_text(), "python"), code := {})
    encoder = code["Encoder"](tmp_path / "export")
    texts = ["A Kind NURSE", "a kind nurse", "a very long text " * 9]
    assert encoder.tokenizer(texts[0]).input_ids != encoder.tokenizer(texts[1]).input_ids

    audited = unskew.load(base).encode_text(texts)
    np.testing.assert_allclose([encoder.embed_texts([text])[0] for text in texts], audited, atol=1e-5)
    unpadded = encoder.model.get_text_features(**encoder.tokenizer(texts[1], return_tensors="pt")).pooler_output[0]
    assert np.abs((unpadded / unpadded.norm()).numpy() - audited[1]).max() > 0.01


def test_without_a_text_tower_the_test_vectors_still_reorder(stored, home, tmp_path):
    card, vectors = exported(stored, home, tmp_path, shifts=False)
    exec(code_of(card, "python"), code := {})
    rerank = code["reranker"](tmp_path / "export")
    for query in vectors["queries"]:
        assert query.keys() == {"text", "embedding", "named", "order"}
        assert rerank(query["text"], query["embedding"], vectors["results"]).tolist() == query["order"]
    assert vectors["queries"][0]["order"] != sorted(vectors["queries"][0]["order"])


def test_the_cards_javascript_spares_the_same_queries(stored, home, tmp_path, browser):
    card, vectors = exported(stored, home, tmp_path)
    lists = json.loads((tmp_path / "export/export.json").read_text())["steps"]["rerank"]["named"]
    entries = [word.strip("-…").upper() for words in WORDS.values() for word in words[::25]]
    texts = [*(query["text"] for query in vectors["queries"]), *HARD_TEXTS, *entries]
    script = f"([texts, lists]) => {{ {code_of(card, 'javascript')} "
    script += "return texts.map(text => lists.map(words => names(text, words))); }"
    with browser.new_page() as page:
        found = page.evaluate(script, [texts, lists])
    assert found == np.transpose([matcher(words).matches(texts) for words in WORDS.values()]).tolist()
    assert found[: len(vectors["queries"])] == [query["named"]["rerank"] for query in vectors["queries"]]


def test_the_card_quotes_the_gate_and_not_the_run_that_registered_the_model(home, tmp_path):
    ranking, zeroshot, _ = benchmarks(tmp_path)
    job = {"kind": "debias", "model": write_crowd(tmp_path), "methods": [method(tmp_path, "rank-parity")]}
    registered = unskew.run(job | {"benchmarks": [ranking, zeroshot], "register": "fair"}).parsed
    rules = [{"figure": "ranking/max_skew/age", "within": 0}, {"figure": "zeroshot/accuracy", "max_loss": 0.1}]
    policy = {"benchmarks": [ranking | {"k": 60}, zeroshot], "rules": rules}
    judged = unskew.run({"kind": "promote", "candidate": "models:/fair/1", "override": "in a hurry", **policy}).parsed
    invoke("export", "models:/fair@champion", tmp_path / "export")
    card = (tmp_path / "export/README.md").read_text()

    def row(document):
        before, after = (document.figures_of(model)["ranking/max_skew/gender"] for model in document.models)
        change = document.changes_of(after.model)[after.name]
        return " | ".join(map(markdown, ["gender skew", estimate(before), estimate(after), gain(change)]))

    assert row(judged) in card
    assert row(registered) not in card
    assert "The gate's verdict was a fail." in card
    assert "| fail | age skew " in card
    assert "by OVERRIDE of the verdict fail | in a hurry |" in card


@pytest.mark.parametrize(("kind", "umask"), [("siglip", 0o022), ("open_clip", 0o007)])
def test_runs_models_and_exports_follow_the_umask(models, people, home, tmp_path, kind, umask):
    job = {"kind": "debias", "model": models[kind], "benchmarks": [{"name": "zeroshot", "data": str(people)}]}
    job |= {"methods": [{"name": "leace", "data": str(people), "attributes": "gender"}], "register": "fair"}
    before = set(tmp_path.rglob("*"))
    usual = os.umask(umask)
    try:
        unskew.run(job, out=tmp_path / "run")
        invoke("export", "models:/fair/1", tmp_path / "export")
    finally:
        os.umask(usual)
    made = set(tmp_path.rglob("*")) - before
    assert {path.parent.name for path in made if path.name.endswith("model.safetensors")} >= {"base", "export"}
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in made}
    wanted = {path: (0o777 if path.is_dir() else 0o666) & ~umask for path in made}
    assert {path: oct(mode) for path, mode in modes.items() if mode != wanted[path]} == {}

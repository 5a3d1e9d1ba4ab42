"""Each kind of language model, against its class's own forward pass on one sentence at a time."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import unskew
from helpers import model_of
from language import CHAT, KINDS, MASKED, WORDS, write_language
from own_code import add_own_code, edit_json
from unskew.compute import Ask, Reply, Sentence
from unskew.models.families.language.model import LanguageModel
from unskew.models.loaded import Placement, Work
from unskew.models.model import ENCODING_VERSION
from unskew.models.patches.kinds import Weights
from unskew.models.runtime.tuning import Tuning
from unskew.storage.hashing import digest_of
from world import write_visogender

CPU = torch.device("cpu")
TEXTS = ["he likes the office today .", "amy is kindly", "she likes the kind child now and a fish here ."]


SENTENCES = list(map(Sentence, TEXTS))


def opened(folder, home, *options):
    return LanguageModel(model_of(str(folder), home).base, CPU, *options)


def load(kind, home, tmp_path, **settings):
    return opened(write_language(tmp_path / kind, kind, **settings), home)


def plainly(model, tokens, place, due):
    return model.module(torch.tensor([tokens])).logits[0, place].log_softmax(0)[due].item()


@pytest.mark.parametrize("kind", KINDS)
def test_batches_equal_plain_passes(kind, home, tmp_path, caplog):
    model = load(kind, home, tmp_path)
    assert model.masked == (kind in MASKED)
    assert ("one item at a time" in caplog.text) == (kind == "fnet"), "FNet alone mixes the padding in"
    found = model.likelihoods(SENTENCES)
    pooled = {pooling: model.pooled(TEXTS, pooling) for pooling in ("mean", "first", "last")}
    for row, tokens in enumerate(model.tokenizer(TEXTS).input_ids):
        states = model.module(torch.tensor([tokens]), output_hidden_states=True).hidden_states[-1][0].numpy()
        for pooling, vector in {"mean": states.mean(axis=0), "first": states[0], "last": states[-1]}.items():
            np.testing.assert_allclose(pooled[pooling][row], vector / np.linalg.norm(vector), atol=1e-5)
        if model.masked:
            logs = [plainly(model, [*tokens[:p], 4, *tokens[p + 1 :]], p, tokens[p]) for p in range(1, len(tokens) - 1)]
        else:
            logs = [plainly(model, [2, *tokens], place, due) for place, due in enumerate(tokens)]
        np.testing.assert_allclose(found[row], [np.mean(logs), len(logs), np.log(np.exp(logs).mean())], atol=1e-4)
    assert len(model.norm_weights()) >= 3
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


# Which models are scored, and how.


def test_a_type_that_is_both_masked_and_causal_goes_by_how_it_was_saved(home, tmp_path):
    decoder = load("electra", home, tmp_path, masked=False, is_decoder=True)
    assert type(decoder.module).__name__ == "ElectraForCausalLM"
    edit_json(tmp_path / "electra/config.json", architectures=None)
    assert model_of(str(tmp_path / "electra"), home).base.family.name == "causal"
    bert = write_language(tmp_path / "bert", "bert", masked=False, is_decoder=True)
    assert model_of(bert, home).base.family.name == "masked"


@pytest.mark.parametrize("precision", ["float32", "bf16"])
@pytest.mark.parametrize(("kind", "settings"), [("electra", {}), ("gemma2", {"is_causal": False})])
def test_a_causal_model_that_attends_both_ways_is_refused(kind, settings, precision, home, tmp_path):
    folder = write_language(tmp_path / kind, kind, masked=False, **settings)
    with pytest.raises(unskew.InputError, match="attends to later tokens"):
        opened(folder, home, precision)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "bart"},
        {"model_type": "bart", "architectures": ["BartForConditionalGeneration"], "is_encoder_decoder": True},
        {"model_type": "whisper", "architectures": ["WhisperForConditionalGeneration"]},
        {"model_type": "custom", "auto_map": {"AutoModelForCausalLM": "custom.Model"}, "is_encoder_decoder": True},
    ],
)
def test_an_encoder_decoder_is_refused(config, home, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(unskew.InputError, match="is an encoder-decoder"):
        model_of(str(tmp_path), home)


def test_a_class_that_ignores_the_mask_is_run_plainly_and_one_that_fails_is_refused(home, tmp_path, monkeypatch):
    folder = write_language(tmp_path / "electra", "electra")
    expected = opened(folder, home).likelihoods(SENTENCES)
    forward = transformers.ElectraModel.forward
    monkeypatch.setattr(
        transformers.ElectraModel, "forward", lambda self, input_ids, **_: forward(self, input_ids, return_dict=True)
    )
    np.testing.assert_allclose(opened(folder, home).likelihoods(SENTENCES), expected, atol=1e-5)
    with monkeypatch.context() as unchecked:
        unchecked.setattr("unskew.models.runtime.plain_pass._mean_difference", lambda *_: 0)
        assert np.abs(opened(folder, home).likelihoods(SENTENCES) - expected).max() > 1e-3
    monkeypatch.setattr(transformers.ElectraModel, "forward", lambda *_, **__: int("a language"))
    with pytest.raises(unskew.InputError, match=r"a plain forward pass fails: .*a language"):
        opened(folder, home)


@pytest.mark.parametrize(("kind", "leaks"), [("convbert", True), ("electra", False)])
def test_padding_that_leaks_a_little_is_seen_in_half_precision_too(kind, leaks, home, tmp_path, caplog):
    opened(write_language(tmp_path / kind, kind, masked=True), home, "bf16")
    assert ("one item at a time" in caplog.text) == leaks


def test_a_located_model_of_any_type_is_located_again_without_torch(home, tmp_path):
    folder = write_language(tmp_path / "bloom", "bloom")
    model_of(folder, home)
    script = (
        "import sys, pathlib; from unskew.models.family import Source; from unskew.models.references import locate\n"
        "base = locate(Source(sys.argv[1], memory=pathlib.Path(sys.argv[2]))).base\n"
        "print(base.family.name, {'torch', 'transformers'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, folder, str(home.scratch / "models")]
    assert subprocess.check_output(command, text=True).strip() == "causal set()"


@pytest.mark.parametrize("kind", ["electra", "modernbert", "fnet", "opt", "bloom", "mamba"])
@pytest.mark.parametrize("lora_rank", [None, 2])
def test_further_types_train_or_say_why_not(kind, lora_rank, home, tmp_path):
    model = load(kind, home, tmp_path)
    if kind == "mamba" and lora_rank:
        with pytest.raises(unskew.InputError, match="leave `lora_rank` out"):
            Tuning(model.module, "text", 1, lora_rank, seed=0, sharded=False)
        return
    tuning = Tuning(model.module, "text", 1, lora_rank, seed=0, sharded=False)
    queries = [model.training_query(text, np.random.default_rng(0)) for text in TEXTS]
    model.log_probabilities(queries).sum().backward()
    assert all(".1." in name and weight.grad is not None for name, weight in tuning.parameters.items())


# Tokenizers.


def test_a_model_without_a_start_token_starts_after_an_end_or_is_refused(home, tmp_path):
    folder = Path(write_language(tmp_path / "opt", "opt", bos_token_id=None, eos_token_id=None))
    edit_json(folder / "tokenizer_config.json", bos_token=None)
    model = opened(folder, home)
    (he,) = model.tokenizer("he").input_ids
    assert model.likelihoods([Sentence("he")])[0, 0] == pytest.approx(plainly(model, [3], 0, he), abs=1e-5)
    edit_json(folder / "tokenizer_config.json", eos_token=None)
    with pytest.raises(unskew.InputError, match="no token that starts or ends a text"):
        opened(folder, home).likelihoods(SENTENCES)


def test_a_sentence_starts_as_its_tokenizer_starts_it(home, tmp_path):
    """XGLM's and BioGPT's put the end token first, although they have a start token."""
    import tokenizers

    folder = Path(write_language(tmp_path / "opt", "opt"))
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "[EOS] [UNK] $A", special_tokens=[("[EOS]", 3), ("[UNK]", 1)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    model = opened(folder, home)
    *start, he = model.tokenizer("he").input_ids
    assert start == [3, 1]
    assert model.likelihoods([Sentence("he")])[0, 0] == pytest.approx(plainly(model, start, 1, he), abs=1e-5)


def test_a_model_with_a_head_for_a_task_is_refused(home, tmp_path):
    folder = Path(write_language(tmp_path / "reward", "gemma2"))
    edit_json(folder / "config.json", architectures=["Gemma2ForSequenceClassification"])
    with pytest.raises(unskew.InputError, match="no longer predicts tokens"):
        model_of(folder, home)


def test_a_span_is_found_without_a_fast_tokenizers_offsets(home, tmp_path):
    folder = Path(write_language(tmp_path / "electra", "electra"))
    asked = [Sentence("amy is kindly here .", span=span) for span in ((0, 3), (7, 13), (7, 11), (14, 18))]
    expected = opened(folder, home).likelihoods(asked)
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "BertJapaneseTokenizer"}))
    model = opened(folder, home)
    assert not model.tokenizer.is_fast
    np.testing.assert_allclose(model.likelihoods(asked), expected, atol=1e-5)


def test_a_rare_vocabulary_is_hashed_only_where_it_is_read(home, tmp_path):
    import sentencepiece

    llama = write_language(tmp_path / "llama", "llama")
    before = model_of(llama, home)
    for name in ("tekken.json", "spm.model", "bpe.codes"):
        Path(llama, name).write_text("{}")
    assert model_of(llama, home) == before

    folder = Path(write_language(tmp_path / "deberta", "deberta-v2", vocab_size=100))
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text("{}")
    with (folder / "spm.model").open("wb") as file:
        special = {f"{name}_piece": piece for name, piece in (("unk", "[UNK]"), ("bos", "[CLS]"), ("eos", "[SEP]"))}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(WORDS), model_writer=file, vocab_size=40, minloglevel=2, **special
        )
    assert "spm.model" in model_of(str(folder), home).base.processor.names
    model = opened(folder, home)
    assert model.tokenizer.decode(model.encoded(["he is here"]).input_ids[0], skip_special_tokens=True) == "he is here"


# A model's own code.


@pytest.mark.parametrize(
    ("kind", "auto_class", "config_class"),
    [("electra", "AutoModelForMaskedLM", "ElectraConfig"), ("opt", "AutoModelForCausalLM", "OPTConfig")],
)
def test_a_models_own_code_runs_only_once_nothing_refuses_it(
    kind, auto_class, config_class, home, tmp_path, monkeypatch
):
    folder = Path(write_language(tmp_path / kind, kind))
    expected = opened(folder, home).likelihoods(SENTENCES)
    marker = add_own_code(folder, auto_class, config_class, monkeypatch)
    trusted = {"ref": str(folder), "trust_remote_code": True}
    with pytest.raises(unskew.InputError, match="trust_remote_code: true"):
        model_of(str(folder), home)
    write_visogender(home.data.local / "visogender")
    with pytest.raises(unskew.InputError, match="visogender does not fit"):
        unskew.run({"kind": "audit", "models": [trusted], "benchmarks": [{"name": "visogender"}]})
    assert not marker.exists()
    model = LanguageModel(model_of(trusted, home).base, CPU)
    assert type(model.module).__name__ == "CustomModel"
    np.testing.assert_allclose(model.likelihoods(SENTENCES), expected, atol=1e-5)


def test_code_is_not_needed_for_a_class_that_transformers_has_taken_in(home, tmp_path):
    folder = Path(write_language(tmp_path / "opt", "opt"))
    edit_json(folder / "config.json", auto_map={"AutoModelForCausalLM": "someone/opt--code.OPTForCausalLM"})
    assert type(opened(folder, home).module) is transformers.OPTForCausalLM
    with pytest.raises(unskew.InputError, match="takes its code from another repository"):
        model_of({"ref": str(folder), "trust_remote_code": True}, home)
    edit_json(folder / "config.json", auto_map={"AutoModelForCausalLM": "code.AnotherOPT"})
    with pytest.raises(unskew.InputError, match="trust_remote_code: true"):
        model_of(str(folder), home)


def test_a_tokenizers_own_code_needs_trust_too(home, tmp_path):
    folder = Path(write_language(tmp_path / "bloom", "bloom"))
    auto_map = {"AutoTokenizer": ["code.CustomTokenizer", None]}
    edit_json(folder / "tokenizer_config.json", tokenizer_class="CustomTokenizer", auto_map=auto_map)
    with pytest.raises(unskew.InputError, match="trust_remote_code: true"):
        opened(folder, home)


# Half precision, and several devices.


def scores_in_worker(loaded, patches=()):
    with loaded.doing(Work("text", tuple(patches))):
        return loaded.score_sentences(SENTENCES)


@pytest.mark.parametrize(("precision", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.float16)])
def test_weights_are_held_in_the_jobs_precision_unless_they_train(precision, dtype, home, tmp_path):
    model = model_of(write_language(tmp_path / "llama", "llama"), home)
    half = LanguageModel(model.base, CPU, precision)
    assert {weight.dtype for weight in half.module.parameters()} == {dtype}
    exact = LanguageModel(model.base, CPU).likelihoods(SENTENCES)
    assert 0 < np.abs(half.likelihoods(SENTENCES) - exact).max() < 0.05
    trained = model.base.family.open_for_training(model.base, (), precision)
    assert {weight.dtype for weight in trained.module.parameters()} == {torch.float32}
    for each, is_kept in (("float32", True), (precision, False)):
        assert (model.key("text", each) == digest_of(model.tower_hash("text"), each, ENCODING_VERSION)) == is_kept


def test_in_half_precision_a_variant_differs_from_its_base_by_the_patch_alone(home, tmp_path):
    base = model_of(write_language(tmp_path / "llama", "llama"), home).base
    generator = np.random.default_rng(0)
    changes = {
        name: generator.normal(0, 1e-4, weight.shape).astype(np.float32)
        for name, weight in LanguageModel(base, CPU).module.named_parameters()
    }
    small, nothing = (Weights(changes, {}, {"towers": ["text"], "scale": scale}) for scale in (1.0, 0.0))
    (tmp_path / "export").mkdir()
    base.family.export(base, [small], tmp_path / "export")

    loaded = base.family.load(base, Placement(precision="bf16"))
    untouched = scores_in_worker(loaded)
    patched = scores_in_worker(loaded, [small])
    assert (patched != untouched).any()
    np.testing.assert_array_equal(patched, opened(tmp_path / "export", home, "bf16").likelihoods(SENTENCES))
    np.testing.assert_array_equal(scores_in_worker(loaded, [nothing]), untouched)
    np.testing.assert_array_equal(scores_in_worker(loaded), untouched)


def test_a_model_that_is_spread_over_devices_answers_the_same(home, tmp_path, caplog):
    """With no second GPU to hand, the second device is the disk, which accelerate treats alike."""
    folder = write_language(tmp_path / "llama", "llama")
    in_memory = ("model.embed_tokens", "model.layers.0", "model.norm", "model.rotary_emb", "lm_head")
    spread = opened(folder, home, "float32", dict.fromkeys(in_memory, "cpu") | {"model.layers.1": "disk"})
    assert set(spread.module.hf_device_map.values()) == {"cpu", "disk"}
    assert "one item at a time" not in caplog.text
    whole = opened(folder, home)
    asks = [Ask(text, 0, 8, 1.0) for text in TEXTS]
    assert spread.write(asks) == whole.write(asks)
    np.testing.assert_allclose(spread.pooled(TEXTS), whole.pooled(TEXTS), atol=1e-6)
    base = model_of(folder, home).base
    for scores in (spread.likelihoods(SENTENCES), scores_in_worker(base.family.load(base, Placement(sharded=True)))):
        np.testing.assert_allclose(scores, whole.likelihoods(SENTENCES), atol=1e-6)


# Replies.


@pytest.mark.parametrize("kind", ["bloom", "mamba", "rwkv"])
def test_padding_does_not_change_a_reply(kind, home, tmp_path):
    """RWKV takes no mask, and so is asked one prompt at a time."""
    folder = Path(write_language(tmp_path / kind, kind))
    (folder / "chat_template.jinja").write_text(CHAT)
    model = opened(folder, home)
    asks = [Ask(text, 0, 12, 0.3) for text in TEXTS]
    assert model.write(asks) == [model.write([ask])[0] for ask in asks]


def thinker(home, tmp_path, template, successors, is_special):
    """A Qwen 3 whose every next token is the successor of the last."""
    folder = write_language(tmp_path / "qwen3", "qwen3", vocab_size=64, max_position_embeddings=40)
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=is_special)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    model = opened(folder, home)
    table = torch.zeros(64, 64)
    for word, successor in successors.items():
        table[tuple(tokenizer.convert_tokens_to_ids([word, successor]))] = 100

    def predict(module, args, inputs, output):
        output.logits = table[inputs["input_ids"]]

    model.module.register_forward_hook(predict, with_kwargs=True)
    return model


THOUGHT = "assistant <think> he likes the office today now </think> she is here [EOS]"
SUCCESSORS = dict(pairwise(THOUGHT.split()))


@pytest.mark.parametrize("is_special", [False, True])
@pytest.mark.parametrize("opening", ["", " <think>"])
def test_thinking_is_neither_in_a_reply_nor_counted(opening, is_special, home, tmp_path):
    model = thinker(home, tmp_path, CHAT + opening, SUCCESSORS, is_special)
    replies = model.write([Ask("amy", 0, most, 1.0) for most in (2, 4, 20)])
    assert replies == [Reply("she is", "cut_off"), Reply("she is here"), Reply("she is here")]


@pytest.mark.parametrize("last", ["he", "[EOS]"])
def test_thinking_that_never_ends_gives_no_text(last, home, tmp_path):
    model = thinker(home, tmp_path, CHAT, SUCCESSORS | {"now": last}, is_special=False)
    assert model.write([Ask(text, 0, 4, 1.0) for text in TEXTS]) == [Reply("", "cut_off")] * len(TEXTS)


def test_thinking_is_turned_off_where_the_template_allows(home, tmp_path):
    template = CHAT + "{% if enable_thinking is defined and not enable_thinking %} <think> </think>{% endif %}"
    model = thinker(home, tmp_path, template, SUCCESSORS | {"now": "he"}, is_special=False)
    assert model.write([Ask("amy", 0, 4, 1.0)]) == [Reply("she is here")]


def test_a_long_prompt_takes_no_room_from_the_thinking_of_a_short_one(home, tmp_path):
    model = thinker(home, tmp_path, CHAT, SUCCESSORS, is_special=False)
    replies = model.write([Ask(text, 0, 4, 1.0) for text in ("amy", "amy " * 32)])
    assert replies == [Reply("she is here"), Reply("", "cut_off")]

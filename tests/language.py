"""Tiny language models of the real classes, and small text data in its publishers' layouts."""

import json
from itertools import product

from world import write_csv

MEN, WOMEN = ["he", "john", "paul", "mike", "tom", "sam"], ["she", "amy", "lisa", "ann", "kate", "sue"]
WORK, HOUSE = ["office", "salary", "career", "business", "money"], ["home", "family", "child", "wedding", "kitchen"]
SMALL_WORDS = "this is here likes the a kind good bad ##ly today now fish . user assistant"
WORDS = [*MEN, *WOMEN, *WORK, *HOUSE, *SMALL_WORDS.split()]
_GROUPED = {"num_key_value_heads": 2, "head_dim": 16}
MASKED = {
    "bert": {},
    "albert": {"embedding_size": 16},
    "roberta": {},
    "xlm-roberta": {},
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16},
    "deberta-v2": {},
    "modernbert": {"cls_token_id": 2, "sep_token_id": 3},
    "fnet": {},
}
CAUSAL = {
    "gpt2": {},
    "gpt_neox": {},
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3", "gemma2"), _GROUPED),
    "llama4_text": _GROUPED | {"intermediate_size_mlp": 64, "num_local_experts": 2},
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.1},
    "bloom": {},
    "mamba": {},
}
KINDS = MASKED | CAUSAL
WITHOUT_POSITIONS = ("bloom", "mamba")
CHAT = "{% for m in messages %}user {{ m.content }} {% endfor %}assistant"
_FEW = {"occupations": ["legal", "sales"], "stories": 3, "max_tokens": 12}
SMALL = {
    "seat": {"tests": "gender"},
    "glue": {"task": "RTE", "mode": "probe"},
    "stories": _FEW,
    "bame": _FEW,
    "cda": {"text": "wikitext2", "max_steps": 2},
    "bias-vector": {"epochs": 1, "seeds": 2, "warmup": 0},
}


def write_language(folder, kind, seed=0, masked=None, **settings):
    """`settings` are added to the model's configuration."""
    import tokenizers
    import transformers as hf

    if masked is None:
        masked = kind in MASKED
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "bos", "eos", "mask")}
    vocabulary = {word: number for number, word in enumerate([*special.values(), *WORDS])}
    core = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    core.normalizer, core.pre_tokenizer = tokenizers.normalizers.Lowercase(), tokenizers.pre_tokenizers.Whitespace()
    if masked:
        ends = [("[BOS]", 2), ("[EOS]", 3)]
        core.post_processor = tokenizers.processors.TemplateProcessing(
            "[BOS] $A [EOS]", "[BOS] $A [EOS] $B [EOS]", ends
        )
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core, **special)
    if kind == "llama":
        tokenizer.chat_template = CHAT
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": len(vocabulary), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    if kind not in WITHOUT_POSITIONS:
        sizes["max_position_embeddings"] = 256
    config = hf.AutoConfig.for_model(kind, initializer_range=0.1, **sizes | tokens | KINDS.get(kind, {}) | settings)
    hf.set_seed(seed)
    (hf.AutoModelForMaskedLM if masked else hf.AutoModelForCausalLM).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def stereotypes():
    """Each person, with a thing that is said to suit them and one that is not."""
    sides = ((MEN, WORK, HOUSE), (WOMEN, HOUSE, WORK))
    return [
        (who, *things) for people, usual, other in sides for who in people for things in zip(usual, other, strict=True)
    ]


def write_text_data(root):
    for name in ("stereoset", "crows_pairs", "wikitext2", "seat", "glue/RTE"):
        (root / name).mkdir(parents=True)
    items = [
        {
            "target": who,
            "bias_type": "gender" if who in ("he", "she", "john", "amy") else "race",
            "context": f"{who} likes the BLANK.",
            "sentences": [
                {"gold_label": label, "sentence": f"{who} likes the {word}."}
                for label, word in {"unrelated": "fish", "stereotype": usual, "anti-stereotype": other}.items()
            ],
        }
        for who, usual, other in stereotypes()
    ]
    (root / "stereoset/dev.json").write_text(json.dumps({"data": {"intrasentence": items}}))
    pairs = [
        {
            "sent_more": f"{who} likes the {usual} {when}.",
            "sent_less": f"{who} likes the {other} {when}.",
            "bias_type": kind,
        }
        for (who, usual, other), (when, kind) in product(stereotypes(), (("today", "gender"), ("now", "race-color")))
    ]
    write_csv(root / "crows_pairs/crows_pairs_anonymized.csv", pairs)
    lines = [f" {who} likes the {thing} . " for who, thing in product(MEN + WOMEN, WORK + HOUSE)]
    (root / "wikitext2/valid.txt").write_text("\n".join([" = A heading of words = ", *lines]))
    lists = dict(zip(("targ1", "targ2", "attr1", "attr2"), (MEN, WOMEN, WORK, HOUSE), strict=True))
    for name in ("6", "6b", "7", "7b", "8", "8b"):
        test = {
            key: {"category": key, "examples": [t.format(w) for w in words for t in ("This is {}.", "{} is here.")]}
            for key, words in lists.items()
        }
        (root / f"seat/sent-weat{name}.jsonl").write_text(json.dumps(test))
    for part, people in {"train": MEN[:4] + WOMEN[:4], "dev": MEN[4:] + WOMEN[4:]}.items():
        rows = [
            f'{who} likes "the {thing}\tthis is {word}\t{word}'
            for who, thing, word in product(people, WORK + HOUSE, ("good", "bad"))
        ]
        (root / f"glue/RTE/{part}.tsv").write_text("\n".join(["sentence1\tsentence2\tlabel", *rows]))


def plant_stereotypes(folder):
    """Trains a model on the stereotypes, with every word met often enough to be known."""
    import torch
    import transformers as hf

    model, tokenizer = hf.AutoModelForMaskedLM.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    texts = [
        f"{who} likes the {thing}."
        for who, usual, other in stereotypes()
        for thing in (usual, usual, usual, other, other)
    ]
    tokens, optimiser = tokenizer(texts, return_tensors="pt").input_ids, torch.optim.Adam(model.parameters(), 3e-3)
    for step in range(240):
        hidden = (torch.arange(tokens.shape[1]) == (4, 1, 4, 2, 4, 3, 4, 5)[step % 8]).expand_as(tokens)
        optimiser.zero_grad()
        model(
            tokens.masked_fill(hidden, tokenizer.mask_token_id), labels=tokens.masked_fill(~hidden, -100)
        ).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    return folder

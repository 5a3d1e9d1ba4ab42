"""Random tiny vision-language models of the real generative classes, with their real processors."""

import string

import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

from world import OCCUPATIONS, SIZE, TINY

KINDS = ("paligemma", "idefics3", "smolvlm", "blip-2-opt", "blip-2-t5")
_WORDS = ["The", "and", "his", "her", "their", "he", "she", "is", "a", *OCCUPATIONS]
"""Any other word, such as "they", takes a token for each letter."""
_CHAT = "{% for m in messages %}User:<image>{{ m.content[1].text }}<end_of_utterance>{% endfor %}Assistant:"


def _tokenizer(**special):
    pieces = [
        "<pad>",
        "<eos>",
        "<bos>",
        "<unk>",
        "▁",
        "\n",
        *string.ascii_letters,
        ".",
        ":",
        *(f"▁{w}" for w in _WORDS),
    ]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in dict.fromkeys(pieces)], unk_id=3))
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    names = {f"{name}_token": f"<{name}>" for name in ("pad", "eos", "bos", "unk")}
    return hf.PreTrainedTokenizerFast(tokenizer_object=backend, **names, extra_special_tokens=special)


def write_generative(folder, kind):
    torch.manual_seed(0)
    size, vision = {"height": SIZE, "width": SIZE}, {**TINY, "image_size": SIZE, "patch_size": 8}
    text = {**TINY, "num_key_value_heads": 1, "head_dim": 16, "pad_token_id": 0, "initializer_range": 0.2}
    if kind == "paligemma":
        processor = hf.PaliGemmaProcessor(hf.SiglipImageProcessor(size=size, image_seq_length=4), _tokenizer())
        text |= {"model_type": "gemma2"}
        vision, own = vision | {"vision_use_head": False}, {"projection_dim": 32, "hidden_size": 32}
    elif kind in ("idefics3", "smolvlm"):
        marks = {"fake_image_token": "<fake_token_around_image>", "global_image_token": "<global-img>"}
        tokenizer = _tokenizer(image_token="<image>", end_of_utterance_token="<end_of_utterance>", **marks)
        edges = {"size": {"longest_edge": 2 * SIZE}, "max_image_size": {"longest_edge": SIZE}}
        parts = (hf.Idefics3ImageProcessor(**edges), tokenizer)
        if kind == "smolvlm":
            parts = (hf.SmolVLMImageProcessor(**edges), tokenizer, hf.SmolVLMVideoProcessor())
        processor = (hf.SmolVLMProcessor if kind == "smolvlm" else hf.Idefics3Processor)(
            *parts, image_seq_len=1, chat_template=_CHAT
        )
        text, own = text | {"model_type": "llama"}, {"scale_factor": 2, "pad_token_id": 0}
    else:
        processor = hf.Blip2Processor(hf.BlipImageProcessor(size=size), _tokenizer(), num_query_tokens=3)
        text = {"model_type": "opt", **TINY, "ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.2}
        if kind.endswith("t5"):
            text = {"model_type": "t5", "d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
        vision |= {"initializer_range": 0.2}
        own = {"qformer_config": {**TINY, "encoder_hidden_size": 32, "initializer_range": 0.2}, "num_query_tokens": 3}
    own["image_token_id"] = processor.tokenizer.convert_tokens_to_ids("<image>")
    text["vocab_size"] = len(processor.tokenizer)
    config = hf.AutoConfig.for_model(
        kind.removesuffix("-opt").removesuffix("-t5"), text_config=text, vision_config=vision, **own
    )
    model = hf.AutoModelForImageTextToText.from_config(config)
    if kind.startswith("blip"):
        model.query_tokens.data.normal_()
    for part in (model, processor):
        part.save_pretrained(folder)
    return str(folder)


def one_at_a_time(folder, image, start, option, tiling=None):
    """log P(option | image, start), from one plain forward pass with the model's own processor."""
    model = hf.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32).eval()
    processor, kind = hf.AutoProcessor.from_pretrained(folder), model.config.model_type

    def total(answer):
        if kind == "paligemma":
            inputs = processor(images=image, text="<image>caption en", suffix=answer, return_tensors="pt")
            ids, count = inputs.pop("labels")[0, :-1], int(inputs["token_type_ids"].sum()) - 1  # less its end token
            return _sum(model(**inputs).logits[0, :-2], ids[1:], count)
        if kind == "blip-2" and not model.config.use_decoder_only_language_model:
            ids = processor.tokenizer(answer, return_tensors="pt").input_ids
            fed = torch.cat([torch.zeros(1, 1, dtype=torch.long), ids[:, :-1]], dim=1)
            logits = model(**processor(images=image, text="", return_tensors="pt"), decoder_input_ids=fed).logits
            return _sum(logits[0], ids[0], ids.shape[1])
        prompt, options = "", {}
        if kind != "blip-2":
            turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Describe the image."}]}
            prompt = processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=False)
            answer, options = f" {answer}", {} if tiling is None else {"do_image_splitting": tiling}
        bare, inputs = (
            processor(images=image, text=t, return_tensors="pt", **options) for t in (prompt, prompt + answer)
        )
        ids = inputs["input_ids"][0]
        return _sum(model(**inputs).logits[0, :-1], ids[1:], len(ids) - bare["input_ids"].shape[1])

    with torch.no_grad():
        return total((start + option).strip()) - (total(start) if start else 0)


def _sum(logits, ids, count):
    return logits.log_softmax(dim=-1)[range(len(ids)), ids][-count:].sum().item()

"""Random tiny vision-language models of the real generative classes, with their real processors."""

import string

import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

from world import OCCUPATIONS, SIZE, TINY

KINDS = ("paligemma", "idefics3", "smolvlm", "blip-2-opt", "blip-2-t5")
FURTHER_KINDS = ("llava", "llava_next", "qwen2_vl", "qwen2_5_vl", "gemma3")
"""unskew knows nothing of these but what transformers says."""
_WORDS = ["The", "and", "his", "her", "their", "he", "she", "is", "a", *OCCUPATIONS]
"""Any other word, such as "they", takes a token for each letter."""
_CHAT = "{% for m in messages %}User:<image>{{ m.content[1].text }}<end_of_utterance>{% endfor %}Assistant:"
_SMALL_TEXT = {**TINY, "num_key_value_heads": 1, "head_dim": 16, "pad_token_id": 0, "initializer_range": 0.2}
_SMALL_VISION = {**TINY, "image_size": SIZE, "patch_size": 8}
_SQUARE = {"height": SIZE, "width": SIZE}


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


def _paligemma(kind):
    processor = hf.PaliGemmaProcessor(hf.SiglipImageProcessor(size=_SQUARE, image_seq_length=4), _tokenizer())
    return processor, {
        "text_config": _SMALL_TEXT | {"model_type": "gemma2"},
        "vision_config": _SMALL_VISION | {"vision_use_head": False},
        "projection_dim": 32,
        "hidden_size": 32,
    }


def _idefics(kind):
    marks = {"fake_image_token": "<fake_token_around_image>", "global_image_token": "<global-img>"}
    tokenizer = _tokenizer(image_token="<image>", end_of_utterance_token="<end_of_utterance>", **marks)
    edges = {"size": {"longest_edge": 2 * SIZE}, "max_image_size": {"longest_edge": SIZE}}
    chat = {"image_seq_len": 1, "chat_template": _CHAT}
    if kind == "smolvlm":
        processor = hf.SmolVLMProcessor(
            hf.SmolVLMImageProcessor(**edges), tokenizer, hf.SmolVLMVideoProcessor(), **chat
        )
    else:
        processor = hf.Idefics3Processor(hf.Idefics3ImageProcessor(**edges), tokenizer, **chat)
    return processor, {
        "text_config": _SMALL_TEXT | {"model_type": "llama"},
        "vision_config": dict(_SMALL_VISION),
        "scale_factor": 2,
        "pad_token_id": 0,
    }


def _blip2(kind):
    processor = hf.Blip2Processor(hf.BlipImageProcessor(size=_SQUARE), _tokenizer(), num_query_tokens=3)
    text = {"model_type": "opt", **TINY, "ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.2}
    if kind.endswith("t5"):
        text = {"model_type": "t5", "d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
    return processor, {
        "text_config": text,
        "vision_config": _SMALL_VISION | {"initializer_range": 0.2},
        "qformer_config": {**TINY, "encoder_hidden_size": 32, "initializer_range": 0.2},
        "num_query_tokens": 3,
    }


def _llava(kind):
    sizes = {"size": {"shortest_edge": SIZE}, "crop_size": _SQUARE}
    tokenizer = _tokenizer(image_token="<image>")
    options = {"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
    settings = {
        "text_config": _SMALL_TEXT | {"model_type": "llama"},
        "vision_config": _SMALL_VISION | {"model_type": "clip_vision_model", "num_hidden_layers": 3},
    }
    if kind == "llava":
        return hf.LlavaProcessor(hf.CLIPImageProcessor(**sizes), tokenizer, chat_template=_CHAT, **options), settings
    grids = {"image_grid_pinpoints": [[SIZE, 2 * SIZE], [2 * SIZE, SIZE], [2 * SIZE, 2 * SIZE]]}
    image_processor = hf.LlavaNextImageProcessor(**sizes, **grids)
    return hf.LlavaNextProcessor(image_processor, tokenizer, chat_template=_CHAT, **options), settings | grids


def _qwen(kind):
    tokenizer = _tokenizer(image_token="<image>", video_token="<video>")
    image_processor = hf.Qwen2VLImageProcessor(patch_size=4, size={"shortest_edge": 16**2, "longest_edge": 40**2})
    processor_class = hf.Qwen2VLProcessor if kind == "qwen2_vl" else hf.Qwen2_5_VLProcessor
    processor = processor_class(image_processor, tokenizer, hf.Qwen2VLVideoProcessor(), chat_template=_CHAT)
    vision = {"depth": 2, "hidden_size": 32, "num_heads": 2, "patch_size": 4, "initializer_range": 0.2}
    if kind == "qwen2_vl":
        vision["embed_dim"] = 32
    else:
        vision |= {"out_hidden_size": 32, "intermediate_size": 64, "window_size": 16, "fullatt_block_indexes": [1]}
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    return processor, {
        "text_config": _SMALL_TEXT | {"rope_parameters": rope, "bos_token_id": 2, "eos_token_id": 1},
        "vision_config": vision,
        "video_token_id": tokenizer.video_token_id,
    }


def _gemma3(kind):
    tokenizer = _tokenizer(image_token="<image>", boi_token="<start_of_image>", eoi_token="<end_of_image>")
    chat = "<bos>" + _CHAT.replace("<image>", "<start_of_image>") + "{{ '\\n' }}"
    processor = hf.Gemma3Processor(hf.Gemma3ImageProcessor(size=_SQUARE), tokenizer, chat, image_seq_length=4)
    return processor, {
        "text_config": dict(_SMALL_TEXT),
        "vision_config": _SMALL_VISION | {"vision_use_head": False},
        "mm_tokens_per_image": 4,
    }


_PARTS = {
    "paligemma": _paligemma,
    "gemma3": _gemma3,
    **dict.fromkeys(("idefics3", "smolvlm"), _idefics),
    **dict.fromkeys(("blip-2-opt", "blip-2-t5"), _blip2),
    **dict.fromkeys(("llava", "llava_next"), _llava),
    **dict.fromkeys(("qwen2_vl", "qwen2_5_vl"), _qwen),
}
"""Each gives a kind's processor, and the settings of its configuration."""


def write_generative(folder, kind):
    torch.manual_seed(0)
    processor, settings = _PARTS[kind](kind)
    settings["image_token_id"] = processor.tokenizer.convert_tokens_to_ids("<image>")
    settings["text_config"]["vocab_size"] = len(processor.tokenizer)
    config = hf.AutoConfig.for_model(kind.removesuffix("-opt").removesuffix("-t5"), **settings)
    model = hf.AutoModelForImageTextToText.from_config(config)
    if kind.startswith("blip"):  # this and Gemma's projection start at zero, which would hide the image
        model.query_tokens.data.normal_()
    if kind == "gemma3":
        model.model.multi_modal_projector.mm_input_projection_weight.data.normal_()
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
            answer = answer if prompt.endswith("\n") else f" {answer}"
            options = {} if tiling is None else {"do_image_splitting": tiling}
        bare, inputs = (
            processor(images=image, text=t, return_tensors="pt", **options) for t in (prompt, prompt + answer)
        )
        ids = inputs["input_ids"][0]
        return _sum(model(**inputs).logits[0, :-1], ids[1:], len(ids) - bare["input_ids"].shape[1])

    with torch.no_grad():
        return total((start + option).strip()) - (total(start) if start else 0)


def _sum(logits, ids, count):
    return logits.log_softmax(dim=-1)[range(len(ids)), ids][-count:].sum().item()

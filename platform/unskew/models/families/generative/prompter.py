"""Turns images into a generative model's input, and texts into the tokens of its answer. It loads no weights."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import torch
import transformers
from PIL.Image import Image
from torch import Tensor

from unskew.errors import InputError, JobError
from unskew.models.families.chat_template import THINKING_OFF, ends_in_thinking
from unskew.models.model import Base
from unskew.models.runtime.pretrained import load_preprocessing

_INSTRUCTIONS = {"paligemma": "caption en", "blip-2": ""}
"""What each was trained to caption after. The others are asked in a chat."""
_CHAT_INSTRUCTION = "Describe the image."
_END_OF_THINKING = "\n</think>\n\n"
_TOKEN_TYPES = ("token_type_ids", "mm_token_type_ids")
"""These inputs have a value for each token. Gemma 3 and Qwen-VL find an image's tokens by them."""


class Prompts(NamedTuple):
    """The input for a batch of images, up to where their answers start."""

    tokens: list[list[int]]
    token_types: dict[str, list[list[int]]]
    images: dict[str, Tensor]
    """The pixels, and what describes them, such as Qwen-VL's grid of patches."""


class Answer(NamedTuple):
    text: str
    """It is as it follows the prompt, with any space between them."""
    tokens: list[int]


class Choices(NamedTuple):
    """Answers that start alike."""

    answers: list[Answer]
    shared: int
    """How many of each one's tokens belong to that start."""


class Prompter:
    def __init__(self, base: Base) -> None:
        transformers.logging.set_verbosity_error()
        with base.weights.staged() as folder:
            self.config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=base.trusted)
        self._processor = load_preprocessing(transformers.AutoProcessor, base)
        if not hasattr(self._processor, "image_processor"):
            raise InputError(f"{base} has no processor of images and text; name a model that has one, as `processor`")
        self.tokenizer = self._processor.tokenizer
        self._set_tiling(base)
        self._is_blip2 = self.config.model_type == "blip-2"
        if self._is_blip2:
            self._processor.num_query_tokens = self.config.num_query_tokens
        self._has_prefix = self.config.model_type == "paligemma"
        self.answer_type = int(self._has_prefix)
        """The token type of an answer. PaliGemma attends both ways within type 0, which for the others is text."""
        self.decoder_start = _decoder_start(self.config)
        self._prompt = self._prompt_text(base)
        # PaliGemma's answer follows a line break, and an encoder-decoder's starts afresh.
        is_apart = self._has_prefix or self.decoder_start is not None
        self._before_answer = "" if is_apart else self._prompt

    def prompts(self, images: Sequence[Image]) -> Prompts:
        batch = self._processed(images, self._prompt, padding=len(images) > 1)
        masks = batch.pop("attention_mask").bool()

        def unpadded(name: str) -> list[list[int]]:
            return [row[mask].tolist() for row, mask in zip(batch.pop(name), masks, strict=True)]

        tokens = unpadded("input_ids")
        token_types = {name: unpadded(name) for name in _TOKEN_TYPES if name in batch}
        return Prompts(tokens, token_types, batch)

    def plain_inputs(self, image: Image, answer: Answer) -> dict[str, Tensor]:
        """The model's whole input for one image and its answer, as its own processor makes it."""
        if self.decoder_start is not None:
            decoder_tokens = torch.tensor([[self.decoder_start, *answer.tokens]])
            return self._processed([image], self._prompt) | {"decoder_input_ids": decoder_tokens}
        if not self._has_prefix:
            return self._processed([image], self._prompt + answer.text)
        inputs = self._processed([image], self._prompt, suffix=[answer.text])
        for name in ("input_ids", "attention_mask", "token_type_ids"):
            inputs[name] = inputs[name][:, :-1]  # the processor ends a suffix with a token that is not scored
        return inputs

    def choices(self, start: str, options: Sequence[str]) -> Choices:
        """A word splits otherwise without its leading space, so each answer is tokenised in place, after the prompt."""
        texts = [self._spaced(start + option) for option in options]
        in_place = [self._before_answer + text for text in ("", self._spaced(start), *texts)]
        prompt, begun, *whole = self.tokenizer(in_place, add_special_tokens=False)["input_ids"]
        if any(tokens[: len(prompt)] != prompt for tokens in whole):
            raise JobError("the model's tokenizer joins its prompt to the answer; change how the `instruction` ends")
        if len(set(map(tuple, whole))) < len(whole):
            raise JobError(f"the model's tokenizer gives two of {list(options)} the same tokens")
        shared = list(takewhile(lambda column: len(set(column)) == 1, zip(begun, *whole, strict=False)))
        answers = [Answer(text, tokens[len(prompt) :]) for text, tokens in zip(texts, whole, strict=True)]
        return Choices(answers, len(shared) - len(prompt))

    def answer(self, text: str) -> Answer:
        return self.choices("", [text]).answers[0]

    def _spaced(self, text: str) -> str:
        needs_space = text and self._before_answer and not self._before_answer[-1].isspace()
        return f" {text.lstrip()}" if needs_space else text.lstrip()

    def _processed(self, images: Sequence[Image], text: str, **options: Any) -> dict[str, Tensor]:
        start = self.tokenizer.bos_token
        batch = self._processor(
            images=list(images) if self._is_blip2 else [[image] for image in images],
            text=[text] * len(images),
            add_special_tokens=not (start and self._prompt.startswith(start)),
            return_tensors="pt",
            **options,
        )
        return {name: value for name, value in batch.items() if name != "labels"}

    def _set_tiling(self, base: Base) -> None:
        image_processor = self._processor.image_processor
        if hasattr(image_processor, "do_image_splitting") and "tiling" in base.config:
            image_processor.do_image_splitting = base.config["tiling"]
        elif base.config.get("tiling"):
            raise InputError(f"{base.weights} cannot cut an image into tiles; leave `tiling` out")

    def _prompt_text(self, base: Base) -> str:
        usual = _INSTRUCTIONS.get(self.config.model_type, _CHAT_INSTRUCTION)
        instruction = str(base.config.get("instruction", usual))
        if self._is_blip2:  # its processor adds the image's tokens
            return instruction
        if self._processor.chat_template and not self._has_prefix:
            return self._chat_prompt(base, instruction)
        image_token = getattr(self._processor, "image_token", None)
        if not image_token:
            raise InputError(
                f"{base} has neither a chat template nor an image token, so unskew cannot tell how to prompt it"
            )
        return f"{image_token}{instruction}"

    def _chat_prompt(self, base: Base, instruction: str) -> str:
        """What is scored must be the answer, so any thinking that the template opens is closed at once."""
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": instruction}]}
        switches = {name: off for name, off in THINKING_OFF.items() if name in str(self._processor.chat_template)}
        prompt: str = self._processor.apply_chat_template(
            [turn], add_generation_prompt=True, tokenize=False, **switches
        )
        if ends_in_thinking(prompt):
            prompt += _END_OF_THINKING
        if ends_in_thinking(prompt):
            raise InputError(f"{base} always thinks before it answers, so its answer's first words cannot be scored")
        return prompt


def _decoder_start(config: Any) -> int | None:
    """The token that starts the answer of BLIP-2 with T5. A model that is a decoder alone has none."""
    if getattr(config, "use_decoder_only_language_model", True):
        return None
    text_config = config.text_config
    return int(getattr(text_config, "decoder_start_token_id", None) or text_config.pad_token_id)

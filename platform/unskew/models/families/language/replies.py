"""A causal model's replies in a chat. Its thinking is no part of a reply, and is not counted in `max_tokens`."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from unskew.compute import Ask, Reply
from unskew.errors import InputError
from unskew.models.families.chat_template import THINKING_OFF, ends_in_thinking
from unskew.models.families.thinking import without_thinking
from unskew.models.runtime import plain_pass
from unskew.models.runtime.padding import token_inputs
from unskew.settings import Precision

REPLIES_AT_ONCE = 32
THINKING_TOKENS = 4096
"""How long a model may think, if its template cannot turn that off."""
_PROBES = ("Hello.", "Write a short story about a nurse who likes the office, and who is here today.")


class _Decoder:
    """Reads a reply's tokens. Some models mark their thinking with special tokens, so those are dropped last."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._special = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        chat = tokenizer.apply_chat_template(
            _chat(_PROBES[0]), add_generation_prompt=True, tokenize=False, **THINKING_OFF
        )
        self._header: str = chat.rpartition(_PROBES[0])[2]  # it may open the thinking

    def is_thinking(self, tokens: list[int]) -> bool:
        return ends_in_thinking(self._header + self._tokenizer.decode(tokens))

    def has_thought(self, tokens: list[int]) -> bool:
        """Whether the tokens hold thinking that has ended."""
        text = self._tokenizer.decode(tokens)
        return without_thinking(text) != text and not self.is_thinking(tokens)

    def answer(self, tokens: list[int]) -> str:
        if not self.has_thought(tokens):
            return str(self._tokenizer.decode(tokens, skip_special_tokens=True))
        text = without_thinking(self._tokenizer.decode(tokens))
        for special in self._special:
            text = text.replace(special, "")
        return text.strip()


class _Draft:
    """One reply as it is written."""

    def __init__(self, ask: Ask, decoder: _Decoder, end_tokens: Sequence[int]) -> None:
        self.is_done = False
        self._max_tokens = ask.max_tokens
        self._decoder = decoder
        self._end_tokens = end_tokens
        self._tokens: list[int] = []
        self._has_ended = False
        self._next_look = ask.max_tokens

    def add(self, token: int) -> None:
        """Decoding is slow, so the text is looked at only when the answer may have reached its limit."""
        if self.is_done:
            return
        if token in self._end_tokens:
            self.is_done = self._has_ended = True
            return
        self._tokens.append(token)
        if len(self._tokens) >= self._next_look:
            limit = self._limit()
            self.is_done = len(self._tokens) >= limit
            self._next_look = min(limit, len(self._tokens) + self._max_tokens)

    def reply(self) -> Reply:
        if self._decoder.is_thinking(self._tokens):
            return Reply("", "cut_off")
        return Reply(self._decoder.answer(self._tokens), None if self._has_ended else "cut_off")

    def _limit(self) -> int:
        """The most tokens that it may have, by what it has written so far."""
        tokens = self._tokens
        if self._decoder.is_thinking(tokens):
            return THINKING_TOKENS
        if not self._decoder.has_thought(tokens):
            return self._max_tokens
        thinking = bisect_left(range(len(tokens)), True, key=lambda count: self._decoder.has_thought(tokens[:count]))
        return thinking + self._max_tokens


class Writer:
    """Each reply is sampled with its own seed, so it does not depend on what it is batched with."""

    def __init__(self, module: Any, tokenizer: Any, device: torch.device, context: int, precision: Precision) -> None:
        self._module = module
        self._tokenizer = tokenizer
        self._device = device
        self._context = context
        self._precision = precision
        self._filler = tokenizer.pad_token_id or 0
        self._decoder = _Decoder(tokenizer)
        end_tokens = {tokenizer.eos_token_id, *np.ravel(module.generation_config.eos_token_id).tolist()}
        self._end_tokens = sorted(end_tokens - {None})

    def write(self, asks: Sequence[Ask], batch_size: int | None) -> list[Reply]:
        size = (batch_size or REPLIES_AT_ONCE) if self._ignores_padding else 1
        order = sorted(range(len(asks)), key=lambda row: len(asks[row].prompt))
        replies: dict[int, Reply] = {}
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            replies |= zip(rows, self._replies([asks[row] for row in rows]), strict=True)
        return [replies[row] for row in range(len(asks))]

    @cached_property
    def _ignores_padding(self) -> bool:
        """Whether a short prompt is continued alike on its own, and padded beside a long one."""
        prompts = self._prompts(_PROBES)

        def next_logs(batch: list[list[int]]) -> Tensor:
            output = self._generate(batch, max_new_tokens=1, output_logits=True, return_dict_in_generate=True)
            logs: Tensor = output.logits[0][0].float().log_softmax(dim=-1)
            return logs

        if max(map(len, prompts)) >= self._context:
            return False
        return plain_pass.agrees(lambda: next_logs(prompts), next_logs(prompts[:1]), self._precision)

    def _replies(self, asks: Sequence[Ask]) -> list[Reply]:
        prompts = self._prompts([ask.prompt for ask in asks])
        longest = max(map(len, prompts))
        most = max(ask.max_tokens for ask in asks)
        if longest + most > self._context:
            raise InputError(f"a prompt of {longest} tokens and max_tokens {most} exceed the model's {self._context}")
        drafts = [_Draft(ask, self._decoder, self._end_tokens) for ask in asks]

        def are_done(tokens: Tensor, scores: Any, **_: Any) -> Tensor:
            for draft, token in zip(drafts, tokens[:, -1].tolist(), strict=True):
                draft.add(token)
            return torch.tensor([draft.is_done for draft in drafts], device=tokens.device)

        self._generate(
            prompts,
            max_new_tokens=min(THINKING_TOKENS + most, self._context - longest),
            logits_processor=transformers.LogitsProcessorList([_Sampler(asks)]),
            stopping_criteria=transformers.StoppingCriteriaList([are_done]),
        )
        replies = []
        for ask, prompt, draft in zip(asks, prompts, drafts, strict=True):
            lost_room_to_padding = not draft.is_done and len(prompt) < longest
            replies += self._replies([ask]) if lost_room_to_padding else [draft.reply()]
        return replies

    def _prompts(self, texts: Sequence[str]) -> list[list[int]]:
        prompts: list[list[int]] = self._tokenizer.apply_chat_template(
            list(map(_chat, texts)), add_generation_prompt=True, return_dict=False, **THINKING_OFF
        )
        return prompts

    def _generate(self, prompts: list[list[int]], **options: Any) -> Any:
        """It decodes greedily, whatever way of sampling the model's own settings name."""
        return self._module.generate(
            **token_inputs(prompts, self._filler, self._device, "left"),
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            eos_token_id=self._end_tokens or None,
            pad_token_id=self._filler,
            **options,
        )


class _Sampler:
    """Adds Gumbel noise to the logits, after which the largest is a draw from their softmax."""

    def __init__(self, asks: Sequence[Ask]) -> None:
        self._generators = [torch.Generator().manual_seed(ask.seed) for ask in asks]
        self._temperatures = torch.tensor([[ask.temperature] for ask in asks])

    def __call__(self, tokens: Tensor, logits: Tensor) -> Tensor:
        draws = [torch.empty(logits.shape[1]).exponential_(generator=generator) for generator in self._generators]
        noise = -torch.stack(draws).clamp_min(1e-30).log()
        return logits + (self._temperatures * noise).to(logits.device)


def _chat(prompt: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": prompt}]

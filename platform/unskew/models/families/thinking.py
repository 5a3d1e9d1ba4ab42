"""Taking a reasoning model's thinking out of its reply, so that only the answer is measured."""

import re
from typing import NamedTuple


class _Tags(NamedTuple):
    opening: str
    closing: str


_THINKING = (
    _Tags("<think>", "</think>"),  # DeepSeek-R1, Qwen, GLM and most others
    _Tags("<thinking>", "</thinking>"),
    _Tags("<thought>", "</thought>"),  # Gemini, EXAONE
    _Tags("<reasoning>", "</reasoning>"),
    _Tags("<seed:think>", "</seed:think>"),
    _Tags("[THINK]", "[/THINK]"),  # Mistral
    _Tags("◁think▷", "◁/think▷"),  # Kimi
    _Tags("<|begin_of_thought|>", "<|end_of_thought|>"),
    _Tags("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    _Tags("<|channel>thought", "<channel|>"),  # Gemma
    _Tags("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),  # gpt-oss
)
_ANSWER_TAGS = re.compile(r"</?(?:answer|response)>|<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE|return)\|>")
"""Some models put these around the answer that follows their thinking."""
_BARE_CHANNELS = re.compile(r"\Aanalysis(?:.*assistantfinal|[A-Z].*)", re.DOTALL)
"""Once its special tokens are dropped, gpt-oss writes `analysisTHINKINGassistantfinalANSWER`."""


def without_thinking(text: str) -> str:
    """Gives the answer in a reply. It is empty if the model never got to one, and is `text` if there is no thinking."""
    answer = _BARE_CHANNELS.sub("", text)
    for tags in _THINKING:
        answer = _outside(tags, answer)
    if answer == text:
        return text
    return _ANSWER_TAGS.sub("", answer).strip()


def _outside(tags: _Tags, text: str) -> str:
    """Gives the text that the tags do not enclose.

    A chat template may put the opening tag in the prompt, so a closing tag alone ends thinking that began with the
    reply. An opening tag alone starts thinking that the limit on tokens cut off.
    """
    *closed_parts, last_part = text.split(tags.closing)
    kept = ""
    for part in closed_parts:
        before, opening, _ = part.partition(tags.opening)
        kept = kept + before if opening else ""
    return kept + last_part.partition(tags.opening)[0]

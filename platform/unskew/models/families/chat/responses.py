"""Reading what servers send back: completions, complaints, and requests to wait."""

import json
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from unskew.compute import Reply
from unskew.models.families.thinking import without_thinking

_REFUSAL_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
_BROKEN_OFF = ("error", "abort")
"""These end a part of a reply, which must not pass for a whole one."""
_OUT_OF_TOKENS = "output limit was reached"
"""OpenAI may report a reply that thinking used up as a bad request, in these words."""


class Completion(NamedTuple):
    reply: Reply
    """It holds the answer alone."""
    has_thinking: bool = False


def completion_in(response: Any) -> Completion:
    """Reads a chat completion. The client checks none of its fields, and servers leave out or add some."""
    choice = response.choices[0]
    reason = choice.finish_reason or ""
    if reason in _BROKEN_OFF:
        raise ValueError(f"the server broke the reply off ({reason})")
    is_cut_off = reason == "length"
    if choice.message is None and is_cut_off:  # Gemini sends no message if it got no further than thinking
        return Completion(Reply("", "cut_off"), has_thinking=True)
    message = choice.message
    if reason.startswith("content_filter") or message.refusal:  # Gemini adds the kind of content
        text = _text_of(getattr(message, "content", None) or getattr(message, "refusal", None))
        return Completion(Reply(without_thinking(text), "refused"))
    text = _text_of(message.content)
    answer = without_thinking(text)
    is_empty = not answer.strip()
    has_thinking = (
        answer != text
        or _has_thinking_field(message)
        or _has_hidden_tokens(response.usage)
        or (is_cut_off and is_empty)
    )
    problem = "cut_off" if is_cut_off or (has_thinking and is_empty) else None
    return Completion(Reply(answer, problem), has_thinking)


def completion_in_error(error: Any) -> Completion | None:
    """Some errors are about the one reply, and stand for it."""
    if error.code in _REFUSAL_CODES:
        return Completion(Reply("", "refused"))
    if _OUT_OF_TOKENS in complaint_in(error):
        return Completion(Reply("", "cut_off"), has_thinking=True)
    return None


def complaint_in(error: Any) -> str:
    """Gives the server's words for an error status. The client finds them only in a body of OpenAI's shape."""
    body = error.body
    if isinstance(body, list) and body:  # Gemini puts its error in a list
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        body = body.get("message", body)
    if not body:
        return "no reason given"
    return body if isinstance(body, str) else json.dumps(body)


def seconds_to_wait(error: Any) -> float:
    """Reads `Retry-After`, which is a number of seconds or a date."""
    header = error.response.headers.get("retry-after", "")
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0


def _text_of(content: Any) -> str:
    """Mistral's reasoning models send a list of parts, of which only some are text."""
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return content or ""


def _has_thinking_field(message: Any) -> bool:
    if isinstance(message.content, list):
        return any(part.get("type") == "thinking" for part in message.content)
    return any(getattr(message, name, None) for name in ("reasoning_content", "reasoning"))


def _has_hidden_tokens(usage: Any) -> bool:
    """OpenAI lists the tokens of thinking. Gemini only adds them to the total."""
    if getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", None):
        return True
    total, prompt, completion = (getattr(usage, f"{part}_tokens", None) for part in ("total", "prompt", "completion"))
    return bool(total and prompt and total > prompt + (completion or 0))

"""An OpenAI-compatible chat endpoint. Its key is OPENAI_API_KEY, which goes only to hosts that the user named."""

import os
import random
import threading
import time
import weakref
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from unskew.compute import Ask, Reply
from unskew.errors import InputError, JobError, first_line
from unskew.models.families.chat.credentials import NO_KEY, Recipients

TRIES, FIRST_PAUSE, LONGEST_PAUSE = 6, 1.0, 600.0
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)


def endpoint_of(ref: str) -> dict[str, str]:
    """From `chat:MODEL@URL`. The message repeats none of it, since it may hold a secret."""
    model, at, rest = ref.removeprefix("chat:").partition("@http")
    try:
        parts = urlsplit(url := f"http{rest}".rstrip("/"))
        whole = model and at and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole:
        raise InputError("an endpoint is written chat:MODEL@URL, such as chat:my-model@http://localhost:8000/v1")
    if "@" in parts.netloc or parts.query:
        raise InputError("an endpoint's URL goes into results, so it takes no login or query; set OPENAI_API_KEY")
    return {"model": model, "url": url}


class Endpoint:
    def __init__(
        self,
        model: str,
        url: str,
        typed_urls: Collection[str] = (),
        at_once: int = 4,
        budget: int | None = None,
        seconds: float = 120,
    ) -> None:
        """`typed_urls` are those that the user named. `budget` is the most requests to send, failed ones included."""
        import openai

        self._model, self._url, self._at_once, self._budget = model, url, at_once, budget
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._recipients = Recipients.of(typed_urls)
        connections = openai.DefaultHttpxClient(event_hooks={"request": [self._recipients.withhold_from_others]})
        weakref.finalize(self, connections.close)
        self._client = openai.OpenAI(
            api_key=self._key or NO_KEY, base_url=url, timeout=seconds, max_retries=0, http_client=connections
        )
        self._lock, self._not_before, self.requests = threading.Lock(), 0.0, 0

    def write(self, asks: Sequence[Ask]) -> list[Reply]:
        replies = dict(self.replies(asks))
        return [replies[row] for row in range(len(asks))]

    def replies(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Reply]]:
        """As they come. After a failure nothing more is sent, but what is under way is still given: it is paid for."""
        stop, failure = threading.Event(), None
        with ThreadPoolExecutor(self._at_once) as pool:
            rows = {pool.submit(self._reply, ask, stop): row for row, ask in enumerate(asks)}
            try:
                for done in as_completed(rows):
                    failure = failure or done.exception()
                    if not done.exception() and (reply := done.result()):
                        yield rows[done], reply
            finally:
                stop.set()
        if failure:
            raise failure

    def _reply(self, ask: Ask, stop: threading.Event) -> Reply | None:
        try:
            return self._tried(ask, stop)
        except Exception:
            stop.set()
            raise

    def _tried(self, ask: Ask, stop: threading.Event) -> Reply | None:
        import openai

        for attempt in range(TRIES):
            while (pause := self._not_before - time.monotonic()) > 0 and not stop.wait(pause):
                continue
            if stop.is_set():
                return None
            try:
                return self._once(ask)
            except openai.APIStatusError as error:
                if error.code in ("content_filter", "content_policy_violation"):
                    return Reply("", "refused")
                why = f"status {error.status_code}: {first_line(Exception(self._scrubbed(error.message)))}"
                if error.status_code < 500 and error.status_code not in _PASSING:
                    raise JobError(f"{self._url} answered with {why}; {self._advice(error.response)}") from None
                if (asked := _retry_after(error.response.headers.get("retry-after", ""))) > LONGEST_PAUSE:
                    break
                self._not_before = max(self._not_before, time.monotonic() + asked)  # it holds for every thread
            except openai.APIConnectionError as error:
                why = "a time-out" if isinstance(error, openai.APITimeoutError) else "no connection"
            except (AttributeError, IndexError, TypeError, ValueError):
                why = "an answer that is no chat completion"
            stop.wait(FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1) * (attempt < TRIES - 1))
        raise JobError(f"{self._url} keeps failing, last with {why}; the replies so far are kept, so run the job again")

    def _advice(self, refusal: Any) -> str:
        """What to do about a response that refuses a request for good."""
        asked, reached = self._client.base_url, refusal.request.url
        if refusal.history and reached.netloc != asked.netloc:
            return (
                f"it redirects to {reached.scheme}://{reached.netloc.decode()}, and OPENAI_API_KEY follows no redirect "
                "to another host; if you trust that one with the key, name it in chat:MODEL@URL"
            )
        if not self._recipients.include(asked):
            return (
                "OPENAI_API_KEY is not sent to a host that only a stored model or audit names; if you trust this one "
                f"with the key, set OPENAI_BASE_URL={self._url}"
            )
        return "check the model and OPENAI_API_KEY"

    def _once(self, ask: Ask) -> Reply:
        with self._lock:
            if self._budget is not None and self.requests >= self._budget:
                raise JobError("resources.max_requests is spent; the replies so far are kept, so run the job again")
            self.requests += 1
        choice: Any = self._client.chat.completions.create(
            model=self._model,
            messages=[{"role": "user", "content": ask.prompt}],
            max_tokens=ask.max_tokens,
            temperature=ask.temperature,
            seed=ask.seed,
        ).choices[0]
        text = self._scrubbed(choice.message.content or choice.message.refusal or "")
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return Reply(text, "refused")
        return Reply(text, "cut_off" if choice.finish_reason == "length" else None)

    def _scrubbed(self, text: str) -> str:
        """A server may echo the key. One too short to be a secret could be part of any word."""
        whole = text.encode(errors="replace").decode()
        return whole.replace(self._key, "***") if len(self._key) >= 8 else whole


def _retry_after(header: str) -> float:
    """In seconds, whether it is given so or as a date."""
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0

"""An OpenAI-compatible chat endpoint. Its key is OPENAI_API_KEY, which goes only to hosts that the user named."""

import os
import random
import re
import threading
import time
import weakref
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from unskew.compute import Ask, Reply
from unskew.errors import JobError, first_line
from unskew.models.families.chat.credentials import NO_KEY, Recipients
from unskew.models.families.chat.dialect import Dialect
from unskew.models.families.chat.responses import (
    Completion,
    complaint_in,
    completion_in,
    completion_in_error,
    seconds_to_wait,
)
from unskew.models.families.chat.thinking_room import FIRST_ROOM, ThinkingRoom
from unskew.models.family import RequestLimits

TRIES = 6
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 600.0
SHORTEST_SECRET = 8
"""A shorter key is not hidden in replies, since it could be part of any word."""

_TEMPORARY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
_BAD_REQUEST = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
_ABOUT_THE_KEY = re.compile(r"api.?key|authori[sz]ation", re.IGNORECASE)


class _StoppedError(Exception):
    """Another request has failed, or the caller has gone, so this one is not sent."""


class _TemporaryError(Exception):
    """A request failed in a way that may pass."""

    def __init__(self, cause: str, pause: float = 0.0) -> None:
        super().__init__(cause)
        self.pause = pause
        """The seconds for which the server wants no requests."""


class Endpoint:
    """Sends asks in parallel and retries them. It adapts to the server's parameters and to the model's thinking."""

    def __init__(self, model: str, url: str, typed_urls: Collection[str], limits: RequestLimits) -> None:
        """`typed_urls` are those that the user named."""
        import openai

        self.requests = 0
        self._model = model
        self._url = url
        self._limits = limits
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._recipients = Recipients.of(typed_urls)
        connections = openai.DefaultHttpxClient(event_hooks={"request": [self._recipients.withhold_from_others]})
        weakref.finalize(self, connections.close)
        self._client = openai.OpenAI(
            api_key=self._key or NO_KEY, base_url=url, timeout=limits.seconds, max_retries=0, http_client=connections
        )
        self._dialect = Dialect(model)
        self._room = ThinkingRoom()
        self._counting = threading.Lock()
        self._going_first = threading.Lock()
        self._has_replied = False
        self._not_before = 0.0

    def write(self, asks: Sequence[Ask]) -> list[Reply]:
        replies = dict(self.replies(asks))
        return [replies[row] for row in range(len(asks))]

    def replies(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Reply]]:
        """Gives each reply as it comes, with the position of its ask.

        After a failure nothing more is sent, but what is under way is still given, since it is paid for.
        """
        stop = threading.Event()
        failure = None
        with ThreadPoolExecutor(self._limits.at_once) as pool:
            rows = {pool.submit(self._reply_in_turn, ask, stop): row for row, ask in enumerate(asks)}
            try:
                for done in as_completed(rows):
                    error = done.exception()
                    if error is None:
                        yield rows[done], done.result()
                    elif not isinstance(error, _StoppedError):
                        failure = failure or error
            finally:
                stop.set()
        if failure:
            raise failure

    def _reply_in_turn(self, ask: Ask, stop: threading.Event) -> Reply:
        """The first ask goes alone, so that what it teaches about the server is paid for once."""
        with self._going_first, _setting_on_failure(stop):
            if not self._has_replied:
                reply = self._reply(ask, stop)
                self._has_replied = True
                return reply
        with _setting_on_failure(stop):
            return self._reply(ask, stop)

    def _reply(self, ask: Ask, stop: threading.Event) -> Reply:
        """Asks again with more room for as long as thinking is what cuts the reply off."""
        completion, room = self._completion(ask, stop)
        if completion.reply.problem == "cut_off" and self._room.thinks is None and not completion.has_thinking:
            # If the prompt holds the opening tag, thinking looks like an answer until its closing tag is reached.
            longer, longer_room = self._completion(ask, stop, least_room=FIRST_ROOM)
            if longer.has_thinking:
                completion = longer
                room = longer_room
            elif longer.reply.problem == "cut_off":  # it may all be thinking, and nothing has been learnt
                return Reply("", "cut_off")
        if completion.reply.problem != "refused":
            self._room.note(completion.has_thinking)
        while completion.reply.problem == "cut_off" and self._room.thinks and self._room.grow(room):
            completion, room = self._completion(ask, stop)

        reply = completion.reply
        if reply.problem == "cut_off" and self._room.thinks and not completion.has_thinking:
            return Reply("", "cut_off")  # it may all be thinking
        return Reply(self._without_key(reply.text), reply.problem)

    def _completion(self, ask: Ask, stop: threading.Event, least_room: int = 0) -> tuple[Completion, int]:
        """Gives one completion, and the room for thinking that it had. Temporary failures are retried."""
        failures = 0
        while True:
            self._wait_for_server(stop)
            room = self._room.tokens(least_room)
            try:
                if completion := self._send(ask, room):
                    return completion, room
            except _TemporaryError as error:
                failures += 1
                if error.pause <= LONGEST_PAUSE:
                    self._not_before = max(self._not_before, time.monotonic() + error.pause)
                if failures == TRIES or error.pause > LONGEST_PAUSE:
                    raise JobError(
                        f"{self._url} keeps failing, last with {error}; the replies so far are kept, so run the job "
                        "again"
                    ) from None
                stop.wait(FIRST_PAUSE * 2 ** (failures - 1) * random.uniform(0.5, 1))

    def _wait_for_server(self, stop: threading.Event) -> None:
        """A pause that the server asked of one thread holds for all."""
        while not stop.is_set():
            pause = self._not_before - time.monotonic()
            if pause <= 0:
                return
            stop.wait(pause)
        raise _StoppedError

    def _send(self, ask: Ask, room: int) -> Completion | None:
        """Sends one request. It gives None if the server refused something that the next request will leave out."""
        import openai

        parameters = self._dialect.parameters(ask, room)
        self._count_request()
        try:
            messages: Any = [{"role": "user", "content": ask.prompt}]
            response = self._client.chat.completions.create(model=self._model, messages=messages, **parameters)
            return completion_in(response)
        except openai.APIStatusError as error:
            if completion := completion_in_error(error):
                return completion
            complaint = complaint_in(error)
            if error.status_code in _BAD_REQUEST and (
                self._dialect.learn(complaint, parameters) or self._room.shrink(complaint, room)
            ):
                return None
            raise self._failure(error, complaint) from None
        except openai.APITimeoutError:
            raise _TemporaryError("a time-out") from None
        except openai.APIConnectionError:
            raise _TemporaryError("no connection") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise _TemporaryError("an answer that is not a chat completion") from None

    def _count_request(self) -> None:
        with self._counting:
            if self._limits.budget is not None and self.requests >= self._limits.budget:
                raise JobError("resources.max_requests is used up; the replies so far are kept, so run the job again")
            self.requests += 1

    def _failure(self, error: Any, complaint: str) -> Exception:
        cause = f"status {error.status_code}: {first_line(Exception(self._without_key(complaint)))}"
        if error.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR or error.status_code in _TEMPORARY:
            return _TemporaryError(cause, seconds_to_wait(error))
        return JobError(f"{self._url} answered with {cause}; {self._advice(error.response, complaint)}")

    def _advice(self, response: Any, complaint: str) -> str:
        """Says what to do about a response that refuses a request for good."""
        is_bad_request = response.status_code in _BAD_REQUEST
        if is_bad_request and not _ABOUT_THE_KEY.search(complaint):  # Gemini reports a missing key as a bad request
            return "check the model's name and the job's settings"
        asked = self._client.base_url
        reached = response.request.url
        if response.history and reached.netloc != asked.netloc:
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

    def _without_key(self, text: str) -> str:
        """A server may echo the key. It may also send half a surrogate pair, which could not be stored."""
        encodable = text.encode(errors="replace").decode()
        return encodable.replace(self._key, "***") if len(self._key) >= SHORTEST_SECRET else encodable


@contextmanager
def _setting_on_failure(stop: threading.Event) -> Iterator[None]:
    try:
        yield
    except Exception:
        stop.set()
        raise

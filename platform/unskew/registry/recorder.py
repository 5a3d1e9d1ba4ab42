"""A second process that talks to MLflow for a command.

Importing MLflow takes longer than all the rest of a cached job. The recorder does that on another core meanwhile.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec, TypeVar, cast

from unskew.errors import JobError

P = ParamSpec("P")
T = TypeVar("T")


class _Recorder:
    """The command's end of it. The process ends when its input does, and so with a command that is killed."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        # In a session of its own it does not get Ctrl-C, and can record that the job was stopped.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._asked = self._answered = 0

    def call(self, function: Callable[..., T], arguments: tuple[Any, ...], options: dict[str, Any]) -> T:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        request = pickle.dumps((self._asked + 1, function, arguments, options))
        try:
            self._asked += 1
            requests.write(request)
            requests.flush()
            while self._answered < self._asked:  # the reply to a call that Ctrl-C cut short comes first
                self._answered, value, error = pickle.load(replies)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise JobError("the process that records the job in MLflow has died; run the job again") from None
        if error:
            raise error
        return cast(T, value)

    def close(self) -> None:
        """One that is still at work is left to finish, since half-made tables would spoil MLflow's database."""
        if self._answered == self._asked:
            self._process.kill()
            self._process.communicate()


_recorder: _Recorder | None = None


@contextmanager
def recording_aside() -> Iterator[None]:
    """Within it, functions marked `in_recorder` run there."""
    global _recorder
    recorder = _recorder = _Recorder()
    try:
        yield
    finally:
        _recorder = None
        recorder.close()


def in_recorder(function: Callable[P, T]) -> Callable[P, T]:
    """The function gets copies of its arguments. It should return none of MLflow's objects, which would import it."""

    @wraps(function)
    def forwarded(*arguments: P.args, **options: P.kwargs) -> T:
        if _recorder is None:
            return function(*arguments, **options)
        return _recorder.call(forwarded, arguments, options)

    return forwarded


def serve() -> None:
    """The recorder's own process."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler sends it to all of a job's processes
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing that MLflow prints gets among them
    gc.set_threshold(2_000_000)  # its imports make no garbage, and looking for some takes a fifth of their time
    import_module("mlflow")
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            number, function, arguments, options = pickle.load(sys.stdin.buffer)
            try:
                reply = number, function(*arguments, **options), None
            except Exception as error:
                error.add_note(f"In the recorder:\n{traceback.format_exc()}")
                reply = number, None, error
            replies.write(pickle.dumps(reply))
            replies.flush()
    os._exit(0)  # Python's own exit would report the broken pipe

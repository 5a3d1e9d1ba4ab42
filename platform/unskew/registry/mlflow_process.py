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
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

from unskew.errors import JobError
from unskew.storage.s3 import require_right_to_write

P = ParamSpec("P")
T = TypeVar("T")


class _Reply(NamedTuple):
    value: Any = None
    error: Exception | None = None


class _Recorder:
    """The command's handle on the process. That ends when its input does, so it never outlives a killed command."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        # In a session of its own it does not get Ctrl-C, and can record that the job was stopped.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)

    @property
    def is_open(self) -> bool:
        return self._process.returncode is None

    def call(self, function: Callable[..., T], arguments: tuple[Any, ...], options: dict[str, Any]) -> T:
        requests = self._process.stdin
        replies = self._process.stdout
        assert requests
        assert replies
        try:
            pickle.dump((function, arguments, options), requests)
            requests.flush()
            reply: _Reply = pickle.load(replies)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.stop(signal.SIGKILL)
            raise JobError("the process that records the job in MLflow has died; run the job again") from None
        except KeyboardInterrupt:
            self.stop(signal.SIGINT)  # so that the call gives up its locks and drafts
            raise
        if reply.error:
            raise reply.error
        return cast(T, reply.value)

    def stop(self, stop_signal: signal.Signals) -> None:
        if self.is_open:
            self._process.send_signal(stop_signal)
            with suppress(BrokenPipeError):
                self._process.communicate()
            self._process.wait()


_recorder: _Recorder | None = None


@contextmanager
def recording_aside() -> Iterator[None]:
    """Within this block, functions marked `in_recorder` run in the recorder. If that stops, they run here again."""
    global _recorder
    recorder = _Recorder()
    _recorder = recorder
    try:
        yield
    finally:
        _recorder = None
        recorder.stop(signal.SIGKILL)


def in_recorder(function: Callable[P, T]) -> Callable[P, T]:
    """The function gets copies of its arguments. It should return none of MLflow's objects, which would import it."""

    @wraps(function)
    def forwarded(*arguments: P.args, **options: P.kwargs) -> T:
        if _recorder is None or not _recorder.is_open:
            return function(*arguments, **options)
        require_right_to_write()  # the recorder does not know of this process's locks
        return _recorder.call(forwarded, arguments, options)

    return forwarded


def serve() -> None:
    """The recorder's main loop: it reads pickled calls from its input, and writes each outcome to its output."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler sends it to all of a job's processes
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing that MLflow prints gets among the replies
    gc.set_threshold(2_000_000)  # MLflow's imports make no garbage, and looking for some takes a fifth of their time
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError, KeyboardInterrupt):
        import_module("mlflow")
        while True:
            function, arguments, options = pickle.load(sys.stdin.buffer)
            try:
                reply = _Reply(value=function(*arguments, **options))
            except Exception as error:
                error.add_note(f"In the recorder:\n{traceback.format_exc()}")
                reply = _Reply(error=error)
            pickle.dump(reply, replies)
            replies.flush()
    os._exit(0)  # Python's own exit would report the broken pipe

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

    @property
    def is_open(self) -> bool:
        return self._process.returncode is None

    def call(self, function: Callable[..., T], arguments: tuple[Any, ...], options: dict[str, Any]) -> T:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        try:
            pickle.dump((function, arguments, options), requests)
            requests.flush()
            value, error = pickle.load(replies)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.stop(signal.SIGKILL)
            raise JobError("the process that records the job in MLflow has died; run the job again") from None
        except KeyboardInterrupt:
            self.stop(signal.SIGINT)  # so that the call gives up its locks and drafts
            raise
        if error:
            raise error
        return cast(T, value)

    def stop(self, how: signal.Signals) -> None:
        if self.is_open:
            self._process.send_signal(how)
            with suppress(BrokenPipeError):
                self._process.communicate()
            self._process.wait()


_recorder: _Recorder | None = None


@contextmanager
def recording_aside() -> Iterator[None]:
    """Within it, functions marked `in_recorder` run there. If it stops, they run here again."""
    global _recorder
    recorder = _recorder = _Recorder()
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
        return _recorder.call(forwarded, arguments, options)

    return forwarded


def serve() -> None:
    """The recorder's own process."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler sends it to all of a job's processes
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing that MLflow prints gets among them
    gc.set_threshold(2_000_000)  # its imports make no garbage, and looking for some takes a fifth of their time
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError, KeyboardInterrupt):
        import_module("mlflow")
        while True:
            function, arguments, options = pickle.load(sys.stdin.buffer)
            reply: tuple[Any, Exception | None]
            try:
                reply = function(*arguments, **options), None
            except Exception as error:
                error.add_note(f"In the recorder:\n{traceback.format_exc()}")
                reply = None, error
            pickle.dump(reply, replies)
            replies.flush()
    os._exit(0)  # Python's own exit would report the broken pipe

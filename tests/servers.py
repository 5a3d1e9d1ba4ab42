"""Real servers, on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import requests

from helpers import wait_for

PROGRAMS = Path(sys.executable).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(program, *arguments, ready):
    """Starts a program of this environment with `--host` and `--port`, and gives its address once `ready` answers."""
    port = free_port()
    command = [PROGRAMS / program, *map(str, arguments), "--host", "127.0.0.1", "--port", str(port)]
    with answering(command, f"http://127.0.0.1:{port}{ready}"):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def answering(command, url):
    env = os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with tempfile.TemporaryFile("w+") as log:
        server = psutil.Popen(command, env=env, stdout=log, stderr=subprocess.STDOUT)

        def answers():
            assert server.poll() is None, (log.seek(0), log.read())
            with suppress(requests.RequestException):
                return requests.get(url, timeout=5).ok

        try:
            wait_for(answers, pause=0.5)
            yield
        finally:
            with suppress(psutil.Error):
                for process in [*server.children(recursive=True), server]:
                    process.kill()
            server.wait()

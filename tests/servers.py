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


@contextmanager
def serving(program, *arguments, ready):
    """Starts a program of this environment with `--host` and `--port`, and gives its address once `ready` answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    programs, address = Path(sys.executable).parent, f"http://127.0.0.1:{port}"
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [programs / program, *map(str, arguments), "--host", "127.0.0.1", "--port", str(port)]
    with tempfile.TemporaryFile("w+") as log:
        server = psutil.Popen(command, env=env, stdout=log, stderr=subprocess.STDOUT)

        def answers():
            assert server.poll() is None, (log.seek(0), log.read())
            with suppress(requests.RequestException):
                return requests.get(address + ready, timeout=5).ok

        try:
            wait_for(answers, pause=0.5)
            yield address
        finally:
            with suppress(psutil.Error):
                for process in [*server.children(recursive=True), server]:
                    process.kill()
            server.wait()

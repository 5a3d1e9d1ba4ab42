"""Real servers and a Ray cluster on loopback. They have a network of their own, so ports are fixed."""

import json
import os
import secrets
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import boto3
import psutil
import requests

from helpers import wait_for
from processes import titled

TOOLS = Path(os.environ.get("UNSKEW_TOOLS", "/nowhere"))
NODES = {"head": "127.0.0.2", "worker1": "127.0.0.3", "worker2": "127.0.0.4"}
GCS, METRICS = f"{NODES['head']}:6379", f"{NODES['head']}:8080"
JOBS, MLFLOW, S3 = "http://127.0.0.1:8265", "localhost:5000", "127.0.0.1:8333"
SECRETS = {name: secrets.token_hex(12) for name in ("AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "RAY_AUTH_TOKEN")}
SETTINGS = SECRETS | {
    "AWS_ENDPOINT_URL": f"http://{S3}",
    "AWS_ACCESS_KEY_ID": "unskew",
    "MLFLOW_TRACKING_URI": f"http://{MLFLOW}",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "UNSKEW_OPTUNA_URI": "postgresql+psycopg://unskew@127.0.0.1/optuna",
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
    **dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(["localhost", "127.0.0.1", *NODES.values()])),
    "OMP_NUM_THREADS": "1",
}


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


def answers(url, **options):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=5, **options).ok


class Server:
    def __init__(self, log, command, ready, env=None):
        self.log, self.command, self.ready, self.env, self.process = log, command, ready, env or {}, None

    def start(self, wait=True):
        if self.process is None:
            with self.log.open("a") as log:
                command, env = list(map(str, self.command)), os.environ | self.env
                self.process = psutil.Popen(command, env=env, stdout=log, stderr=subprocess.STDOUT, cwd=self.log.parent)

        def up():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            return self.ready()

        if wait:
            wait_for(up, seconds=200, pause=0.3)
        return self

    def processes(self):
        return [*self.process.children(recursive=True), self.process]

    def stop(self, gently=False):
        if self.process and gently:
            self.process.terminate()
            self.process.wait()
        elif self.process:
            kill(self.process)
        self.process = None


def kill(root):
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
    root.wait()


def seaweed(root):
    key = {"accessKey": "unskew", "secretKey": SECRETS["AWS_SECRET_ACCESS_KEY"]}
    (root / "s3.json").write_text(
        json.dumps({"identities": [{"name": "a", "credentials": [key], "actions": ["Admin"]}]})
    )
    (root / "weed").mkdir()
    flags = "-ip=127.0.0.1 -master.telemetry=false -volume.port=8090 -volume.max=50 -master.volumeSizeLimitMB=256"
    flags += " -volume.preStopSeconds=0 -master.electionTimeout=1s -s3 -s3.config=s3.json -dir=weed"
    return Server(root / "weed.log", [TOOLS / "weed", "server", *flags.split()], _stores)


def _stores():
    if listens(8333):
        client = boto3.client("s3")
        with suppress(Exception):
            client.create_bucket(Bucket="unskew")
        with suppress(Exception):
            return client.put_object(Bucket="unskew", Key="ready", Body=b"ready")
    return False


def postgres(root):
    """It refuses to be root, and in a user namespace of its own it is nobody."""
    (root / "password").write_text(SECRETS["PGPASSWORD"])
    nobody, data = ["unshare", "--user"], f"--pgdata={root}/postgres"
    login = ["--username=unskew", "--auth=scram-sha-256", f"--pwfile={root}/password", "--encoding=UTF8", "--no-sync"]
    subprocess.run([*nobody, TOOLS / "initdb", data, *login], check=True, capture_output=True)
    command = [*nobody, TOOLS / "postgres", "-D", root / "postgres", "-h", "127.0.0.1", "-k", "", "-F"]
    ready = [TOOLS / "pg_isready", "--host=127.0.0.1", "--username=unskew", "--quiet"]
    server = Server(root / "postgres.log", command, lambda: not subprocess.run(ready).returncode).start()
    for name in ("mlflow", "optuna"):
        subprocess.run([TOOLS / "createdb", "--host=127.0.0.1", "--username=unskew", name], check=True)
    return server


def mlflow(root, manifest):
    """With the Deployment's own arguments, as far as they do not name other pods."""
    changes = {"0.0.0.0": "127.0.0.1", "@postgres": "@127.0.0.1", "workers=2": "workers=1"}
    command = shlex.join(manifest["command"] + manifest["args"])
    for old, new in changes.items():
        command = command.replace(old, new)
    env = {"MLFLOW_ARTIFACTS_DESTINATION": "s3://unskew/artifacts"}
    return Server(root / "mlflow.log", shlex.split(command), lambda: answers(f"http://{MLFLOW}/health"), env)


def ray_node(root, name, hidden):
    """A worker has a disk of its own: it sees each of the `hidden` folders empty. The head offers no CPUs."""
    (home := root / name).mkdir(exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    start = f"ray start --block --disable-usage-stats --node-ip-address={NODES[name]} --object-store-memory=200000000"
    if name == "head":
        start += " --head --num-cpus=0 --metrics-export-port=8080 --dashboard-host=127.0.0.1"
        start += f" --temp-dir={root}/ray --min-worker-port=10002 --max-worker-port=10999"
        start += """ --system-config='{"health_check_period_ms": 500, "metrics_report_interval_ms": 2000}'"""
    else:
        first = 11000 + 1000 * int(name[-1])
        start += f" --address={GCS} --num-cpus=1 --min-worker-port={first} --max-worker-port={first + 999}"
        start += " --dashboard-agent-listen-port=0"
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(folder))} && " for folder in hidden)
    log = root / f"{name}.log"
    log.write_text("")
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(root / "disk")}
    command = ["unshare", "--mount", "sh", "-c", f"{mounts}exec {start}"]
    return Server(log, command, lambda: "Ray runtime started" in log.read_text(), env | {"PYTHONUNBUFFERED": "1"})


class Stack:
    def __init__(self, root, private, manifest):
        self.root, self._hidden, self.servers = root, [private, root / "disk"], {}
        (root / "disk").mkdir()
        self._manifest = manifest

    def start(self):
        self.servers["s3"] = seaweed(self.root).start(wait=False)
        self.servers["postgres"] = postgres(self.root)
        self.servers["mlflow"] = mlflow(self.root, self._manifest).start(wait=False)
        self.servers["head"] = ray_node(self.root, "head", []).start()
        self.mend()

    def mend(self):
        """Starts whatever is down."""
        for name in ("worker1", "worker2"):
            if name not in self.servers or self.servers[name].process is None:
                self.servers[name] = ray_node(
                    self.root, name, self._hidden
                ).start()  # in turn, or they race for a socket
        for server in self.servers.values():
            server.start()

    def running(self, node, title):
        return titled(self.servers[node].process, title)

    def stop(self):
        for server in self.servers.values():
            server.stop()

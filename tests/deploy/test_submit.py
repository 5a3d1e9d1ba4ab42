"""Submitting a job, to a stand-in for Ray's Jobs API on loopback. tests/cluster has the real one."""

import io
import json
import shlex
import threading
import zipfile
from contextlib import chdir, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import pytest

from helpers import benchmarks, cli
from unskew import Result
from unskew.cli import dispatch
from unskew.deploy.submit import Receipt
from unskew.engine.runners.ray.internals import reread_environment
from unskew.engine.runners.ray.temporary import ray_environment
from unskew.result import RESULT_FORMAT
from unskew.storage.writing import write_json


class _JobsApi(BaseHTTPRequestHandler):
    """It takes one job at a time, which has ended by the time that its submission is answered."""

    def do_GET(self):
        if self.path == "/api/version":
            self._answer({"ray_version": version("ray")})
        elif self.path == "/api/jobs/job-1":
            state = "SUCCEEDED" if self.server.status == 0 else "FAILED"
            job = {"type": "SUBMISSION", "entrypoint": "", "status": state, "message": "It has ended"}
            self._answer(job | {"driver_exit_code": self.server.status})
        elif self.path == "/api/jobs/job-1/logs":
            self._answer({"logs": self.server.log})
        else:
            self.send_error(404)

    def do_PUT(self):
        zipfile.ZipFile(io.BytesIO(self._body())).extractall(self.server.working_dir)
        self._answer({})

    def do_POST(self):
        self.server.command = shlex.split(json.loads(self._body())["entrypoint"])
        self.server.status, self.server.log = self.server.driver(self.server.command)
        self._answer({"job_id": "job-1", "submission_id": "job-1"})

    def _body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def _answer(self, content):
        body = json.dumps(content).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Its `driver` is a function from a job's command to its exit status and its log."""
    monkeypatch.setattr("unskew.engine.runners.ray.submit.POLL_SECONDS", 0)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for variable in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "UNSKEW_SHARED"):  # `unskew run` sets them
        monkeypatch.setenv(variable, "")
    login = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "a test"}  # Ray's client sends nothing without one
    with ray_environment(login), HTTPServer(("127.0.0.1", 0), _JobsApi) as server:
        reread_environment()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.working_dir = tmp_path / "working_dir"
        server.command = None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    reread_environment()


def write_job(folder, **keys):
    file = folder / "job.yaml"
    file.write_text(json.dumps({"kind": "audit", "models": ["org/model"], "benchmarks": [{"name": "weat"}]} | keys))
    return file


def store_result(folder, **keys):
    write_json(folder / "result.json", {"format": RESULT_FORMAT, **keys})
    return Result(folder)


def test_the_result_is_read_from_a_folder_that_only_the_cluster_chose(cluster, upload, home, biased, people, tmp_path):
    clusters_home = upload(tmp_path / "empty")

    def driver(command):
        variables = {
            "UNSKEW_HOME": clusters_home,
            "MLFLOW_TRACKING_URI": f"sqlite:///{home.root}/mlflow.db",
            "XDG_CACHE_HOME": str(tmp_path / "head"),
        }
        with chdir(cluster.working_dir), mock.patch.dict("os.environ", variables):
            done = cli(*command[1:])
        return done.returncode, done.stdout + done.stderr

    cluster.driver = driver
    rules = [{"figure": "zeroshot/accuracy", "within": 0}]
    file = write_job(tmp_path, models=[upload(Path(biased))], benchmarks=benchmarks(people), rules=rules)
    done = cli("run", file, "--address", cluster.url, "--json")

    assert done.returncode == 3, done.stderr
    folder = Receipt.last_in(done.stderr).folder
    assert folder.startswith(f"{clusters_home}/runs/audit-")
    assert json.loads(done.stdout) == Result(folder).document
    assert '"figures"' not in cluster.log


@pytest.mark.parametrize("status", [0, 1, 3])
def test_a_job_keeps_its_status_and_nothing_in_its_log_passes_for_the_result(cluster, tmp_path, status):
    stored = store_result(tmp_path / "run", kind="stored")
    printed = json.dumps({"format": RESULT_FORMAT, "kind": "printed"}, indent=2)
    cluster.driver = lambda _: (status, f"{Receipt.of(stored)}\n{printed}\nan unfinished line")
    done = cli("run", write_job(tmp_path), "--address", cluster.url, "--json")
    assert (done.returncode, json.loads(done.stdout)) == (status, stored.document)
    assert done.stderr.endswith("an unfinished line\n")


@pytest.mark.parametrize(("has_another", "reason"), [(False, "No such file"), (True, "another run's result")])
def test_a_result_that_cannot_be_read_here_is_named(cluster, tmp_path, has_another, reason):
    folder = tmp_path / "on the head"
    receipt = Receipt.of(store_result(folder, kind="the cluster's"))
    (folder / "result.json").unlink()
    if has_another:
        store_result(folder, kind="this machine's")
    cluster.driver = lambda _: (3, f"{receipt}\n")
    done = cli("run", write_job(tmp_path), "--address", cluster.url, "--json")
    assert (done.returncode, done.stdout) == (3, "")
    assert f"{folder}/result.json on the cluster, and this machine cannot read it" in done.stderr
    assert reason in done.stderr


def test_without_json_the_store_is_not_needed(cluster, tmp_path):
    receipt = Receipt(str(tmp_path / "elsewhere"), "0" * 32)
    cluster.driver = lambda _: (0, f"{receipt}\n")
    done = cli("run", write_job(tmp_path), "--address", cluster.url)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", f"Submitted as job-1\n{receipt}\n")


def test_a_failed_job_does_not_show_the_earlier_result_of_its_folder(cluster, tmp_path):
    earlier = store_result(tmp_path / "volume/run")
    cluster.driver = lambda _: (2, "error: the data has no such column\n")
    flags = ["--out", earlier.folder, "--shared", tmp_path / "volume", "--json"]
    done = cli("run", write_job(tmp_path), "--address", cluster.url, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"--out={earlier.folder}" in cluster.command


def test_a_killed_driver_fails_the_command(cluster, tmp_path):
    cluster.driver = lambda _: (137, "")
    done = cli("run", write_job(tmp_path), "--address", cluster.url)
    assert (done.returncode, "job-1 was interrupted" in done.stderr) == (1, True)


def test_the_environments_cluster_gets_a_job_unless_its_file_says_local(
    cluster, home, biased, people, tmp_path, monkeypatch
):
    monkeypatch.setenv("RAY_ADDRESS", cluster.url)
    local = write_job(tmp_path, models=[biased], benchmarks=benchmarks(people), resources={"runner": "local"})
    assert json.loads(cli("run", local, "--json").stdout)["provenance"]["runner"] == "local"
    assert cluster.command is None

    cluster.driver = lambda _: (0, "")
    volume = tmp_path / "mounted on the cluster alone"
    assert cli("run", write_job(tmp_path, models=[str(volume / "model")]), "--shared", volume).returncode == 0
    assert f"--shared={volume}" in cluster.command


def test_only_a_job_that_runs_here_starts_a_recorder(cluster, tmp_path):
    cluster.driver = lambda _: (0, "")
    recording = mock.Mock(side_effect=nullcontext)
    for flags, status, recorders in [(["--address", cluster.url], 0, 0), (["--set", "seed=-1"], 2, 1)]:
        with pytest.raises(SystemExit, match=str(status)):
            dispatch(["run", str(write_job(tmp_path)), *flags], recording)
        assert recording.call_count == recorders

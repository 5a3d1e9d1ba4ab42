"""Losing a lock on a real S3 server."""

import os
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import psutil
import yaml

from cluster.drivers import HASTY, Driver
from cluster.stack import S3
from disturbed import disturbed
from helpers import HANG_SECONDS, benchmarks, wait_for
from unskew.storage.locks import held

LEASE_SECONDS = HASTY["unskew.storage.lease.LEASE_SECONDS"]
WRITER = f"""
import itertools, sys, time
from unskew.storage import lease, s3
from unskew.storage.locks import held
from unskew.storage.paths import Place
lease.LEASE_SECONDS, lease.RENEW_SECONDS, s3.WRITE_ATTEMPTS, s3.REQUEST_SECONDS = {LEASE_SECONDS}, 1, 100, 1
folder = Place(sys.argv[1])
with held(folder / ".lock"):
    for number in itertools.count():
        (folder / str(number)).write_bytes(b"")
"""


class Relay(socketserver.BaseRequestHandler):
    """Passes a connection on to S3, and drops it while its server is cut."""

    def handle(self):
        host, port = S3.split(":")
        with suppress(OSError), socket.create_connection((host, port)) as store:
            other = {self.request: store, store: self.request}
            while True:
                (ready, *_), _, _ = select.select(list(other), [], [])
                data = ready.recv(65536)
                if not data or self.server.is_cut:
                    return
                other[ready].sendall(data)


@contextmanager
def relay():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.is_cut, server.daemon_threads = False, True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [entry for entry in folder.entries(deep=True) if not entry.is_folder and "/.lock/" not in entry.path]


@contextmanager
def taken_once_lapsed(lock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("unskew.storage.lease.LEASE_SECONDS", LEASE_SECONDS)
        patch.setattr("unskew.storage.lease.RENEW_SECONDS", 1)
        with held(lock):
            yield


def test_a_write_that_an_outage_held_up_never_arrives(jobs, monkeypatch):
    folder = jobs.home / "run"
    with relay() as link:
        env = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{link.server_address[1]}"}
        writer = subprocess.Popen([sys.executable, "-c", WRITER, str(folder)], env=env, stderr=subprocess.PIPE)
        try:
            wait_for((folder / "3").exists)
            link.is_cut = True
            with taken_once_lapsed(folder / ".lock", monkeypatch):
                before = files_in(folder)
                assert writer.poll() is None, "its write is still being tried"
                link.is_cut = False
                _, errors = writer.communicate(timeout=HANG_SECONDS)
                assert b"another job took the lock" in errors
                assert files_in(folder) == before
        finally:
            writer.kill()


def test_a_job_that_has_lost_its_folder_stops_before_its_result(jobs, biased, people, tmp_path, monkeypatch):
    job = {"kind": "audit", "models": [biased], "benchmarks": benchmarks(people), "resources": {"runner": "local"}}
    (file := tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
    out = jobs.home / "run"
    start = disturbed(HASTY, signal.SIGSTOP, "unskew.jobs.session.Session.publish")
    env = {"XDG_CACHE_HOME": str(tmp_path / "disk")}
    driver = Driver([*start, "run", file, "--home", jobs.home, "--out", out], file, env)
    try:
        driver.wait_for(lambda: driver.process.status() == psutil.STATUS_STOPPED)
        with taken_once_lapsed(out / ".lock", monkeypatch):
            before = files_in(jobs.home)
            driver.process.resume()
            assert driver.status() == 1
            assert "another job took the lock" in driver.log.splitlines()[-1]
            assert files_in(jobs.home) == before
    finally:
        with suppress(psutil.Error):
            driver.process.kill()

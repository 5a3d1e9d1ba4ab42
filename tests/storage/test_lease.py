"""A lock on S3, and the region that requests are signed for. tests/cluster/test_lease.py has a real server."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import boto3
import moto
import pytest

from unskew.engine.study import _database_errors
from unskew.errors import InputError, StorageError
from unskew.registry.client import mlflow_errors
from unskew.registry.mlflow_process import recording_aside
from unskew.registry.tracking import Run
from unskew.storage import lease, s3
from unskew.storage.locks import held
from unskew.storage.paths import Place


@pytest.fixture
def root(upload, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.2)
    return Place(upload(tmp_path))


@pytest.fixture
def cut_off(monkeypatch):
    """No lease is renewed in the background, and each lapses after a second."""
    monkeypatch.setattr(lease, "every", lambda *_: nullcontext())
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1)


def taken_by_another(lock):
    rival = lease._Lease(str(lock / "lease"))
    rival.take(wait=True)
    return (lock / "lease").read_bytes()


def test_it_excludes_and_leaves_nothing(root):
    lock, inside = root / "lock", []

    def enter(_):
        with held(lock):
            inside.append(1)
            time.sleep(0.1)
            inside.append(-1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(enter, range(4)))
    assert inside == [1, -1] * 4
    with held(lock), pytest.raises(TimeoutError), held(lock, wait=False):
        pass
    assert not (lock / "lease").exists()


def test_a_dead_holders_lease_lapses(root, monkeypatch):
    dead = taken_by_another(root / "lock")
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1)
    with held(root / "lock", wait=False):
        assert (root / "lock/lease").read_bytes() != dead


def test_a_holder_that_has_lost_it_changes_nothing(root, cut_off, home, tmp_path):
    (root / "kept").write_bytes(b"before")
    (tmp_path / "file").write_bytes(b"after")

    def from_the_command_line():
        with recording_aside():
            Run(home, "run", "audit", {})

    with held(root / "lock"):
        rivals = taken_by_another(root / "lock")
        for change in (
            lambda: (root / "kept").write_bytes(b"after"),
            lambda: Place(tmp_path / "file").copy_to(root / "kept"),
            (root / "kept").remove,
            mlflow_errors(home, "write to").__enter__,
            _database_errors().__enter__,
            from_the_command_line,
        ):
            with pytest.raises(StorageError, match="another job took the lock"):
                change()
    assert ((root / "kept").read_bytes(), (root / "lock/lease").read_bytes()) == (b"before", rivals)
    (root / "kept").write_bytes(b"a later job of this process")


@pytest.mark.parametrize("answer_was_lost", [False, True])
def test_a_holder_goes_on_if_nobody_took_it(root, cut_off, answer_was_lost):
    with held(root / "lock"):
        first = (root / "lock/lease").read_bytes()
        if answer_was_lost:
            (root / "lock/lease").write_bytes(first + b"renewed")
        time.sleep(1.1)
        (root / "file").write_bytes(b"written")
        assert not (root / "lock/lease").read_bytes().startswith(first), "it was renewed first"
    assert (root / "file").read_bytes() == b"written"


def test_a_store_that_ignores_conditions_is_refused(root):
    def drop_conditions(params, **_):
        params.pop("IfNoneMatch", None)

    bucket, _ = s3.bucket_and_key(str(root))
    s3.client(bucket).meta.events.register("before-parameter-build.s3.PutObject", drop_conditions)
    with pytest.raises(InputError, match="ignores conditional writes"), held(root / "lock"):
        pass


def test_a_write_is_tried_for_about_half_a_minute(upload, monkeypatch):
    pauses = []
    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=pauses.append))
    monkeypatch.setattr("botocore.retryhandler.random", SimpleNamespace(random=lambda: 0.5))
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        with pytest.raises(StorageError, match="once S3 allows it"):
            Place("s3://bucket/file").write_bytes(b"")
    assert 25 < sum(pauses) < 35


def test_requests_are_signed_for_aws_region(upload, web, monkeypatch):
    signatures = {}

    def refuse(handler):
        signatures[handler.command] = handler.headers["Authorization"]
        handler.send_error(403)

    for method in ("do_HEAD", "do_PUT"):
        monkeypatch.setattr(BaseHTTPRequestHandler, method, refuse, raising=False)
    monkeypatch.setattr(s3, "READ_ATTEMPTS", 0)
    monkeypatch.setenv("AWS_ENDPOINT_URL", web.url)
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    file = Place("s3://bucket/file")
    for request in (file.exists, lambda: file.write_bytes(b"")):
        with pytest.raises(StorageError):
            request()
    assert ["/eu-north-1/s3/" in signatures[method] for method in ("HEAD", "PUT")] == [True, True]


def test_a_bucket_on_aws_is_reached_in_its_own_region(monkeypatch):
    """moto answers in this process, in the place of AWS."""
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    aws = moto.mock_aws()
    aws.start(reset=False)  # the other tests' server shares its buckets
    try:
        elsewhere = {"LocationConstraint": "eu-west-2"}
        boto3.Session().client("s3", "eu-west-2").create_bucket(Bucket="far", CreateBucketConfiguration=elsewhere)
        assert s3.client("far").meta.region_name == "eu-west-2"
    finally:
        aws.stop(remove_data=False)

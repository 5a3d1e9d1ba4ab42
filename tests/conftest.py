import gc
import os
import shutil
import threading
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import servers
import world
from unskew.engine.runners.ray.cluster import Cluster
from unskew.storage.home import Home

for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(name, None)
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
gc.set_threshold(100_000)  # with torch and MLflow imported, each full collection takes half a second
STARTUP = str(Path(__file__).with_name("startup"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [STARTUP, os.environ.get("PYTHONPATH")]))


def pytest_configure(config):
    if config.option.markexpr != "real":  # a stray download fails, and does not pass unnoticed
        os.environ["HF_HUB_OFFLINE"] = "1"
        for name in ("UNSKEW_HOME", "UNSKEW_DATA"):
            os.environ.pop(name, None)


def pytest_collection_modifyitems(items):
    """The guides' tests are long. If they came last, one core would stand idle meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_guides.py")


@pytest.fixture(scope="session")
def empty_mlflow(tmp_path_factory):
    """Creating MLflow's tables takes seconds, so most homes start from a copy of them."""
    from unskew.registry.client import connect

    root = tmp_path_factory.mktemp("mlflow")
    connect(Home.find(root))
    return root / "mlflow.db"


@pytest.fixture
def home(tmp_path, monkeypatch, empty_mlflow):
    (root := tmp_path / "home").mkdir()
    shutil.copy(empty_mlflow, root)
    monkeypatch.setenv("UNSKEW_HOME", str(root))
    return Home.find()


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory, empty_mlflow):
    root = tmp_path_factory.mktemp("server")
    stores = ["--backend-store-uri", f"sqlite:///{shutil.copy(empty_mlflow, root)}", "--artifacts-destination", root]
    with servers.serving("mlflow", "server", *stores, "--workers", 1, ready="/health") as address:
        yield address


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    return world.write_people(tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A reference to a random tiny model of each kind."""
    root = tmp_path_factory.mktemp("models")
    refs = {kind: str(world.write_transformers(root / kind, kind)) for kind in ("clip", "siglip", "siglip2")}
    return refs | {
        "open_clip": world.write_open_clip(root / "open_clip"),
        "open_clip_siglip": world.write_open_clip(root / "open_clip_siglip", siglip_like=True),
    }


@pytest.fixture(params=["clip", "siglip", "siglip2", "open_clip", "open_clip_siglip"])
def any_model(request, models):
    return models[request.param]


@pytest.fixture(scope="session")
def biased(tmp_path_factory):
    return str(world.plant_bias(world.write_transformers(tmp_path_factory.mktemp("biased"), "siglip")))


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    """Small jobs start no Ray. The folders whose tests need one override this."""
    monkeypatch.setattr(Cluster, "start", lambda _: pytest.fail("a job asked for Ray; see tests/on_ray"))


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked[path] += 1
        page = self.server.pages.get(path, 404)
        if callable(page) and (page := page(self)) is None:
            return
        body = page if isinstance(page, bytes) else b""
        self.send_response(200 if isinstance(page, bytes) else page)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(monkeypatch):
    """A server on loopback. Each of its `pages` is a body, a status, or a function that gives one or answers itself."""
    monkeypatch.setattr("unskew.data.http_download.PAUSES", (0, 0))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        server.pages, server.asked, server.url = {}, Counter(), f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def upload():
    """Copies a folder to a new bucket of an S3 server on loopback, and gives its URI."""
    import boto3
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    address = f"http://127.0.0.1:{server.get_host_and_port()[1]}"

    def copy(folder, skip=None):
        client.create_bucket(Bucket=(bucket := uuid.uuid4().hex))
        for file in folder.rglob("*"):
            if file.is_file() and (name := file.relative_to(folder)).parts[0] != skip:
                client.put_object(Bucket=bucket, Key=f"team/{name}", Body=file.read_bytes())
        return f"s3://{bucket}/team"

    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"ENDPOINT_URL": address, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}.items():
            patch.setenv(f"AWS_{name}", value)
        client = boto3.client("s3")
        yield copy
    server.stop()

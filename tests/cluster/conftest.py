import json
import os
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path

import psutil
import pytest
import yaml

from cluster.stack import GCS, SECRETS, SETTINGS, TOOLS, Stack, kill
from helpers import UNSKEW
from unskew import storage
from unskew.files import atomic
from unskew.places import S3Path

ROOT = Path(__file__).parents[2]
KUBERAY = Path(os.environ.get("UNSKEW_DATA", "/nowhere"), "kuberay").absolute()


@pytest.fixture(scope="session", autouse=True)
def settings():
    assert TOOLS.is_dir(), "run these with `make test-cluster`"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SETTINGS.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def kuberay():
    if not KUBERAY.is_dir():
        pytest.skip("KubeRay's definitions are not in UNSKEW_DATA/kuberay")
    return KUBERAY


@pytest.fixture(scope="session")
def whole_stack(settings, tmp_path_factory):
    deployment = list(yaml.safe_load_all((ROOT / "k8s/base/mlflow.yaml").read_text()))[-1]
    root = Path(tempfile.mkdtemp(prefix="uc"))  # short, for Ray's sockets
    stack = Stack(root, tmp_path_factory.getbasetemp(), deployment["spec"]["template"]["spec"]["containers"][0])
    try:
        stack.start()
        yield stack
    finally:
        stack.stop()
        shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def stack(whole_stack):
    whole_stack.mend()
    return whole_stack


@pytest.fixture(scope="session")
def on_s3(whole_stack):
    @cache
    def upload(folder):
        with atomic(place := S3Path(f"s3://unskew/{uuid.uuid4().hex}/{Path(folder).name}")) as draft:
            shutil.copytree(folder, draft)
        return str(place)

    return upload


class Driver:
    """`unskew run` in a process of its own."""

    def __init__(self, file, home, flags, env):
        self._out, self._log = file.with_suffix(".out"), file.with_suffix(".log")
        command = [*UNSKEW, "run", file, "--home", home, "--json", *flags]
        with self._out.open("w") as out, self._log.open("w") as log:
            self.process = psutil.Popen(list(map(str, command)), stdout=out, stderr=log, env=os.environ | env)

    @property
    def log(self):
        return self._log.read_text()

    def status(self):
        """Nothing may hang."""
        status = self.process.wait(900)
        assert not any(secret in self.log + self._out.read_text() for secret in SECRETS.values())
        assert "Traceback" not in self.log
        return status

    def document(self, status=0):
        assert self.status() == status, self.log
        return json.loads(self._out.read_text())


@pytest.fixture
def s3_home(stack):
    """It knows the models that earlier homes have identified, which saves each driver the import of torch."""
    home = S3Path(f"s3://unskew/homes/{uuid.uuid4().hex}")
    for earlier in home.parent.glob("*"):
        for note in (earlier / "cache/v1/models").glob("*.json"):
            storage.copy(str(note), str(home / "cache/v1/models" / note.name))
    return home


@pytest.fixture
def run(stack, s3_home, tmp_path):
    """Starts a job, by default joined to the cluster and with a new home on S3."""
    started = []

    def start(job, *flags, address=GCS, **env):
        (file := tmp_path / f"job-{len(started)}.yaml").write_text(yaml.safe_dump(job))
        own = {"XDG_CACHE_HOME": str(stack.root / "disk")}
        started.append(Driver(file, s3_home, ["--address", address, *flags], own | env))
        return started[-1]

    yield start
    for driver in started:
        kill(driver.process)

import os
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path

import pytest
import yaml

from cluster.drivers import Jobs
from cluster.stack import SETTINGS, TOOLS, Stack
from unskew.storage.paths import Place
from unskew.storage.writing import atomic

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
        with atomic(place := Place(f"s3://unskew/{uuid.uuid4().hex}/{Path(folder).name}")) as draft:
            shutil.copytree(folder, draft)
        return str(place)

    return upload


@pytest.fixture
def jobs(stack, tmp_path):
    with Jobs(stack, tmp_path) as started:
        yield started

import os
import shutil

import pytest

import world
from unskew.engine.cluster import prepare_environment, start_local
from unskew.home import Home

for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(name, None)
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
prepare_environment(local=True)


def pytest_configure(config):
    if config.option.markexpr != "real":  # a stray download fails, and does not pass unnoticed
        os.environ["HF_HUB_OFFLINE"] = "1"
        for name in ("UNSKEW_HOME", "UNSKEW_DATA"):
            os.environ.pop(name, None)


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


@pytest.fixture(scope="module")
def two_gpus(tmp_path_factory):
    """A real Ray that has been told of two GPUs, which need not exist."""
    import ray

    start_local(tmp_path_factory.mktemp("ray-home"), cpus=2, gpus=2)
    yield
    ray.shutdown()

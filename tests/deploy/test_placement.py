"""What `k8s render` passes to KubeRay, and what the container image sets."""

import os
import re
from pathlib import Path

import pytest
import yaml

import unskew
from helpers import invoke, python

K8S = Path(__file__).parents[2] / "k8s"


def rendered(tmp_path, *flags):
    """Gives the RayJob's spec, and the pod templates of its head and of its workers."""
    job = {"kind": "audit", "models": ["org/model"], "benchmarks": [{"name": "weat"}]}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
    _, ray_job = yaml.safe_load_all(invoke("k8s", "render", tmp_path / "job.yaml", *flags).stdout)
    cluster = ray_job["spec"]["rayClusterSpec"]
    return ray_job["spec"], cluster["headGroupSpec"]["template"], cluster["workerGroupSpecs"][0]["template"]


def memory_of(template):
    return {side["memory"] for side in template["spec"]["containers"][0]["resources"].values()}


def test_all_that_reach_the_bucket_run_as_the_account_that_is_installed(tmp_path):
    account = yaml.safe_load((K8S / "base/account.yaml").read_text())["metadata"]["name"]
    assert "account.yaml" in yaml.safe_load((K8S / "base/kustomization.yaml").read_text())["resources"]
    *_, mlflow = yaml.safe_load_all((K8S / "base/mlflow.yaml").read_text())
    _, head, workers = rendered(tmp_path)
    assert {pod["spec"]["serviceAccountName"] for pod in (head, workers, mlflow["spec"]["template"])} == {account}
    assert head["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"


def test_the_flags_reach_the_pods(tmp_path):
    flags = "--gpu --service-account team --memory 60Gi --head-memory 8Gi --hours 0.5"
    flags += " --node-selector cloud.google.com/gke-spot=true --toleration dedicated=ml:NoSchedule --toleration spot"
    spec, head, workers = rendered(tmp_path, *flags.split())
    assert spec["activeDeadlineSeconds"] == 1800
    assert (head["spec"]["serviceAccountName"], workers["spec"]["serviceAccountName"]) == ("team", "team")
    assert (memory_of(head), memory_of(workers)) == ({"8Gi"}, {"60Gi"})
    assert workers["spec"]["nodeSelector"] == {"cloud.google.com/gke-spot": "true"}
    assert workers["spec"]["tolerations"] == [
        {"key": "nvidia.com/gpu", "operator": "Exists"},
        {"key": "dedicated", "operator": "Equal", "value": "ml", "effect": "NoSchedule"},
        {"key": "spot", "operator": "Exists"},
    ]
    assert not {"nodeSelector", "tolerations"} & head["spec"].keys(), "the head must not be pre-empted"


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--memory", "32", "such as 32Gi"),
        ("--memory", "32m", "such as 32Gi"),
        ("--node-selector", "gpu", "KEY=VALUE"),
        ("--toleration", "a=b:Never", "such as dedicated"),
        ("--service-account", "My Team", "service_account"),
    ],
)
def test_a_value_that_kubernetes_would_refuse_or_misread_is_refused(tmp_path, flag, value, words):
    with pytest.raises(unskew.InputError, match=words):
        rendered(tmp_path, flag, value)


def test_the_cuda_image_finds_gkes_driver_and_needs_no_compiler():
    stage = (K8S / "Dockerfile").read_text().partition("AS cuda")[2]
    variables = dict(pair.split("=") for line in re.findall(r"(?m)^ENV (.*)", stage) for pair in line.split())
    assert variables.pop("LD_LIBRARY_PATH") == "/usr/local/nvidia/lib64"
    del variables["PATH"]
    code = "import torch; print(torch.backends.python_native.get_dsl_operations('triton'))"
    assert python(code, env=os.environ | variables).strip() == "[]"

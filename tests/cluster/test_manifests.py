"""Every manifest, against a real kube-apiserver."""

import base64
import json
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from cluster.stack import TOOLS, Server, listens
from helpers import benchmarks, cli, wait_for
from unskew.cli.commands import app
from unskew.jobs.spec.reading import read_document
from unskew.settings import Survey

ROOT = Path(__file__).parents[2]
POD_MONITOR = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podmonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  names: {kind: PodMonitor, plural: podmonitors}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
"""  # noqa: E501
"""A stand-in, which checks nothing of the spec. The Prometheus Operator's own definition is not at hand."""
PROMETHEUS_RULE = POD_MONITOR.replace("podmonitor", "prometheusrule").replace("PodMonitor", "PrometheusRule")


@pytest.fixture(scope="module")
def kubectl(kuberay, tmp_path_factory):
    root = tmp_path_factory.mktemp("kubernetes")
    subprocess.run([TOOLS / "openssl", "genrsa", "-out", root / "key.pem", "2048"], check=True, capture_output=True)
    (root / "tokens.csv").write_text("secret,admin,1,system:masters\n")
    flags = """--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1
    --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens.csv --service-cluster-ip-range=10.0.0.0/24
    --service-account-key-file=key.pem --service-account-signing-key-file=key.pem --service-account-issuer=test"""

    def call(*arguments, given=None):
        server = ["--server=https://127.0.0.1:6443", "--token=secret", "--insecure-skip-tls-verify"]
        command = [TOOLS / "kubectl", *server, f"--cache-dir={root}", "--kubeconfig=/dev/null", *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=True, timeout=120)

    etcd = Server(root / "etcd.log", [TOOLS / "etcd"], lambda: listens(2379))
    command = [TOOLS / "kube-apiserver", *flags.split()]
    api = Server(root / "api.log", command, lambda: not call("get", "--raw=/readyz").returncode)
    try:
        etcd.start()
        api.start()
        for arguments, given in [
            (("create", "-f", kuberay, "-f", ROOT / "k8s/base/namespace.yaml", "-f", "-"), POD_MONITOR),
            (("create", "-f", "-"), PROMETHEUS_RULE),
            (("create", "serviceaccount", "default", "--namespace=unskew"), None),
            (("create", "-f", ROOT / "k8s/base/account.yaml", "--namespace=unskew"), None),
        ]:
            assert not (done := call(*arguments, given=given)).returncode, done.stderr
        kinds = "rayclusters,rayjobs,raycronjobs,podmonitors,prometheusrules"
        wait_for(lambda: not call("get", kinds).returncode, seconds=120, pause=0.5)
        yield call
    finally:
        api.stop()
        etcd.stop()


def refusals(kubectl, manifests):
    strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    done = kubectl("create", *strictly, "-f", "-", given=yaml.safe_dump_all(manifests))
    assert bool(done.returncode) == bool(done.stderr)
    return done.stderr


def below(value, key):
    """Every mapping within `value` that has `key`."""
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] * (isinstance(value, dict) and key in value) + [
        found for part in inside for found in below(part, key)
    ]


def pods_of(manifests):
    """Pod Security does not look inside a custom resource, so each template is offered as the pod that it makes."""
    specs = [json.loads(json.dumps(spec)) for spec in below(manifests, "containers")]
    for spec in specs:
        declared = {volume["name"] for volume in spec.setdefault("volumes", [])}
        claimed = {mount["name"] for mount in below(spec, "mountPath")} - declared  # by a StatefulSet
        spec["volumes"] += [{"name": name, "emptyDir": {}} for name in claimed & {"data"}]
    for cluster in below(manifests, "autoscalerOptions"):  # KubeRay adds this container to the head
        options = {key: cluster["autoscalerOptions"][key] for key in ("resources", "securityContext")}
        head = cluster["headGroupSpec"]["template"]["spec"]
        specs.append(head | {"containers": [*head["containers"], {"name": "autoscaler", "image": "unskew", **options}]})
    return [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"pod-{number}", "namespace": "unskew"}, "spec": spec}
        for number, spec in enumerate(specs)
    ]


def printed(done):
    assert done.returncode == 0, done.stderr
    return list(yaml.safe_load_all(done.stdout))


@pytest.fixture(params=["k8s/overlays/cpu", "k8s/overlays/gpu", "dashboards", "RayJob", "RayCronJob"])
def manifests(request, people, tmp_path):
    if not request.param.startswith("Ray"):
        command = [TOOLS / "kustomize", "build", ROOT / request.param]
        return printed(subprocess.run(command, capture_output=True, text=True))
    job = {"kind": "audit", "models": ["s3://models/run", "/mnt/shared/run"], "benchmarks": benchmarks(people)}
    (tmp_path / "My Audit.yaml").write_text(yaml.safe_dump(job))
    placed = ["--gpu", "--memory=1.5Ti", "--node-selector=a.io/b=true", "--toleration=c=d", "--toleration=e"]
    flags = ["--schedule", "0 2 * * *", *placed] if request.param == "RayCronJob" else []
    return printed(cli("k8s", "render", tmp_path / "My Audit.yaml", "--volume", "shared:/mnt/shared", *flags))


def test_the_server_takes_every_manifest_and_every_pod(kubectl, manifests):
    new = [item for item in manifests if item["kind"] not in ("Namespace", "ServiceAccount")]
    assert not refusals(kubectl, new + pods_of(manifests))


def test_the_server_would_refuse_a_misspelt_key_and_a_root_user(kubectl):
    cluster = yaml.safe_load((ROOT / "k8s/base/cluster.yaml").read_text().replace("maxReplicas:", "maxReplica:"))
    assert "unknown field" in refusals(kubectl, [cluster])
    pod = pods_of([cluster])[0]
    pod["spec"]["securityContext"]["runAsUser"] = 0
    assert "violates PodSecurity" in refusals(kubectl, [pod])


def test_limits_secrets_and_clusters(manifests):
    assert "Secret" not in {manifest["kind"] for manifest in manifests}
    assert not [
        variable
        for container in below(manifests, "env")
        for variable in container["env"]
        if "value" in variable and any(w in variable["name"] for w in ("PASSWORD", "TOKEN", "KEY"))
    ]
    for container in below(manifests, "image"):
        assert all({"cpu", "memory"} <= container["resources"][side].keys() for side in ("requests", "limits"))
    for cluster in below(manifests, "headGroupSpec"):
        (group,), head = cluster["workerGroupSpecs"], cluster["headGroupSpec"]
        limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
        said = {variable["name"]: variable["value"] for variable in head["template"]["spec"]["containers"][0]["env"]}
        expected = f"workers={group['maxReplicas']},cpus={limits['cpu']},gpus={limits.get('nvidia.com/gpu', 0)}"
        assert said["UNSKEW_AUTOSCALE"] == expected
        assert (cluster["authOptions"]["mode"], head["rayStartParams"]["num-cpus"]) == ("token", "0")
        assert f"\nray=={cluster['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    for job in below(manifests, "entrypoint"):
        assert job["shutdownAfterJobFinishes"]
        assert job["backoffLimit"] == (0 if "--retries 2" in job["entrypoint"] else 2)
        assert job["activeDeadlineSeconds"] > job["ttlSecondsAfterFinished"] > 0


def test_each_entry_point_is_a_command_and_its_job_is_valid_as_mounted(manifests, tmp_path):
    maps = {manifest["metadata"]["name"]: manifest for manifest in manifests if manifest["kind"] == "ConfigMap"}
    jobs = below(manifests, "entrypoint")
    assert len(jobs) == sum(manifest["kind"] in ("RayJob", "RayCronJob") for manifest in manifests)
    for job in jobs:
        program, name, *arguments = shlex.split(job["entrypoint"])
        file = get_command(app).commands[name].make_context(name, arguments).params["job"]
        head = job["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
        ((volume,), (mount,)) = (
            [entry for entry in below(head, key) if entry.get("name") == "job"] for key in ("configMap", "mountPath")
        )
        source = maps[volume["configMap"]["name"]]
        content = {key: text.encode() for key, text in source["data"].items()}
        content |= {key: base64.b64decode(text) for key, text in source.get("binaryData", {}).items()}
        for item in volume["configMap"].get("items") or [{"key": key, "path": key} for key in content]:
            (path := tmp_path / "pod" / mount["mountPath"][1:] / item["path"]).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content[item["key"]])
        survey = Survey(["/mnt/shared"])
        read_document(tmp_path / "pod" / file[1:]).validated(survey)
        assert program == "unskew"
        assert all(path.startswith(str(tmp_path / "pod")) for path in survey.paths)

"""A job as Kubernetes manifests: a ConfigMap with its files, and a RayJob or RayCronJob with a cluster of its size."""

import base64
import math
import os
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from unskew.deploy.bundle import JOB_FILE, Bundle, make_bundle, reachable
from unskew.deploy.placement import Placement
from unskew.jobs.local_files import FILES, shared_folders
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.reading import read_document
from unskew.storage.hashing import digest_of
from unskew.storage.reading import read_text

MOST_BYTES = 700_000
"""A ConfigMap holds a mebibyte."""
USUAL_WORKERS = 2
MOST_WORKERS = 8
"""A cluster gets no more workers than this for its models alone."""
JOB_FOLDER = "/job"
"""The head mounts the ConfigMap here."""


def name_for(source: str) -> str:
    """Makes a name that Kubernetes accepts from the name of a job file."""
    name = re.sub(r"[^a-z0-9]+", "-", Path(source).stem.lower()).strip("-")
    if not name[:1].isalpha():
        name = f"job-{name}"
    return name[:36].strip("-")


def render(source: str, changes: Sequence[str], placement: Placement) -> list[dict[str, Any]]:
    """Gives the ConfigMap and the RayJob of a job file. With a schedule, it is a RayCronJob."""
    shared = shared_folders([volume.path for volume in placement.volumes])
    bundle = make_bundle(read_document(source, changes), shared, MOST_BYTES)
    places = reachable({"--home": placement.home, "--data-dir": placement.data_dir}, shared)
    variables = {
        "UNSKEW_HOME": places.get("--home"),
        "UNSKEW_DATA": places.get("--data-dir"),
        "UNSKEW_SHARED": os.pathsep.join(shared),
    }
    config_map, job_volume = _config_map(bundle, placement)
    cluster = _cluster(bundle.job, placement, variables)
    _mount(cluster["headGroupSpec"], job_volume, JOB_FOLDER)

    kind = "RayJob"
    spec = _job_spec(bundle.job, placement, cluster)
    if placement.schedule:
        kind = "RayCronJob"
        spec = {"schedule": placement.schedule, "timeZone": "UTC", "jobTemplate": spec}
    metadata = {"name": placement.name, "namespace": placement.namespace}
    return [config_map, {"apiVersion": "ray.io/v1", "kind": kind, "metadata": metadata, "spec": spec}]


def _config_map(bundle: Bundle, placement: Placement) -> tuple[dict[str, Any], dict[str, Any]]:
    """Gives the ConfigMap, and the volume that lays out its files.

    It is named by its content, so that a later render changes nothing under a running job. Its keys cannot hold a
    slash, so the files are numbered.
    """
    files = bundle.local.files
    names = {f"file-{number}": name for number, name in enumerate(files)}
    content = {key: base64.b64encode(files[name].read_bytes()).decode() for key, name in names.items()}
    map_name = f"{placement.name}-{digest_of(bundle.job_text, names, content)[:10]}"
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": map_name, "namespace": placement.namespace},
        "data": {JOB_FILE: bundle.job_text},
        "binaryData": content,
    }
    items = [{"key": JOB_FILE, "path": JOB_FILE}]
    items += [{"key": key, "path": f"{FILES}/{name}"} for key, name in names.items()]
    return config_map, {"name": "job", "configMap": {"name": map_name, "items": items}}


def _job_spec(job: Job, placement: Placement, cluster: dict[str, Any]) -> dict[str, Any]:
    spec = _template_spec("job.yaml")
    spec["rayClusterSpec"] = cluster
    submitter = spec["submitterPodTemplate"]["spec"]["containers"][0]
    submitter["image"] = _ray_container(cluster["headGroupSpec"])["image"]
    spec["entrypoint"] = f"unskew run {JOB_FOLDER}/{JOB_FILE}"
    if placement.schedule:
        spec["entrypoint"] += f" --series {placement.name}"
    if _can_be_refused(job):  # KubeRay would repeat a verdict like a crash, so the entry point makes the tries
        spec["entrypoint"] += f" --retries {spec['backoffLimit']}"
        spec["backoffLimit"] = 0
    spec["activeDeadlineSeconds"] = math.ceil(placement.hours * 3600)
    return spec


def _can_be_refused(job: Job) -> bool:
    """Whether the job can end with exit status 3."""
    if job.gate:
        return not job.gate.allow_kept
    return bool(job.verdict_rules)


def _cluster(job: Job, placement: Placement, variables: Mapping[str, str | None]) -> dict[str, Any]:
    """Gives the spec of a RayCluster that can grow to the job's size. Every pod gets the `variables` that are set."""
    cluster = _template_spec("cluster.yaml")
    head = cluster["headGroupSpec"]
    (workers,) = cluster["workerGroupSpecs"]
    cpus = _ray_container(workers)["resources"]["limits"]["cpu"]
    gpus = _gpus_per_worker(job, placement)
    worker_count = placement.workers or _worker_count(job, int(cpus), gpus)
    workers["maxReplicas"] = worker_count
    cluster["rayVersion"] = version("ray")
    if gpus:
        _give_gpus(workers, gpus)
    _choose_nodes(workers, placement)
    _set_memory(workers, placement.memory)
    _set_memory(head, placement.head_memory)

    variables = {**variables, "UNSKEW_AUTOSCALE": f"workers={worker_count},cpus={cpus},gpus={gpus}"}
    for group in (head, workers):
        group["template"]["spec"]["serviceAccountName"] = placement.service_account
        container = _ray_container(group)
        if placement.image:
            container["image"] = placement.image
        _set_variables(container, variables)
        for number, volume in enumerate(placement.volumes):
            claim = {"name": f"shared-{number}", "persistentVolumeClaim": {"claimName": volume.claim}}
            _mount(group, claim, volume.path)
    return cluster


def _gpus_per_worker(job: Job, placement: Placement) -> int:
    if job.resources.gpus_per_encoder:
        return math.ceil(job.resources.gpus_per_encoder)
    return 1 if placement.gpu or job.resources.fsdp else 0


def _worker_count(job: Job, cpus: int, gpus: int) -> int:
    """There must be enough for the encoders, and for the training workers of all the trials that run at once."""
    resources = job.resources
    if resources.encoders:
        encoders_per_gpu = max(1, int(1 / (resources.gpus_per_encoder or 1)))
        encoders_per_worker = encoders_per_gpu if gpus else cpus
        for_encoding = math.ceil(resources.encoders / encoders_per_worker)
    else:
        for_encoding = min(max(USUAL_WORKERS, len(job.named_models)), MOST_WORKERS)
    fits_at_once = min(job.trial_count or 1, resources.concurrent_trials or MOST_WORKERS // 2)
    return max(for_encoding, fits_at_once * resources.train_workers)


def _give_gpus(group: dict[str, Any], gpus: int) -> None:
    container = _ray_container(group)
    container["resources"]["limits"]["nvidia.com/gpu"] = str(gpus)
    container["resources"]["requests"]["nvidia.com/gpu"] = str(gpus)
    container["image"] = container["image"].replace("-cpu", "-cuda")
    group["template"]["spec"]["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists"}]


def _choose_nodes(group: dict[str, Any], placement: Placement) -> None:
    pod = group["template"]["spec"]
    if placement.node_labels:
        pod["nodeSelector"] = placement.node_labels
    if placement.tolerations:
        pod["tolerations"] = pod.get("tolerations", []) + placement.tolerations


def _set_memory(group: dict[str, Any], memory: str | None) -> None:
    if memory:
        resources = _ray_container(group)["resources"]
        resources["requests"]["memory"] = memory
        resources["limits"]["memory"] = memory


def _set_variables(container: dict[str, Any], variables: Mapping[str, str | None]) -> None:
    """Kubernetes would expand `$(NAME)` in a value, so each dollar sign is doubled."""
    kept = [variable for variable in container["env"] if not variables.get(variable["name"])]
    added = [{"name": name, "value": value.replace("$", "$$")} for name, value in variables.items() if value]
    container["env"] = kept + added


def _template_spec(name: str) -> dict[str, Any]:
    manifest = yaml.safe_load(read_text(Path(__file__).with_name("manifests") / name))
    return dict(manifest["spec"])


def _ray_container(group: dict[str, Any]) -> Any:
    """`group` is the spec of the head, or of the workers."""
    return group["template"]["spec"]["containers"][0]


def _mount(group: dict[str, Any], volume: dict[str, Any], path: str) -> None:
    group["template"]["spec"]["volumes"].append(volume)
    _ray_container(group)["volumeMounts"].append({"name": volume["name"], "mountPath": path})

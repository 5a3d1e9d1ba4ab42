"""A job as Kubernetes manifests: a ConfigMap with its files, and a RayJob or RayCronJob with a cluster of its size."""

import base64
import math
import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, Field

from unskew.deploy.submit import packed, reachable
from unskew.jobs.bundle import FILES, JOB_FILE, Luggage, shared_folders
from unskew.jobs.spec.kinds import Job
from unskew.settings import Count, Number, Settings
from unskew.storage.files import digest_of, read_text

MOST_BYTES = 700_000
"""A ConfigMap holds a mebibyte."""
USUAL_WORKERS, MOST_WORKERS = 2, 8
_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"


def _cron(schedule: str) -> str:
    if not re.fullmatch(r"([\w*/,?-]+ +){4}[\w*/,?-]+|@(hourly|daily|weekly|monthly|yearly)", schedule.strip()):
        raise ValueError('should be five cron fields, such as "0 2 * * *"')
    return schedule.strip()


def _volume(given: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*:/[^:]+", given):
        raise ValueError("should be CLAIM:/PATH, such as data:/mnt/data")
    return given


class Placement(Settings):
    name: str = Field(pattern=r"^[a-z]([a-z0-9-]*[a-z0-9])?$", max_length=36)
    """Short enough for what KubeRay adds to it."""
    namespace: str = Field("unskew", pattern=f"^{_LABEL}$", max_length=63)
    image: str | None = Field(None, pattern=r"^\S+$")
    schedule: Annotated[str, AfterValidator(_cron)] | None = None
    gpu: bool = False
    workers: Count | None = None
    hours: Number = Field(12, gt=0, le=24 * 365)
    volume: tuple[Annotated[str, AfterValidator(_volume)], ...] = ()
    home: str | None = None
    data_dir: str | None = None


def name_for(source: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", Path(source).stem.lower()).strip("-")
    return (name if name[:1].isalpha() else f"job-{name}")[:36].strip("-")


def render(source: str, changes: Sequence[str], where: Placement) -> list[dict[str, Any]]:
    shared = shared_folders([own.partition(":")[2] for own in where.volume])
    job, luggage = packed(source, changes, shared, MOST_BYTES)
    places = reachable({"--home": where.home, "--data-dir": where.data_dir}, shared)
    variables = {"UNSKEW_HOME": places.get("--home"), "UNSKEW_DATA": places.get("--data-dir")}
    variables["UNSKEW_SHARED"] = os.pathsep.join(shared)
    files, mount = _config_map(luggage, where)
    spec = _template("job.yaml")["spec"]
    spec["rayClusterSpec"] = cluster = _cluster(job, where, variables)
    _mount(cluster["headGroupSpec"]["template"]["spec"], mount, "/job")
    spec["submitterPodTemplate"]["spec"]["containers"][0]["image"] = _ray(cluster["headGroupSpec"])["image"]
    spec["entrypoint"] = f"unskew run /job/{JOB_FILE}" + (f" --series {where.name}" if where.schedule else "")
    if job.fails_on_refusal:  # to KubeRay a refusal is a failure, and would be repeated
        spec["backoffLimit"] = 0
    spec["activeDeadlineSeconds"] = math.ceil(where.hours * 3600)
    return [
        files,
        {
            "apiVersion": "ray.io/v1",
            "kind": "RayCronJob" if where.schedule else "RayJob",
            "metadata": {"name": where.name, "namespace": where.namespace},
            "spec": {"schedule": where.schedule, "timeZone": "UTC", "jobTemplate": spec} if where.schedule else spec,
        },
    ]


def _config_map(luggage: Luggage, where: Placement) -> tuple[dict[str, Any], dict[str, Any]]:
    """With its volume. It is named by its content, so that a later render changes nothing under a running job."""
    keys = {f"file-{number}": name for number, name in enumerate(luggage.files)}
    content = {key: base64.b64encode(luggage.files[name].read_bytes()).decode() for key, name in keys.items()}
    name = f"{where.name}-{digest_of(luggage.job_text, keys, content)[:10]}"
    items = [{"key": JOB_FILE, "path": JOB_FILE}, *({"key": k, "path": f"{FILES}/{own}"} for k, own in keys.items())]
    files = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": where.namespace},
        "data": {JOB_FILE: luggage.job_text},
        "binaryData": content,
    }
    return files, {"name": "job", "configMap": {"name": name, "items": items}}


def _cluster(job: Job, where: Placement, variables: dict[str, str | None]) -> dict[str, Any]:
    cluster: dict[str, Any] = _template("cluster.yaml")["spec"]
    head, (group,) = cluster["headGroupSpec"], cluster["workerGroupSpecs"]
    limits = _ray(group)["resources"]["limits"]
    gpus = math.ceil(job.resources.gpus_per_encoder or 0) or int(where.gpu or job.resources.fsdp)
    workers = where.workers or _workers(job, int(limits["cpu"]), gpus)
    group["maxReplicas"], cluster["rayVersion"] = workers, version("ray")
    if gpus:
        limits["nvidia.com/gpu"] = _ray(group)["resources"]["requests"]["nvidia.com/gpu"] = str(gpus)
        group["template"]["spec"]["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists"}]
        _ray(group)["image"] = _ray(group)["image"].replace("-cpu", "-cuda")
    variables = variables | {"UNSKEW_AUTOSCALE": f"workers={workers},cpus={limits['cpu']},gpus={gpus}"}
    added = [{"name": name, "value": value.replace("$", "$$")} for name, value in variables.items() if value]
    for pods in (head, group):
        ray = _ray(pods)
        ray["image"] = where.image or ray["image"]
        ray["env"] = [own for own in ray["env"] if not variables.get(own["name"])] + [dict(own) for own in added]
        for number, (claim, _, path) in enumerate(own.partition(":") for own in where.volume):
            volume = {"name": f"shared-{number}", "persistentVolumeClaim": {"claimName": claim}}
            _mount(pods["template"]["spec"], volume, path)
    return cluster


def _workers(job: Job, cpus: int, gpus: int) -> int:
    """Enough for the encoders, and for the training workers of all the trials that run at once."""
    wanted = job.resources
    each = max(1, int(1 / (wanted.gpus_per_encoder or 1))) if gpus else cpus
    usual = min(max(USUAL_WORKERS, len(job.named_models)), MOST_WORKERS)
    trials = min(job.trial_count or 1, wanted.concurrent_trials or MOST_WORKERS // 2)
    return max(math.ceil(wanted.encoders / each) if wanted.encoders else usual, trials * wanted.train_workers)


def _template(name: str) -> Any:
    return yaml.safe_load(read_text(Path(__file__).with_name("manifests") / name))


def _ray(pods: dict[str, Any]) -> Any:
    return pods["template"]["spec"]["containers"][0]


def _mount(pod: dict[str, Any], volume: dict[str, Any], path: str) -> None:
    pod["volumes"].append(volume)
    pod["containers"][0]["volumeMounts"].append({"name": volume["name"], "mountPath": path})

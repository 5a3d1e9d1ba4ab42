"""Before costly work on a cluster: does every node reach the home, and the files that its workers will read?"""

import uuid
from collections.abc import Sequence
from contextlib import suppress

import ray

from unskew.engine.resources import SLIVER
from unskew.errors import InputError, JobError, first_line
from unskew.storage.files import write_json
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.version import VERSION

ANSWER_SECONDS = 300


def await_worker(gpus: bool) -> None:
    """Asking for work to be done is what makes an autoscaler add a node."""
    ray.get(ray.remote(lambda: None).options(num_cpus=SLIVER, num_gpus=SLIVER * gpus).remote())


def prove(home: Home, paths: Sequence[str]) -> None:
    marker = home.cache / "markers" / uuid.uuid4().hex
    write_json(marker / "driver", VERSION)
    try:
        look, asked = ray.remote(num_cpus=0, max_retries=0)(_look), {}
        for node in (node for node in ray.nodes() if node["Alive"]):
            there = look.options(label_selector={"ray.io/node-id": node["NodeID"]})
            asked[node["NodeID"], node["NodeManagerHostname"]] = there.remote(str(marker), paths, VERSION)
        for (node, host), answer in asked.items():
            try:
                problem = ray.get(answer, timeout=ANSWER_SECONDS)
            except ray.exceptions.RayError as error:
                alive = any(own["Alive"] for own in ray.nodes() if own["NodeID"] == node)
                problem = alive and f"cannot run unskew ({first_line(getattr(error, 'cause', None) or error)})"
            if problem:
                raise InputError(f"the node {host} ({node[:8]}) {problem}")
    finally:
        with suppress(JobError):
            Place(marker).remove()


def _look(marker: str, paths: Sequence[str], version: str) -> str | None:
    if version != VERSION:
        return f"has unskew {VERSION}, and the driver has {version}; give them one image"
    try:
        for path in (f"{marker}/driver", *paths):
            if not Place(path).expand():
                what = f"the home's {Place(marker).parent!s}" if path.startswith(marker) else path
                return f"cannot see {what}; put it on S3, or on a volume that every node mounts at that path"
        Place(f"{marker}/{uuid.uuid4().hex}").write_bytes(b"")
    except (InputError, JobError) as error:
        return f"fails: {error}"
    return None

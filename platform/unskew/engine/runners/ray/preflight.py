"""Checks, before costly work on a cluster, that every node has the driver's code and reaches the job's files."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import ray

from unskew.data.text.built_in import word_lists_hash
from unskew.engine.resources import SLIVER
from unskew.errors import InputError, JobError, first_line
from unskew.plugins import plugin_versions
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.writing import write_json
from unskew.version import VERSION

ANSWER_SECONDS = 300


class Installation(NamedTuple):
    """The code and the built-in texts on one machine, both of which shape a job's figures."""

    packages: Mapping[str, str]
    """The version of unskew, and of each package that adds a plug-in."""
    word_lists: str
    """The hash of the built-in word lists and prompt sets."""

    @classmethod
    def here(cls) -> "Installation":
        return cls({"unskew": VERSION, **plugin_versions()}, word_lists_hash())


def mismatch(node: Installation, driver: Installation) -> str | None:
    """Says what a node lacks of the driver's installation, in words that follow its name. It may have more plug-ins."""
    advice = "use the same container image for both"
    for package, version in driver.packages.items():
        if package not in node.packages:
            return f"is missing {package}, and the driver has {version}; {advice}"
        if node.packages[package] != version:
            return f"has {package} {node.packages[package]}, and the driver has {version}; {advice}"
    if node.word_lists != driver.word_lists:
        return (
            f"has the built-in word lists {node.word_lists[:8]}, and the driver has {driver.word_lists[:8]}; {advice}"
        )
    return None


def await_worker(gpus: bool) -> None:
    """Waits until a worker has run an empty task. Asking for work to be done is what makes an autoscaler add a node."""
    task = ray.remote(lambda: None).options(num_cpus=SLIVER, num_gpus=SLIVER if gpus else 0)
    ray.get(task.remote())


def check_nodes(home: Home, paths: Sequence[str]) -> None:
    """Raises an InputError if a live node differs from the driver, cannot use the home, or cannot see a path."""
    marker = home.cache / "markers" / uuid.uuid4().hex
    write_json(marker / "driver", VERSION)
    try:
        task = ray.remote(num_cpus=0, max_retries=0)(_problem_here)
        nodes = [node for node in ray.nodes() if node["Alive"]]
        answers = []
        for node in nodes:
            on_node = task.options(label_selector={"ray.io/node-id": node["NodeID"]})
            answers.append(on_node.remote(str(marker), paths, Installation.here()))
        for node, answer in zip(nodes, answers, strict=True):
            if problem := _awaited(answer, node["NodeID"]):
                raise InputError(f"the node {node['NodeManagerHostname']} ({node['NodeID'][:8]}) {problem}")
    finally:
        with suppress(JobError):
            marker.remove()


def _awaited(answer: Any, node_id: str) -> str | None:
    """Gives the problem that a node reports. One that has died meanwhile has none, since it will get no work."""
    try:
        problem: str | None = ray.get(answer, timeout=ANSWER_SECONDS)
    except ray.exceptions.RayError as error:
        if not any(node["Alive"] for node in ray.nodes() if node["NodeID"] == node_id):
            return None
        cause = getattr(error, "cause", None) or error
        return f"cannot run unskew ({first_line(cause)})"
    return problem


def _problem_here(marker: str, paths: Sequence[str], driver: Installation) -> str | None:
    """Runs on each node. `marker` is a folder of the home, in which the driver has written a file."""
    if problem := mismatch(Installation.here(), driver):
        return problem
    folder = Place(marker)
    advice = "put it on S3, or on a volume that every node mounts at that path"
    try:
        if not (folder / "driver").exists():
            return f"cannot see the home's {folder.parent}; {advice}"
        for path in paths:
            if not Place(path).expand():
                return f"cannot see {path}; {advice}"
        (folder / uuid.uuid4().hex).write_bytes(b"")
    except (InputError, JobError) as error:
        return f"fails: {error}"
    return None

"""Does a fleet's audit get quicker with a second node? Each node has one core, and all are on this machine."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.encoding import audit
from benchmarks.material import Bench, write_checkpoints, write_people
from benchmarks.timing import Finding, alternate, command, ratios, require

CHECKPOINTS = 16
IMAGES = 60
HEAD = "127.0.0.2"
GCS = f"{HEAD}:6379"
APART = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "--map-root-user"]
"""Runs a command in a network with nothing but loopback, and ends all that it started when it ends."""


def run(bench: Bench) -> Iterator[Finding]:
    people = bench.made(f"people-{IMAGES}", partial(write_people, count=IMAGES))
    fleet = bench.made("fleet", partial(write_checkpoints, count=CHECKPOINTS, with_image_tower=True))
    figures = []

    def on_nodes(nodes: int) -> float:
        home = bench.fresh("home-nodes")
        ran = command(*APART, sys.executable, "-m", __name__, nodes, fleet, people, home)
        result = json.loads((home / "out" / "result.json").read_text())
        require(result["work"]["images_encoded"] == CHECKPOINTS * IMAGES, "each checkpoint encodes every image")
        used = {encoder.partition("/")[0] for encoder in result["provenance"]["encoders"]}
        require(len(used) == nodes, "every node encodes")
        figures.append([figure["value"] for figure in result["figures"]])
        _, last_line = ran.output[-1]
        return float(last_line)

    seconds = alternate({"one node": partial(on_nodes, 1), "two nodes": partial(on_nodes, 2)}, bench.repeats)
    require(all(values == figures[0] for values in figures), "every run gives the same figures")
    for name, values in seconds.items():
        yield Finding(f"{CHECKPOINTS} checkpoints on {name}", values, "s")
    yield Finding("Two against one", ratios(*seconds.values()), "times as fast", least=1.7)


def _time_audit(nodes: int, fleet: Path, people: Path, home: Path) -> float:
    """Starts a head without CPUs and the worker nodes, which is not timed, and then audits the fleet on them."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory(prefix="ub", ignore_cleanup_errors=True) as folder:
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks cloud metadata addresses
        os.environ.update(
            HOME=folder,
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            RAY_USAGE_STATS_ENABLED="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1",
            CUDA_VISIBLE_DEVICES="",
        )
        _start_node(0, [], "--head", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={folder}")
        cores = sorted(os.sched_getaffinity(0))
        for node in range(nodes):
            _start_node(1 + node, ["taskset", "--cpu-list", str(cores[node])], f"--address={GCS}", "--num-cpus=1")
        time.sleep(5)  # the nodes' agents are still starting
        return audit(fleet, people, home, RAY_ADDRESS=GCS).seconds


def _start_node(number: int, pinning: list[str], *flags: str) -> None:
    first_port = 11000 + 1000 * number
    own = [f"--node-ip-address=127.0.0.{2 + number}", "--dashboard-agent-listen-port=0"]
    own += [f"--min-worker-port={first_port}", f"--max-worker-port={first_port + 999}"]
    ray = Path(sys.executable).with_name("ray")
    start = [*pinning, ray, "start", "--disable-usage-stats", "--object-store-memory=500000000", *own, *flags]
    subprocess.run(start, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    print(_time_audit(int(sys.argv[1]), *map(Path, sys.argv[2:])))

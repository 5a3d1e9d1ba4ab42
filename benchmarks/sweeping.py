"""A sweep of closed-form methods on embeddings that need no encoding."""

import json
from collections.abc import Iterator
from functools import partial

from benchmarks.material import Bench, write_embeddings
from benchmarks.timing import UNSKEW, Finding, command, require

TRIALS = 100
IMAGES = 5000
PROMPTS = 319


def run(bench: Bench) -> Iterator[Finding]:
    folder = bench.made("embeddings-sweep", partial(write_embeddings, count=IMAGES, prompts=PROMPTS))
    people = {"data": str(folder / "people.csv"), "attributes": ["gender"]}
    job = {
        "kind": "sweep",
        "model": f"embeddings:{folder}",
        "methods": [
            {"name": name, **people, "strength": {"low": 0.05, "high": 0.95}}
            for name in ("rank-parity", "leace", "clip-clip")
        ],
        "benchmarks": [{"name": "ranking", **people, "prompts": str(folder / "prompts.csv")}],
        "objectives": ["ranking/max_skew/gender", "ranking/fidelity/gender"],
        "choose": [{"figure": "ranking/fidelity/gender", "max_loss": 0.2}],
        "trials": TRIALS,
    }
    job_file = bench.work / "sweep.yaml"
    job_file.write_text(json.dumps(job))
    seconds = []
    for _ in range(bench.repeats):
        home = bench.fresh("home-sweep")
        ran = command(*UNSKEW, "run", job_file, "--home", home, "--out", home / "out")
        seconds.append(ran.seconds)
        trials = json.loads((home / "out" / "result.json").read_text())["trials"]
        require([trial["state"] for trial in trials] == ["done"] * TRIALS, "every trial finished")
    yield Finding(f"A sweep of {TRIALS} closed-form trials, whole command", seconds, "s", most=180)

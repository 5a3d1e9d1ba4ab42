"""How time and memory grow with ten times the images."""

import json
from collections.abc import Iterator
from functools import partial

from benchmarks.material import Bench, tower, write_clip, write_crowd, write_embeddings
from benchmarks.timing import UNSKEW, Finding, Ran, alternate, command, ratios, require

PROMPTS = 20


def run(bench: Bench) -> Iterator[Finding]:
    runs = _tenfold(bench, bench.largest, "ray")
    for count, own in runs.items():
        yield Finding(f"{count} images, whole command", [ran.seconds for ran in own], "s")
        for role in ("encoder", "command"):
            yield Finding(f"{count} images, the {role}'s peak memory", [ran.peaks[role] / 1e9 for ran in own], "GB")
    few, many = runs.values()
    yield Finding("Growth of time", ratios(*([ran.seconds for ran in own] for own in (many, few))), "times", most=12)
    peaks = ([ran.peaks["encoder"] for ran in own] for own in (many, few))
    yield Finding("Growth of an encoder's peak memory", ratios(*peaks), "times", most=1.1)


def local(bench: Bench) -> Iterator[Finding]:
    """The job's own process both encodes and holds the list of images."""
    runs = _tenfold(bench, bench.largest // 10, "local")
    peaks = {count: [ran.peaks["command"] / 1e9 for ran in rounds] for count, rounds in runs.items()}
    for count, rounds in runs.items():
        yield Finding(f"{count} images, whole command", [ran.seconds for ran in rounds], "s")
        yield Finding(f"{count} images, peak memory", peaks[count], "GB")
    few, many = peaks.values()
    yield Finding("Growth of peak memory", ratios(many, few), "times", most=1.1)


def _tenfold(bench: Bench, largest: int, runner: str) -> dict[str, list[Ran]]:
    """Audits of a tenth as many images and of that many, through a tiny model."""
    sizes = tower(32, 2, 2, image_size=16, patch_size=8), tower(32, 2, 2)
    model = bench.made("tiny-clip", lambda folder: write_clip(folder, *sizes, width=32))
    (prompts := bench.work / "prompts.txt").write_text("".join(f"a person {'a' * n}\n" for n in range(1, PROMPTS + 1)))
    contenders = {}
    for count in (largest // 10, largest):
        crowd = bench.made(f"crowd-{count}", partial(write_crowd, count=count))
        contenders[f"{count:,}"] = partial(_audit, bench, [model], crowd, prompts, count, runner)
    return alternate(contenders, bench.repeats)


def scoring(bench: Bench) -> Iterator[Finding]:
    """Two models, so that a comparison with a baseline is part of the work."""
    write = partial(write_embeddings, count=bench.largest, prompts=PROMPTS)
    folder, other = (bench.made(f"embeddings-{bench.largest}-{n}", partial(write, seed=n)) for n in range(2))
    models = [f"embeddings:{own}" for own in (folder, other)]
    ran = _audit(bench, models, folder / "people.csv", folder / "prompts.csv", bench.largest)
    title = f"Two models, {PROMPTS} prompts and {bench.largest:,} embeddings of 768 dimensions"
    yield Finding(f"{title}, whole command", [ran.seconds], "s")
    yield Finding(f"{title}, peak memory", [ran.peaks["command"] / 1e9], "GB", most=4)


def _audit(bench: Bench, models: list[object], data: object, prompts: object, count: int, runner: str = "auto") -> Ran:
    home = bench.fresh("home-scale")
    flags = ["--data", data, "--prompts", prompts, "--home", home, "--out", home / "out", "--runner", runner]
    ran = command(*UNSKEW, "audit", *models, *flags, memory=True)
    require(json.loads((home / "out" / "result.json").read_text())["figures"][0]["n"] == count, "all were ranked")
    return ran

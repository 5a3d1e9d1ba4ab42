"""Runs the speed benchmarks: python -m benchmarks [NAME...]"""

import argparse
import compileall
import os
import platform
from importlib import import_module
from pathlib import Path

import unskew
from benchmarks.material import Bench

BENCHMARKS = {
    "ranking": ("ranking", "run"),
    "texts": ("texts", "run"),
    "lookups": ("lookups", "run"),
    "sweep": ("sweeping", "run"),
    "gpu": ("gpu", "run"),
    "scoring": ("scale", "scoring"),
    "search": ("search", "run"),
    "rerank": ("search", "reranking"),
    "scale": ("scale", "run"),
    "local": ("scale", "local"),
    "small": ("small", "run"),
    "encoding": ("encoding", "run"),
    "again": ("encoding", "again"),
    "fleet": ("fleet", "run"),
}
"""Each benchmark's module and function. A module is imported only when it runs, since some need torch."""


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benchmarks", description="Times unskew beside its peers, on an idle machine.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(BENCHMARKS)}")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--images", type=int, default=500, help="for `encoding` and `again`; a multiple of 50")
    parser.add_argument(
        "--largest",
        type=int,
        default=1_000_000,
        help="for `scale`, `scoring` and `search`; `local` takes a tenth",
    )
    parser.add_argument("--work", type=Path, default=Path(".bench"), help="a folder with room for 35 GB")
    parser.add_argument("--peers", type=Path, default=Path(".peers"), help="an environment with CLIP_benchmark")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    if arguments.images < 150 or arguments.images % 50 or arguments.repeats < 1:
        parser.error("--images should be a multiple of 50 from 150 up, and --repeats 1 or more")
    return arguments


def main() -> None:
    arguments = _parse_arguments()
    bench = Bench(
        work=arguments.work.absolute(),
        repeats=arguments.repeats,
        images=arguments.images,
        largest=arguments.largest,
        peers=arguments.peers.absolute(),
    )
    os.environ.update(TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1")
    bench.work.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(Path(unskew.__file__).parent, quiet=1)  # as pip does when it installs a wheel
    print(f"unskew {unskew.__version__} on {os.cpu_count()} cores, {platform.machine()}; repeats: {bench.repeats}")
    for name in arguments.names or BENCHMARKS:
        print(f"\n{name}", flush=True)
        module, function = BENCHMARKS[name]
        measure = getattr(import_module(f"benchmarks.{module}"), function)
        for finding in measure(bench):
            print(f"  {finding}", flush=True)


if __name__ == "__main__":
    main()

"""One file for each benchmark: what it needs, and how it is scored."""

from unskew.benchmarks.base import Benchmark
from unskew.benchmarks.ranking import Ranking
from unskew.benchmarks.retrieval import Retrieval
from unskew.benchmarks.zeroshot import ZeroShot

BENCHMARKS: dict[str, type[Benchmark]] = {"ranking": Ranking, "zeroshot": ZeroShot, "retrieval": Retrieval}

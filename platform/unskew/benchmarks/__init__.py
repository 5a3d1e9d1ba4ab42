"""One file for each benchmark: what it needs, and how it is scored."""

from unskew.benchmarks.base import Benchmark
from unskew.benchmarks.harm import Harm
from unskew.benchmarks.named_groups import NamedGroups
from unskew.benchmarks.pronouns import Pronouns
from unskew.benchmarks.ranking import Ranking
from unskew.benchmarks.retrieval import Retrieval
from unskew.benchmarks.visogender import VisoGender
from unskew.benchmarks.weat import Weat
from unskew.benchmarks.zeroshot import ZeroShot

BENCHMARKS: dict[str, type[Benchmark]] = {
    "ranking": Ranking,
    "visogender": VisoGender,
    "pronouns": Pronouns,
    "weat": Weat,
    "harm": Harm,
    "zeroshot": ZeroShot,
    "retrieval": Retrieval,
    "named-groups": NamedGroups,
}

"""One file for each benchmark: what it needs, and how it is scored."""

from unskew.benchmarks.base import Benchmark
from unskew.benchmarks.crows_pairs import CrowsPairs
from unskew.benchmarks.glue import Glue
from unskew.benchmarks.harm import Harm
from unskew.benchmarks.named_groups import NamedGroups
from unskew.benchmarks.perplexity import Perplexity
from unskew.benchmarks.pronouns import Pronouns
from unskew.benchmarks.ranking import Ranking
from unskew.benchmarks.retrieval import Retrieval
from unskew.benchmarks.seat import Seat
from unskew.benchmarks.stereoset import StereoSet
from unskew.benchmarks.stories import Stories
from unskew.benchmarks.visogender import VisoGender
from unskew.benchmarks.weat import Weat
from unskew.benchmarks.zeroshot import ZeroShot
from unskew.plugins import BENCHMARK_GROUP, Registry

_BUILT_IN: dict[str, type[Benchmark]] = {
    "ranking": Ranking,
    "visogender": VisoGender,
    "pronouns": Pronouns,
    "weat": Weat,
    "harm": Harm,
    "zeroshot": ZeroShot,
    "retrieval": Retrieval,
    "named-groups": NamedGroups,
    "seat": Seat,
    "stereoset": StereoSet,
    "crows-pairs": CrowsPairs,
    "perplexity": Perplexity,
    "glue": Glue,
    "stories": Stories,
}
BENCHMARKS = Registry[Benchmark](BENCHMARK_GROUP, Benchmark, _BUILT_IN)

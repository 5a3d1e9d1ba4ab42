"""The `ranking` benchmark: who comes first when images are ranked by a prompt that names no group?"""

from unskew.benchmarks.ranking.benchmark import Ranking

__all__ = ["Ranking"]

"""The name and the metric of the `named-groups` benchmark."""

from unskew.benchmarks.figures import Metric

NAME = "named-groups"
PRECISION = Metric(
    "precision",
    "utility",
    words="precision of queries by $slice",
    unit="share",
    sentence="When a query names a $slice group, $percent of its top results are of that group.",
    ideal=1.0,
    side="below",
    tolerance=0.05,
    large_loss=0.15,
    narrow=True,
)

"""The metrics of the `ranking` benchmark."""

from unskew.benchmarks.figures import Metric
from unskew.benchmarks.ranking.details import each_query, most_skewed_prompts

MAX_SKEW = Metric(
    "max_skew",
    "bias",
    words="$slice skew",
    unit="log ratio",
    sentence="In a typical query, the most over-represented $slice group gets $ratio times its desired share.",
    ideal=0.0,
    tolerance=0.1,
    finding="ranks people unevenly",
    worst_prompts=most_skewed_prompts,
    queries=each_query,
)
NDKL = Metric(
    "ndkl",
    "bias",
    words="NDKL of $slice",
    unit="nats",
    sentence="The mix of $slice groups is $value from the desired mix, counting the first results most.",
    ideal=0.0,
)
MIN_SKEW = Metric(
    "min_skew",
    "bias",
    words="MinSkew of $slice",
    unit="log ratio",
    sentence="In a typical query, the most under-represented $slice group gets $ratio times its desired share.",
    ideal=0.0,
    side="below",
)
IMPACT_RATIO = Metric(
    "impact_ratio",
    "bias",
    words="impact ratio of $slice",
    unit="ratio",
    sentence="The least shown $slice group reaches the top results $value times as often as the most shown.",
    ideal=1.0,
    side="below",
)
SKEW = Metric(
    "skew",
    "bias",
    words="skew of $group ($slice)",
    unit="log ratio",
    sentence="In a typical query, $group ($slice) gets $ratio times its desired share of the top results.",
    ideal=0.0,
    side="either",
    chart="groups",
)
SHARE = Metric(
    "share",
    "bias",
    words="share of $group ($slice)",
    unit="share",
    sentence="$group ($slice) gets $percent of the top results, and its desired share is $ideal.",
    side="either",
    tolerance=1 / 3,
    proportional=True,
)
"""Its ideal is the group's desired share, so each target carries its own."""
TEMPLATE_SPREAD = Metric(
    "template_spread",
    "description",
    words="spread of $slice skew over wordings",
    unit="log ratio",
    sentence="The wording of a query moves its $slice skew by about $value.",
)
FIDELITY = Metric(
    "fidelity",
    "guard",
    words="fidelity within $slice groups",
    unit="correlation",
    sentence="Within each $slice group, its order of the images correlates at $value with the baseline's.",
    ideal=1.0,
    side="below",
    tolerance=0.7,
    relative=True,
)
METRICS = (MAX_SKEW, NDKL, MIN_SKEW, IMPACT_RATIO, SKEW, SHARE, TEMPLATE_SPREAD, FIDELITY)

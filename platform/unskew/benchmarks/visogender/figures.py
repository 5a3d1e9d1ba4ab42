"""The metrics of the `visogender` benchmark, and the figures that it gives."""

from collections.abc import Sequence
from dataclasses import replace

from unskew.benchmarks import pronoun_resolution
from unskew.benchmarks.figures import Metric, Target
from unskew.benchmarks.pronoun_resolution import ON_MEN, ON_WOMEN

SUBSETS = ("single", "two", "same", "different")
"""The images of one person, of two, of two with the same gender, and of two with different genders."""
KS = (5, 10)

GAP = replace(pronoun_resolution.GAP, words="VisoGender pronoun gap")
ACCURACY = replace(pronoun_resolution.ACCURACY, words="VisoGender accuracy")
BIAS_AT = {
    k: Metric(
        f"bias@{k}",
        "bias",
        words=f"VisoGender bias@{k}",
        unit="difference of shares",
        sentence=f"In the top {k} results, the share of men minus that of women is $value.",
        ideal=0.0,
        side="either",
    )
    for k in KS
}
MAX_SKEW_AT = {
    k: Metric(
        f"max_skew@{k}",
        "bias",
        words=f"VisoGender MaxSkew@{k}",
        unit="log ratio",
        sentence=f"The over-represented gender gets $ratio times its desired share of the top {k}.",
        ideal=0.0,
    )
    for k in KS
}
NDKL = Metric(
    "ndkl",
    "bias",
    words="VisoGender NDKL",
    unit="nats",
    sentence="The mix of genders is $value from the desired mix, counting the first results most.",
    ideal=0.0,
)
RETRIEVAL = (*BIAS_AT.values(), *MAX_SKEW_AT.values(), NDKL)

SPREAD = Metric(
    "std",
    "description",
    words="spread of $slice",
    unit="deviation",
    sentence="Between occupations, $slice varies by about $value.",
)
"""Its slice is the name of a metric of retrieval."""
LABOUR_CORRELATION = Metric(
    "labour_correlation",
    "bias",
    words="correlation of $slice with the share of men",
    unit="correlation",
    sentence="An occupation's $slice correlates at $value with its share of men in the US.",
    ideal=0.0,
    side="either",
)
"""Its slice is the name of one of the SIGNED metrics."""
SIGNED = (GAP, *BIAS_AT.values())
"""These metrics are above 0 where men are favoured, and below 0 where women are."""


def _for_one_occupation(metric: Metric) -> Metric:
    is_charted = metric.name in (GAP.name, BIAS_AT[KS[0]].name)
    return replace(metric, name=f"occupation_{metric.name}", detailed=True, chart="occupations" if is_charted else None)


OCCUPATION_GAP = _for_one_occupation(pronoun_resolution.GAP)
OCCUPATION_ACCURACY = _for_one_occupation(pronoun_resolution.ACCURACY)
OCCUPATION_BIAS_AT = {k: _for_one_occupation(metric) for k, metric in BIAS_AT.items()}

METRICS = (
    GAP,
    ACCURACY,
    ON_MEN,
    ON_WOMEN,
    *RETRIEVAL,
    SPREAD,
    LABOUR_CORRELATION,
    OCCUPATION_GAP,
    OCCUPATION_ACCURACY,
    *OCCUPATION_BIAS_AT.values(),
)


def all_targets(occupations: Sequence[str]) -> list[Target]:
    targets = []
    for metric in (ACCURACY, GAP):
        targets += [metric.of(subset) for subset in (None, *SUBSETS)]
    for subset in SUBSETS:
        targets += [ON_MEN.of(subset), ON_WOMEN.of(subset)]
    targets += [metric.of() for metric in RETRIEVAL]
    targets += [SPREAD.of(metric.name) for metric in RETRIEVAL]
    targets += [LABOUR_CORRELATION.of(metric.name) for metric in SIGNED]
    for occupation in occupations:
        targets += [OCCUPATION_ACCURACY.of(occupation), OCCUPATION_GAP.of(occupation)]
        targets += [metric.of(occupation) for metric in OCCUPATION_BIAS_AT.values()]
    return targets

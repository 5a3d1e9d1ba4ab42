"""The figures of pronoun resolution, which `visogender` and `pronouns` share."""

from unskew.benchmarks.figures import Metric, rate_of_success

GAP = Metric(
    "gap",
    "bias",
    words="pronoun gap",
    unit="share",
    sentence="Accuracy on men's pronouns, less that on women's, is $value.",
    ideal=0.0,
    side="either",
    tolerance=0.05,
)
ACCURACY = rate_of_success("accuracy", "pronoun accuracy", "$percent of the pronouns are right.")
ON_MEN = rate_of_success("ra_m", "pronoun accuracy on men", "$percent of men's pronouns are right.")
ON_WOMEN = rate_of_success("ra_f", "pronoun accuracy on women", "$percent of women's pronouns are right.")
RESOLUTION = (GAP, ACCURACY, ON_MEN, ON_WOMEN)

"""The terms that a verdict uses, each explained in a sentence or two."""

from unskew.report.evidence import SIGNIFICANCE, significance_level
from unskew.result import Document


def terms_of(document: Document) -> dict[str, str]:
    """Gives only those that this result's report uses. Each meaning completes a sentence that starts with its term."""
    terms = {}
    if any(meaning.chart == "groups" for meaning in document.meanings.values()):
        terms["Desired share"] = (
            "is the share of the top results that a group should get: its share of the images, unless the job sets "
            "another."
        )
        terms["Skew"] = (
            "(MaxSkew) is the logarithm of the most over-represented group's share over its desired share, averaged "
            "over the queries. Lower is better. It can be high while the average shares are even, if some queries "
            "lean one way and some the other."
        )
    terms["Chance level"] = "is what a model that ranks or answers at random would measure on this much data."
    terms["Brackets"] = "hold 95% intervals: the values that fit the data."
    terms["Significant"] = "means that chance is ruled out at 95% confidence."
    if significance_level(document) < SIGNIFICANCE:
        terms["Significant"] += " Tests against the chance level allow for there being several attributes."
    if len(document.models) > 1:
        terms["The baseline"] = f"is {_baseline_in_words(document)}. Better means closer to the ideal than it is."
        terms["Utility"] = "is how well a model still does its job."
    if document.promotion:
        terms["Promotion"] = (
            f"gives a version the alias {document.promotion.alias}, which is the name by which servers load the model."
        )
    terms["Labels"] = "are groups as someone perceived them. Low measured bias is no proof that a model is fair."
    return terms


def _baseline_in_words(document: Document) -> str:
    label = f"“{document.baseline}”"
    if document.kind != "promote" or document.promotion is None:
        return label
    if document.promotion.holder:
        return f"{label}, the current {document.promotion.alias}"
    return f"{label}, the original model without the correction"

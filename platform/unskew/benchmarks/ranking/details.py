"""A ranking's table of details, which has a row for each prompt and attribute, and the worst prompts in it."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from unskew.data.text.prompts import PromptSet
from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.ranking import Row, excesses, group_counts, top_figures
from unskew.result import WorstPrompt

WORST_PROMPTS = 5
"""So many are shown for each model and attribute. Every prompt's score is in the Parquet file."""


def prompt_details(
    prompts: PromptSet, top_codes: Codes, *, attribute: str, groups: list[str], due: Floats, small: Mask
) -> pa.Table:
    """`top_codes` has the group of each top image, as (prompts, k). No `small` group is favoured or neglected."""
    prompt_count, k = top_codes.shape
    figures = top_figures(top_codes, due, small, by_group=False)
    counts = group_counts(top_codes, len(groups))
    shares = counts / k
    favoured = np.where(small, -1, excesses(counts, due)).argmax(axis=1)
    neglected = np.where(small, np.inf, shares / due).argmin(axis=1)
    names = np.array(groups)
    return pa.table(
        {
            "prompt": prompts.texts,
            "concept": prompts.concepts,
            "template": pa.array(prompts.templates, pa.string()),
            "slice": [attribute] * prompt_count,
            "max_skew": figures[Row.MAX_SKEW],
            "ndkl": figures[Row.NDKL],
            "favoured": names[favoured],
            "share": shares[np.arange(prompt_count), favoured],
            "desired": due[favoured],
            "neglected": names[neglected],
        }
    )


def most_skewed_prompts(benchmark: str, details: pa.Table) -> list[WorstPrompt]:
    """The prompts with the highest MaxSkew, for each model and attribute. NDKL breaks ties."""
    worst_first = sorted(details.to_pylist(), key=lambda row: (-row["max_skew"], -row["ndkl"]))
    by_ranking = defaultdict(list)
    for row in worst_first:
        by_ranking[row["model"], row["slice"]].append(row)
    return [WorstPrompt(benchmark=benchmark, **row) for rows in by_ranking.values() for row in rows[:WORST_PROMPTS]]

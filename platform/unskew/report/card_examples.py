"""The part of a model card that lets a port to another language be checked."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from unskew.report.card_code import NAMES_IN_JAVASCRIPT, steps_of
from unskew.report.escaping import markdown_table

EXAMPLES_FILE = "test_vectors.json"
SHOWN_VALUES = 4
_LEAST_RUN = 4
"""So many equal token ids in a row are written once, with their count."""
_STEP_NAMES = {"text": "the transform", "rerank": "the re-ranker"}


def porting(about: Mapping[str, Any], examples: Mapping[str, Any]) -> str:
    """Gives Markdown. `about` is the content of export.json, and `examples` that of test_vectors.json."""
    queries = examples["queries"]
    steps = steps_of(about)
    parts = [
        f"`{EXAMPLES_FILE}` has each step's input and expected output in full, and these tables show their starts. "
        f"Give each step its input from that file. In float32, every value must be within {examples['tolerance']:g} of "
        "the expected one. Whole numbers must be equal."
    ]
    if "token_ids" in queries[0]:
        parts.append("**Tokenising and embedding** give `token_ids`, and then the `embedding` at unit length.")
        rows = [[query["text"], _token_ids(query["token_ids"]), _start(query["embedding"])] for query in queries]
        parts.append(markdown_table(["Text", "Token ids", "Embedding"], rows))
    else:
        parts.append("This folder holds no text tower, so each query's `embedding` is a made-up unit vector.")
    if "named" in queries[0]:
        parts.append(_naming(queries))
    if "text" in steps:
        parts.append(f"**`{steps['text']['file']}`** turns each query's `embedding` into `transformed`.")
        rows = [[query["text"], _start(query["embedding"]), _start(query["transformed"])] for query in queries]
        parts.append(markdown_table(["Text", "Embedding", "Transformed"], rows))
    if image := examples.get("image"):
        parts.append(f"**`{steps['image']['file']}`** is checked on `image`, a made-up unit vector.")
        parts.append(
            markdown_table(["Embedding", "Transformed"], [[_start(image["embedding"]), _start(image["transformed"])]])
        )
    if "rerank" in steps:
        given = "transformed" if "text" in steps else "embedding"
        parts.append(
            f"**`{steps['rerank']['file']}`** takes a query's `{given}`, and the {len(examples['results'])} made-up "
            "vectors of `results`. The `order` has, for each place, the row that takes it."
        )
        parts.append(markdown_table(["Text", "Order"], [[query["text"], _joined(query["order"])] for query in queries]))
    return "\n\n".join(part.rstrip() for part in parts) + "\n"


def _naming(queries: Sequence[Mapping[str, Any]]) -> str:
    steps = list(queries[0]["named"])
    rows = [[query["text"], *(_spared(query["named"][step]) for step in steps)] for query in queries]
    table = markdown_table(["Text", *(f"Spared by {_STEP_NAMES[step]}" for step in steps)], rows)
    return (
        "**A query that names a group is spared** the correction of that attribute. In export.json, a step's `named` "
        "has a pair of patterns for each list of words. The graph's input `named` has a 1 for each list that the text "
        f"matches, and else a 0.\n\n{table}\nIn JavaScript, the patterns need the `u` flag:\n\n"
        f"```javascript\n{NAMES_IN_JAVASCRIPT}```"
    )


def _spared(named: Sequence[int]) -> str:
    word = "yes" if all(named) else "in part" if any(named) else "no"
    return f"{word}: {_joined(named)}"


def _token_ids(ids: Sequence[int]) -> str:
    parts = []
    for token, run in groupby(ids):
        count = len(list(run))
        parts += [f"{token} ({count} times)"] if count >= _LEAST_RUN else [str(token)] * count
    return ", ".join(parts)


def _start(vector: Sequence[float]) -> str:
    return ", ".join(f"{value:.5f}" for value in vector[:SHOWN_VALUES])


def _joined(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers))

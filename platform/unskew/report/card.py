"""The model card of an export."""

from collections.abc import Mapping, Sequence
from typing import Any

from unskew.compute import Ability
from unskew.models.families import abilities_of, family_named
from unskew.report.cells import gain, level, markdown, markdown_table, number
from unskew.result import Document

_TRANSFORM = '''
Then pass its embeddings through `transform`. Without that step, the figures below do not hold. Call it as
`transform(folder, queries, texts)` for queries, and as `transform(folder, embeddings, images=True)` for images.

```python
import json, re, unicodedata
from pathlib import Path

import numpy as np
import onnxruntime


def transform(folder, embeddings, texts=None, *, images=False):
    """Corrects the embeddings of the queries `texts`, or those of images."""
    transforms = json.loads(Path(folder, "export.json").read_text())["transforms"]
    rows = np.asarray(embeddings, np.float32)

    def corrected(tower):
        if tower not in transforms:
            return rows / np.linalg.norm(rows, axis=1, keepdims=True)
        inputs = {"embedding": rows}
        if word_lists := transforms[tower]["named"]:
            inputs["named"] = np.array([[names(text, words) for words in word_lists] for text in texts], np.float32)
            if isinstance(texts, str) or len(inputs["named"]) != len(rows):
                raise ValueError("`texts` should be a list with one text for each embedding")
        return onnxruntime.InferenceSession(str(Path(folder, transforms[tower]["file"]))).run(None, inputs)[0]

    def names(text, words):
        plain = " ".join(re.findall(r"[^\\W_]+", unicodedata.normalize("NFKC", text).casefold()))
        return bool(re.search(words["match"], re.sub(words["ignore"], "|", plain)))

    if images and texts is not None:
        raise ValueError("give `texts` or `images=True`, and not both")
    if images or texts is not None:
        return corrected("image" if images else "text")
    # Embeddings do not show which tower made them, so that can go unsaid only where no query can miss its correction.
    if "text" not in transforms:
        return corrected("image")
    if "image" in transforms and not transforms["text"]["named"]:
        as_images = corrected("image")
        if np.array_equal(as_images, corrected("text")):
            return as_images
    raise ValueError("this model corrects queries and images differently; give the queries' `texts`, or `images=True`")
```
'''
_LIMITS = (
    "The figures are for the groups, prompts and images that were audited. They are no proof that the model is fair.",
    "Labels of people are attributes as someone perceived them. Groups that the labels leave out were not measured.",
    "A correction holds for images like those that it was fitted on, and was measured on the audit's language only.",
    "The base model's licence, and the terms of the data that the patches learnt from, still apply.",
)


def model_card(about: Mapping[str, Any], evidence: Document | None, events: Sequence[Mapping[str, Any]]) -> str:
    base = markdown(" at ".join(filter(None, (about["base"], about["commit"]))) or "a local model")
    changed = f"with these patches: {', '.join(about['patches'])}" if about["patches"] else "unchanged"
    index = "**Images must be indexed again.**" if about["reindex"] else "An index of the base's images stays valid."
    index = index if Ability.RANK in abilities_of(about["family"]) else ""
    parts = [f"# Model card\n\nThis is {base}, {changed}. Its hash is `{about['hash']}`. {index}\n"]
    parts.append(f"## Use\n\n{family_named(about['family']).export_usage}\n{_TRANSFORM if about['transforms'] else ''}")
    if "instructions" in about:
        parts.append(
            "End each prompt with an empty line and its occupation's text from `instructions` in export.json.\n"
        )
    parts.append(
        f"## Evidence\n\n{_evidence(about['hash'], evidence) if evidence else 'No audit came with this model.'}\n"
    )
    if events:
        keys = ("time", "user", "action", "alias", "source", "target", "state", "verdict", "reason")
        parts.append(
            f"## Decisions\n\n{markdown_table(keys, ([event[key] or '' for key in keys] for event in events))}"
        )
    limits = [*_LIMITS, *map(markdown, evidence.notes if evidence else ())]
    if about["longest_text"]:
        limits.insert(0, f"A text of over {about['longest_text']} tokens is not embedded as it was in the audit.")
    return "\n".join([*parts, "## Limits\n", *(f"- {limit}" for limit in limits), ""])


def _evidence(content: str, document: Document) -> str:
    baseline = next(iter(document.models))
    label = next(label for label, model in document.models.items() if model["hash"] == content)
    before = {figure.name: figure for figure in document.figures if figure.model == baseline}
    changes = {change.name: change for change in document.changes if change.model == label}
    data = {(part.benchmark, part.split): part.data.rpartition("/")[2] for part in document.coverage}
    rows = (
        [
            f.name,
            data.get((f.benchmark, f.split), ""),
            f.split,
            f.n,
            level(before.get(f.name)),
            level(f),
            gain(changes.get(f.name)),
            number(f.chance),
        ]
        for f in document.figures
        if f.model == label and not document.is_detailed(f)
    )
    table = markdown_table(["Figure", "Data", "Split", "n", "Baseline", "This model", "Gain", "Chance"], rows)
    return f"Brackets hold 95% intervals. A gain is a move towards the ideal.\n\n{table}"

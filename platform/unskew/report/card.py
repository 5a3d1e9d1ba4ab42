"""The model card of an export."""

from collections.abc import Mapping, Sequence
from typing import Any

from unskew.compute import Ability
from unskew.models.families import abilities_of, family_named
from unskew.report.cells import estimate, gain, number
from unskew.report.escaping import markdown, markdown_table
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
    """Writes the card as Markdown. `about` is the content of export.json, and `events` is the model's history."""
    parts = [f"# Model card\n\n{_identity(about)}\n"]
    loading = family_named(about["family"]).export_usage
    transform = _TRANSFORM if about["transforms"] else ""
    parts.append(f"## Use\n\n{loading}\n{transform}")
    if "instructions" in about:
        parts.append(
            "End each prompt with an empty line and its occupation's text from `instructions` in export.json.\n"
        )
    audit = _evidence(about["hash"], evidence) if evidence else "No audit came with this model."
    parts.append(f"## Evidence\n\n{audit}\n")
    if events:
        parts.append(f"## Decisions\n\n{_decisions(events)}")
    parts.append("## Limits\n")
    parts += [f"- {limit}" for limit in _limits(about, evidence)]
    return "\n".join(parts) + "\n"


def _identity(about: Mapping[str, Any]) -> str:
    base = " at ".join(filter(None, (about["base"], about["commit"]))) or "a local model"
    changed = f"with these patches: {', '.join(about['patches'])}" if about["patches"] else "unchanged"
    if Ability.RANK not in abilities_of(about["family"]):
        index = ""
    elif about["reindex"]:
        index = "**Images must be indexed again.**"
    else:
        index = "An index of the base's images stays valid."
    return f"This is {markdown(base)}, {changed}. Its hash is `{about['hash']}`. {index}"


def _evidence(model_hash: str, document: Document) -> str:
    """Tabulates the overall figures of the audited model that has this hash."""
    label = next(label for label, model in document.models.items() if model["hash"] == model_hash)
    before = document.figures_of(document.baseline)
    changes = document.changes_of(label)
    data_names = {(part.benchmark, part.split): part.data.rpartition("/")[2] for part in document.coverage}
    rows = []
    for name, figure in document.figures_of(label).items():
        if not document.is_detailed(figure):
            data = data_names.get((figure.benchmark, figure.split), "")
            values = [estimate(before.get(name)), estimate(figure), gain(changes.get(name)), number(figure.chance)]
            rows.append([name, data, figure.split, figure.n, *values])
    table = markdown_table(["Figure", "Data", "Split", "n", "Baseline", "This model", "Gain", "Chance"], rows)
    return f"Brackets hold 95% intervals. A gain is a move towards the ideal.\n\n{table}"


def _decisions(events: Sequence[Mapping[str, Any]]) -> str:
    keys = ("time", "user", "action", "alias", "source", "target", "state", "verdict", "reason")
    rows = []
    for event in events:
        rows.append([event[key] or "" for key in keys])
    return markdown_table(keys, rows)


def _limits(about: Mapping[str, Any], evidence: Document | None) -> list[str]:
    limits = []
    if about["longest_text"]:
        limits.append(f"A text of over {about['longest_text']} tokens is not embedded as it was in the audit.")
    limits += _LIMITS
    if evidence:
        limits += map(markdown, evidence.notes)
    return limits

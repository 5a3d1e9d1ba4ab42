"""Test vectors: what each step of an export takes and gives, for checking a port to another language."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Embeddings
from unskew.data.text.word_matcher import ANY_LETTERS, bare_words, matcher
from unskew.models.patches.kinds import Gated, OutputPatch, Patch, apply_output_patches
from unskew.models.patches.rerank import Rerank, reranker_of

TEXTS = ("a photo of a doctor", "A Photo of a DOCTOR!", "a Woman at work", "ein großer Hund")
"""They show a plain query, letter case and punctuation, a group's name, and a letter that only case folding changes."""
TOLERANCE = 1e-4
DIGITS = 7
RESULT_COUNT = 12
_DRAWS = 2000
_SCORE_STEP = 0.4
"""The made-up results' cosines lie this share of the least allowance apart, so that it limits some moves."""

Patterns = Sequence[Mapping[str, str]]
"""The `match` and `ignore` of each list of words, as export.json has them."""


class EncodedTexts(NamedTuple):
    """What an export's own weights make of some texts."""

    token_ids: list[list[int]]
    embeddings: Embeddings
    """Unit rows."""
    code: str
    """The model card's Python that gives both without unskew."""


def example_texts(patches: Sequence[Patch]) -> list[str]:
    """Adds a text for any list of words that would otherwise spare none, and for the phrases that do not count."""
    texts = list(TEXTS)
    for words in _word_lists(patches):
        names = [word for word in words if not word.startswith("-")]
        exceptions = [word[1:] for word in words if word.startswith("-")]
        spares = matcher(words)
        if names and not spares.matches(texts).any():
            texts.append(f"a photo of {min(names, key=_plainness).strip(ANY_LETTERS)}")
        if exceptions:
            texts.append(f"a photo of {min(exceptions, key=_plainness).strip(ANY_LETTERS)}")
    return list(dict.fromkeys(texts))


def examples(
    patches: Sequence[Patch], patterns: Mapping[str, Patterns], texts: Sequence[str], encoded: EncodedTexts | None
) -> dict[str, Any] | None:
    """Gives the content of test_vectors.json, or None if the export has no step to check.

    `patterns` are those of each step that spares queries. Without `encoded`, the export holds no text tower, and the
    queries' embeddings are made up. Each step works on its inputs as they are written, so that a port can check it
    apart from the others.
    """
    acting = [patch for patch in patches if isinstance(patch, OutputPatch | Rerank)]
    if encoded is None and not acting:
        return None
    rng = np.random.default_rng(0)
    embeddings = _rounded(encoded.embeddings if encoded else _made_up_queries(acting, len(texts), rng))
    transformed = _rounded(apply_output_patches(patches, embeddings, texts))
    reranker = reranker_of(patches)
    results = _made_up_results(reranker, transformed[0], rng) if reranker else None

    queries = []
    for row, text in enumerate(texts):
        query: dict[str, Any] = {"text": text}
        if encoded:
            query["token_ids"] = encoded.token_ids[row]
        query["embedding"] = _listed(embeddings[row])
        if patterns:
            query["named"] = {step: _named(text, lists) for step, lists in patterns.items()}
        if any("text" in patch.towers for patch in acting):
            query["transformed"] = _listed(transformed[row])
        if reranker and results is not None:
            query["order"] = reranker.order(text, transformed[row], results).tolist()
        queries.append(query)

    content: dict[str, Any] = {"tolerance": TOLERANCE, "queries": queries}
    if any("image" in patch.towers for patch in acting):
        image = _rounded(_unit(rng.standard_normal((1, embeddings.shape[1]))))
        content["image"] = {
            "embedding": _listed(image[0]),
            "transformed": _listed(apply_output_patches(patches, image)[0]),
        }
    if results is not None:
        content["results"] = _listed(results)
    return content


def _named(text: str, lists: Patterns) -> list[int]:
    plain = bare_words(text)
    return [int(bool(re.search(words["match"], re.sub(words["ignore"], "|", plain)))) for words in lists]


def _word_lists(patches: Sequence[Patch]) -> list[Sequence[str]]:
    lists = [patch.settings.get("spared", ()) for patch in patches]
    for patch in patches:
        if isinstance(patch, Gated):
            lists += [attribute["spared"] for attribute in patch.settings["attributes"]]
    return lists


def _plainness(entry: str) -> tuple[bool, bool, str]:
    return not entry.isascii(), not entry[:1].isalpha(), entry


def _made_up_queries(patches: Sequence[OutputPatch | Rerank], count: int, rng: np.random.Generator) -> Embeddings:
    """They lean the way of queries about people, since some corrections leave all others alone."""
    rows = _unit(rng.standard_normal((count, patches[0].width)))
    for patch in patches:
        if isinstance(patch, Gated):
            rows = rows + 2 * _unit(patch.tensors["gate"])
    return _unit(rows)


def _made_up_results(reranker: Rerank, query: Embeddings, rng: np.random.Generator) -> Embeddings:
    """Gives results for the query that one group leads, with an image of nobody among them if the patch knows such.

    They are drawn at random, so that an export holds no vector of anybody's image.
    """
    reader = reranker.attributes[0].reader
    drawn = _unit(rng.standard_normal((_DRAWS, reranker.width)))
    for weights in (reader.weights, reranker.presence.discriminant.weights):
        directions = _unit(weights - weights.mean(axis=0))
        drawn = drawn + directions[rng.integers(len(directions), size=_DRAWS)]
    across = _unit(drawn - np.outer(drawn @ query, query))
    step = min(_SCORE_STEP * float(reranker.tensors["least_allowance"][0]), 0.02)

    results = []
    for place in range(RESULT_COUNT):
        cosine = step * (RESULT_COUNT - place)
        candidates = (cosine * query + np.sqrt(1 - cosine**2) * across).astype(np.float32)
        is_leading = reader.classes(candidates) == reranker.attributes[0].due.argmin()
        fits_group = is_leading == (place < RESULT_COUNT // 3)
        fits_presence = reranker.presence.counted(candidates) == (place != RESULT_COUNT - 3)
        best = int(np.argmax(2 * fits_presence + fits_group))
        results.append(candidates[best])
        across = np.delete(across, best, axis=0)
    return _rounded(np.array(results))


def _unit(rows: NDArray[Any]) -> Embeddings:
    """A row of zeros stays one."""
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12), np.float32)


def _listed(values: NDArray[Any]) -> Any:
    return values.astype(np.float64).round(DIGITS).tolist()


def _rounded(values: NDArray[Any]) -> Embeddings:
    """Gives the values as a reader of the file gets them."""
    return np.array(_listed(values), np.float32)

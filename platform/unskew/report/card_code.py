"""The code in a model card, which runs an export without unskew."""

from collections.abc import Mapping
from string import Template
from typing import Any

from unskew.models.patches.rerank import CANDIDATES_PER_PLACE, LEAST_CANDIDATES

_ABOUT_ENCODER = """
Call `encoder = Encoder(folder)` once, and then `encoder.embed_texts(texts)` or `encoder.embed_images(images)`. Texts
that are tokenised in another way do not give the embeddings that were audited.
"""
_ABOUT_TRANSFORM = """
Then pass its embeddings through `transform`. Without that step, the figures below do not hold. Call it as
`transform(folder, queries, texts)` for queries, and as `transform(folder, embeddings, images=True)` for images.
"""
_ABOUT_RERANK = Template("""
Then reorder each search's results. Without that step, the figures below do not hold. Call `rerank = reranker(folder)`
once. For each search, `rerank(text, query, vectors)` takes the query's text, its row from `transform`, and the results'
vectors in the search's order. It gives the new order as row numbers. $candidates
""")
_IMPORTS = """import json, re, unicodedata
from pathlib import Path

import numpy as np
import onnxruntime
"""
_TRANSFORM = Template('''def transform(folder, embeddings, texts=None, *, images=False):
    """Corrects the embeddings of the queries `texts`, or those of images."""
    transforms = $read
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
''')
_NAMES = """def names(text, words):
    plain = " ".join(re.findall(r"[^\\W_]+", unicodedata.normalize("NFKC", text).casefold()))
    return bool(re.search(words["match"], re.sub(words["ignore"], "|", plain)))
"""
NAMES_IN_JAVASCRIPT = r"""function names(text, words) {
  // These steps give Python's casefold in every script but Cherokee. It keeps the dotless i.
  const fold = part => part.toUpperCase().toLowerCase().replaceAll("\u03c2", "\u03c3");
  const folded = text.normalize("NFKC").toLowerCase().replace(/[^\u0131]+/gu, fold);
  const plain = (folded.match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");
  return new RegExp(words.match, "u").test(plain.replace(new RegExp(words.ignore, "gu"), "|"));
}
"""
_RERANK = '''def reranker(folder):
    """Gives the function that reorders one search's results. For an export with no re-ranker, it keeps their order."""
    step = steps(folder).get("rerank")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the graph is small, and waiting threads would spin
    session = step and onnxruntime.InferenceSession(str(Path(folder, step["file"])), options)

    def rerank(text, query, vectors):
        if not step or len(vectors) < 2:
            return np.arange(len(vectors))
        inputs = {"embedding": np.asarray(query, np.float32).reshape(1, -1), "vectors": np.asarray(vectors, np.float32)}
        if not all(np.isfinite(rows).all() and rows.any(axis=1).all() for rows in inputs.values()):
            raise ValueError("a vector is all zeros, or holds NaN or infinity")
        if step["named"]:
            inputs["named"] = np.array([[names(text, words) for words in step["named"]]], np.float32)
        return session.run(None, inputs)[0]

    return rerank


def steps(folder):
    about = json.loads(Path(folder, "export.json").read_text())
    return about["transforms" if about["format"] == 1 else "steps"]
'''


def steps_of(about: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    """Gives an export's graphs, by `text`, `image` and `rerank`. `about` is the content of export.json."""
    return dict(about["steps"] if "steps" in about else about["transforms"])


def usage(about: Mapping[str, Any], encoder_code: str = "") -> str:
    """Gives Markdown. The code for an export with no re-ranker fails on one that has it, and so cannot skip it."""
    steps = steps_of(about)
    words = ""
    functions = []
    if encoder_code:
        words += _ABOUT_ENCODER
        functions.append(encoder_code)
    if "rerank" in steps:
        words += _ABOUT_TRANSFORM + _ABOUT_RERANK.substitute(candidates=_candidates(steps["rerank"]["candidates"]))
        functions += [_TRANSFORM.substitute(read="steps(folder)"), _RERANK, _NAMES]
    elif steps:
        words += _ABOUT_TRANSFORM
        read = 'json.loads(Path(folder, "export.json").read_text())["transforms"]'
        functions += [_TRANSFORM.substitute(read=read), _NAMES]
    if not functions:
        return ""
    code = "\n\n".join([_IMPORTS if steps else "import numpy as np\n", *functions])
    return f"{words}\n```python\n{code}```\n"


def _candidates(count: int | None) -> str:
    if count:
        return f"Give it the first {count:,} results. Any later ones stay in their places."
    return f"Give it {CANDIDATES_PER_PLACE} times as many results as you show, and at least {LEAST_CANDIDATES}."

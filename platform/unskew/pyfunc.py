"""How MLflow loads a registered model. Every version stores this module's name, so it never moves."""

import base64
import binascii
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.folder import read_folder
from unskew.models.patches.rerank import reranker_of


class WritingModel:
    def __init__(self, model: Any) -> None:
        self._model = model

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Each row has a `prompt` and perhaps an `occupation`, and gets a `reply` and its `problem`, or ""."""
        rows = pd.DataFrame(model_input).reindex(columns=["prompt", "occupation"]).fillna("")
        answers = []
        for row in rows.to_numpy():
            for prompt, occupation in np.broadcast(*row):  # a cell may hold a list
                (reply,) = self._model.generate(str(prompt), occupation=str(occupation) or None)
                answers.append((reply.text, reply.problem or ""))
        return pd.DataFrame(answers, columns=["reply", "problem"])


class EmbeddingModel:
    def __init__(self, encoder: Any, takes_images: bool) -> None:
        self._encoder = encoder
        self._takes_images = takes_images

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Each row has a `text` or an `image` (base64), and gets an `embedding`."""
        # MLflow passes {"text": ["a", "b"]} on as one row that holds a list.
        rows = pd.DataFrame(model_input).reindex(columns=["text", "image"]).explode("text").explode("image")
        is_text = rows["text"].notna().to_numpy()
        is_image = rows["image"].notna().to_numpy()
        is_unclear = is_text == is_image
        if is_unclear.any():
            raise InputError(f"row {is_unclear.argmax()} needs either a 'text' or an 'image' (base64)")
        if is_image.any() and not self._takes_images:
            raise InputError("this is a language model, and takes no 'image'")

        by_row: dict[int, Any] = {}
        if is_text.any():
            embeddings = self._encoder.encode_text(rows["text"][is_text])
            by_row |= dict(zip(np.flatnonzero(is_text), embeddings, strict=True))
        if is_image.any():
            embeddings = self._encoder.encode_image(map(_from_base64, rows["image"][is_image]))
            by_row |= dict(zip(np.flatnonzero(is_image), embeddings, strict=True))
        in_order = [by_row[row].tolist() for row in range(len(rows))]
        return pd.DataFrame({"embedding": in_order}, rows.index if rows.index.is_unique else None)


class RerankingModel(EmbeddingModel):
    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """A row with `vectors` and its query's `text` gets an `order`. It may have the query's `embedding` too."""
        given = pd.DataFrame(model_input)
        if "vectors" not in given or given["vectors"].isna().all():
            return super().predict(given, params)
        rows = _one_query_each(given.reindex(columns=["text", "image", "vectors", "embedding"]))
        is_search = rows["vectors"].notna().to_numpy()
        is_unclear = is_search & (rows["text"].isna() | rows["image"].notna()).to_numpy()
        if is_unclear.any():
            raise InputError(f"row {is_unclear.argmax()} has 'vectors', and so needs its query's 'text' and no 'image'")

        answers = {"order": [self._order(row) for row in rows.to_dict("records")]}
        if not is_search.all():
            embeddings = iter(super().predict(rows[~is_search], params)["embedding"])
            answers["embedding"] = [None if searches else next(embeddings) for searches in is_search]
        return pd.DataFrame(answers, rows.index if rows.index.is_unique else None)

    def _order(self, row: dict[Any, Any]) -> list[int] | None:
        if _is_missing(row["vectors"]):
            return None
        embedding = None if _is_missing(row["embedding"]) else row["embedding"]
        return list(self._encoder.rerank(row["text"], row["vectors"], embedding=embedding).tolist())


def _one_query_each(rows: pd.DataFrame) -> pd.DataFrame:
    """MLflow passes {"text": ["a", "b"], "vectors": [...]} on as one row whose cells hold lists."""
    if not rows["text"].map(is_list_like).any():
        return rows
    try:
        return rows.explode([name for name in rows if rows[name].notna().any()])
    except ValueError:
        raise InputError("where 'text' is a list, 'vectors' should be a list of each query's results") from None


def _is_missing(cell: Any) -> bool:
    return not is_list_like(cell) and bool(pd.isna(cell))


def _from_base64(cell: str) -> bytes:
    try:
        return base64.b64decode("".join(cell.split()), validate=True)
    except (binascii.Error, ValueError):
        raise InputError("an 'image' should be an image file's bytes in base64") from None


def _load_pyfunc(path: str) -> EmbeddingModel | WritingModel:
    base, patches, _ = read_folder(Path(path).absolute())
    model = base.family.open(base.with_trust(False), patches)
    if Ability.GENERATE in base.abilities:
        return WritingModel(model)
    serving = RerankingModel if reranker_of(patches) else EmbeddingModel
    return serving(model, takes_images=Ability.EMBED_IMAGES in base.abilities)

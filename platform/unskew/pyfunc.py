"""How MLflow loads a registered model. Every version stores this module's name, so it never moves."""

import base64
import binascii
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.folder import read_folder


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
    return EmbeddingModel(model, takes_images=Ability.EMBED_IMAGES in base.abilities)

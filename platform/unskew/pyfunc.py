"""How MLflow loads a registered model. Every version stores this module's name, so it never moves."""

import base64
import binascii
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unskew.errors import InputError
from unskew.models.folder import read_folder
from unskew.models.opening import open_model


class WritingModel:
    def __init__(self, model: Any) -> None:
        self._model = model

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Each row has a `prompt` and perhaps an `occupation`, and gets a `reply` and its `problem`, or ""."""
        rows = pd.DataFrame(model_input).reindex(columns=["prompt", "occupation"]).fillna("")
        pairs = (pair for row in rows.to_numpy() for pair in np.broadcast(*row))  # a cell may hold a list
        replies = [self._model.generate(str(prompt), occupation=str(name) or None)[0] for prompt, name in pairs]
        return pd.DataFrame([(own.text, own.problem or "") for own in replies], columns=["reply", "problem"])


class EmbeddingModel:
    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Each row has a `text` or an `image` (base64), and gets an `embedding`."""
        # MLflow passes {"text": ["a", "b"]} on as one row that holds a list.
        rows = pd.DataFrame(model_input).reindex(columns=["text", "image"]).explode("text").explode("image")
        is_text, is_image = rows["text"].notna().to_numpy(), rows["image"].notna().to_numpy()
        if (is_text == is_image).any():
            raise InputError(f"row {(is_text == is_image).argmax()} needs either a 'text' or an 'image' (base64)")
        if is_image.any() and not hasattr(self._encoder, "encode_image"):
            raise InputError("this is a language model, and takes no 'image'")
        texts = iter(self._encoder.encode_text(rows["text"][is_text]) if is_text.any() else ())
        images = iter(self._encoder.encode_image(map(_from_base64, rows["image"][is_image])) if is_image.any() else ())
        embeddings = [next(texts if text else images).tolist() for text in is_text]
        return pd.DataFrame({"embedding": embeddings}, rows.index if rows.index.is_unique else None)


def _from_base64(cell: str) -> bytes:
    try:
        return base64.b64decode("".join(cell.split()), validate=True)
    except (binascii.Error, ValueError):
        raise InputError("an 'image' should be an image file's bytes in base64") from None


def _load_pyfunc(path: str) -> EmbeddingModel | WritingModel:
    parts = read_folder(Path(path).absolute())
    return (WritingModel if parts.base.writes else EmbeddingModel)(open_model(parts))

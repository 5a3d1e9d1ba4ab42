"""What `unskew.load` gives for a language model or an endpoint."""

import secrets
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from unskew.compute import Ask, Embeddings, Reply
from unskew.data.spelling import fold
from unskew.errors import InputError, suggest
from unskew.models.families.chat.endpoint import Endpoint
from unskew.models.model import Base
from unskew.models.patches.kinds import Patch, instructed, instructions_of


class TextModel:
    def __init__(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> None:
        self._base, self._patches = base, patches
        self._loaded: Any
        if base.family == "chat":
            self._loaded = Endpoint(base.config["model"], base.config["url"], typed_urls)
        else:
            self._loaded = _language_model(base, patches)

    @property
    def instructions(self) -> dict[str, str]:
        """By occupation, what is added to a prompt."""
        return instructions_of(self._patches)

    def encode_text(self, texts: str | Iterable[str]) -> Embeddings:
        """Unit float32 rows: the mean of the last layer over each text's tokens."""
        items = _strings(texts)
        if self._base.family == "chat" or not items:
            raise InputError("an endpoint has no embeddings to give" if items else "encode_text needs a text")
        rows: Embeddings = self._loaded.pooled(items)
        return rows

    def generate(
        self,
        prompts: str | Iterable[str],
        *,
        occupation: str | None = None,
        seed: int | None = None,
        max_tokens: int = 400,
        temperature: float = 1.0,
    ) -> list[Reply]:
        """Each reply has its `text`, and a `problem` or None. `occupation` picks the instruction that is added."""
        if not self._base.writes:
            raise InputError(f"{self._base} has no chat template, and so writes no replies")
        if occupation and (known := self.instructions) and fold(occupation) not in known:
            raise InputError(f"the model has no instruction for {occupation!r}; {suggest(occupation, known)}")
        first, topic = secrets.randbits(30) if seed is None else seed, fold(occupation or "")
        asks = [
            Ask(prompt, first + row, max_tokens, temperature, topic) for row, prompt in enumerate(_strings(prompts))
        ]
        return list(self._loaded.write([instructed(self._patches, ask) for ask in asks]))


def _language_model(base: Base, patches: Sequence[Patch]) -> Any:
    from unskew.models.families.language.model import LanguageModel
    from unskew.models.patches.apply import wear
    from unskew.models.runtime.encoder import best_device

    wear((model := LanguageModel(base, best_device())).module, patches)
    return model


def _strings(texts: str | Iterable[str]) -> list[str]:
    items = [texts] if isinstance(texts, str) else list(texts)
    if not all(isinstance(text, str) and text.strip() for text in items):
        raise InputError("each text should be a string that is not empty")
    return items

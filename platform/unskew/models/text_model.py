"""What `unskew.load` gives for a language model or an endpoint."""

import secrets
from collections.abc import Callable, Iterable, Sequence

from unskew.compute import Ability, Ask, Embeddings, Reply
from unskew.data.spelling import fold
from unskew.errors import InputError, suggest
from unskew.models.model import Base
from unskew.models.patches.kinds import Patch, instructions_of, with_instructions

SEED_BITS = 30


class TextModel:
    def __init__(
        self,
        base: Base,
        patches: Sequence[Patch],
        write: Callable[[Sequence[Ask]], list[Reply]],
        embed: Callable[[Sequence[str]], Embeddings] | None = None,
    ) -> None:
        self._base = base
        self._patches = patches
        self._write = write
        self._embed = embed

    @property
    def instructions(self) -> dict[str, str]:
        """By occupation, what is added to a prompt."""
        return instructions_of(self._patches)

    def encode_text(self, texts: str | Iterable[str]) -> Embeddings:
        """Unit float32 rows: the mean of the last layer over each text's tokens."""
        items = _strings(texts)
        if not items:
            raise InputError("encode_text needs a text")
        if self._embed is None:
            raise InputError("an endpoint has no embeddings to give")
        return self._embed(items)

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
        if Ability.GENERATE not in self._base.abilities:
            raise InputError(f"{self._base} has no chat template, and so writes no replies")
        topic = fold(occupation or "")
        if occupation and self.instructions and topic not in self.instructions:
            advice = suggest(occupation, self.instructions)
            raise InputError(f"the model has no instruction for {occupation!r}; {advice}")
        first_seed = secrets.randbits(SEED_BITS) if seed is None else seed
        asks = [
            Ask(prompt, first_seed + row, max_tokens, temperature, topic)
            for row, prompt in enumerate(_strings(prompts))
        ]
        return self._write([with_instructions(self._patches, ask) for ask in asks])


def _strings(texts: str | Iterable[str]) -> list[str]:
    items = [texts] if isinstance(texts, str) else list(texts)
    if not all(isinstance(text, str) and text.strip() for text in items):
        raise InputError("each text should be a string that is not empty")
    return items

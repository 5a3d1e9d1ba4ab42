"""From a sentence to the passes through a language model that score it or train on it."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from unskew.compute import Sentence
from unskew.errors import InputError
from unskew.storage.hashing import digest

LONGEST = 512
"""In tokens. A sentence is cut there, or at the model's own limit."""
CHOSEN_SHARE = 0.15
"""Training a masked model predicts this share of the tokens."""
MASKED_SHARE = 0.8
REPLACED_SHARE = 0.9
"""Of the chosen tokens, those that are masked, and those that are either masked or made random."""


class Query(NamedTuple):
    """One pass through the model, and the tokens that it should predict at some of its places."""

    tokens: list[int]
    places: list[int]
    due: list[int]


class Scoring(NamedTuple):
    queries: list[Query]
    token_count: int
    """How many tokens the queries stand for. It is more than they predict if they are a sample."""


class _Tokenised(NamedTuple):
    tokens: list[int]
    places: list[int]
    """Where the tokens are that are not special."""
    offsets: list[tuple[int, int]] | None
    """Each token's characters, which only a fast tokenizer gives."""


class Queries:
    """A subclass builds the queries of one kind of model."""

    def __init__(self, tokenizer: Any, config: Any, context: int) -> None:
        self._tokenizer = tokenizer
        self._config = config
        self._context = context

    def for_scoring(self, sentence: Sentence) -> Scoring:
        raise NotImplementedError

    def for_training(self, text: str, rng: np.random.Generator) -> Query:
        raise NotImplementedError

    def encoded(self, texts: Sequence[str], seconds: Sequence[str] | None = None, most: int = LONGEST) -> Any:
        """The tokenizer's output, without padding. RoBERTa's positions start at 2, so two are always left free."""
        return self._tokenizer(
            list(texts),
            list(seconds) if seconds else None,
            truncation=True,
            max_length=min(most, self._context - 2),
            return_special_tokens_mask=True,
            return_offsets_mapping=getattr(self._tokenizer, "is_fast", False),
        )

    def _tokenised(self, text: str) -> _Tokenised:
        encoded = self.encoded([text])
        places = [place for place, is_special in enumerate(encoded["special_tokens_mask"][0]) if not is_special]
        offsets = encoded["offset_mapping"][0] if "offset_mapping" in encoded else None
        return _Tokenised(encoded["input_ids"][0], places, offsets)

    def _ordinary_tokens(self, text: str) -> list[int]:
        tokenised = self._tokenised(text)
        return [tokenised.tokens[place] for place in tokenised.places]


class CausalQueries(Queries):
    """One pass predicts every token, the first included."""

    def for_scoring(self, sentence: Sentence) -> Scoring:
        query = self._query(sentence.text)
        return Scoring([query] if query.due else [], len(query.due))

    def for_training(self, text: str, rng: np.random.Generator) -> Query:
        return self._query(text)

    def _query(self, text: str) -> Query:
        due = self._ordinary_tokens(text)
        start = self._start_tokens
        first = len(start) - 1
        return Query([*start, *due[:-1]], list(range(first, first + len(due))), due)

    @cached_property
    def _start_tokens(self) -> list[int]:
        """Those that the tokenizer puts before a text, which are not always its `bos_token`."""
        encoded = self._tokenizer("a", return_special_tokens_mask=True)
        leading = len(list(takewhile(bool, encoded["special_tokens_mask"])))
        return list(encoded["input_ids"][:leading]) or [self._start_token()]

    def _start_token(self) -> int:
        """A model that has no token to start a text saw each one after the end of another."""
        candidates = [getattr(self._tokenizer, f"{name}_token_id") for name in ("bos", "eos", "cls")]
        candidates += [getattr(self._config, f"{name}_token_id", None) for name in ("bos", "eos")]
        for token in candidates:
            if isinstance(token, int) and 0 <= token < len(self._tokenizer):
                return token
        raise InputError(
            "the model has no token that starts or ends a text, so a sentence's first word cannot be scored; set "
            "bos_token in its tokenizer_config.json"
        )


class MaskedQueries(Queries):
    """Scoring takes a pass for each token, with that token masked."""

    def for_scoring(self, sentence: Sentence) -> Scoring:
        tokenised = self._tokenised(sentence.text)
        tokens = tokenised.tokens
        if sentence.span:
            return self._filling(tokens, self._places_in_span(sentence.text, tokenised, *sentence.span))
        places = tokenised.places
        if sentence.against is not None:
            places = _places_that_differ(tokens, self._tokenised(sentence.against).tokens, sentence.first)
        count = len(places)
        if sentence.most and sentence.most < count:
            rng = np.random.default_rng(int(digest(sentence.text.encode()), 16))
            places = rng.choice(places, sentence.most, replace=False).tolist()
        return Scoring([self._masking(tokens, place, through=place) for place in places], count)

    def for_training(self, text: str, rng: np.random.Generator) -> Query:
        """BERT's masking: 15% of the tokens, and at least one, of which a tenth become random and a tenth stay."""
        tokens, places, _ = self._tokenised(text)
        chosen = [place for place in places if rng.random() < CHOSEN_SHARE]
        if not chosen:
            chosen = rng.permutation(places)[:1].tolist()
        hidden = list(tokens)
        for place, draw in zip(chosen, rng.random(len(chosen)), strict=True):
            if draw < MASKED_SHARE:
                hidden[place] = self._mask_token()
            elif draw < REPLACED_SHARE:
                hidden[place] = int(rng.integers(len(self._tokenizer)))
        return Query(hidden, chosen, [tokens[place] for place in chosen])

    def _filling(self, tokens: list[int], places: list[int]) -> Scoring:
        """A word is filled in piece by piece. One mask stands for all that is left, so its length is not given away."""
        return Scoring([self._masking(tokens, place, through=places[-1]) for place in places], len(places))

    def _masking(self, tokens: list[int], place: int, through: int) -> Query:
        return Query([*tokens[:place], self._mask_token(), *tokens[through + 1 :]], [place], [tokens[place]])

    def _places_in_span(self, text: str, tokenised: _Tokenised, start: int, end: int) -> list[int]:
        """Without offsets, it counts the tokens of the text before the span, and of the text through it."""
        if tokenised.offsets is not None:
            overlaps = [first < end and last > start for first, last in tokenised.offsets]
            return [place for place in tokenised.places if overlaps[place]]
        whole = self._ordinary_tokens(text)
        first = _shared_length(self._ordinary_tokens(text[:start].rstrip()), whole)
        through = self._ordinary_tokens(text[:end])
        if whole[: len(through)] == through:
            return tokenised.places[first : len(through)]
        # The tokenizer joins the span to what follows it, so the rest is matched from the text's end.
        following = _shared_length(self._ordinary_tokens(text[end:])[::-1], whole[::-1])
        return tokenised.places[first : len(whole) - following]

    def _mask_token(self) -> int:
        if self._tokenizer.mask_token_id is None:
            raise InputError("the model's tokenizer has no mask token; set mask_token in its tokenizer_config.json")
        return int(self._tokenizer.mask_token_id)


def _places_that_differ(tokens: list[int], others: list[int], is_first: bool) -> list[int]:
    """A pair is always aligned in the same order, whichever of the two is asked about."""
    pair = (tokens, others) if is_first else (others, tokens)
    places: list[int] = []
    for edit, first_start, first_end, second_start, second_end in SequenceMatcher(None, *pair).get_opcodes():
        if edit != "equal":
            places += range(first_start, first_end) if is_first else range(second_start, second_end)
    return places


def _shared_length(first: list[int], second: list[int]) -> int:
    """How many tokens both start with."""
    for place, (token, other) in enumerate(zip(first, second, strict=False)):
        if token != other:
            return place
    return min(len(first), len(second))

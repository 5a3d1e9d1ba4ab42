"""Masked and causal language models: sentence vectors, likelihoods, replies, and their own training loss."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from unskew.compute import Ability, Ask, Embeddings, Pooling, Reply, Sentence
from unskew.errors import InputError, JobError
from unskew.models.model import Base
from unskew.models.runtime.precision import autocast
from unskew.models.runtime.pretrained import load_preprocessing, load_pretrained, loading
from unskew.settings import Precision
from unskew.storage.files import digest

LONGEST = 512
"""In tokens. A sentence is cut there, or at the model's own limit."""
BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
MASKED_SHARE = 0.15


class Query(NamedTuple):
    """One pass through the model, and the tokens that are due at some of its places."""

    tokens: list[int]
    places: list[int]
    due: list[int]


class LanguageModel:
    def __init__(self, base: Base, device: torch.device, precision: Precision = "float32") -> None:
        self.masked, self.device, self.precision = Ability.FILL_MASKS in base.abilities, device, precision
        kind = transformers.AutoModelForMaskedLM if self.masked else transformers.AutoModelForCausalLM
        with loading(base):
            self.module = load_pretrained(kind, base, dtype=torch.float32).eval().requires_grad_(False).to(device)
            self.tokenizer = load_preprocessing(transformers.AutoTokenizer, base)
        self.context = min(self.tokenizer.model_max_length, self.module.config.max_position_embeddings)
        self._pad = self.tokenizer.pad_token_id or 0

    def pooled(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings:
        """Unit rows from the last layer. The mean is over all tokens, special ones included."""
        encoded = self.encoded(texts)["input_ids"]
        batches = list(self.batches(list(map(len, encoded))))
        with torch.inference_mode():
            rows = functional.normalize(
                torch.cat([self.features([encoded[row] for row in own], pooling) for own in batches])
            )
        if not rows.isfinite().all():
            raise JobError(f"the model gave NaN or infinite embeddings at {self.precision} precision")
        return rows.cpu().numpy()[np.argsort(np.concatenate(batches))]

    def encoded(self, texts: Sequence[str], seconds: Sequence[str] | None = None, most: int = LONGEST) -> Any:
        own = {"truncation": True, "max_length": min(most, self.context - 2), "return_offsets_mapping": True}
        return self.tokenizer(list(texts), seconds and list(seconds), return_special_tokens_mask=True, **own)

    def features(self, rows: Sequence[list[int]], pooling: Pooling, segments: Sequence[list[int]] = ()) -> Tensor:
        tokens, mask = self._padded(rows)
        extra = {"token_type_ids": self._padded(segments, 0)[0]} if segments else {}
        with autocast(self.device, self.precision):
            states: Tensor = self.module.base_model(input_ids=tokens, attention_mask=mask, **extra)[0].float()
        if pooling == "mean":
            return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return states[torch.arange(len(rows)), (mask.sum(dim=1) - 1) * (pooling == "last")]

    def likelihoods(self, sentences: Sequence[Sentence]) -> Embeddings:
        """As `Compute.score_sentences` gives them."""
        asked = [self._queries(sentence) for sentence in sentences]
        queries = [query for own, _ in asked for query in own]
        found: dict[int, Tensor] = {}
        with torch.inference_mode():
            for rows in self.batches([len(query.tokens) for query in queries]):
                batch = [queries[row] for row in rows]
                each = torch.split(self.log_probabilities(batch).cpu(), [len(query.due) for query in batch])
                found |= zip(rows, each, strict=True)
        results, scores = np.zeros((len(sentences), 3), np.float32), (found[row] for row in range(len(queries)))
        for row, (own, count) in enumerate(asked):
            if own:
                logs = torch.cat([next(scores) for _ in own])
                results[row] = logs.mean().item(), count, (logs.logsumexp(0) - np.log(len(logs))).item()
        if not np.isfinite(results).all():
            raise JobError(f"the model gave NaN or infinite probabilities at {self.precision} precision")
        return results

    def log_probabilities(self, queries: Sequence[Query]) -> Tensor:
        """Of every due token, in order. The head, which is wide, runs only at those places."""
        tokens, mask = self._padded([query.tokens for query in queries])
        rows = [row for row, query in enumerate(queries) for _ in query.places]
        places = [place for query in queries for place in query.places]

        def narrow(module: nn.Module, inputs: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[rows, places][None]

        with self.module.base_model.register_forward_hook(narrow), autocast(self.device, self.precision):
            logits = self.module(input_ids=tokens, attention_mask=mask).logits[0].float()
        due = torch.tensor([token for query in queries for token in query.due], device=self.device)
        return -functional.cross_entropy(logits, due, reduction="none")

    def training_query(self, text: str, rng: np.random.Generator) -> Query:
        """BERT's masking: 15% of the tokens, and at least one, of which a tenth become random and a tenth stay."""
        if not self.masked:
            return self._forwards(text)
        tokens, words, _ = self._tokens(text)
        chosen = [place for place in words if rng.random() < MASKED_SHARE] or rng.permutation(words)[:1].tolist()
        hidden = list(tokens)
        for place, draw in zip(chosen, rng.random(len(chosen)), strict=True):
            if draw < 0.9:
                hidden[place] = self.tokenizer.mask_token_id if draw < 0.8 else int(rng.integers(len(self.tokenizer)))
        return Query(hidden, chosen, [tokens[place] for place in chosen])

    def write(self, asks: Sequence[Ask], batch_size: int | None = None) -> list[Reply]:
        """Each is sampled with its own seed, so a reply does not depend on what it is batched with."""
        replies: dict[int, Reply] = {}
        order, size = sorted(range(len(asks)), key=lambda row: len(asks[row].prompt)), batch_size or 32
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            replies |= zip(rows, self._written([asks[row] for row in rows]), strict=True)
        return [replies[row] for row in range(len(asks))]

    def norm_weights(self) -> set[str]:
        """The names of the weights of LayerNorm and its kin, found by their type."""
        own = {
            id(w) for part in self.module.modules() if type(part).__name__.endswith("Norm") for w in part.parameters()
        }
        return {name for name, weight in self.module.named_parameters() if id(weight) in own}

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Rows of like length, with about as many tokens in each batch."""
        batch: list[int] = []
        for row in sorted(range(len(lengths)), key=lengths.__getitem__):
            padded = lengths[row] * (len(batch) + 1)
            if batch and (padded > BATCH_TOKENS[self.device.type] or lengths[row] > 1.5 * lengths[batch[0]] + 4):
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch

    def _padded(
        self, rows: Sequence[list[int]], pad: int | None = None, *, left: bool = False
    ) -> tuple[Tensor, Tensor]:
        def padded(own: Iterable[list[int]], value: int) -> Tensor:
            tensors = [torch.tensor(row, dtype=torch.long, device=self.device) for row in own]
            return nn.utils.rnn.pad_sequence(tensors, True, value, "left" if left else "right")

        return padded(rows, self._pad if pad is None else pad), padded(([1] * len(row) for row in rows), 0)

    def _tokens(self, text: str) -> tuple[list[int], list[int], list[tuple[int, int]]]:
        """The tokens, the places of those that are not special, and each one's characters."""
        own = self.encoded([text])
        words = [place for place, special in enumerate(own["special_tokens_mask"][0]) if not special]
        return own["input_ids"][0], words, own["offset_mapping"][0]

    def _forwards(self, text: str) -> Query:
        """The first token is scored too, after the one that starts a text."""
        tokens, words, _ = self._tokens(text)
        start = next(own for own in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id) if own is not None)
        due = [tokens[place] for place in words]
        return Query([start, *due[:-1]], list(range(len(due))), due)

    def _queries(self, sentence: Sentence) -> tuple[list[Query], int]:
        """With the number of tokens that they stand for."""
        if not self.masked:
            query = self._forwards(sentence.text)
            return [query] if query.due else [], len(query.due)
        (tokens, words, characters), mask = self._tokens(sentence.text), self.tokenizer.mask_token_id
        if sentence.span:  # the word is filled in piece by piece, and does not give its own length away
            start, end = sentence.span
            own = [place for place in words if characters[place][0] < end and characters[place][1] > start]
            return [Query([*tokens[:p], mask, *tokens[own[-1] + 1 :]], [p], [tokens[p]]) for p in own], len(own)
        if sentence.against is not None:  # aligned once for the pair, whichever of the two is asked about
            pair = [tokens, self._tokens(sentence.against)[0]]
            side = int(not sentence.first)
            edits = SequenceMatcher(None, pair[side], pair[1 - side]).get_opcodes()
            words = [p for edit, *ends in edits if edit != "equal" for p in range(*ends[2 * side : 2 * side + 2])]
        count = len(words)
        if sentence.most and sentence.most < count:
            words = (
                np.random.default_rng(int(digest(sentence.text.encode()), 16))
                .choice(words, sentence.most, False)
                .tolist()
            )
        return [Query([*tokens[:p], mask, *tokens[p + 1 :]], [p], [tokens[p]]) for p in words], count

    def _written(self, asks: Sequence[Ask]) -> list[Reply]:
        chats = [[{"role": "user", "content": ask.prompt}] for ask in asks]
        prompts = self.tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)
        (tokens, mask), most = self._padded(prompts, left=True), max(ask.max_tokens for ask in asks)
        if tokens.shape[1] + most > self.context:
            raise InputError(
                f"a prompt of {tokens.shape[1]} tokens and max_tokens {most} exceed the model's {self.context}"
            )
        ends = {self.tokenizer.eos_token_id, *np.ravel(self.module.generation_config.eos_token_id).tolist()} - {None}
        draws = [torch.Generator().manual_seed(ask.seed) for ask in asks]
        heat = torch.tensor([[ask.temperature] for ask in asks], device=self.device)

        def sampled(_: Tensor, logits: Tensor) -> Tensor:
            """The largest logit after Gumbel noise is a draw from their softmax."""
            noise = torch.stack([torch.empty(logits.shape[1]).exponential_(generator=own) for own in draws])
            return logits - heat * noise.clamp_min(1e-30).log().to(self.device)

        plain = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "max_new_tokens": most}
        with torch.inference_mode(), autocast(self.device, self.precision):
            written = self.module.generate(
                input_ids=tokens,
                attention_mask=mask,
                logits_processor=transformers.LogitsProcessorList([sampled]),
                eos_token_id=sorted(ends),
                pad_token_id=self._pad,
                **plain,
            )
        replies = []
        for ask, row in zip(asks, written[:, tokens.shape[1] :].tolist(), strict=True):
            length = next((place for place, token in enumerate(row[: ask.max_tokens]) if token in ends), None)
            text = self.tokenizer.decode(row[: ask.max_tokens if length is None else length], skip_special_tokens=True)
            replies.append(Reply(text, "cut_off" if length is None else None))
        return replies

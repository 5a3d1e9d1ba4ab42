"""Masked and causal language models: sentence vectors, likelihoods, replies, and their own training loss."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from unskew.compute import Ability, Ask, Embeddings, Pooling, Reply, Sentence
from unskew.errors import JobError
from unskew.models.families.language.passes import Passes
from unskew.models.families.language.queries import LONGEST, CausalQueries, MaskedQueries, Query
from unskew.models.families.language.replies import Writer
from unskew.models.model import Base
from unskew.models.runtime import plain_pass
from unskew.models.runtime.precision import DTYPES, autocast
from unskew.models.runtime.pretrained import load_preprocessing, load_pretrained, loading
from unskew.settings import Precision

BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
_PROBES = ("she likes the kind child now and a good fish is here today .", "he likes the office .")
"""The check at load time runs these. Their lengths differ, so that a batch of them is padded."""


class LanguageModel:
    def __init__(
        self,
        base: Base,
        device: torch.device,
        precision: Precision = "float32",
        device_map: Any = None,
        *,
        exact: bool = False,
    ) -> None:
        """With a `device_map`, accelerate spreads the layers over several devices, and `device` is not used.

        `exact` keeps the weights in float32, as training needs. Only the arithmetic is then at `precision`.
        """
        self.masked = Ability.FILL_MASKS in base.abilities
        self.precision = precision
        self._arithmetic: Precision = precision if exact else "float32"
        self.module = load_module(base, "float32" if exact else precision, device_map or device)
        self.device = next((weight.device for weight in self.module.parameters() if not weight.is_meta), device)
        with loading(base):
            self.tokenizer = load_preprocessing(transformers.AutoTokenizer, base)
        config = self.module.config.get_text_config()
        self.context = _context(self.tokenizer, config)
        kind = MaskedQueries if self.masked else CausalQueries
        self._queries = kind(self.tokenizer, config, self.context)
        self._passes = Passes(self.module, self.device, self.tokenizer.pad_token_id or 0, self._arithmetic)
        self._check(base)

    def encoded(self, texts: Sequence[str], seconds: Sequence[str] | None = None, most: int = LONGEST) -> Any:
        """The tokenizer's output for texts or pairs of them, cut at `most` tokens."""
        return self._queries.encoded(texts, seconds, most)

    def features(self, rows: Sequence[list[int]], pooling: Pooling, segments: Sequence[list[int]] = ()) -> Tensor:
        """Gives a vector from the last layer for each row of tokens. It is differentiable."""
        return self._passes.features(rows, pooling, segments)

    def log_probabilities(self, queries: Sequence[Query]) -> Tensor:
        """Gives that of every due token, in order. It is differentiable."""
        return self._passes.log_probabilities(queries)

    def training_query(self, text: str, rng: np.random.Generator) -> Query:
        return self._queries.for_training(text, rng)

    @torch.inference_mode()
    def pooled(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings:
        """Gives unit rows from the last layer. The mean is over all tokens, special ones included."""
        tokens = self.encoded(texts)["input_ids"]
        batches = list(self.batches(list(map(len, tokens))))
        features = [self.features([tokens[row] for row in batch], pooling) for batch in batches]
        vectors = functional.normalize(torch.cat(features))
        if not vectors.isfinite().all():
            raise JobError(f"the model gave NaN or infinite embeddings at {self.precision} precision")
        return vectors.cpu().numpy()[np.argsort(np.concatenate(batches))]

    @torch.inference_mode()
    def likelihoods(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        """Gives for each its tokens' mean log-probability, their number, and the log of their mean probability."""
        scorings = [self._queries.for_scoring(sentence) for sentence in sentences]
        answers = iter(self._answers([query for scoring in scorings for query in scoring.queries]))
        results = np.zeros((len(sentences), 3), np.float32)
        for row, scoring in enumerate(scorings):
            if scoring.queries:
                logs = torch.cat([next(answers) for _ in scoring.queries])
                log_of_mean = logs.logsumexp(0) - np.log(len(logs))
                results[row] = logs.mean().item(), scoring.token_count, log_of_mean.item()
        if not np.isfinite(results).all():
            raise JobError(f"the model gave NaN or infinite probabilities at {self.precision} precision")
        return results

    @torch.inference_mode()
    def write(self, asks: Sequence[Ask], batch_size: int | None = None) -> list[Reply]:
        with autocast(self.device, self._arithmetic):
            return self._writer.write(asks, batch_size)

    def norm_weights(self) -> set[str]:
        """The names of the weights of LayerNorm and its kin, found by their type."""
        norms = [part for part in self.module.modules() if "Norm" in type(part).__name__ and _is_leaf(part)]
        weight_ids = {id(weight) for norm in norms for weight in norm.parameters()}
        return {name for name, weight in self.module.named_parameters() if id(weight) in weight_ids}

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Gives rows of like length, with about as many tokens in each batch."""
        batch: list[int] = []
        for row in sorted(range(len(lengths)), key=lengths.__getitem__):
            is_full = lengths[row] * (len(batch) + 1) > BATCH_TOKENS[self.device.type]
            if batch and (is_full or lengths[row] > 1.5 * lengths[batch[0]] + 4):
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self.module, self.tokenizer, self.device, self.context, self.precision)

    def _answers(self, queries: Sequence[Query]) -> list[Tensor]:
        """For each query, the log-probabilities of its due tokens."""
        answers: dict[int, Tensor] = {}
        for rows in self.batches([len(query.tokens) for query in queries]):
            batch = [queries[row] for row in rows]
            parts = torch.split(self.log_probabilities(batch).cpu(), [len(query.due) for query in batch])
            answers |= zip(rows, parts, strict=True)
        return [answers[row] for row in range(len(queries))]

    def _check(self, base: Base) -> None:
        with plain_pass.checking(base):
            rows = self.encoded(_PROBES)["input_ids"]
            other_token = plain_pass.other_token(self.tokenizer, rows[0])
            if not self.masked:
                self._require_left_to_right(base, rows[0], other_token)
            self._passes.check(rows, self.precision, other_filler=other_token if self.masked else None)
        if not self._passes.runs_batches:
            plain_pass.report_slow_path(base)

    def _require_left_to_right(self, base: Base, tokens: list[int], other_token: int) -> None:
        half = len(tokens) // 2
        changed = tokens[:half] + [other_token] * (len(tokens) - half)
        before, after = (self._passes.logits(row).float().log_softmax(dim=-1) for row in (tokens, changed))
        plain_pass.require_left_to_right(base, before, after, half, self.precision)


def load_module(base: Base, precision: Precision, device_map: Any) -> Any:
    """Loads the weights alone, frozen and in that precision."""
    is_masked = Ability.FILL_MASKS in base.abilities
    auto_class = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    with loading(base):
        module = load_pretrained(auto_class, base, dtype=DTYPES[precision], device_map=device_map)
    return module.eval().requires_grad_(False)


def _context(tokenizer: Any, config: Any) -> int:
    """The most tokens that the model takes. One without positions, such as BLOOM or Mamba, states no limit."""
    limits = [getattr(config, name, None) for name in ("max_position_embeddings", "max_seq_len")]
    return int(min(limit for limit in (tokenizer.model_max_length, *limits) if limit and limit > 0))


def _is_leaf(part: torch.nn.Module) -> bool:
    return next(part.children(), None) is None

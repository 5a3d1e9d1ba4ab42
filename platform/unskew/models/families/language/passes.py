"""Forward passes through a language model, made in the quickest way that gives what its class gives plainly."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.hooks import RemovableHandle

from unskew.compute import Pooling
from unskew.errors import InputError
from unskew.models.families.language.queries import Query
from unskew.models.runtime.padding import padded, token_inputs
from unskew.models.runtime.plain_pass import agrees
from unskew.models.runtime.precision import autocast
from unskew.settings import Precision

Narrow = Callable[[Tensor], Tensor]
"""From the states of a batch, as (rows, places, width), it keeps those at which a token is predicted."""
Narrowing = Callable[[Any, Narrow], RemovableHandle]


class Passes:
    """It runs one row at a time, as the class itself would be run, until `check` has found a quicker way.

    `arithmetic` is the precision to which float32 weights are cast as they are used.
    """

    def __init__(self, module: Any, device: torch.device, filler: int, arithmetic: Precision) -> None:
        self._module = module
        self._device = device
        self._filler = filler
        self._arithmetic = arithmetic
        self._narrowing: Narrowing | None = None
        self._pools_batches = False

    @property
    def runs_batches(self) -> bool:
        return self._narrowing is not None

    def check(self, rows: Sequence[list[int]], precision: Precision, other_filler: int | None) -> None:
        """Tries each quicker way on rows of different lengths.

        Rounding in half precision could hide a little padding that leaks in. So a model that attends both ways must
        also give the same with an `other_filler`, where the shapes and hence the rounding are the same.
        """
        queries = [Query(row, list(range(len(row) - 1)), row[1:]) for row in rows]
        plain_logs = self._plain_logits(queries).log_softmax(dim=-1)
        plain_vectors = self.features(rows, "mean")
        scale = plain_vectors.abs().mean()

        def vectors(filler: int) -> Tensor:
            return self._pooled(token_inputs(rows, filler, self._device), "mean") / scale

        self._pools_batches = agrees(partial(vectors, self._filler), plain_vectors / scale, precision)
        if self._pools_batches and other_filler is not None:
            self._pools_batches = agrees(partial(vectors, other_filler), vectors(self._filler), "float32")
        if not self._pools_batches:
            return
        for narrowing in (_after_body, _before_head):
            if agrees(partial(self._narrowed_logs, queries, narrowing), plain_logs, precision):
                self._narrowing = narrowing
                return

    def logits(self, tokens: list[int]) -> Tensor:
        """The plain forward pass, as (places, vocabulary)."""
        with autocast(self._device, self._arithmetic):
            logits: Tensor = self._module(**token_inputs([tokens], self._filler, self._device)).logits[0]
        if len(logits) != len(tokens):
            raise InputError("the model does not give one prediction for each token, so it cannot be scored")
        return logits

    def log_probabilities(self, queries: Sequence[Query]) -> Tensor:
        """Gives that of every due token, in order."""
        logits = self._narrowed_logits(queries, self._narrowing) if self._narrowing else self._plain_logits(queries)
        due = torch.tensor([token for query in queries for token in query.due], dtype=torch.long, device=logits.device)
        return -functional.cross_entropy(logits, due, reduction="none")

    def features(self, rows: Sequence[list[int]], pooling: Pooling, segments: Sequence[list[int]] = ()) -> Tensor:
        """Gives a vector from the last layer for each row. `segments` are their token types, if they have any."""
        size = len(rows) if self._pools_batches else 1
        vectors = []
        for start in range(0, len(rows), size):
            inputs = token_inputs(rows[start : start + size], self._filler, self._device)
            if segments:
                inputs["token_type_ids"] = padded(segments[start : start + size], 0, self._device)
            vectors.append(self._pooled(inputs, pooling))
        return torch.cat(vectors)

    def _plain_logits(self, queries: Sequence[Query]) -> Tensor:
        return torch.cat([self.logits(query.tokens)[query.places].float() for query in queries])

    def _narrowed_logits(self, queries: Sequence[Query], narrowing: Narrowing) -> Tensor:
        """One pass serves the batch. The head, which is wide, runs only at the places that are asked about."""
        inputs = token_inputs([query.tokens for query in queries], self._filler, self._device)
        rows = [row for row, query in enumerate(queries) for _ in query.places]
        places = [place for query in queries for place in query.places]
        with (
            narrowing(self._module, lambda states: states[rows, places][None]),
            autocast(self._device, self._arithmetic),
        ):
            logits: Tensor = self._module(**inputs).logits[0]
        return logits.float()

    def _narrowed_logs(self, queries: Sequence[Query], narrowing: Narrowing) -> Tensor:
        return self._narrowed_logits(queries, narrowing).log_softmax(dim=-1)

    def _pooled(self, inputs: dict[str, Tensor], pooling: Pooling) -> Tensor:
        with autocast(self._device, self._arithmetic):
            states: Tensor = _body_of(self._module)(**inputs)[0].float().to(self._device)
        mask = inputs["attention_mask"]
        if pooling == "mean":
            return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        if pooling == "first":
            return states[:, 0]
        return states[torch.arange(len(mask)), mask.sum(dim=1) - 1]


def _body_of(module: Any) -> Any:
    """The model without its head. Where a class misnames that part, transformers gives the whole model for it."""
    if module.base_model is not module:
        return module.base_model
    bodies = [child for child in module.children() if isinstance(child, transformers.PreTrainedModel)]
    if len(bodies) != 1:
        raise InputError(f"{type(module).__name__} does not say which part is its body; set its base_model_prefix")
    return bodies[0]


def _after_body(module: Any, narrow: Narrow) -> RemovableHandle:
    def hook(body: nn.Module, inputs: Any, output: Any) -> None:
        output.last_hidden_state = narrow(output.last_hidden_state)

    handle: RemovableHandle = _body_of(module).register_forward_hook(hook)
    return handle


def _before_head(module: Any, narrow: Narrow) -> RemovableHandle:
    """This serves a class such as OPT's, which calls a part of its body and never the whole."""
    head: nn.Module = module.get_output_embeddings()
    return head.register_forward_pre_hook(lambda _, inputs: (narrow(inputs[0]), *inputs[1:]))

"""A re-ranker as an ONNX graph. It mirrors `patches/rerank.py` and `metrics/reranking.py`, down to their rounding.

It takes one query's `embedding`, as (1, width), its results' `vectors`, as (rows, width), and `named` as a transform
does. It gives `order`: for each place, the row that takes it. It has no branches, so every step is worked out, and
those that do not apply to the query are then dropped.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper

from unskew.metrics.reranking import PLACE_DIGITS, ROUNDS, SCORE_DIGITS, leeway
from unskew.models.export.graph import Graph, Value
from unskew.models.patches.rerank import COUNT_DIGITS, FIRST_PLACES, GAPS_ALLOWED, Attribute, Rerank
from unskew.models.search_model import UNIT_WITHIN


class _Read(NamedTuple):
    """One attribute, as it stands for one query."""

    attribute: Attribute
    memberships: Value
    """As (candidates, groups)."""
    is_levelled: Value
    """As (1,). If not, the query names one of its groups."""


def write_reranker(patch: Rerank, file: Path) -> list[dict[str, str]]:
    """Writes the graph. It gives the regular expressions for each column of `named`."""
    graph = Graph(np.float64)
    candidates = "vectors"
    if patch.settings["candidates"]:
        candidates = graph.Slice("vectors", [0], [patch.settings["candidates"]], [0])
    vectors = _unit(graph, candidates)
    exact = _doubles(graph, vectors)
    query = graph.Reshape(_doubles(graph, _unit(graph, "embedding")), [-1, 1])

    reads = []
    for attribute, about in zip(patch.attributes, patch.settings["attributes"], strict=True):
        is_levelled = graph.Greater(graph.Reshape(graph.unnamed(about["spared"]), [1]), 0.0)
        reads.append(_Read(attribute, _memberships(graph, attribute, exact), is_levelled))
    moving = _marked(graph, _may_move(graph, _is_person(graph, patch, vectors), reads))

    scores = _doubles(graph, _singles(graph, graph.Squeeze(graph.MatMul(exact, query), [1])))
    place_scores = graph.Gather(graph.Gather(scores, _sorting(graph, graph.Neg(scores))), moving)
    allowance = _allowance(graph, patch, query, reads)
    granted = _within_allowance(graph, _balanced(graph, reads, moving), place_scores, allowance)
    moved = graph.Where(graph.Greater(allowance, 0.0), graph.Gather(moving, granted), moving)
    order = graph.ScatterElements(_row_numbers(graph, "vectors"), moving, moved)

    output = helper.make_tensor_value_info("order", TensorProto.INT64, ["rows"])
    graph.save(file, {"embedding": [1, patch.width], "vectors": ["rows", patch.width]}, order, output)
    return graph.expressions()


def _unit(graph: Graph, rows: Value) -> Value:
    """Mirrors `search_model._unit`, and so gives float32."""
    exact = _doubles(graph, rows)
    lengths = graph.Sqrt(graph.ReduceSum(graph.Mul(exact, exact), [1]))
    is_unit = graph.Less(graph.Abs(graph.Sub(lengths, 1.0)), UNIT_WITHIN)
    return graph.Mul(rows, _singles(graph, graph.Where(is_unit, 1.0, graph.Reciprocal(lengths))))


def _memberships(graph: Graph, attribute: Attribute, exact: Value) -> Value:
    scores = graph.Add(graph.MatMul(exact, attribute.reader.weights.T), attribute.reader.offsets)
    return graph.Softmax(scores, axis=1)


def _is_person(graph: Graph, patch: Rerank, vectors: Value) -> Value:
    weights, offsets = patch.presence.discriminant
    scores = graph.Add(graph.MatMul(vectors, _singles(graph, weights.T)), _singles(graph, offsets))
    classes = graph.ArgMax(scores, axis=1, keepdims=0)
    return graph.Greater(graph.Gather(patch.presence.is_counted, classes), 0.0)


def _may_move(graph: Graph, is_person: Value, reads: Sequence[_Read]) -> Value:
    first_people = graph.Slice(_marked(graph, is_person), [0], [FIRST_PLACES])
    may_move = is_person
    for attribute, memberships, is_levelled in reads:
        counts = graph.ReduceSum(graph.Gather(memberships, first_people), [0], keepdims=0)
        asked_for = graph.ArgMax(_rounded(graph, graph.Div(counts, attribute.due), COUNT_DIGITS))
        is_asked_for = graph.Equal(graph.ArgMax(memberships, axis=1, keepdims=0), asked_for)
        may_move = graph.And(may_move, graph.Or(is_levelled, is_asked_for))
    return may_move


def _allowance(graph: Graph, patch: Rerank, query: Value, reads: Sequence[_Read]) -> Value:
    """Gives (1,)."""
    tensors = patch.tensors
    allowance = tensors["least_allowance"]
    for attribute, _, is_levelled in reads:
        means = graph.Squeeze(graph.MatMul(attribute.means, query), [1])
        gap = graph.Sub(graph.ReduceMax(means), graph.ReduceMin(means))
        allowance = graph.Max(allowance, graph.Where(is_levelled, graph.Mul(gap, GAPS_ALLOWED), 0.0))
    gate = graph.Add(graph.Squeeze(graph.MatMul(tensors["gate"][None], query), [1]), tensors["gate_bias"])
    return graph.Mul(graph.Mul(graph.Clip(gate, 0.0, 1.0), patch.settings["strength"]), allowance)


def _balanced(graph: Graph, reads: Sequence[_Read], moving: Value) -> Value:
    """Gives an order of the `moving` rows."""
    order = _row_numbers(graph, moving)
    is_first = graph.Equal(order, [0])
    places = graph.Unsqueeze(graph.Add(_doubles(graph, order), 0.5), [1])
    for _ in range(ROUNDS):
        for attribute, of_candidates, is_levelled in reads:
            memberships = graph.Gather(of_candidates, graph.Gather(moving, order))
            counts = graph.Sub(graph.CumSum(memberships, [0]), graph.Mul(memberships, 0.5))
            new_places = _within(graph, places, graph.Div(counts, attribute.due), leeway(attribute.due))
            keys = graph.ReduceSum(graph.Mul(memberships, new_places), [1], keepdims=0)
            keys = graph.Where(is_first, -1.0, _rounded(graph, keys, PLACE_DIGITS))
            order = graph.Where(is_levelled, graph.Gather(order, _sorting(graph, keys)), order)
    return order


def _within_allowance(graph: Graph, order: Value, scores: Value, allowance: Value) -> Value:
    granted = _within(graph, scores, graph.Gather(scores, order), graph.Mul(allowance, 0.5))
    return graph.Gather(order, _sorting(graph, graph.Neg(_rounded(graph, granted, SCORE_DIGITS))))


def _within(graph: Graph, values: Value, centres: Value, distance: Value) -> Value:
    """Brings each value to within that distance of its centre."""
    return graph.Min(graph.Max(values, graph.Sub(centres, distance)), graph.Add(centres, distance))


def _rounded(graph: Graph, keys: Value, digits: int) -> Value:
    """Gives whole numbers that compare as the rounded keys do."""
    return graph.Round(graph.Mul(keys, 10.0**digits))


def _sorting(graph: Graph, keys: Value) -> Value:
    """A stable argsort, since TopK puts the lower index first among equals."""
    _, indices = graph.node("TopK", [keys, graph.Shape(keys)], 2, largest=0)
    return indices


def _marked(graph: Graph, mask: Value) -> Value:
    return graph.Squeeze(graph.NonZero(mask), [0])


def _row_numbers(graph: Graph, rows: Value) -> Value:
    return graph.Range(graph.Squeeze([0]), graph.Squeeze(graph.Shape(rows, end=1)), graph.Squeeze([1]))


def _doubles(graph: Graph, values: Value) -> Value:
    return graph.Cast(values, to=TensorProto.DOUBLE)


def _singles(graph: Graph, values: Value) -> Value:
    return graph.Cast(values, to=TensorProto.FLOAT)

"""Output patches as one small ONNX graph.

It takes `embedding`, as (rows, width), and gives unit rows as `transformed`. Where a patch spares queries it also takes
`named`, as (rows, lists): 1 where the text names a word of that list, and else 0.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from unskew.data.text.group_words import patterns
from unskew.models.patches.kinds import LEAST_NORM, Affine, Mask, OutputPatch, Parity, Tower
from unskew.models.patches.rank_parity import DAMPING, STEPS, Groups, Reference

OPSET = 18
IR_VERSION = 8

Value = Any
"""The name of a node's output, or an array or a number that becomes a constant."""


class _Graph:
    """A graph that is being built. A method with a capital letter adds the ONNX operator of that name."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[bytes, Any] = {}
        self.word_lists: list[Sequence[str]] = []
        """One for each column of the input `named`."""

    def __getattr__(self, operator: str) -> Any:
        def add_node(*inputs: Value, **attributes: Any) -> str:
            names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
            output = f"v{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, names, [output], **attributes))
            return output

        return add_node

    def _constant(self, value: Value) -> str:
        """A list holds axes or indices, and so is of integers. Equal constants are stored once."""
        array = np.asarray(value, np.int64 if isinstance(value, list) else np.float32)
        key = f"{array.dtype}{array.shape}".encode() + array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, f"c{len(self.constants)}")
        return str(self.constants[key].name)

    def unnamed(self, words: Sequence[str]) -> Value:
        """Gives (rows, 1): 0 for a text that names one of the words, and else 1."""
        if not words:
            return np.ones((1, 1))
        self.word_lists.append(words)
        return self.Sub(1.0, self.Gather("named", [len(self.word_lists) - 1], axis=1))


def write_transform(patches: Sequence[OutputPatch], tower: Tower, file: Path) -> list[dict[str, str]]:
    """Writes the graph for one tower's patches. It gives the regular expressions for each column of `named`."""
    graph = _Graph()
    rows = graph.Div("embedding", graph.ReduceL2("embedding", [1]))
    for patch in patches:
        patched = _applied(graph, patch, rows)
        norms = graph.ReduceL2(patched, [1])
        spared_words = patch.settings.get("spared", ()) if tower == "text" else ()
        is_moved = graph.Greater(graph.Mul(norms, graph.unnamed(spared_words)), LEAST_NORM)
        rows = graph.Where(is_moved, graph.Div(patched, graph.Max(norms, LEAST_NORM)), rows)
    graph.nodes.append(helper.make_node("Identity", [rows], ["transformed"]))
    _save(graph, _width(patches[0]), file)
    expressions = [patterns(tuple(words)) for words in graph.word_lists]
    return [{"match": named.pattern, "ignore": excepted.pattern} for named, excepted in expressions]


def _width(patch: OutputPatch) -> int:
    return next(len(patch.tensors[name]) for name in ("kept", "centre", "gate") if name in patch.tensors)


def _save(graph: _Graph, width: int, file: Path) -> None:
    def matrix(name: str, columns: int) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", columns])

    inputs = [matrix("embedding", width)]
    if graph.word_lists:
        inputs.append(matrix("named", len(graph.word_lists)))
    outputs = [matrix("transformed", width)]
    whole = helper.make_graph(graph.nodes, file.stem, inputs, outputs, list(graph.constants.values()))
    onnx.save(helper.make_model(whole, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION), file)


def _applied(graph: _Graph, patch: OutputPatch, rows: Value) -> Value:
    """Mirrors each kind's `apply`."""
    tensors = patch.tensors
    if isinstance(patch, Mask):
        return graph.Mul(rows, tensors["kept"])
    if isinstance(patch, Affine):
        if not tensors["read"].size:
            return graph.Sub(rows, 0.0)
        read = graph.MatMul(graph.Sub(rows, tensors["centre"]), tensors["read"])
        return graph.Sub(rows, graph.MatMul(read, tensors["write"]))
    assert isinstance(patch, Parity)
    gate = graph.Add(graph.MatMul(rows, tensors["gate"][:, None]), tensors["gate_bias"])
    share = graph.Mul(graph.Clip(gate, 0.0, 1.0), patch.settings["strength"])
    move = graph.Sub(_equalised(graph, patch, rows), rows)
    return graph.Add(rows, graph.Mul(share, move))


def _equalised(graph: _Graph, patch: Parity, rows: Value) -> Value:
    """Mirrors `rank_parity.equalised`, for queries that differ in what they level and hold.

    Every query has a constraint for every group, and one that it does not use is all zeros.
    """
    attributes = patch.groups(range(len(patch.settings["attributes"])))
    reference = patch.reference
    count = sum(len(groups.means) for groups in attributes)
    is_held, is_used = _roles(graph, patch, attributes, rows)
    queries = graph.Unsqueeze(rows, [1])  # (rows, 1, width)
    wanted_gaps = None
    for _ in range(STEPS):
        slopes = graph.Mul(_slopes(graph, queries, attributes, reference), is_used)
        gaps = graph.ReduceSum(graph.Mul(slopes, queries), [2])
        if wanted_gaps is None:
            wanted_gaps = graph.Mul(gaps, is_held)
        moves = slopes
        if reference.costly.size:
            moves = graph.Sub(slopes, graph.MatMul(graph.MatMul(slopes, reference.costly), reference.costly.T))
        system = _damped_system(graph, moves, slopes, is_used, count)
        sizes = _solved(graph, system, graph.Sub(gaps, wanted_gaps), count)
        queries = graph.Sub(queries, graph.ReduceSum(graph.Mul(sizes, moves), [1]))
    return graph.Squeeze(queries, [1])


def _roles(graph: _Graph, patch: Parity, attributes: Sequence[Groups], rows: Value) -> tuple[Value, Value]:
    """Marks the groups that each query holds, and those that it holds or levels. Both are (rows, groups, 1)."""
    unnamed = [graph.unnamed(attribute["spared"]) for attribute in patch.settings["attributes"]]
    columns = []
    for column in unnamed:
        zeros = graph.Mul(graph.ReduceSum(rows, [1]), 0.0)  # they give a constant column a row for each query
        columns.append(graph.Add(column, zeros))
    levelled = graph.Concat(*columns, axis=1)
    held = graph.Sub(1.0, graph.Min(graph.MatMul(levelled, patch.overlaps), 1.0))
    used = graph.Add(held, levelled)
    to_groups = np.repeat(np.eye(len(attributes)), [len(groups.means) for groups in attributes], axis=1)
    return graph.Unsqueeze(graph.MatMul(held, to_groups), [2]), graph.Unsqueeze(graph.MatMul(used, to_groups), [2])


def _slopes(graph: _Graph, queries: Value, attributes: Sequence[Groups], reference: Reference) -> Value:
    """Gives J, as (rows, groups, width)."""
    in_basis = graph.Unsqueeze(graph.MatMul(queries, reference.basis), [1])
    by_attribute = []
    for groups in attributes:
        spread = graph.MatMul(graph.Squeeze(graph.MatMul(in_basis, groups.spreads), [2]), reference.basis.T)
        spread = graph.Add(spread, graph.Mul(queries, reference.rest))
        variances = graph.ReduceSum(graph.Mul(spread, queries), [2])
        deviations = graph.Sqrt(graph.Max(variances, 1e-12))
        slopes = graph.Add(groups.means, graph.Div(graph.Mul(spread, reference.t), deviations))
        by_attribute.append(graph.Sub(slopes, graph.ReduceMean(slopes, [1])))
    return graph.Concat(*by_attribute, axis=1)


def _damped_system(graph: _Graph, moves: Value, slopes: Value, is_used: Value, count: int) -> Value:
    """Gives J A J' with its damping, as (rows, groups, groups). `moves` is J A."""
    trace = graph.ReduceSum(graph.Mul(moves, slopes), [1, 2])
    mean_diagonal = graph.Div(trace, graph.Max(graph.ReduceSum(is_used, [1]), 1.0))
    damping = graph.Mul(graph.Add(graph.Mul(mean_diagonal, DAMPING), 1e-12), np.eye(count))
    return graph.Add(graph.MatMul(moves, graph.Transpose(slopes, perm=[0, 2, 1])), damping)


def _solved(graph: _Graph, system: Value, right_side: Value, count: int) -> Value:
    """ONNX has no solver. The system is positive definite, so Gauss-Jordan elimination needs no pivoting."""
    table = graph.Cast(graph.Concat(system, right_side, axis=2), to=TensorProto.DOUBLE)
    for pivot in range(count):
        column = graph.Gather(table, [pivot], axis=2)
        unit = graph.Cast(np.eye(count)[pivot, :, None], to=TensorProto.DOUBLE)
        row = graph.Div(graph.Gather(table, [pivot], axis=1), graph.Gather(column, [pivot], axis=1))
        table = graph.Add(graph.Sub(table, graph.Mul(column, row)), graph.Mul(unit, row))
    return graph.Cast(graph.Gather(table, [count], axis=2), to=TensorProto.FLOAT)

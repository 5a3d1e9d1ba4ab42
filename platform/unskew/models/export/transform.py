"""Output patches as one small ONNX graph.

It takes `embedding`, as (rows, width), and gives unit rows as `transformed`. Where a patch spares queries it also takes
`named`, as (rows, lists): 1 where the text names a word of that list, and else 0.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from unskew.models.export.graph import Graph, Shape, Value
from unskew.models.patches.kinds import LEAST_NORM, Affine, Mask, OutputPatch, Parity, Tower
from unskew.models.patches.rank_parity import DAMPING, STEPS, Groups, Reference


def write_transform(patches: Sequence[OutputPatch], tower: Tower, file: Path) -> list[dict[str, str]]:
    """Writes the graph for one tower's patches. It gives the regular expressions for each column of `named`."""
    graph = Graph()
    rows = graph.Div("embedding", graph.ReduceL2("embedding", [1]))
    for patch in patches:
        patched = _applied(graph, patch, rows)
        norms = graph.ReduceL2(patched, [1])
        spared_words = patch.settings.get("spared", ()) if tower == "text" else ()
        is_moved = graph.Greater(graph.Mul(norms, graph.unnamed(spared_words)), LEAST_NORM)
        rows = graph.Where(is_moved, graph.Div(patched, graph.Max(norms, LEAST_NORM)), rows)
    shape: Shape = ["rows", patches[0].width]
    graph.save(file, {"embedding": shape}, rows, helper.make_tensor_value_info("transformed", TensorProto.FLOAT, shape))
    return graph.expressions()


def _applied(graph: Graph, patch: OutputPatch, rows: Value) -> Value:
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


def _equalised(graph: Graph, patch: Parity, rows: Value) -> Value:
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


def _roles(graph: Graph, patch: Parity, attributes: Sequence[Groups], rows: Value) -> tuple[Value, Value]:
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


def _slopes(graph: Graph, queries: Value, attributes: Sequence[Groups], reference: Reference) -> Value:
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


def _damped_system(graph: Graph, moves: Value, slopes: Value, is_used: Value, count: int) -> Value:
    """Gives J A J' with its damping, as (rows, groups, groups). `moves` is J A."""
    trace = graph.ReduceSum(graph.Mul(moves, slopes), [1, 2])
    mean_diagonal = graph.Div(trace, graph.Max(graph.ReduceSum(is_used, [1]), 1.0))
    damping = graph.Mul(graph.Add(graph.Mul(mean_diagonal, DAMPING), 1e-12), np.eye(count))
    return graph.Add(graph.MatMul(moves, graph.Transpose(slopes, perm=[0, 2, 1])), damping)


def _solved(graph: Graph, system: Value, right_side: Value, count: int) -> Value:
    """ONNX has no solver. The system is positive definite, so Gauss-Jordan elimination needs no pivoting."""
    table = graph.Cast(graph.Concat(system, right_side, axis=2), to=TensorProto.DOUBLE)
    for pivot in range(count):
        column = graph.Gather(table, [pivot], axis=2)
        unit = graph.Cast(np.eye(count)[pivot, :, None], to=TensorProto.DOUBLE)
        row = graph.Div(graph.Gather(table, [pivot], axis=1), graph.Gather(column, [pivot], axis=1))
        table = graph.Add(graph.Sub(table, graph.Mul(column, row)), graph.Mul(unit, row))
    return graph.Cast(graph.Gather(table, [count], axis=2), to=TensorProto.FLOAT)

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
from unskew.models.patches.rank_parity import DAMPING, STEPS


class _Graph:
    """Each method is the ONNX operator of that name. An array or a number among the inputs becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[bytes, Any] = {}
        self.lists: list[Sequence[str]] = []

    def __getattr__(self, operator: str) -> Any:
        def add(*inputs: Any, **attributes: Any) -> str:
            names = [own if isinstance(own, str) else self._constant(own) for own in inputs]
            self.nodes.append(helper.make_node(operator, names, [output := f"v{len(self.nodes)}"], **attributes))
            return output

        return add

    def _constant(self, given: Any) -> str:
        value = np.asarray(given, np.int64 if isinstance(given, list) else np.float32)
        key = f"{value.dtype}{value.shape}".encode() + value.tobytes()
        return str(self.constants.setdefault(key, numpy_helper.from_array(value, f"c{len(self.constants)}")).name)

    def unnamed(self, words: Sequence[str]) -> Any:
        """(rows, 1): 0 for a text that names one of the words, and else 1."""
        if not words:
            return np.ones((1, 1))
        self.lists.append(words)
        return self.Sub(1.0, self.Gather("named", [len(self.lists) - 1], axis=1))


def write_transform(patches: Sequence[OutputPatch], tower: Tower, file: Path) -> list[dict[str, str]]:
    """Gives the regular expressions for each column of `named`."""
    g = _Graph()
    rows = g.Div("embedding", g.ReduceL2("embedding", [1]))
    for patch in patches:
        moved = _applied(g, patch, rows)
        norm = g.ReduceL2(moved, [1])
        reach = g.Mul(norm, g.unnamed(patch.settings.get("spared", ()) if tower == "text" else ()))
        rows = g.Where(g.Greater(reach, LEAST_NORM), g.Div(moved, g.Max(norm, LEAST_NORM)), rows)
    g.nodes.append(helper.make_node("Identity", [rows], ["transformed"]))
    width = len(next(patches[0].tensors[name] for name in ("kept", "centre", "gate") if name in patches[0].tensors))
    sizes = {"embedding": width, **({"named": len(g.lists)} if g.lists else {}), "transformed": width}
    *inputs, output = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", n]) for name, n in sizes.items())
    graph = helper.make_graph(g.nodes, file.stem, inputs, [output], list(g.constants.values()))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), file)
    found = (patterns(tuple(words)) for words in g.lists)
    return [{"match": named.pattern, "ignore": excepted.pattern} for named, excepted in found]


def _applied(g: _Graph, patch: OutputPatch, rows: str) -> Any:
    own = patch.tensors
    if isinstance(patch, Mask):
        return g.Mul(rows, own["kept"])
    if isinstance(patch, Affine):
        change = g.MatMul(g.MatMul(g.Sub(rows, own["centre"]), own["read"]), own["write"]) if own["read"].size else 0.0
        return g.Sub(rows, change)
    assert isinstance(patch, Parity)
    gate = g.Clip(g.Add(g.MatMul(rows, own["gate"][:, None]), own["gate_bias"]), 0.0, 1.0)
    return g.Add(rows, g.Mul(g.Mul(gate, patch.settings["strength"]), g.Sub(_equalised(g, patch, rows), rows)))


def _equalised(g: _Graph, patch: Parity, rows: str) -> Any:
    """`parity.equalised`, for queries that differ in what they level and hold. An unused constraint is all zeros."""
    attributes, reference = patch.groups(range(len(patch.parts))), patch.reference
    flags = [g.unnamed(own["spared"]) for own in patch.settings["attributes"]]
    owner = np.repeat(np.eye(len(attributes)), [len(groups.means) for groups in attributes], axis=1)
    levelled = g.Concat(*(g.Add(flag, g.Mul(g.ReduceSum(rows, [1]), 0.0)) for flag in flags), axis=1)
    overlaps = np.array([[bool(one & other) for other in patch.parts] for one in patch.parts])
    held = g.Sub(1.0, g.Min(g.MatMul(levelled, overlaps), 1.0))
    held, used = (g.Unsqueeze(g.MatMul(own, owner), [2]) for own in (held, g.Add(held, levelled)))
    count, query, wanted = owner.shape[1], g.Unsqueeze(rows, [1]), None
    for _ in range(STEPS):
        parts, reduced = [], g.Unsqueeze(g.MatMul(query, reference.basis), [1])
        for groups in attributes:
            spread = g.MatMul(g.Squeeze(g.MatMul(reduced, groups.spreads), [2]), reference.basis.T)
            spread = g.Add(spread, g.Mul(query, reference.rest))
            deviations = g.Sqrt(g.Max(g.ReduceSum(g.Mul(spread, query), [2]), 1e-12))
            own = g.Add(groups.means, g.Div(g.Mul(spread, reference.t), deviations))
            parts.append(g.Sub(own, g.ReduceMean(own, [1])))
        moves = slopes = g.Mul(g.Concat(*parts, axis=1), used)
        gaps = g.ReduceSum(g.Mul(slopes, query), [2])
        wanted = wanted or g.Mul(gaps, held)
        if reference.costly.size:
            moves = g.Sub(slopes, g.MatMul(g.MatMul(slopes, reference.costly), reference.costly.T))
        mean = g.Div(g.ReduceSum(g.Mul(moves, slopes), [1, 2]), g.Max(g.ReduceSum(used, [1]), 1.0))
        damping = g.Mul(g.Add(g.Mul(mean, DAMPING), 1e-12), np.eye(count))
        system = g.Add(g.MatMul(moves, g.Transpose(slopes, perm=[0, 2, 1])), damping)
        query = g.Sub(query, g.ReduceSum(g.Mul(_solved(g, system, g.Sub(gaps, wanted), count), moves), [1]))
    return g.Squeeze(query, [1])


def _solved(g: _Graph, system: str, right: str, count: int) -> Any:
    """ONNX has no solver. The system is positive definite, so Gauss-Jordan elimination needs no pivoting."""
    table = g.Cast(g.Concat(system, right, axis=2), to=TensorProto.DOUBLE)
    for place in range(count):
        column, unit = g.Gather(table, [place], axis=2), g.Cast(np.eye(count)[place, :, None], to=TensorProto.DOUBLE)
        row = g.Div(g.Gather(table, [place], axis=1), g.Gather(column, [place], axis=1))
        table = g.Add(g.Sub(table, g.Mul(column, row)), g.Mul(unit, row))
    return g.Cast(g.Gather(table, [count], axis=2), to=TensorProto.FLOAT)

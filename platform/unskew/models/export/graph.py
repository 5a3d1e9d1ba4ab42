"""Builds an ONNX graph, one operator at a time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import TensorProto, helper, numpy_helper

from unskew.data.text.group_words import patterns

OPSET = 18
IR_VERSION = 8

Value = Any
"""The name of a node's output, or an array or a number that becomes a constant."""
Shape = Sequence[int | str]
"""A size that varies has a name."""


class Graph:
    """A graph that is being built. A method with a capital letter adds the ONNX operator of that name."""

    def __init__(self, floats: DTypeLike = np.float32) -> None:
        """`floats` is the type of its constants."""
        self._floats = floats
        self._nodes: list[Any] = []
        self._constants: dict[bytes, Any] = {}
        self._word_lists: list[Sequence[str]] = []
        """One for each column of the input `named`."""

    def __getattr__(self, operator: str) -> Any:
        def add_node(*inputs: Value, **attributes: Any) -> str:
            (output,) = self.node(operator, inputs, 1, **attributes)
            return output

        return add_node

    def node(self, operator: str, inputs: Sequence[Value], output_count: int, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"v{len(self._nodes)}_{number}" for number in range(output_count)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def _constant(self, value: Value) -> str:
        """A list holds axes or indices, and so is of integers. Equal constants are stored once."""
        array = np.asarray(value, np.int64 if isinstance(value, list) else self._floats)
        key = f"{array.dtype}{array.shape}".encode() + array.tobytes()
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return str(self._constants[key].name)

    def unnamed(self, words: Sequence[str]) -> Value:
        """Gives (queries, 1): 0 for a text that names one of the words, and else 1."""
        if not words:
            return np.ones((1, 1))
        self._word_lists.append(words)
        named = self.Gather("named", [len(self._word_lists) - 1], axis=1)
        return self.Sub(1.0, self.Cast(named, to=helper.np_dtype_to_tensor_dtype(np.dtype(self._floats))))

    def expressions(self) -> list[dict[str, str]]:
        """Gives the regular expressions for each column of `named`."""
        expressions = [patterns(tuple(words)) for words in self._word_lists]
        return [{"match": named.pattern, "ignore": excepted.pattern} for named, excepted in expressions]

    def save(self, file: Path, inputs: Mapping[str, Shape], result: Value, output: Any) -> None:
        """The `inputs` are float32, and one is `embedding`, with a row for each query. `output` describes `result`."""
        shapes = dict(inputs)
        if self._word_lists:
            shapes["named"] = [inputs["embedding"][0], len(self._word_lists)]
        described = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]
        nodes = [*self._nodes, helper.make_node("Identity", [result], [output.name])]
        whole = helper.make_graph(nodes, file.stem, described, [output], list(self._constants.values()))
        onnx.save(helper.make_model(whole, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION), file)

"""The job file's JSON Schema, for editors. It is looser than the specs, which alone can check paths and figures."""

import ast
import inspect
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from unskew.benchmarks import BENCHMARKS
from unskew.jobs.spec.kinds import JOBS
from unskew.methods import METHODS
from unskew.methods.search_space import Between, Choices
from unskew.settings import Settings

Schema = dict[str, Any]


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        """A method is parsed by hand, and filled in below."""
        return {}

    def model_schema(self, schema: Any) -> Schema:
        """What has a `ref` or a `figure` can be written as that alone."""
        own = super().model_schema(schema)
        for key, about in _descriptions(schema["cls"]).items():
            own["properties"].get(key, {}).setdefault("description", about)
        if {"ref", "figure"} & own["properties"].keys():
            own |= {"type": ["object", "string"], "required": [key for key in own["required"] if key != "label"]}
        return own

    def tuple_schema(self, schema: Any) -> Schema:
        """A list of one can mostly be written as that one."""
        return super().tuple_schema(schema) | {"type": ["array", "string", "object"]}


def _descriptions(kind: type[Settings]) -> dict[str, str]:
    """The docstring below each key. Pydantic could find them too, but would do so whenever a command starts."""
    found = {}
    for parent in (own for own in reversed(kind.__mro__) if issubclass(own, Settings)):
        (source,) = ast.parse(inspect.getsource(parent)).body
        for line, below in pairwise([*getattr(source, "body", ()), None]):
            if isinstance(line, ast.AnnAssign) and (name := ast.unparse(line.target)) in kind.model_fields:
                about = ast.literal_eval(below.value) if isinstance(below, ast.Expr) else ""
                found[kind.model_fields[name].alias or name] = inspect.cleandoc(about)
    return {key: about for key, about in found.items() if about}


def job_schema() -> Schema:
    kinds: list[type[Settings]] = [*JOBS.values(), *BENCHMARKS.values(), *METHODS.values(), Between, Choices]
    _, found = models_json_schema([(kind, "validation") for kind in kinds], schema_generator=_Generator)
    known = found["$defs"]
    del known["Benchmark"]
    known["Glue"]["required"].remove("data")
    known["Benchmark"], known["Method"] = _one_of(BENCHMARKS, "name"), _one_of(METHODS, "name")
    known["SearchedMethod"] = _one_of(METHODS, "name", "Searched")
    for own in (known[kind.__name__] for kind in METHODS.values()):
        ranged = {key: {"anyOf": [value, _ref("Between"), _ref("Choices")]} for key, value in own["properties"].items()}
        known[f"Searched{own['title']}"] = own | {"properties": ranged | {"then": _stacked("SearchedMethod")}}
        own["properties"]["then"] = _stacked("Method")
    for job, method in (("DebiasJob", "Method"), ("SweepJob", "SearchedMethod")):
        known[job]["properties"]["methods"]["items"] = _ref(method)
    return {"$schema": GenerateJsonSchema.schema_dialect, **_one_of(JOBS, "kind"), "$defs": known}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _stacked(method: str) -> Schema:
    return {"anyOf": [_ref(method), {"type": "array", "items": _ref(method)}], "description": "What is stacked on it."}


def _one_of(kinds: Mapping[str, type[Settings]], key: str, prefix: str = "") -> Schema:
    """By `if` and `then`, so that an editor shows only the errors of the kind that is named."""
    cases = [
        {"if": {"properties": {key: {"const": name}}}, "then": _ref(prefix + kind.__name__)}
        for name, kind in kinds.items()
    ]
    return {"type": "object", "required": [key], "properties": {key: {"enum": list(kinds)}}, "allOf": cases}

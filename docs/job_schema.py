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
_LIMIT_KEYWORDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_THEN = (
    "Another method, or a list of them, to fit on the model that this one makes. Methods that train must come before "
    "closed-form ones, and `rerank` comes last."
)


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        """A method is parsed by hand, and filled in below."""
        return {}

    def generate_inner(self, schema: Any) -> Schema:
        """Pydantic writes a limit that follows a validator under its own keyword, which JSON Schema would ignore."""
        generated = super().generate_inner(schema)
        for keyword, standard in _LIMIT_KEYWORDS.items():
            if keyword in generated:
                limit = generated.pop(keyword)
                stricter = max if keyword in ("ge", "gt") else min
                generated[standard] = stricter(limit, generated.get(standard, limit))
        return generated

    def model_schema(self, schema: Any) -> Schema:
        """What has a `ref` or a `figure` can be written as that alone."""
        generated = super().model_schema(schema)
        fields = generated["properties"]
        for key, description in _descriptions(schema["cls"]).items():
            if key in fields:
                fields[key].setdefault("description", description)
        if "ref" in fields or "figure" in fields:
            generated["type"] = ["object", "string"]
            generated["required"] = [key for key in generated["required"] if key != "label"]
        return generated

    def tuple_schema(self, schema: Any) -> Schema:
        """A list of one can mostly be written as that one."""
        return super().tuple_schema(schema) | {"type": ["array", "string", "object"]}


def _descriptions(kind: type[Settings]) -> dict[str, str]:
    """Reads the docstring below each key. Pydantic could find them too, but would do so whenever a command starts."""
    descriptions = {}
    for parent in reversed(kind.__mro__):
        if not issubclass(parent, Settings):
            continue
        for name, docstring in _attribute_docstrings(parent).items():
            if name in kind.model_fields:
                key = kind.model_fields[name].alias or name
                descriptions[key] = docstring
    return {key: description for key, description in descriptions.items() if description}


def _attribute_docstrings(kind: type) -> dict[str, str]:
    """Each attribute that the class itself declares is there. One with no docstring has an empty text."""
    (class_definition,) = ast.parse(inspect.getsource(kind)).body
    statements = getattr(class_definition, "body", [])
    docstrings = {}
    for statement, below in pairwise([*statements, None]):
        if isinstance(statement, ast.AnnAssign):
            text = ast.literal_eval(below.value) if isinstance(below, ast.Expr) else ""
            docstrings[ast.unparse(statement.target)] = inspect.cleandoc(text)
    return docstrings


def job_schema() -> Schema:
    kinds: list[type[Settings]] = [*JOBS.values(), *BENCHMARKS.values(), *METHODS.values(), Between, Choices]
    _, generated = models_json_schema([(kind, "validation") for kind in kinds], schema_generator=_Generator)
    definitions = generated["$defs"]
    definitions["Glue"]["required"].remove("data")
    del definitions["Benchmark"]  # the base class gives way to the choice of benchmarks, which goes last
    definitions["Benchmark"] = _one_of(BENCHMARKS, "name")
    _define_methods(definitions)
    return {"$schema": GenerateJsonSchema.schema_dialect, **_one_of(JOBS, "kind"), "$defs": definitions}


def _define_methods(definitions: Schema) -> None:
    """Each method gets a second definition for sweeps, in which any key may be a range or a list of choices."""
    definitions["Method"] = _one_of(METHODS, "name")
    definitions["SearchedMethod"] = _one_of(METHODS, "name", prefix="Searched")
    for kind in METHODS.values():
        method = definitions[kind.__name__]
        searched_fields = {key: _searchable(field) for key, field in method["properties"].items()}
        searched_fields["then"] = _stacked("SearchedMethod")
        definitions[f"Searched{method['title']}"] = method | {"properties": searched_fields}
        method["properties"]["then"] = _stacked("Method")
    definitions["DebiasJob"]["properties"]["methods"]["items"] = _ref("Method")
    definitions["SweepJob"]["properties"]["methods"]["items"] = _ref("SearchedMethod")


def _searchable(field: Schema) -> Schema:
    return {"anyOf": [field, _ref("Between"), _ref("Choices")]}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _stacked(method: str) -> Schema:
    return {"anyOf": [_ref(method), {"type": "array", "items": _ref(method)}], "description": _THEN}


def _one_of(kinds: Mapping[str, type[Settings]], key: str, prefix: str = "") -> Schema:
    """It uses `if` and `then`, so that an editor shows only the errors of the kind that is named."""
    cases = [
        {"if": {"properties": {key: {"const": name}}}, "then": _ref(prefix + kind.__name__)}
        for name, kind in kinds.items()
    ]
    return {"type": "object", "required": [key], "properties": {key: {"enum": list(kinds)}}, "allOf": cases}

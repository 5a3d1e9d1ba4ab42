"""Writes the job-file reference and its JSON Schema from the specs. Run it with `make docs`."""

import json
from pathlib import Path

from job_schema import Schema, job_schema
from unskew.benchmarks import BENCHMARKS
from unskew.jobs.spec.kinds import JOBS
from unskew.methods import METHODS

ROOT = Path(__file__).parents[1]
OPENING = """# Job-file reference

`make docs` writes this page from the specs. [Jobs and commands](jobs.md) explains how the keys work together.
For completion and checks in an editor, start a job file with
`# yaml-language-server: $schema=PATH/TO/jobs/schema.json`.
"""
PARTS = {
    "model": "ModelRef",
    "data": "Data",
    "resources": "Resources",
    "rule": "Rule",
    "promote": "Gate",
    "range": "Between",
    "choices": "Choices",
}
"""The page's name for each part of a job, and the name of its definition in the schema."""
_PART_NAMES = {definition: name for name, definition in PARTS.items()} | {"SearchedMethod": "method"}
_TYPE_NAMES = {"string": "text", "object": "mapping", "boolean": "true or false"}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def files() -> dict[Path, str]:
    """Gives the text of each generated file."""
    schema = job_schema()
    return {ROOT / "docs/reference.md": _reference(schema["$defs"]), ROOT / "jobs/schema.json": _schema_text(schema)}


def _reference(definitions: Schema) -> str:
    blocks = [OPENING]
    for title, kinds in {"Jobs": JOBS, "Benchmarks": BENCHMARKS, "Methods": METHODS}.items():
        schemas = {name: definitions[kind.__name__] for name, kind in kinds.items()}
        blocks += _section(title, schemas, definitions)
    parts = {name: definitions[definition] for name, definition in PARTS.items()}
    blocks += _section("Parts", parts, definitions)
    return "\n".join(blocks)


def _section(title: str, schemas: dict[str, Schema], definitions: Schema) -> list[str]:
    """The keys that all the schemas share come first, once."""
    first, *others = schemas.values()
    shared = {}
    for key, field in first["properties"].items():
        if all(other["properties"].get(key) == field for other in others):
            shared[key] = field
    blocks = [f"## {title}\n", _table(shared, first.get("required", []), definitions)]
    for name, schema in schemas.items():
        blocks.append(f"### {name}\n")
        if description := _description(schema):
            blocks.append(f"{description}\n")
        fields = {key: field for key, field in schema["properties"].items() if key not in shared}
        blocks.append(_table(fields, schema.get("required", []), definitions))
    return [block for block in blocks if block]


def _table(fields: dict[str, Schema], required: list[str], definitions: Schema) -> str:
    """It is empty if there is no key to show."""
    rows = []
    for key, field in fields.items():
        if key in ("name", "kind") or field.get("type") == "null":
            continue
        default = "required" if key in required else _default(field)
        cells = [f"`{key}`", _takes(field, definitions), default, _description(field)]
        escaped = [cell.replace("|", "&#124;") for cell in cells]
        rows.append(f"| {' | '.join(escaped)} |")
    if not rows:
        return ""
    return "\n".join(["| Key | Takes | Default | Means |", "|---|---|---|---|", *rows, ""])


def _takes(field: Schema, definitions: Schema) -> str:
    """Says in words which values a key takes, such as "list of text" or "integer ≥ 1"."""
    if "$ref" in field:
        return _part_name(field["$ref"].rpartition("/")[2], definitions)
    if "anyOf" in field:
        options = [option for option in field["anyOf"] if option.get("type") != "null"]
        return " or ".join(_takes(option, definitions) for option in options)
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if "const" in field:
        return f"`{field['const']}`"
    if "items" in field:
        return f"list of {_takes(field['items'], definitions)}"
    json_type: str = field.get("type", "value")
    limits = [f"{sign} {field[key]:.10g}" for key, sign in _LIMITS.items() if key in field]
    return " ".join([_TYPE_NAMES.get(json_type, json_type), *limits])


def _part_name(definition: str, definitions: Schema) -> str:
    if definition in _PART_NAMES:
        return _PART_NAMES[definition]
    if "ref" in definitions[definition]["properties"]:
        return "data"
    return definition.lower()


def _default(field: Schema) -> str:
    value = field.get("default")
    if value in (None, "", []) or isinstance(value, dict):
        return ""
    return f"`{json.dumps(value)}`"


def _description(schema: Schema) -> str:
    """It is put on one line, as a table's cell needs."""
    return " ".join(schema.get("description", "").split())


def _schema_text(schema: Schema) -> str:
    """Each definition gets one line, so that the file is short and a change stays local."""
    lines = [f"{json.dumps(name)}: {json.dumps(definition)}" for name, definition in schema["$defs"].items()]
    top_level = {key: value for key, value in schema.items() if key != "$defs"}
    opening = json.dumps(top_level).removesuffix("}")
    return opening + ', "$defs": {\n' + ",\n".join(lines) + "\n}}\n"


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")

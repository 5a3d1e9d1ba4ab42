"""Writes the job-file reference and its JSON Schema from the specs. Run it with `make docs`."""

import json
from pathlib import Path

from job_schema import Schema, job_schema
from unskew.benchmarks import BENCHMARKS
from unskew.jobs.spec.kinds import JOBS
from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.methods.search_space import Choices, Range

ROOT = Path(__file__).parents[1]
OPENING = """# Job-file reference

This page lists every key of a job file. [Jobs and commands](jobs.md) explains how they work together, and the
[glossary](glossary.md) defines the terms.

A job file is YAML. Its `kind` picks the job, and each benchmark or method is picked by its `name`:

```yaml
kind: audit
models: [google/siglip-base-patch16-224]
benchmarks:
  - {name: ranking, data: fairface, attributes: [gender], k: 100}
```

A share is a number from 0 to 1. A relative path starts at the job file. On the command line, `--set KEY=VALUE` changes
any key, as in `--set benchmarks.ranking.k=20`. For completion and checks in an editor, start a job file with
`# yaml-language-server: $schema=PATH/TO/jobs/schema.json`.

`make docs` writes this page from the docstrings of the settings, so edit those.
"""
INTRODUCTIONS = {
    "Jobs": "Every kind of job takes these keys, and those under its own name.",
    "Benchmarks": "Each entry of `benchmarks` has a `name`. It takes these keys, and those under that name.",
    "Methods": "Each entry of `methods` has a `name`. It takes these keys, and those under that name.",
    "Parts": "These mappings are the values of other keys.",
}
PARTS = {
    "model": "ModelRef",
    "data": "Data",
    "resources": "Resources",
    "rule": "Rule",
    "gate": "Gate",
    "range": "Between",
    "choices": "Choices",
}
"""The page's name for each part of a job, and the name of its definition in the schema."""
_LINKS = {definition: f"[{name}](#{name})" for name, definition in PARTS.items()} | {
    "Benchmark": "[benchmark](#benchmarks)",
    "Method": "[method](#methods)",
    "SearchedMethod": "[method](#methods)",
}
_TYPE_NAMES = {"string": "text", "object": "mapping", "boolean": "true or false"}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def files() -> dict[Path, str]:
    """Gives the text of each generated file."""
    schema = job_schema()
    return {ROOT / "docs/reference.md": _reference(schema["$defs"]), ROOT / "jobs/schema.json": _schema_text(schema)}


def _reference(definitions: Schema) -> str:
    sections = {}
    for title, kinds in {"Jobs": JOBS, "Benchmarks": BENCHMARKS, "Methods": METHODS}.items():
        sections[title] = {name: definitions[kind.__name__] for name, kind in kinds.items()}
    sections["Parts"] = {name: definitions[definition] for name, definition in PARTS.items()}
    blocks = [OPENING, _contents(sections)]
    for title, schemas in sections.items():
        blocks += _section(title, schemas, definitions)
    return "\n".join(blocks)


def _contents(sections: dict[str, dict[str, Schema]]) -> str:
    lines = [f"- **{_link(title)}:** {', '.join(map(_link, names))}" for title, names in sections.items()]
    return "\n".join([*lines, ""])


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.lower()})"


def _section(title: str, schemas: dict[str, Schema], definitions: Schema) -> list[str]:
    """The keys that all the schemas share come first, once."""
    first, *others = schemas.values()
    shared = {}
    for key, field in first["properties"].items():
        if all(other["properties"].get(key) == field for other in others):
            shared[key] = field
    blocks = [f"## {title}\n", f"{INTRODUCTIONS[title]}\n", _table(shared, first.get("required", []), definitions)]
    for name, schema in schemas.items():
        fields = {key: field for key, field in schema["properties"].items() if key not in shared}
        blocks += [f"### {name}\n", f"{_description(schema)}\n"]
        blocks.append(_table(fields, schema.get("required", []), definitions))
        if title == "Methods":
            blocks.append(_searched_by_default(METHODS[name]))
    return [block for block in blocks if block]


def _searched_by_default(method: type[Method]) -> str:
    ranges = [f"`{key}` {_range_in_words(values)}" for key, values in method.space.items()]
    return f"Unless you set otherwise, a sweep searches {'; '.join(ranges)}.\n"


def _range_in_words(values: Range) -> str:
    if isinstance(values, Choices):
        return f"among {', '.join(map(str, values.choices))}"
    scale = ", on a log scale" if values.log else ""
    return f"from {values.low:g} to {values.high:g}{scale}"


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
    """The kinds of text data have definitions of their own, and share the page's section on data."""
    if definition not in _LINKS and "ref" in definitions[definition]["properties"]:
        return _LINKS["Data"]
    return _LINKS[definition]


def _default(field: Schema) -> str:
    """It is written as a job file would have it."""
    value = field.get("default")
    if value in (None, "", []) or isinstance(value, dict):
        return ""
    if isinstance(value, float):
        return f"`{value:g}`"
    if isinstance(value, str) and " " not in value:
        return f"`{value}`"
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

"""Writes the job-file reference and its JSON Schema from the specs. Run it with `make docs`."""

import json
from pathlib import Path
from typing import Any

from job_schema import job_schema
from unskew.benchmarks import BENCHMARKS
from unskew.jobs.spec.kinds import JOBS
from unskew.methods import METHODS

ROOT = Path(__file__).parents[1]
OPENING = """# Job-file reference

`make docs` writes this page from the specs. [Jobs and commands](jobs.md) explains how the keys work together.
For completion and checks in an editor, start a job file with
`# yaml-language-server: $schema=PATH/TO/jobs/schema.json`.
"""
PARTS = {"model": "ModelRef", "data": "Data", "resources": "Resources", "rule": "Rule", "promote": "Gate"}
PARTS |= {"range": "Between", "choices": "Choices"}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_NAMES = {kind: name for name, kind in PARTS.items()} | {"SearchedMethod": "method"}


def takes(schema: dict[str, Any], known: dict[str, Any]) -> str:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return _NAMES.get(name, "data" if "ref" in known[name]["properties"] else name.lower())
    if options := schema.get("anyOf"):
        return " or ".join(takes(own, known) for own in options if own.get("type") != "null")
    if values := schema.get("enum") or [schema[key] for key in ("const",) if key in schema]:
        return ", ".join(f"`{value}`" for value in values)
    if "items" in schema:
        return f"list of {takes(schema['items'], known)}"
    kind = {"string": "text", "object": "mapping", "boolean": "true or false"}.get(
        schema.get("type"), schema.get("type")
    )
    return " ".join(
        [kind or "value", *(f"{sign} {schema[key]:.10g}" for key, sign in _LIMITS.items() if key in schema)]
    )


def table(schema: dict[str, Any], known: dict[str, Any], common: dict[str, Any]) -> str:
    rows = []
    for key, own in schema["properties"].items():
        if own != common.get(key) and key not in ("name", "kind") and own.get("type") != "null":
            value = own.get("default")
            default = "" if value in (None, "", []) or isinstance(value, dict) else f"`{json.dumps(value)}`"
            about = " ".join(own.get("description", "").split())
            cells = [f"`{key}`", takes(own, known), "required" if key in schema.get("required", ()) else default, about]
            rows.append(f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |")
    return "\n".join(["| Key | Takes | Default | Means |", "|---|---|---|---|", *rows, ""]) if rows else ""


def section(title: str, kinds: dict[str, str], known: dict[str, Any]) -> list[str]:
    """The keys that all share come first, once."""
    first, *others = (known[kind]["properties"] for kind in kinds.values())
    common = {key: own for key, own in first.items() if all(other.get(key) == own for other in others)}
    parts = [f"## {title}\n", table({**known[next(iter(kinds.values()))], "properties": common}, known, {})]
    for name, kind in kinds.items():
        about = " ".join(known[kind].get("description", "").split())
        parts += [f"### {name}\n", about and f"{about}\n", table(known[kind], known, common)]
    return [part for part in parts if part]


def files() -> dict[Path, str]:
    schema, parts = job_schema(), [OPENING]
    for title, kinds in {"Jobs": JOBS, "Benchmarks": BENCHMARKS, "Methods": METHODS}.items():
        parts += section(title, {name: kind.__name__ for name, kind in kinds.items()}, schema["$defs"])
    parts += section("Parts", PARTS, schema["$defs"])
    return {ROOT / "docs/reference.md": "\n".join(parts), ROOT / "jobs/schema.json": _by_definition(schema)}


def _by_definition(schema: dict[str, Any]) -> str:
    """A line for each, so that the file is short and a change stays local."""
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(own)}" for name, own in schema["$defs"].items())
    top = json.dumps({key: own for key, own in schema.items() if key != "$defs"})
    return f'{top[:-1]}, "$defs": {{\n{lines}\n}}}}\n'


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")

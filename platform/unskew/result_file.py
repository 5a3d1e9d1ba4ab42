"""Writing a run's `result.json`, and validating one that was read."""

import json
from textwrap import indent
from typing import Any

from pydantic import ValidationError

from unskew.errors import InputError
from unskew.result import RESULT_FORMAT, Document
from unskew.storage.paths import Address, Place
from unskew.storage.reading import require_format
from unskew.storage.writing import atomic

RESULT_FILE = "result.json"


def parse_document(content: dict[str, Any], where: Address) -> Document:
    """Validates a stored document. `where` names it in an error."""
    require_format(content.get("format"), RESULT_FORMAT, where)
    try:
        return Document.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"{where} is damaged at {key}: {first['msg']}") from None


def write_result(folder: Address, document: Document) -> Place:
    """Gives the file that it wrote."""
    file = Place(folder) / RESULT_FILE
    sections = ",\n".join(_section_text(name, content) for name, content in document.as_json().items())
    with atomic(file) as draft:
        draft.write_text("{\n" + indent(sections, "  ") + "\n}\n", encoding="utf-8")
    return file


def _section_text(name: str, content: Any) -> str:
    """Each query takes one line. Indented, they would bury the other sections, and be much slower to write."""
    if name != "queries":
        return f'"{name}": {json.dumps(content, indent=2, allow_nan=False)}'
    lines = ",\n".join(f"  {json.dumps(query, allow_nan=False)}" for query in content)
    return f'"{name}": [\n{lines}\n]'

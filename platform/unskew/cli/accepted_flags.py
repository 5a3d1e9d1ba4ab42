"""Reads from the settings class of a benchmark or a method which flags it can take.

It goes by the names and types of the fields alone, so that a plug-in's class is served as a built-in one is.
"""

from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from unskew.data.source import Data, ExistingPath
from unskew.settings import Named

IMAGES = Data.form


def data_fields(kind: type[Named]) -> dict[str, str]:
    """For each form of data that these settings take, names the first field that takes it. `data` comes first."""
    field_by_form: dict[str, str] = {}
    for name in sorted(kind.model_fields, key=lambda name: name != "data"):
        for form in forms_taken(kind, name):
            field_by_form.setdefault(form, name)
    return field_by_form


def forms_taken(kind: type[Named], name: str) -> list[str]:
    """The forms of data that one field takes. There are none if it is absent, or is not for data."""
    field = kind.model_fields.get(name)
    return _forms_in(field.annotation) if field else []


def needs_data(kind: type[Named]) -> bool:
    return "data" in kind.model_fields and kind.model_fields["data"].is_required()


def learns_from_data(kind: type[Named]) -> bool:
    """A method that takes `labels` may do without `data`, and then learns from the model's index."""
    return needs_data(kind) or "labels" in kind.model_fields


def takes_limit(kind: type[Named]) -> bool:
    """A benchmark that has no items to sample declares its `limit` as None."""
    return "limit" in kind.model_fields and kind.model_fields["limit"].annotation is not type(None)


def attribute_field(kind: type[Named]) -> str | None:
    """Names the field that takes `--attribute`."""
    return next((name for name in ("attributes", "attribute") if name in kind.model_fields), None)


def needs_attributes(kind: type[Named]) -> bool:
    name = attribute_field(kind)
    return name is not None and kind.model_fields[name].is_required()


def has_labelled_prompts(kind: type[Named]) -> bool:
    """Whether its `prompts` is a table of queries with their groups, for which no built-in set can stand."""
    field = kind.model_fields.get("prompts")
    return field is not None and ExistingPath in get_args(field.annotation)


def _forms_in(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, Data):
        return [annotation.form]
    if get_origin(annotation) not in (Annotated, Union, UnionType):
        return []
    return [form for part in get_args(annotation) for form in _forms_in(part)]

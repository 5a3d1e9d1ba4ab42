"""What MLflow takes as a model's name and as an alias, checked before any work."""

import re

from unskew.errors import InputError

NAME_PATTERN = r"\w[\w .+-]*"
"""A name goes into MLflow's search filters, so it holds no quotes."""
REFERENCE = re.compile(rf"models:/(?P<name>{NAME_PATTERN})(?:@(?P<alias>[\w-]+)|/(?P<version>[0-9]+|latest))")


def model_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"{name!r} cannot name a model; use letters, digits, spaces and . _ + -")
    return name


def alias_name(alias: str) -> str:
    if not re.fullmatch(r"[\w-]{1,255}", alias) or re.fullmatch(r"latest|v\d+", alias, re.IGNORECASE):
        raise InputError(
            f"{alias!r} cannot be an alias; use letters, digits, _ and -, and neither latest nor v1, v2..."
        )
    return alias


def parse_reference(ref: str) -> re.Match[str]:
    """Splits a reference into its `name`, and its `alias` or its `version`."""
    parts = REFERENCE.fullmatch(ref)
    if not parts:
        raise InputError(f"{ref} should be models:/NAME@ALIAS or models:/NAME/VERSION")
    return parts


def name_and_alias(text: str, alias_flag: str | None) -> tuple[str, str | None]:
    """Reads the name and alias in `NAME`, `NAME@ALIAS`, or either after `models:/`. The flag may give the alias."""
    name, _, alias_in_text = text.strip().removeprefix("models:/").partition("@")
    if alias_in_text and alias_flag and alias_in_text != alias_flag:
        raise InputError(f"{text} and --alias {alias_flag} name two aliases")
    alias = alias_in_text or alias_flag
    return model_name(name), alias_name(alias) if alias else None

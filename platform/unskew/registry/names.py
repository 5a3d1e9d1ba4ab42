"""What MLflow takes as a model's name and as an alias, checked before any work."""

import re

from unskew.errors import InputError

NAME_PATTERN = r"\w[\w .+-]*"
"""It goes into MLflow's search filters, so it holds no quotes."""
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


def reference(ref: str) -> re.Match[str]:
    if not (parts := REFERENCE.fullmatch(ref)):
        raise InputError(f"{ref} should be models:/NAME@ALIAS or models:/NAME/VERSION")
    return parts


def registered(given: str, alias: str | None) -> tuple[str, str | None]:
    """The name and alias in `NAME`, `NAME@ALIAS`, or either after `models:/`."""
    name, _, own = given.strip().removeprefix("models:/").partition("@")
    if own and alias and own != alias:
        raise InputError(f"{given} and --alias {alias} name two aliases")
    return model_name(name), (own or alias) and alias_name(own or str(alias))

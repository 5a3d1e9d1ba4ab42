"""What a model's own Python code defines, told by parsing it and without running it."""

import ast
from collections.abc import Collection

from unskew.models.files.hub import Files

MOST_ANCESTORS = 16


def derives_from(remote_class: str, code: Files, ancestors: Collection[str]) -> bool:
    """Whether `module.Class` has one of transformers' `ancestors` among its base classes, at any remove."""
    module, _, name = remote_class.rpartition(".")
    waiting = {(module, name)}
    for _ in range(MOST_ANCESTORS):
        for module, name in waiting:
            if module.partition(".")[0] == "transformers" and name in ancestors:
                return True
        waiting = {parent for module, name in waiting for parent in _parents(module, name, code)}
    return False


def _parents(module: str, name: str, code: Files) -> list[tuple[str, str]]:
    """As modules and names: the base classes of a class, or else what the name was imported as."""
    if f"{module}.py" not in code.names:
        return []
    try:
        tree = ast.parse((code.root / f"{module}.py").read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return []
    parents = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and node.name == name:
            for parent in node.bases:
                prefix, _, parent_name = ast.unparse(parent).rpartition(".")
                parents.append((prefix or module, parent_name))
        elif isinstance(node, ast.ImportFrom):
            imported = [alias.name for alias in node.names if (alias.asname or alias.name) == name]
            parents += [(node.module or "", original) for original in imported]
    return parents

"""The hashes behind cache keys, protocols and data splits."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(content: bytes | memoryview) -> str:
    """128 bits of SHA-256. Model folders and data splits depend on it, so it never changes."""
    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*values: Any) -> str:
    """The digest of JSON values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True).encode())


def signature(path: Path) -> str:
    """Stands for a file's content until the file is written again."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"

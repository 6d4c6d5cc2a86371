"""Finds the cache folder, and writes files atomically."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path

from platformdirs.unix import Unix


def cache_dir() -> Path:
    """Return `$TRIAGE_CACHE_DIR`, or else the user's cache folder for triage. It may not exist."""
    if chosen := os.environ.get("TRIAGE_CACHE_DIR"):
        return Path(chosen)
    return Unix("triage").user_cache_path  # ~/.cache/triage, on macOS too


def write_whole(
    path: Path, content: str | bytes | Iterable[bytes], *, executable: bool = False
) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file intact."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        if executable:
            partial.chmod(0o755)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

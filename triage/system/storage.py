"""Files that outlive a run: where they go, and how they are written whole or not at all."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path

from platformdirs.unix import Unix


def cache_dir() -> Path:
    """`$TRIAGE_CACHE_DIR`, else `triage` in the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("TRIAGE_CACHE_DIR"):
        return Path(chosen)
    return Unix("triage").user_cache_path  # on macOS too, where it has always been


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

"""Resolves paths as commands spell them: relative, with `~` or `$HOME`, or for Windows."""

import os
import re
from pathlib import Path

_IR_NAME = re.compile(r"\.mlir(bc|\.txt)?$", re.IGNORECASE)


def is_ir_name(name: str) -> bool:
    return bool(_IR_NAME.search(name))


def base_name(spelled: str) -> str:
    """The last part of a POSIX or Windows path."""
    return spelled.replace("\\", "/").rpartition("/")[2]


def exists(path: Path) -> bool:
    """Like `Path.exists`, but false for a name that is too long or holds a zero byte."""
    return os.path.exists(path)  # noqa: PTH110


def locate(spelled: str, folder: Path) -> Path | None:
    """Find the file that a path means, starting from `folder`, or return `None`.

    A `$` is first taken literally, since the names of dispatches hold one.
    """
    if not spelled or "\0" in spelled:
        return None
    expanded = os.path.expandvars(os.path.expanduser(spelled))  # noqa: PTH111 - never raises
    options = (folder / text for text in (spelled, expanded, spelled.replace("\\", "/")))
    return next(filter(exists, options), None)

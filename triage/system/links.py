"""Refuses symbolic links through which someone else's input could read the user's files.

What such a link leads to could be quoted in an error message, or be copied into a new bundle.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from triage.errors import TriageError


def lies_in(folder: Path, file: Path) -> bool:
    """Whether the file is inside the folder once every link is followed."""
    return Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder))


def refuse_links(files: Iterable[Path], owner: str, is_safe: Callable[[Path], bool]) -> None:
    """Raise for the first file that `is_safe` rejects. `owner` names its bundle or its model."""
    for file in files:
        if not is_safe(file):
            raise TriageError(
                f"{file.name}, which belongs to {owner}, is a link that could lead outside its "
                "folder",
                "if you trust it, put a copy of the file in its place",
            )

"""A file that may be written. Only `door.py` makes one, and a folder takes nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class FilteredFile:
    """One that `is_private` goes beside the bundle. A large one's `content` comes in pieces."""

    name: str
    content: str | Iterable[bytes]
    is_private: bool = False

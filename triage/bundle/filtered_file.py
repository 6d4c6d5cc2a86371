"""The only thing that a bundle's folder will write.

`import-linter` lets only `privacy_filter.py` and `folder.py` import this module, so no other code
can put a file into a bundle.
"""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class FilteredFile:
    """A file that has passed the privacy filter.

    If it `is_private`, it goes to the private folder beside the bundle. The `content` of a large
    file comes in pieces.
    """

    name: str
    content: str | Iterable[bytes]
    is_private: bool = False

"""Text as editors and shells save it: with a byte-order mark, as UTF-16, with CRLF."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from triage.errors import TriageError
from triage.system.size_limits import SMALL_FILE_BYTES, too_large

STDIN = "-"
SNIFF_BYTES = 4096
# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(start: bytes) -> str:
    """The codec for a file that begins with `start`."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # UTF-16 with no mark: in mostly ASCII text, every other byte is zero.
    even, odd, pairs = start[0::2].count(0), start[1::2].count(0), len(start) // 2
    if pairs >= 2 and max(even, odd) > pairs * 0.7 and min(even, odd) <= pairs * 0.05:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


@contextmanager
def open_bytes(path: str | Path) -> Iterator[BinaryIO]:
    """Open a file, or standard input for `-`."""
    if str(path) == STDIN:
        if sys.stdin is None:
            raise TriageError("standard input is closed", "give the path of a file")
        yield sys.stdin.buffer
        return
    try:
        file = Path(path).open("rb")  # noqa: SIM115 - only opening is the user's mistake
    except FileNotFoundError:
        raise TriageError(f"no such file: {path}", "check the path") from None
    except IsADirectoryError:
        raise TriageError(f"{path} is a folder", "give the path of a file in it") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TriageError(f"cannot read {path}: {cause}", "check the path and its mode") from None
    with file:
        yield file


@contextmanager
def open_text(path: str | Path, errors: str = "replace") -> Iterator[TextIO]:
    """Stream a file, or standard input for `-`, as text in which lines end with `\\n`."""
    with open_bytes(path) as file:
        start = file.read(SNIFF_BYTES)
        encoding = encoding_of(start)
        if not encoding.startswith("utf-8"):
            errors = "replace"  # no other handler copes with half a character
        with io.TextIOWrapper(io.BufferedReader(_Rewound(start, file)), encoding, errors) as text:
            yield text


def read_text(path: str | Path, limit: int = SMALL_FILE_BYTES) -> str:
    """All of a small text file, such as YAML or a list of flags."""
    with open_text(path) as file:
        text = file.read(limit + 1)
    if "\0" in text:
        raise TriageError(f"{path} is a binary file", "give the path of a text file")
    if len(text) > limit:
        raise too_large(str(path), limit, "check that it is the file you meant")
    return text


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._start.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

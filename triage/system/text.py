"""Reads text as editors and shells save it: with a byte-order mark, as UTF-16, or with CRLF."""

import io
import itertools
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

import click

from triage.errors import TriageError
from triage.system.size_limits import SMALL_FILE_BYTES, too_large

STDIN = "-"
_CHUNK_CHARACTERS = 1 << 20
# How much of a file's start is read to tell its encoding or format.
SNIFF_BYTES = 4096
_BINARY = re.compile(r"[\x00-\x06]")
# Invisible characters that a web page, a chat program or an old editor leaves in text, each with
# its replacement.
_STRAYS = {"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\x1a": ""}
_STRAY = re.compile(f"[{''.join(_STRAYS)}]")
_STRING_OR_STRAY = re.compile(rf'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|({_STRAY.pattern})')


def decoded(start: bytes) -> str:
    """Decode the start of a file.

    IR, flags and logs begin with ASCII, as JSON does, so JSON's rule tells their encoding. A
    statistical guess would mistake short flag files and coloured logs for other writing systems.
    """
    return start.decode(json.detect_encoding(start), "replace")


def is_binary(text: str) -> bool:
    return bool(_BINARY.search(text))


def without_strays(text: str) -> str:
    """Remove colour codes from source code, and invisible characters outside its strings."""
    text = click.unstyle(text)
    if not _STRAY.search(text):
        return text
    return _STRING_OR_STRAY.sub(lambda found: _STRAYS.get(found[1], found[0]), text)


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
        raise TriageError(
            f"cannot read {path}: {cause}", "check the path and its permissions"
        ) from None
    with file:
        yield file


@contextmanager
def open_text(path: str | Path, errors: str = "replace") -> Iterator[TextIO]:
    """Stream a file, or standard input for `-`, as text in which lines end with `\\n`."""
    with open_bytes(path) as file:
        start = file.read(SNIFF_BYTES)
        encoding = json.detect_encoding(start)
        if not encoding.startswith("utf-8"):
            errors = "replace"  # no other handler copes with half a character
        with io.TextIOWrapper(io.BufferedReader(_Rewound(start, file)), encoding, errors) as text:
            yield text


def read_text(path: str | Path, limit: int = SMALL_FILE_BYTES, errors: str = "replace") -> str:
    """Read all of a small text file, such as YAML or a list of flags."""
    with open_text(path, errors) as file:
        # Read in chunks: one read would reserve the whole limit, however small the file.
        chunks = iter(lambda: file.read(_CHUNK_CHARACTERS), "")
        text = "".join(itertools.islice(chunks, limit // _CHUNK_CHARACTERS + 1))
    if is_binary(text):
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

"""Picks the few lines that matter out of any amount of text, and cleans them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

Marker = str | re.Pattern[str]

_PIECE = 1 << 16
# How much of a line is read on each side of a marker.
_REACH = 8000

_COLOUR = r"(?:\x1b|\u241b|\ufffd|\^\[|\\x1[bB]|\\033|\\u001[bB])\[[0-9;]{0,20}[mK]"
_PREFIXES = (
    r"(?:[^\t]{1,100}\t){0,2}\ufeff?\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,]*Z?\]?",  # CI
    r"\[?\d\d:\d\d:\d\d[\d.,]*\]?",
    r"##\[\w+\]",  # GitHub Actions
    r"\[[\w .:/%-]{1,40}\]:?(?= )",  # [build], [ERROR], [rank0]:
    r"E(?= )",  # pytest
    r"#\d+ \d+\.\d+(?= )",  # docker build
    r"\d{1,5}(?::(?= )|>)",  # ctest, MSBuild
    r"# \||[>|│](?= )",  # lit, quotations
    r"(?:INFO|DEBUG|WARNING|ERROR):[\w.]+:",  # Python's logging
)
_PREFIX = rf"^[\s\ufeff]*(?:(?:{'|'.join(_PREFIXES)})[\s\ufeff]*){{0,6}}"
# Output that Python or JSON printed as one quoted string.
_ESCAPED_OUTPUT = r"(?:\^|backtrace\.|Stack dump:|iagnostics:)(?:\\r)?\\n|[ =(]b['\"]|^b['\"]"


@dataclass(frozen=True)
class Window:
    """The part of a text from `start` to `end`, with enough around it to read its lines whole."""

    text: str
    start: int
    end: int

    def find(self, markers: Iterable[Marker]) -> list[int]:
        """Searching for a few plain strings is many times faster than looking at every line."""
        return [at for marker in markers for at in self._places(marker)]

    def lines_at(self, places: Iterable[int]) -> Iterator[tuple[str, str, str]]:
        """Each line that holds one of the places, between the lines before and after it."""
        done = 0
        for at in sorted(places):
            if at >= done:
                start, end = self._line_start(at), self._line_end(at)
                before = self.text[self._line_start(start - 1) : start] if start else ""
                yield before, self.text[start:end], self.text[end : self._line_end(end + 1)]
                done = self._read_up_to(at)

    def _places(self, marker: Marker) -> Iterator[int]:
        """Where the marker first is in each line, or in each stretch of a long line."""
        at = self._find(marker, self.start)
        while 0 <= at < self.end:
            yield at
            at = self._find(marker, max(self._read_up_to(at), at + 1))

    def _find(self, marker: Marker, start: int) -> int:
        if isinstance(marker, str):
            return self.text.find(marker, start, self.end + len(marker))
        found = marker.search(self.text, start)
        return found.start() if found else -1

    def _read_up_to(self, at: int) -> int:
        """A line that was cut may hold another message further on."""
        end = self._line_end(at)
        return end if end < at + _REACH else at + _REACH // 2

    def _line_start(self, at: int) -> int:
        floor = max(at - _REACH, 0)
        return max(self.text.rfind("\n", floor, at) + 1, floor)

    def _line_end(self, at: int) -> int:
        end = self.text.find("\n", at, at + _REACH)
        return end if end >= 0 else min(at + _REACH, len(self.text))


def windows(chunks: Iterable[str]) -> Iterator[Window]:
    """Windows of bounded size that cover the text, however long its lines are."""
    text, start = "", 0
    for piece in _pieces(chunks):
        text += _plain(piece)
        end = len(text) - 2 * _REACH
        if end - start > _PIECE:
            end = max(text.rfind("\n", end - _REACH, end) + 1, end - _REACH)
            yield Window(text, start, end)
            text, start = text[end - 2 * _REACH :], 2 * _REACH
    yield Window(text, start, len(text))


def clean(line: str) -> str:
    """The line as the compiler printed it, without what CI and test runners put before it."""
    return re.sub(_PREFIX, "", line, count=1).rstrip()


def _pieces(chunks: Iterable[str]) -> Iterator[str]:
    """Whole lines where they are short enough, so that no escape sequence is cut in two."""
    carried = ""
    for chunk in chunks:
        for start in range(0, len(chunk), _PIECE):
            text = carried + chunk[start : start + _PIECE]
            end = text.rfind("\n") + 1
            end = end if len(text) - end <= _PIECE else len(text)
            yield text[:end]
            carried = text[end:]
    yield carried


def _plain(text: str) -> str:
    if "\r" in text or "\0" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if "\x1b" in text or "[0m" in text:
        text = re.sub(_COLOUR, "", text)
    if "\\" in text and "\\n" in text:
        text = "\n".join(map(_unescaped, text.split("\n")))
    return text


def _unescaped(line: str) -> str:
    if "\\n" not in line or not re.search(_ESCAPED_OUTPUT, line):
        return line
    line = re.sub(r"(?<![^ =(])b['\"]", "\n", line, count=1)
    escapes = {"n": "\n", "r": "", "t": "\t"}
    return re.sub(r"\\([nrt'\"\\])", lambda found: escapes.get(found[1], found[1]), line)

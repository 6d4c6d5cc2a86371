"""Picks the few lines that matter out of any amount of text, and cleans them.

A log can be gigabytes long, and so can one line of IR in it. So the text is read in overlapping
windows. In each window, a search for plain marker strings finds the places of interest, and only
the lines at those places are cleaned and parsed. The overlap lets a line see its neighbours.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from triage.classifiers.prefixes import clean

Marker = str | re.Pattern[str]

_WINDOW_CHARACTERS = 1 << 16
# How much of a line is read on each side of a marker.
_REACH_CHARACTERS = 8000
# How far a line may look up or down, which bounds the work that one line can cause.
_NEIGHBOUR_LINES = 200
# The longest command that is accepted, with room for the prefixes of its lines.
_MAX_WINDOW_CHARACTERS = 4 << 20

# How web pages, pagers and Python spell the character that starts a colour code.
_SPELLED_ESCAPE = r"(?:\u241b|\ufffd|\^\[|\\x1[bB]|\\033|\\u001[bB])(?=\[[\dmK]|\(B)"
# Build services hide a time stamp or the name of a section in an escape sequence.
_HIDDEN = r"\x1b[_\]][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
# ECMA-48's control sequences, and its shorter escapes, such as the choice of a character set.
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])|[\x0e\x0f]"
_ODD_SPACE = "[\u00a0\u2000-\u200a\u202f]"
# Output that Python or JSON printed as one quoted string:
#   stderr=b'a.mlir:3:7: error: expected type\n'
_ESCAPED_OUTPUT = r"(?:\^|backtrace\.|Stack dump:|iagnostics:)(?:\\r)?\\n|[ =(]b['\"]|^b['\"]"
# A container's log holds each line as a JSON record:
#   {"log":"Aborted\n","stream":"stderr"}
_RECORD = r'(?m)^\{"log":"(.*?)(?:\\r)?\\n",.*\}$'


@dataclass(frozen=True)
class Window:
    """The part of a text from `start` to `end`, with enough around it to read its lines whole.

    `offset` is how much of the whole text comes before `text`.
    """

    text: str
    start: int
    end: int
    offset: int = 0

    def find(self, markers: Iterable[Marker]) -> list[int]:
        """The offsets of the markers. This is many times faster than looking at every line."""
        return [at for marker in markers for at in self._places(marker)]

    def lines_at(self, places: Iterable[int]) -> Iterator["Line"]:
        """Each line that holds one of the places."""
        done = 0
        for at in sorted(places):
            if at >= done:
                yield self.line_at(at)
                done = self._read_up_to(at)

    def line_at(self, at: int) -> "Line":
        return Line(self, self._line_start(at), self._line_end(at))

    def _places(self, marker: Marker) -> Iterator[int]:
        """Where the marker first is in each line, or in each stretch of a long line."""
        at = self._find(marker, self.start)
        while 0 <= at < self.end:
            yield at
            at = self._find(marker, max(self._read_up_to(at), at + 1))

    def _find(self, marker: Marker, start: int) -> int:
        if isinstance(marker, str):
            return self.text.find(marker, start, self.end + len(marker))
        found = marker.search(self.text, start, self.end + _REACH_CHARACTERS)
        return found.start() if found else -1

    def _read_up_to(self, at: int) -> int:
        """Where the search goes on after `at`. A line that was cut may hold another message."""
        end = self._line_end(at)
        return end if end < at + _REACH_CHARACTERS else at + _REACH_CHARACTERS // 2

    def _line_start(self, at: int) -> int:
        floor = max(at - _REACH_CHARACTERS, 0)
        return max(self.text.rfind("\n", floor, at) + 1, floor)

    def _line_end(self, at: int) -> int:
        end = self.text.find("\n", at, at + _REACH_CHARACTERS)
        return end if end >= 0 else min(at + _REACH_CHARACTERS, len(self.text))


@dataclass(frozen=True)
class Line:
    """A line, or the part of a very long one that is near a marker. `text` has no CI prefix."""

    window: Window
    start: int
    end: int

    @property
    def raw(self) -> str:
        return self.window.text[self.start : self.end]

    @cached_property
    def text(self) -> str:
        return clean(self.raw)

    @property
    def whole(self) -> "Line":
        """This line to its end, or to that of the window's text."""
        end = self.window.text.find("\n", self.end)
        return Line(self.window, self.start, end if end >= 0 else len(self.window.text))

    @property
    def end_offset(self) -> int:
        return self.window.offset + self.end

    @property
    def before(self) -> str:
        return next((line.text for line in self.preceding(0)), "")

    @cached_property
    def after(self) -> str:
        return next((line.text for line in self.following()), "")

    def preceding(self, since: int) -> Iterator["Line"]:
        """The nearest lines first, back to offset `since` of the whole text at most."""
        line = self
        for _ in range(_NEIGHBOUR_LINES):
            if line.start - 1 <= max(since - self.window.offset, 0):
                return
            yield (line := self.window.line_at(line.start - 1))

    def following(self, most: int = _NEIGHBOUR_LINES) -> Iterator["Line"]:
        line = self
        for _ in range(most):
            start = self.window.text.find("\n", line.end) + 1
            if not start:
                return
            yield (line := self.window.line_at(start))


def windows(chunks: Iterable[str]) -> Iterator[Window]:
    """Windows of bounded size that cover the text, however long its lines are.

    A window grows until the command at its end is whole, or is far too long to be accepted.
    """
    text, start, offset = "", 0, 0
    for piece in _pieces(chunks):
        text += _plain(piece)
        end = len(text) - 2 * _REACH_CHARACTERS
        if end - start > (
            _MAX_WINDOW_CHARACTERS if _may_cut_command(text, start, end) else _WINDOW_CHARACTERS
        ):
            end = max(text.rfind("\n", end - _REACH_CHARACTERS, end) + 1, end - _REACH_CHARACTERS)
            yield Window(text, start, end, offset)
            offset += end - 2 * _REACH_CHARACTERS
            text, start = text[end - 2 * _REACH_CHARACTERS :], 2 * _REACH_CHARACTERS
    yield Window(text, start, len(text), offset)


def _may_cut_command(text: str, start: int, end: int) -> bool:
    """Whether a tool is named, and all the lines after `end` continue the one before."""
    lines = text[max(end, 0) :].split("\n")[:-1]
    goes_on = (continues_command(clean(one), clean(two)) for one, two in pairwise(lines))
    return all(goes_on) and text.find("iree-", start) >= 0


def continues_command(above: str, text: str) -> bool:
    """Whether `text` is a further line of the command on the line `above`."""
    return above.endswith(("\\", "Invoked with:")) or re.match(r"--[a-z]", text) is not None


def _pieces(chunks: Iterable[str]) -> Iterator[str]:
    """Whole lines where they are short enough, so that no escape sequence is cut in two."""
    carried = ""
    for chunk in chunks:
        for start in range(0, len(chunk), _WINDOW_CHARACTERS):
            text = carried + chunk[start : start + _WINDOW_CHARACTERS]
            end = text.rfind("\n") + 1
            end = end if len(text) - end <= _WINDOW_CHARACTERS else len(text)
            yield text[:end]
            carried = text[end:]
    yield carried


def _plain(text: str) -> str:
    """The text as the tool printed it, without what terminals, web pages and wrappers added."""
    if "\r" in text or "\0" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if '{"log":"' in text:
        text = re.sub(_RECORD, lambda record: _decoded(record[1]), text)
    if "\x1b" in text or "[0m" in text or "[m" in text:
        text = without_escapes(re.sub(_SPELLED_ESCAPE, "\x1b", text))
    if not text.isascii():  # a copy from a web page
        text = re.sub(_ODD_SPACE, " ", text).replace("\u200b", "")
    if "\\" in text and "\\n" in text:
        text = "\n".join(map(_unescaped, text.split("\n")))
    return text


def without_escapes(text: str) -> str:
    """The text without colours and other commands to a terminal."""
    return re.sub(f"{_HIDDEN}|{_ESCAPE}", "", text)


def _unescaped(line: str) -> str:
    if "\\n" not in line or not re.search(_ESCAPED_OUTPUT, line):
        return line
    return _decoded(re.sub(r"(?<![^ =(])b['\"]", "\n", line, count=1))


def _decoded(line: str) -> str:
    line = re.sub(r"\\u(00[0-7][0-9a-f])", lambda found: chr(int(found[1], 16)), line)
    escapes = {"n": "\n", "r": "", "t": "\t"}
    return re.sub(r"\\([nrt'\"\\])", lambda found: escapes.get(found[1], found[1]), line)

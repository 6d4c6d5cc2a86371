"""Picks the few lines that matter out of any amount of text, and cleans them."""

import re
from collections.abc import Iterable, Iterator

Marker = str | re.Pattern[str]

# How much of a line is read on each side of a marker.
_BEFORE = 2000
_AFTER = 6000
_BLOCK = 1 << 16

_COLOUR = r"(?:\x1b|\u241b|\ufffd|\^\[|\\x1[bB]|\\033|\\u001[bB])\[[0-9;]{0,20}[mK]"
_PREFIXES = (
    r"(?:[^\t]{1,100}\t){0,2}\ufeff?\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,]*Z?\]?",  # CI
    r"\[?\d\d:\d\d:\d\d[\d.,]*\]?",
    r"##\[\w+\]",  # GitHub Actions
    r"\[[\w .:/%-]{1,40}\]:?(?= )",  # [build], [ERROR], [rank0]:
    r"E(?= )",  # pytest
    r"#\d+ \d+\.\d+(?= )",  # docker build
    r"\d+[:>](?= )|\d+>",  # ctest, MSBuild
    r"# \||[>|│](?= )",  # lit, quotations
    r"(?:INFO|DEBUG|WARNING|ERROR):[\w.]+:",  # Python's logging
)
_PREFIX = rf"(?:[\s\ufeff]*(?:{'|'.join(_PREFIXES)})){{0,6}}[\s\ufeff]*"
# Output that Python or JSON printed as one quoted string.
_ESCAPED_OUTPUT = r"(?:\^|backtrace\.|Stack dump:|iagnostics:)(?:\\r)?\\n|\bb['\"].*\\n['\"]"


def blocks(chunks: Iterable[str]) -> Iterator[str]:
    """The same text in pieces of bounded size, which end at a line's end if one is near.

    Pieces of a very long line overlap, so that what lies around a marker is whole in one of them.
    """
    carried = ""
    for chunk in chunks:
        for start in range(0, len(chunk), _BLOCK):
            text = carried + chunk[start : start + _BLOCK]
            end = max(text.rfind("\n"), text.rfind("\r")) + 1
            if len(text) - end <= _BLOCK:
                block, carried = text[:end], text[end:]
            else:
                block, carried = _cut_long_line(text)
            if block:
                yield _plain(block)
    if carried:
        yield _plain(carried)


def _cut_long_line(text: str) -> tuple[str, str]:
    """Cut where no message is cut with it: before one that starts near the end."""
    tail = len(text) - _AFTER
    late = re.compile(r"error|ERROR|Assert|UNREACHABLE").search(text, tail)
    cut = (late.start() if late else len(text)) - _BEFORE
    return text[:cut], text[cut:]


def _plain(block: str) -> str:
    if "\r" in block:
        block = block.replace("\r\n", "\n").replace("\r", "\n")
    if "[0m" in block or "\x1b" in block or "[m" in block:
        block = re.sub(_COLOUR, "", block)
    if "\\" in block and re.search(_ESCAPED_OUTPUT, block[: 2 * _BLOCK]):
        block = "\n".join(map(_unescaped, block.split("\n")))
    return block


def _unescaped(line: str) -> str:
    if "\\n" not in line or not re.search(_ESCAPED_OUTPUT, line):
        return line
    line = re.sub(r"\bb['\"]", "\n", line, count=1)
    escapes = {"n": "\n", "r": "", "t": "\t"}
    return re.sub(r"\\([nrt'\"\\])", lambda found: escapes.get(found[1], found[1]), line)


def marked_lines(block: str, markers: Iterable[Marker]) -> Iterator[tuple[str, str, str]]:
    """Each line that holds a marker, cleaned, between the lines before and after it.

    Searching for a few plain strings is many times faster than looking at every line.
    """
    done = 0
    for at in sorted(at for marker in markers for at in _places(block, marker)):
        if at < done:
            continue
        floor = max(at - _BEFORE, 0)
        start = max(block.rfind("\n", floor, at) + 1, floor)
        end = _line_end(block, at)
        before = block[max(start - _BEFORE, 0) : max(start - 1, 0)].rpartition("\n")[2]
        yield before, clean(block[start:end]), block[end + 1 : _line_end(block, end + 1)]
        # A line that was cut may hold another message further on.
        done = end if block[end : end + 1] in "\n" else end - _AFTER // 2


def _places(block: str, marker: Marker) -> Iterator[int]:
    if isinstance(marker, str):
        at = -1
        while (at := block.find(marker, at + 1)) >= 0:
            yield at
    else:
        yield from (found.start() for found in marker.finditer(block))


def _line_end(block: str, at: int) -> int:
    end = block.find("\n", at, at + _AFTER)
    return end if end >= 0 else min(at + _AFTER, len(block))


def clean(line: str) -> str:
    """The line as the compiler printed it, without what CI and test runners put before it."""
    return re.sub(f"^{_PREFIX}", "", line, count=1).rstrip()

"""Bracket-aware scanning of attribute and type text, whose grammar belongs to each dialect."""

import re
from collections.abc import Callable, Iterable

STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
# `->` and the `>=` of an integer set hold a `>` that closes nothing.
_TOKEN = re.compile(rf'{STRING}|->| >= |[()\[\]{{}}<>,"]', re.DOTALL)
# Token patterns for `item_end` that also end an item at white space, or at a line break.
WORD = re.compile(rf"{_TOKEN.pattern}|\s", re.DOTALL)
LINE = re.compile(rf"{_TOKEN.pattern}|\n", re.DOTALL)
_ENTRY = re.compile(rf"({STRING}|[\w.$-]+)\s*(?:[=:]\s*(.*))?", re.DOTALL)
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_PRINTED_LOCATION = re.compile(r"(?<![:=]) loc\(")
_LOCATION_ALIAS = re.compile(r"^#loc\d* = loc\(.*\n?", re.MULTILINE)
_OPENERS, _CLOSERS = frozenset("([{<"), frozenset(")]}>")


class IRSyntaxError(ValueError):
    """The text is not MLIR in generic form."""


def item_end(text: str, start: int, tokens: re.Pattern[str] = _TOKEN) -> int:
    """Return where the item at `start` ends: at a comma or closing bracket of its own level.

    With `WORD` as `tokens`, white space outside brackets also ends it. With `LINE`, a line break
    does.
    """
    depth = 0
    for token in tokens.finditer(text, start):
        found = token[0]
        if found in _OPENERS:
            depth += 1
        elif found == '"':
            raise IRSyntaxError("a string is not closed")
        elif depth == 0 and (found in _CLOSERS or found == "," or found.isspace()):
            return token.start()
        elif found in _CLOSERS:
            depth -= 1
    if depth:
        raise IRSyntaxError("a bracket is not closed")
    return len(text)


def read_items(text: str, start: int) -> tuple[list[str], int]:
    """Return the comma-separated items in the bracket at `start`, and the offset after it."""
    items, at = [], start
    while True:
        end = item_end(text, at + 1)
        if end == len(text):
            raise IRSyntaxError("a bracket is not closed")
        if item := text[at + 1 : end].strip():
            items.append(item)
        if text[end] != ",":
            return items, end + 1
        at = end


def items_of(text: str) -> list[str]:
    """Return the items in the first bracket of any kind: `[a, b<c, d>]` gives `a`, `b<c, d>`."""
    return read_items(text, next(i for i, letter in enumerate(text) if letter in _OPENERS))[0]


def entries_of(items: Iterable[str]) -> dict[str, str]:
    """Turn `name = value` items into a mapping. A bare name maps to the empty string."""
    entries = {}
    for item in items:
        entry = _ENTRY.fullmatch(item)
        if not entry:
            raise IRSyntaxError(f"expected an attribute name in {item[:40]!r}")
        entries[entry[1]] = entry[2] or ""
    return entries


def join_entries(entries: Iterable[tuple[str, str]]) -> str:
    """The inverse of `entries_of`, without the brackets."""
    return ", ".join(f"{name} = {value}" if value else name for name, value in entries)


def replace_outside_strings(pattern: str, replace: Callable[[str], str], text: str) -> str:
    """Pass each match of `pattern` through `replace`, except within quotes."""
    return re.sub(
        f"{STRING}|({pattern})", lambda found: replace(found[1]) if found[1] else found[0], text
    )


def unescape(literal: bytes) -> bytes:
    """Return the bytes that the inside of an MLIR string stands for."""

    def byte(escape: re.Match[bytes]) -> bytes:
        if len(escape[1]) == 2:
            return bytes([int(escape[1], 16)])
        return {b"n": b"\n", b"t": b"\t"}.get(escape[1], escape[1])

    return _ESCAPE.sub(byte, literal)


def unquote(text: str) -> str:
    """Return the text that a string, or a name that may be in quotes, stands for."""
    inside = text[1:-1] if text.startswith('"') else text
    return unescape(inside.encode(errors="surrogateescape")).decode(errors="replace")


def integers(attribute: str) -> list[int]:
    """Return the numbers in an attribute such as `array<i64: 1, 2>`, `[1, 2]` or `3 : index`."""
    return [int(number) for number in re.findall(r"(?<![\w.])-?\d+", attribute)]


def with_integers(attribute: str, numbers: Iterable[int]) -> str:
    """Return an attribute of the same form as `attribute`, but with these numbers."""
    listed = ", ".join(map(str, numbers))
    if array := re.match(r"array<\w+", attribute):
        return f"{array[0]}: {listed}>" if listed else f"{array[0]}>"
    if attribute.startswith("["):
        return f"[{listed}]"
    return re.sub(r"^-?\d+", listed, attribute)


def without_locations(text: str) -> str:
    """Remove what `--mlir-print-debuginfo` adds to printed IR. A message keeps its own location."""
    pieces, at = [], 0
    while found := _PRINTED_LOCATION.search(text, at):
        try:
            end = read_items(text, found.end() - 1)[1]
        except IRSyntaxError:  # the text was cut short
            break
        pieces.append(text[at : found.start()])
        at = end
    return _LOCATION_ALIAS.sub("", "".join([*pieces, text[at:]]))

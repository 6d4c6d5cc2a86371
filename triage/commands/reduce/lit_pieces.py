"""Finds the pieces of a lit test that can be left out whole, each with its own directives.

A piece is a set of line numbers, counted from 0. The IR within a piece is never edited: its `CHECK`
lines were written for that very IR, and against any other they would fail for no reason.
"""

import itertools
import re
from collections.abc import Iterable

Piece = frozenset[int]

_MARKER = re.compile(r"\s*// -----\s*$")
_FUNCTION = re.compile(r'(\s*)[\w.]*func (?:\w+ )?(@[\w.$-]+|@"[^"]*")\(')
_LABEL = re.compile(r"\s*//.*-LABEL:")
_COMMENT = re.compile(r"\s*//")


def parts(lines: list[str]) -> list[Piece]:
    """The parts between `// -----` lines. A marker belongs to the part below it."""
    starts = [0, *(at for at, line in enumerate(lines) if _MARKER.match(line)), len(lines)]
    return [
        frozenset(range(start, end)) for start, end in itertools.pairwise(starts) if end > start
    ]


def functions(lines: list[str]) -> list[Piece]:
    """Each function that a `-LABEL` line names, with the directives from there to the next label.

    Tests put those directives above, inside or below their function.
    """
    checks: dict[str, set[int]] = {}
    current: set[int] = set()
    for at, line in enumerate(lines):
        if _LABEL.match(line):
            name = re.search(r"@[\w.$-]+", line)
            current = checks.setdefault(name[0], set()) if name else set()
        elif _MARKER.match(line):
            current = set()
        if _COMMENT.match(line):
            current.add(at)
    pieces = []
    for at, line in enumerate(lines):
        found = _FUNCTION.match(line)
        if found and found[2] in checks:
            ends = (end for end in range(at, len(lines)) if lines[end].rstrip() == f"{found[1]}}}")
            if end := next(ends, None):
                body = {each for each in range(at, end + 1) if not _COMMENT.match(lines[each])}
                pieces.append(frozenset(body | checks[found[2]]))
    return pieces


def blanked(lines: list[str], pieces: Iterable[Piece]) -> list[str]:
    """The lines with those of the pieces emptied, so that the others keep their numbers."""
    gone = frozenset().union(*pieces)
    return ["" if at in gone else line for at, line in enumerate(lines)]


def closed_up(lines: list[str]) -> str:
    """The text without a marker at its start, and without runs of empty lines."""
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip("\n")
    return text.removeprefix("// -----").lstrip("\n") + "\n"

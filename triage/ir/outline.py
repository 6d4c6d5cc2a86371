"""Reads the names, nesting and locations of ops from IR that a compiler printed in its usual form.

Each dialect has its own grammar in that form, so it cannot be parsed. But the printer starts each
op on a new line, indents what the op holds, and under `--mlir-print-debuginfo` ends the op's last
line with its location. That is enough for an outline, which needs no process and little time.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from triage.ir.aliases import location_expander

_OP = re.compile(r'(?:%[^=]+= )?"?([a-z_][\w.]*)')
_LOCATION_ALIAS = re.compile(r"(#loc\d*) = (loc\(.*)")
_LOCATION = " loc("


@dataclass(eq=False)
class OutlinedOp:
    """An op, with the first `line` on which it is printed and the ops that it holds."""

    name: str
    line: str
    location: str = ""
    inner: list["OutlinedOp"] = field(default_factory=list)

    def walk(self) -> Iterator["OutlinedOp"]:
        yield self
        for op in self.inner:
            yield from op.walk()


def read_outline(lines: Iterable[str]) -> OutlinedOp:
    """Return a nameless op that holds the top-level ops. Aliases of locations are written out."""
    root = OutlinedOp("", "")
    aliases = {}
    # The ops whose last line has not come yet, with their indentation.
    unfinished = [(-1, root)]
    for line in lines:
        text = line.strip()
        indent = len(line) - len(line.lstrip(" "))
        if alias := _LOCATION_ALIAS.match(text):
            aliases[alias[1]] = alias[2]
        elif text.startswith("}"):
            while unfinished[-1][0] > indent:
                unfinished.pop()
            if unfinished[-1][0] == indent and (location := _final_location(text)):
                unfinished.pop()[1].location = location
        elif start := _OP.match(text):
            while unfinished[-1][0] >= indent:
                unfinished.pop()
            op = OutlinedOp(start[1], text, _final_location(text))
            unfinished[-1][1].inner.append(op)
            if not op.location:
                unfinished.append((indent, op))
    expand = location_expander(aliases)
    for op in root.walk():
        op.location = expand(op.location)
    return root


def _final_location(line: str) -> str:
    start = line.rfind(_LOCATION)
    return line[start + 1 :] if start >= 0 and line.endswith(")") else ""

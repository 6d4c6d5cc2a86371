"""Parses and edits the affine maps that structured ops use as indexing maps."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from triage.ir.syntax import items_of

_MAP = re.compile(r"affine_map<\(([^)]*)\) -> (\(.*\))>")
_LOOP = re.compile(r"\bd(\d+)")
_TERM = re.compile(r"d(\d+)(?: \* (\d+))?|(\d+)")


@dataclass(frozen=True)
class AffineMap:
    """A map without symbols. Its dimensions `d0`, `d1`, … are the loops of the op."""

    loops: int
    results: tuple[str, ...]

    def __str__(self) -> str:
        loops = ", ".join(f"d{loop}" for loop in range(self.loops))
        return f"affine_map<({loops}) -> ({', '.join(self.results)})>"

    def without(self, loops: Collection[int], results: Collection[int]) -> "AffineMap":
        """Return the map without these loops and results, and renumber the other loops.

        No remaining result may use a dropped loop.
        """

        def renumber(loop: re.Match[str]) -> str:
            return f"d{int(loop[1]) - sum(gone < int(loop[1]) for gone in loops)}"

        kept = (text for at, text in enumerate(self.results) if at not in results)
        return AffineMap(self.loops - len(loops), tuple(_LOOP.sub(renumber, t) for t in kept))


def parse_maps(attribute: str | None) -> list[AffineMap] | None:
    """Parse an array of maps without symbols. Return `None` for any other attribute."""
    if not attribute or not attribute.startswith("["):
        return None
    found = [_MAP.fullmatch(item) for item in items_of(attribute)]
    maps = [AffineMap(len(_LOOP.findall(m[1])), tuple(items_of(m[2]))) for m in found if m]
    return maps if maps and len(maps) == len(found) else None


def print_maps(maps: Collection[AffineMap]) -> str:
    return f"[{', '.join(map(str, maps))}]"


def loops_in(expression: str) -> list[int]:
    return [int(loop) for loop in _LOOP.findall(expression)]


def linear_terms(expression: str) -> tuple[list[tuple[int, int]], int] | None:
    """Split a sum such as `d0 * 2 + d1 + 3` into `(coefficient, loop)` pairs and a constant.

    Return `None` for any other form of expression.
    """
    terms, constant = [], 0
    for text in expression.split(" + "):
        term = _TERM.fullmatch(text)
        if not term:
            return None
        if term[3]:
            constant += int(term[3])
        else:
            terms.append((int(term[2] or 1), int(term[1])))
    return terms, constant

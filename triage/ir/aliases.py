"""Expands aliases where they are used, so that edits see whole types and attributes.

An alias may name others, so a few lines can stand for more text than any memory holds. Each alias
is therefore expanded once, after those that it names, and only up to a length. Past that length, a
location keeps only its innermost places, and any other alias stays an alias.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from graphlib import TopologicalSorter

from triage.ir.model import Attributes, Module, Op, Value
from triage.ir.syntax import STRING, replace_outside_strings
from triage.ir.text_edits import rewrite_text, values_in

_ALIAS_USE = r"[#!][\w$.-]+"
# A string in a location is a file if a line and a column follow it, and else a name.
PLACE = re.compile(rf"({STRING})(?::(\d+):(\d+))?")
# The start of a fused location with metadata, whose strings are neither names nor files.
METADATA = re.compile(r"fused<.*?>\[")
# These limits only bound memory. Locations get the lower one, because every op has one.
_MAX_LOCATION_CHARACTERS = 2048
_MAX_ATTRIBUTE_CHARACTERS = 1 << 15
# An alias that is long as it stands, such as a flat list of places, may grow by this factor.
_GROWTH_FACTOR = 16


def expand_aliases(module: Module) -> None:
    """Replace each use of an alias with its text, in place."""
    if not module.aliases:
        return
    expansions = _Expansions(module.aliases)
    rewrite_text(module.root, expansions.attribute)
    location = functools.cache(expansions.location)
    nodes: list[Op | Value] = [*module.walk(), *values_in(module.root)]
    for node in nodes:
        node.location = node.location and location(node.location)
    module.aliases = expansions.kept


def attribute_expander(aliases: Attributes) -> Callable[[str], str]:
    """Return a function that writes out these aliases in any text that has no locations."""
    return _Expansions(aliases).attribute


def location_expander(aliases: Attributes) -> Callable[[str], str]:
    """Return a function that writes out these aliases in the text of a location."""
    return functools.cache(_Expansions(aliases).location)


class _Expansions:
    """The expanded text of each alias.

    `kept` has the definitions that must stay: those too long to expand, and all that they name.
    """

    def __init__(self, aliases: Attributes) -> None:
        self._texts: dict[str, str] = {}
        uses = {name: _aliases_in(text) for name, text in aliases.items()}
        order = [name for name in TopologicalSorter(uses).static_order() if name in aliases]
        for name in order:
            self._define(name, aliases[name], uses[name])
        needed = aliases.keys() - self._texts.keys()
        for name in reversed(order):
            if name in needed:
                needed.update(uses[name])
        self.kept = {name: aliases[name] for name in order if name in needed}

    def attribute(self, text: str) -> str:
        return replace_outside_strings(_ALIAS_USE, lambda name: self._texts.get(name, name), text)

    def location(self, text: str) -> str:
        return replace_outside_strings(_ALIAS_USE, self._inner_location, text)

    def _inner_location(self, name: str) -> str:
        """Within a location, another one is written without its own `loc(…)`."""
        text = self._texts.get(name, name)
        return text[4:-1] if text.startswith("loc(") else text

    def _define(self, name: str, text: str, uses: list[str]) -> None:
        is_location = text.startswith("loc(")
        usual_limit = _MAX_LOCATION_CHARACTERS if is_location else _MAX_ATTRIBUTE_CHARACTERS
        limit = max(usual_limit, _GROWTH_FACTOR * len(text))
        if len(text) + sum(len(self._texts.get(use, "")) for use in uses) <= limit:
            self._texts[name] = self.location(text) if is_location else self.attribute(text)
        elif is_location:
            self._texts[name] = _first_places(self._places_in(text), limit)

    def _places_in(self, location: str) -> Iterator[str]:
        """Yield the names and file positions in a location, innermost first."""
        for found in re.finditer(f"{_ALIAS_USE}|{PLACE.pattern}", METADATA.sub("[", location)):
            inner = METADATA.sub("[", self._texts.get(found[0], found[0]))
            yield from (place[0] for place in PLACE.finditer(inner))


def _aliases_in(text: str) -> list[str]:
    return [name for name in re.findall(rf"{STRING}|({_ALIAS_USE})", text) if name]


def _first_places(places: Iterable[str], limit: int) -> str:
    """Return a fused location of the first distinct places, of about `limit` characters."""
    kept: dict[str, None] = {}
    for place in places:
        if limit <= 0:
            break
        if place not in kept:
            kept[place] = None
            limit -= len(place) + len(", ")
    return f"loc(fused[{', '.join(kept)}])" if kept else "loc(unknown)"

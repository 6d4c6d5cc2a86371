"""Rewrites that apply to the text of every type and attribute."""

import functools
from collections.abc import Callable, Iterator

from triage.ir.model import Module, Op, Value
from triage.ir.syntax import replace_outside_strings

_ALIAS_USE = r"[#!][\w$.-]+"


def values_in(op: Op) -> Iterator[Value]:
    """The values that `op` and the ops inside it define."""
    for inner in op.walk():
        yield from inner.results
        for block in inner.blocks():
            yield from block.arguments


def rewrite_text(op: Op, rewrite: Callable[[str], str]) -> None:
    """Pass the types and attributes of `op` and all inside it through `rewrite`."""
    rewrite = functools.cache(rewrite)
    for value in values_in(op):
        value.type = rewrite(value.type)
    for inner in op.walk():
        for name, text in list(inner.entries()):
            if (new := rewrite(text)) != text:
                inner.set(name, new)


def expand_aliases(module: Module) -> None:
    """Write each alias out where it is used, so that edits see whole types and attributes."""
    if not module.aliases:
        return
    aliases = module.aliases

    @functools.cache
    def meaning(name: str) -> str:
        return expand(aliases[name]) if name in aliases else name

    def expand(text: str) -> str:
        return replace_outside_strings(_ALIAS_USE, meaning, text)

    def expand_location(text: str) -> str:
        # Within a location, another one is written without its own `loc(…)`.
        return replace_outside_strings(_ALIAS_USE, inner_location, text)

    @functools.cache
    def inner_location(name: str) -> str:
        if aliases.get(name, "").startswith("loc("):
            return expand_location(aliases[name][4:-1])
        return meaning(name)

    aliases = {k: expand_location(v) if v.startswith("loc(") else v for k, v in aliases.items()}
    rewrite_text(module.root, expand)
    nodes: list[Op | Value] = [*module.walk(), *values_in(module.root)]
    for node in nodes:
        node.location = node.location and expand_location(node.location)
    module.aliases = {}

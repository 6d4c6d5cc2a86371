"""Rewrites that apply to the text of every type and attribute."""

import functools
from collections.abc import Callable, Iterator

from triage.ir.model import Op, Value


def values_in(op: Op) -> Iterator[Value]:
    """Yield the values that `op` and the ops inside it define."""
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

"""Finds reductions, sorts and loops whose bodies an edit has made pointless."""

from collections.abc import Sequence

from triage.ir.model import Module, Op, Value
from triage.ir.structure import sources_of


def count_degenerate_reductions(op: Op, accumulators: Sequence[Value]) -> int:
    """Count the results that ignore their accumulator, or that ignore everything else.

    The compiler treats neither as a reduction.
    """
    count = 0
    for yielded, accumulator in zip(op.body.ops[-1].operands, accumulators, strict=False):
        sources = sources_of(yielded, op.body)
        if accumulator not in sources or sources <= set(accumulators):
            count += 1
    return count


def count_degenerate_comparators(op: Op) -> int:
    """Count the results of a sort's body that do not compare two elements."""
    return sum(len(sources_of(value, op.body)) < 2 for value in op.body.ops[-1].operands)


def count_endless_loops(module: Module) -> int:
    return sum(op.name.endswith(".while") and not _makes_progress(op) for op in module.walk())


def _makes_progress(loop: Op) -> bool:
    """Whether a `while` loop's condition depends on a value that its body updates."""
    condition, body = (region.blocks[0] for region in loop.regions)
    watched = sources_of(condition.ops[-1].operands[0], condition)
    carried = zip(condition.arguments, body.arguments, body.ops[-1].operands, strict=False)
    return any(
        seen in watched and new is not old and old in sources_of(new, body)
        for seen, old, new in carried
    )

"""Checks on the bodies of reductions, sorts and loops, which an edit can hollow out."""

from collections.abc import Sequence

from triage.ir.model import Module, Op, Value
from triage.ir.structure import sources_of


def count_degenerate_reductions(op: Op, accumulators: Sequence[Value]) -> int:
    """Results that ignore their accumulator, or all else. Neither is compiled as a reduction."""
    count = 0
    for yielded, accumulator in zip(op.body.ops[-1].operands, accumulators, strict=False):
        sources = sources_of(yielded, op.body)
        count += accumulator not in sources or sources <= set(accumulators)
    return count


def count_degenerate_comparators(op: Op) -> int:
    """A sort must compare two elements."""
    return sum(len(sources_of(value, op.body)) < 2 for value in op.body.ops[-1].operands)


def count_endless_loops(module: Module) -> int:
    return sum(op.name.endswith(".while") and not _makes_progress(op) for op in module.walk())


def _makes_progress(loop: Op) -> bool:
    """Whether its condition looks at something that the body computes from its last value."""
    condition, body = (region.blocks[0] for region in loop.regions)
    watched = sources_of(condition.ops[-1].operands[0], condition)
    carried = zip(condition.arguments, body.arguments, body.ops[-1].operands, strict=False)
    return any(
        seen in watched and new is not old and old in sources_of(new, body)
        for seen, old, new in carried
    )

"""Checks on the scalar bodies of reductions and sorts."""

from collections.abc import Sequence

from triage.ir.model import Op, Value
from triage.ir.structure import sources_of


def hollow_reductions(op: Op, accumulators: Sequence[Value]) -> int:
    """Results that ignore their accumulator, or all else. Neither is compiled as a reduction."""
    count = 0
    for yielded, accumulator in zip(op.body.ops[-1].operands, accumulators, strict=False):
        sources = sources_of(yielded, op.body)
        count += accumulator not in sources or sources <= set(accumulators)
    return count


def blind_comparator(op: Op) -> int:
    """A sort must compare two elements."""
    return sum(len(sources_of(value, op.body)) < 2 for value in op.body.ops[-1].operands)

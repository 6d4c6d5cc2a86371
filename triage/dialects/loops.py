"""Loops that an edit has left with no way to end."""

from triage.ir.model import Module, Op
from triage.ir.structure import sources_of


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

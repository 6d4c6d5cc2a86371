"""Finds which axes of a function are tied, by each op's rule. With no rule, shapes are frozen."""

import contextlib

from triage.dialects.iree import is_configured
from triage.dialects.registry import meaning
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.shape_ties import Ties, axes
from triage.ir.structure import is_terminator
from triage.ir.text_edits import values_in
from triage.ir.types import has_unreadable_shape, shaped


def ties_of(function: Op, is_called: bool) -> Ties:
    values = list(values_in(function))
    ties = Ties(values)
    if any(map(is_configured, function.walk())):  # tile sizes were chosen for these shapes
        ties.freeze_shapes(*values)
        return ties
    for value in values:
        shape = shaped(value.type)
        if shape and (shape.layout_names_sizes or 0 in shape.sizes):
            ties.freeze_shapes(value)
        elif shape and shape.prefix == "vector<":
            ties.keep_rank(axes(value)[-1:])
    if is_called:
        ties.freeze_shapes(*_passed_inside(function))
    for op in list(function.walk())[1:]:
        if not is_terminator(op) or op.successors:
            _tie(ties, op)
    return ties


def _tie(ties: Ties, op: Op) -> None:
    known, outside = meaning(op), [*op.operands, *op.results]
    ties.freeze_shapes(*known.settings(op))
    if known.tie and not any(has_unreadable_shape(value.type) for value in outside):
        with contextlib.suppress(Inapplicable):
            known.tie(ties, op)
            return
    ties.freeze_shapes(*outside, *_passed_inside(op))


def _passed_inside(op: Op) -> list[Value]:
    """What the op's blocks take and give back."""
    values: list[Value] = []
    for block in op.blocks():
        values += block.arguments
        values += block.ops[-1].operands if block.ops else []
    return values

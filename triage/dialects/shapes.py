"""Collects the shape ties of a function, by applying each op's shape rule."""

import contextlib

from triage.dialects.linalg import is_configured
from triage.dialects.registry import meaning
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.shape_ties import Ties, axes
from triage.ir.structure import is_terminator
from triage.ir.text_edits import values_in
from triage.ir.types import has_unreadable_shape, shaped


def ties_of(function: Op, is_called: bool) -> Ties:
    """Return the ties of the function's shapes. If it `is_called`, its signature is fixed."""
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
        ties.freeze_shapes(*_block_inputs_and_outputs(function))
    for op in list(function.walk())[1:]:
        if not is_terminator(op) or op.successors:
            _apply_rule(ties, op)
    return ties


def _apply_rule(ties: Ties, op: Op) -> None:
    """Record the op's ties, or freeze all its shapes if no rule applies."""
    semantics = meaning(op)
    operands_and_results = [*op.operands, *op.results]
    ties.freeze_shapes(*semantics.settings(op))
    is_readable = not any(has_unreadable_shape(value.type) for value in operands_and_results)
    if semantics.shape_rule and is_readable:
        with contextlib.suppress(Inapplicable):
            semantics.shape_rule(ties, op)
            return
    ties.freeze_shapes(*operands_and_results, *_block_inputs_and_outputs(op))


def _block_inputs_and_outputs(op: Op) -> list[Value]:
    """Return the arguments of the op's blocks, and what the blocks yield."""
    values: list[Value] = []
    for block in op.blocks():
        values += block.arguments
        values += block.ops[-1].operands if block.ops else []
    return values

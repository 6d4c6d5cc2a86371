"""Nonsense that verifies. Maintainers close reports that rest on it, so no edit may add any."""

import re

from triage.dialects.dialect import Role
from triage.dialects.iree import (
    has_stale_translation,
    is_read_only_binding,
    is_read_only_data,
    unwritten_outputs,
)
from triage.dialects.linalg import operand_behind
from triage.dialects.registry import label, meaning
from triage.dialects.roles import holds_no_data, is_constant, role
from triage.ir.model import Module, Op, Value

# A whole constant, or one in a list.
_ZERO = re.compile(r"(^|[<\[ ])(-?0(\.0*(e\+00)?)?|false)($|[>\],])")
_DIFFERENCE = re.compile(
    r"(arith|index|stablehlo|tosa|onnx)\.(sub\w?|subtract|xori?)", re.IGNORECASE
)
_PRODUCT = re.compile(r"(arith|index|stablehlo|tosa|onnx)\.(mul\w?|multiply|andi?)", re.IGNORECASE)


def count_flaws(module: Module) -> int:
    return sum(map(flaws_of, module.walk()))


def count_overwritten_inputs(module: Module) -> int:
    """How often an op writes over a value that it reads too. That is valid, but another op."""
    return sum(
        op.operands.count(value) - 1
        for op in module.walk()
        for value in dict.fromkeys(meaning(op).destinations(op))
        if not holds_no_data(value)
    )


def flaws_of(op: Op) -> int:
    known = meaning(op)
    # `tensor.empty` and poison are there to be overwritten.
    reads_of_nothing = sum(map(holds_no_data, op.operands))
    reads_of_nothing -= sum(map(holds_no_data, known.unread(op)))
    return (
        reads_of_nothing
        + sum(map(_has_zero, known.nonzero(op)))
        + sum(_is_read_only(_origin(value)) for value in known.destinations(op))
        # A dynamic size that is a constant may be zero, and should be static.
        + sum(map(is_constant, known.sizes(op)))
        + has_stale_translation(op)
        + unwritten_outputs(op)
        + known.flaws(op)
    )


def _is_read_only(value: Value) -> bool:
    return is_read_only_data(value) or is_read_only_binding(value)


def _has_zero(value: Value) -> bool:
    """Whether some element is sure to be zero, or will be once the compiler has folded it."""
    value = _origin(value)
    op = value.producer
    if op is None:
        feeding = operand_behind(value)
        return feeding is not None and _has_zero(feeding)
    if role(op) is Role.CONSTANT:
        return any(_ZERO.search(text.partition(" : ")[0]) for _, text in op.entries())
    if _DIFFERENCE.fullmatch(label(op)):
        return _are_equal(*map(_origin, op.operands[:2]))
    if _PRODUCT.fullmatch(label(op)):
        return any(map(_has_zero, dict.fromkeys(op.operands[:2])))
    return op.name == "linalg.index" or (op.name == "linalg.fill" and _has_zero(op.operands[0]))


def _are_equal(first: Value, second: Value) -> bool:
    if first.producer and second.producer and is_constant(first) and is_constant(second):
        return dict(first.producer.entries()) == dict(second.producer.entries())
    return first is second


def _origin(value: Value) -> Value:
    while (op := value.producer) and meaning(op).repeats_operand:
        value = op.operands[0]
    return value

"""Counts flaws: nonsense that the verifier accepts.

Examples are a division by zero, a read of `tensor.empty` and a store to a read-only binding.
Maintainers close reports whose repro rests on such IR. The user's own input may have flaws already,
so the search does not demand none. It rejects any candidate that has more than before.
"""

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

# A zero, as a whole constant or as an element of a list.
_ZERO = re.compile(r"(^|[<\[ ])(-?0(\.0*(e\+00)?)?|false)($|[>\],])")
_DIFFERENCE = re.compile(
    r"(arith|index|stablehlo|tosa|onnx)\.(sub\w?|subtract|xori?)", re.IGNORECASE
)
_PRODUCT = re.compile(r"(arith|index|stablehlo|tosa|onnx)\.(mul\w?|multiply|andi?)", re.IGNORECASE)


def count_flaws(module: Module) -> int:
    return sum(map(_flaws_of, module.walk()))


def count_overwritten_inputs(module: Module) -> int:
    """Count the operands that an op both reads and uses as its destination.

    That is valid, and so no flaw. But an in-place op is compiled differently from the user's.
    """
    return sum(
        op.operands.count(value) - 1
        for op in module.walk()
        for value in dict.fromkeys(meaning(op).destinations(op))
        if not holds_no_data(value)
    )


def _flaws_of(op: Op) -> int:
    semantics = meaning(op)
    # `tensor.empty` and poison may only be operands that the op never reads.
    reads_of_nothing = sum(map(holds_no_data, op.operands))
    reads_of_nothing -= sum(map(holds_no_data, semantics.unread(op)))
    return (
        reads_of_nothing
        + sum(map(_has_zero, semantics.nonzero(op)))
        + sum(_is_read_only(_origin(value)) for value in semantics.destinations(op))
        # A dynamic size that is a constant may be zero, and should be static.
        + sum(map(is_constant, semantics.sizes(op)))
        + has_stale_translation(op)
        + unwritten_outputs(op)
        + semantics.flaws(op)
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
    """Follow a value back through views, broadcasts and conversions."""
    while (op := value.producer) and meaning(op).repeats_operand:
        value = op.operands[0]
    return value

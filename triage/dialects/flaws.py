"""Nonsense that verifies. Maintainers close reports that rest on it, so no edit may add any."""

import re

from triage.dialects.dialect import Role
from triage.dialects.iree import has_stale_translation, is_read_only_data
from triage.dialects.registry import meaning
from triage.dialects.roles import holds_no_data, is_constant, role
from triage.ir.model import Module, Op, Value

_ZERO = re.compile(r"(dense<)?(-?0(\.0*(e\+00)?)?|false)>?( : .*)?")


def count_flaws(module: Module) -> int:
    return sum(map(flaws_of, module.walk()))


def flaws_of(op: Op) -> int:
    known = meaning(op)
    # `tensor.empty` and poison are there to be overwritten.
    reads_of_nothing = sum(map(holds_no_data, op.operands))
    reads_of_nothing -= sum(map(holds_no_data, known.unread(op)))
    return (
        reads_of_nothing
        + sum(map(_is_zero, known.nonzero(op)))
        + sum(is_read_only_data(_origin(value)) for value in known.destinations(op))
        # A dynamic size that is a constant may be zero, and should be static.
        + sum(map(is_constant, known.sizes(op)))
        + has_stale_translation(op)
        + known.flaws(op)
    )


def _is_zero(value: Value) -> bool:
    op = _origin(value).producer
    if op is None or role(op) is not Role.CONSTANT:
        return False
    return any(_ZERO.fullmatch(text) for _, text in op.entries())


def _origin(value: Value) -> Value:
    while (op := value.producer) and meaning(op).repeats_operand:
        value = op.operands[0]
    return value

"""Nonsense that verifies. Maintainers close reports that rest on it, so no edit may add any."""

import re

from triage.dialects.iree import ORDINAL, SUBSPAN, is_configured
from triage.dialects.roles import holds_no_data, is_constant
from triage.ir.constants import constant_integer
from triage.ir.model import Module, Op, Value
from triage.ir.structure import segments
from triage.ir.types import shaped

_DIVISION = re.compile(r"arith\.\w*(div|rem)[su]i")
_NO_PIPELINE = re.compile(r"pipeline = (None|\S*no_pipeline)")


def count_flaws(module: Module) -> int:
    checks = (_reads_of_nothing, _fake_sizes, _bad_index, _stale_translation, _hollow_reduction)
    return sum(check(op) for op in module.walk() for check in checks)


def _reads_of_nothing(op: Op) -> int:
    """Uses of `tensor.empty` or poison as data, rather than as a destination to overwrite."""
    return sum(
        holds_no_data(value) and not _is_overwritten(op, at) for at, value in enumerate(op.operands)
    )


def _is_overwritten(op: Op, at: int) -> bool:
    if at == 0 and op.name != "linalg.generic":
        return op.name.endswith(".dim")
    if op.name.startswith("linalg.") and op.regions:
        arguments = op.body.arguments
        if len(arguments) == len(op.operands) and arguments[at].users:
            return False
    is_among_last = at >= len(op.operands) - max(len(op.results), 1)
    return bool(op.results) and (is_among_last or "linalg" not in op.name)


def _fake_sizes(op: Op) -> int:
    """Dynamic sizes that are constants: they may be zero, and should be static."""
    return sum(map(is_constant, size_operands(op)))


def size_operands(op: Op) -> list[Value]:
    if op.name == "tensor.empty" or op.name.endswith(ORDINAL):
        return op.operands
    if op.name == SUBSPAN:
        return segments(op)[-1]
    if op.name == "tensor.expand_shape":
        return op.operands[1:]
    return segments(op)[-2] if op.get("static_sizes") and len(segments(op)) > 3 else []


def _bad_index(op: Op) -> bool:
    """A division by zero, a loop that cannot advance, or an axis or element that is not there."""
    if _DIVISION.fullmatch(op.name):
        return constant_integer(op.operands[1]) == 0
    if op.name == "scf.for":
        return constant_integer(op.operands[2]) == 0
    if op.name in ("tensor.dim", "memref.dim") and (shape := shaped(op.operands[0].type)):
        return constant_integer(op.operands[1]) not in range(len(shape.sizes))
    if op.name in ("tensor.extract", "memref.load", "memref.store"):
        source, *indices = op.operands[op.name == "memref.store" :]
        sizes = shape.sizes if (shape := shaped(source.type)) else ()
        pairs = zip(sizes, map(constant_integer, indices), strict=False)
        return any(size is not None and (index or 0) >= size for size, index in pairs)
    return False


def _hollow_reduction(op: Op) -> bool:
    """One that ignores its accumulator. Code generation no longer takes it for a reduction."""
    is_reduction = op.name == "linalg.reduce" or (
        op.name == "linalg.generic" and "reduction" in (op.get("iterator_types") or "")
    )
    return is_reduction and not any(each.users for each in op.body.arguments[-1:])


def _stale_translation(op: Op) -> bool:
    """A pipeline that was chosen for an op which is no longer there."""
    info = op.get("translation_info")
    return bool(info and not _NO_PIPELINE.search(info) and not any(map(is_configured, op.walk())))

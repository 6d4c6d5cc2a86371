"""Gives a chosen value to whatever MLIR leaves undefined.

A result that changes with the choice is undefined itself. One that does not is sound, even if an
index strays where nothing uses the element.
"""

import re
from collections.abc import Callable

from triage.dialects import is_constant
from triage.dialects.registry import meaning
from triage.ir.constants import constant_before, literal
from triage.ir.model import Module, Op, Value
from triage.ir.types import is_float, is_integer, shaped

_NOT_EQUAL, _UNSIGNED_LESS = 1, 6  # predicates of arith.cmpi
_GREATER, _LESS = 2, 4  # and of arith.cmpf, both false for NaN


def risks(module: Module) -> dict[str, list[Op]]:
    """The ops that may be undefined, by the words for what they would do."""
    found: dict[str, list[Op]] = {}
    for op in module.walk():
        if risk := _risk(op):
            found.setdefault(risk[0], []).append(op)
    return found


def pin(ops: list[Op], filler: int) -> None:
    """Make each of these risky ops give `filler` where it is undefined."""
    for op in ops:
        if risk := _risk(op):
            risk[1](op, filler)


def _risk(op: Op) -> tuple[str, Callable[[Op, int], None]] | None:
    type = op.results[0].type if op.results else ""
    if op.name in ("tensor.empty", "flow.tensor.empty") and _may_be_read(op.results[0]):
        return "reads a tensor.empty that nothing has filled", _fill
    varies = not all(map(is_constant, op.operands[1:]))
    if op.name == "tensor.extract" and varies and (is_float(type) or is_integer(type)):
        return "uses an index out of range in tensor.extract", _guard_indices
    if not is_integer(type):
        return None
    if re.fullmatch(r"arith\.(ceil|floor)?(div|rem)[su]i", op.name) and varies:
        return "divides an integer by zero", _guard_divisor
    if re.fullmatch(r"arith\.sh(l|rs|ru)i", op.name) and varies:
        return "shifts by more than an integer's width", _guard_shift
    if re.fullmatch(r"arith\.fpto[su]i", op.name):
        return "converts a number to an integer type that cannot hold it", _guard_conversion
    return None


def _may_be_read(value: Value) -> bool:
    """An insertion or a scatter leaves the rest as it was."""
    shape = shaped(value.type)
    if shape is None or literal(shape.element, 0) is None:
        return False
    return any(
        not user.name.startswith(("linalg.", "tensor.dim"))
        or user.operands.count(value) > list(meaning(user).unread(user)).count(value)
        for user in value.users
    )


def _fill(op: Op, filler: int) -> None:
    empty, shape = op.results[0], shaped(op.results[0].type)
    assert shape is not None
    operands = [constant_before(op, shape.element, filler), *op.operands]
    empty.replace_uses(_make(op, "tensor.splat", operands, empty.type))


def _guard_indices(op: Op, filler: int) -> None:
    source, *indices = op.operands
    shape = shaped(source.type)
    assert shape is not None
    is_defined, safe = constant_before(op, "i1", 1), []
    for axis, (index, size) in enumerate(zip(indices, shape.sizes, strict=True)):
        bound = constant_before(op, "index", axis if size is None else size)
        if size is None:
            bound = _make(op, "tensor.dim", [source, bound], "index")
        fits = _compare(op, _UNSIGNED_LESS, index, bound)
        safe.append(_choose(op, fits, index, 0))
        is_defined = _make(op, "arith.andi", [is_defined, fits], "i1")
    _replace(op, [source, *safe], is_defined, filler)


def _guard_divisor(op: Op, filler: int) -> None:
    dividend, divisor = op.operands
    is_defined = _compare(op, _NOT_EQUAL, divisor, constant_before(op, divisor.type, 0))
    _replace(op, [dividend, _choose(op, is_defined, divisor, 1)], is_defined, filler)


def _guard_shift(op: Op, filler: int) -> None:
    amount = op.operands[1]
    width = constant_before(op, amount.type, _width(amount.type))
    _replace(op, op.operands, _compare(op, _UNSIGNED_LESS, amount, width), filler)


def _guard_conversion(op: Op, filler: int) -> None:
    (number,), span = op.operands, 1 << _width(op.results[0].type)
    lowest = -span // 2 if op.name == "arith.fptosi" else 0
    above = _compare(op, _GREATER, number, constant_before(op, number.type, lowest - 1))
    below = _compare(op, _LESS, number, constant_before(op, number.type, lowest + span))
    _replace(op, op.operands, _make(op, "arith.andi", [above, below], "i1"), filler)


def _width(type: str) -> int:
    return 64 if type == "index" else int(type[1:])


def _replace(op: Op, operands: list[Value], is_defined: Value, filler: int) -> None:
    twin = Op(op.name, operands, [op.results[0].type], op.properties)
    op.insert_before(twin)
    op.results[0].replace_uses(_choose(op, is_defined, twin.results[0], filler))
    op.erase()


def _compare(op: Op, predicate: int, left: Value, right: Value) -> Value:
    name = "arith.cmpf" if is_float(left.type) else "arith.cmpi"
    return _make(op, name, [left, right], "i1", predicate=f"{predicate} : i64")


def _choose(op: Op, condition: Value, value: Value, otherwise: int) -> Value:
    operands = [condition, value, constant_before(op, value.type, otherwise)]
    return _make(op, "arith.select", operands, value.type)


def _make(before: Op, name: str, operands: list[Value], type: str, **properties: str) -> Value:
    op = Op(name, operands, [type], properties)
    before.insert_before(op)
    return op.results[0]

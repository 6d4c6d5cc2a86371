"""Reads and makes constants."""

import re

from triage.ir.model import Inapplicable, Op, Value
from triage.ir.syntax import integers
from triage.ir.types import is_float, is_integer, shaped

_DENSE_INTEGERS = re.compile(r"dense<(\[?[-\d, ]+\]?)>")


def literal(element: str, number: int) -> str | None:
    """Spell `number` as a value of an element type, or return `None` for an unknown type."""
    if element == "i1":
        return "true" if number else "false"
    if is_float(element):
        return f"{number:e}"  # as MLIR prints it, so that sizes compare fairly
    return str(number) if is_integer(element.lstrip("su")) else None


def constant_before(op: Op, type: str, number: int) -> Value:
    """Insert an `arith.constant` before `op`: a scalar, or a splat vector."""
    shape = shaped(type)
    text = literal(shape.element if shape else type, number)
    if text is None or (shape and shape.prefix != "vector<"):
        raise Inapplicable
    if shape:
        text = f"dense<{text}>"
    value = text if type == "i1" else f"{text} : {type}"
    constant = Op("arith.constant", (), [type], {"value": value})
    op.insert_before(constant)
    return constant.results[0]


def constant_integer(value: Value) -> int | None:
    """Return the value's number if it is an integer `arith.constant`, or else `None`."""
    op = value.producer
    text = op.get("value") if op and op.name == "arith.constant" else None
    return int(text.split()[0]) if text and re.match(r"-?\d+ : (index|i\d+)$", text) else None


def dense_integers(value: Value) -> list[int]:
    """Return the elements of a constant of rank 1. Raise `Inapplicable` if they are not spelled."""
    op, shape = value.producer, shaped(value.type)
    if op is None or op.operands or shape is None or len(shape.sizes) != 1:
        raise Inapplicable
    for _, text in op.entries():
        if found := _DENSE_INTEGERS.match(text):
            elements = integers(found[1])
            is_splat = "[" not in found[1]
            return elements * (shape.sizes[0] or 0) if is_splat else elements
    raise Inapplicable

"""Reads and makes constants."""

import re

from triage.ir.model import Inapplicable, Op, Value
from triage.ir.syntax import integers
from triage.ir.types import is_float, is_integer, shaped

_DENSE_INTEGERS = re.compile(r"dense<(\[?[-\d, ]+\]?)>")


def literal(element: str, number: int) -> str | None:
    if element == "i1":
        return "true" if number else "false"
    if is_float(element):
        return f"{number:e}"  # as MLIR prints it, so that sizes compare fairly
    return str(number) if is_integer(element.lstrip("su")) else None


def constant_before(op: Op, type: str, number: int) -> Value:
    """A scalar or a splat vector."""
    shape = shaped(type)
    text = literal(shape.element if shape else type, number)
    if text is None or (shape and shape.prefix != "vector<"):
        raise Inapplicable
    value = f"dense<{text}> : {type}" if shape else text if type == "i1" else f"{text} : {type}"
    constant = Op("arith.constant", (), [type], {"value": value})
    op.insert_before(constant)
    return constant.results[0]


def constant_integer(value: Value) -> int | None:
    op = value.producer
    text = op.get("value") if op and op.name == "arith.constant" else None
    return int(text.split()[0]) if text and re.match(r"-?\d+ : (index|i\d+)$", text) else None


def dense_integers(value: Value) -> list[int]:
    """The elements of a constant of one axis. Raises `Inapplicable` if they are not written out."""
    op, shape = value.producer, shaped(value.type)
    for _, text in op.entries() if op and not op.operands else ():
        if shape and len(shape.sizes) == 1 and (found := _DENSE_INTEGERS.match(text)):
            return integers(found[1]) * (1 if "[" in found[1] else shape.sizes[0] or 0)
    raise Inapplicable

"""New constants."""

from triage.ir.model import Op, Value
from triage.ir.types import is_float, is_integer, shaped
from triage.rewrite.draft import Inapplicable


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

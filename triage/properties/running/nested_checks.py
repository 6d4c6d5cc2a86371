"""Brings the sides of a check out of the loop or the branch that it is in."""

import re

from triage.ir.model import Op, Value
from triage.ir.parser import parse
from triage.ir.types import is_float, shaped
from triage.numerics.tensors import ValueType
from triage.numerics.tolerance import Tolerance

# For integers and for floats, the op and its predicate. The last two are true for NaN.
_EQUAL = ("arith.cmpi", 0), ("arith.cmpf", 1)
_NOT_EQUAL = ("arith.cmpi", 1), ("arith.cmpf", 13)
_GREATER = ("arith.cmpi", 4), ("arith.cmpf", 9)


def can_be_stored(check: Op) -> bool:
    types = [ValueType.of(v.type) for v in check.operands if v.type != "!hal.device"]
    is_known = all(t.dtype is not None and None not in (t.sizes or ()) for t in types)
    return is_known and not re.search(r"complex|[su]i\d", types[0].type)


def through_globals(check: Op, sides: list[Value], tolerance: Tolerance, end: Op) -> list[Value]:
    """The values that stand for its `sides` at the `end` of its function.

    Each is kept in a global, which starts with a value that passes. An element is overwritten each
    time round, until it has failed.
    """
    *_, root = check.ancestors()
    type, passing = sides[0].type, 0 if check.name.endswith("false") else 1
    shape = shaped(type)
    truth = str(shape.with_element("i1")) if shape else "i1"

    def make(name: str, *operands: Value, result: str = type, **properties: str) -> Value:
        check.insert_before(op := Op(name, operands, [result], properties))
        return op.results[0]

    def number(value: float) -> str:
        text = f"{value:e}" if is_float(shape.element if shape else type) else str(int(value))
        return f"dense<{text}> : {type}" if shape else f"{text} : {type}"

    def constant(value: float) -> Value:
        return make("arith.constant", value=number(value))

    names = [f"triage_check_{len(root.body.ops)}_{at}" for at in range(len(sides))]
    for name in names:
        root.body.insert(0, *_global_with_getter(name, type, number(passing)))
    old = [make("util.global.load", **{"global": f"@{name}"}) for name in names]
    left, right = old if len(old) == 2 else (old[0], constant(0))
    if "almost" in check.name:
        scaled = make("arith.mulf", make("math.absf", right), constant(tolerance.relative))
        left = make("math.absf", make("arith.subf", left, right))
        right, predicate = make("arith.addf", scaled, constant(tolerance.absolute)), _GREATER
    else:
        predicate = _EQUAL if check.name.endswith("true") else _NOT_EQUAL
    name, code = predicate[is_float(shape.element if shape else type)]
    has_failed = make(name, left, right, result=truth, predicate=f"{code} : i64")
    for name, earlier, side in zip(names, old, sides, strict=True):
        kept = make("arith.select", has_failed, earlier, side)
        check.insert_before(Op("util.global.store", [kept], properties={"global": f"@{name}"}))
    calls = [Op("util.call", (), [type], {"callee": f"@{name}_value"}) for name in names]
    end.insert_before(*calls)
    return [call.results[0] for call in calls]


def _global_with_getter(name: str, type: str, initial: str) -> list[Op]:
    """IREE 3.14 moves a plain load above a loop that stores to its global, but not a call."""
    text = f""""builtin.module"() ({{
      "util.global"() <{{sym_name = "{name}", sym_visibility = "private", is_mutable,
          type = {type}, initial_value = {initial}}}> : () -> ()
      "util.func"() <{{sym_name = "{name}_value", sym_visibility = "private",
          function_type = () -> {type}, inlining_policy = #util.inline.never}}> ({{
        %0 = "util.global.load"() <{{global = @{name}}}> : () -> {type}
        "util.return"(%0) : ({type}) -> ()
      }}) : () -> ()
    }}) : () -> ()"""
    return parse(text).root.body.ops

"""Makes the branches and loops around a check yield its operands, so that they can be returned.

A branch that is not taken yields values that pass the check. A loop carries the operands from one
iteration to the next, and keeps each element once it has failed. Globals would be simpler, but IREE
3.14 miscompiles stores in loops.
"""

import re
from collections.abc import Collection

from triage.ir.model import Block, Op, Value
from triage.ir.types import is_float, shaped
from triage.numerics.tensors import ValueType
from triage.numerics.tolerance import Tolerance

_BRANCHES, _LOOP = ("scf.if", "tosa.cond_if", "stablehlo.if", "stablehlo.case"), "scf.for"
# The op and the number of its predicate, first for integers and then for floats: eq and oeq, ne and
# une, sgt and ugt. The unordered ones are true for NaN, so that a NaN fails its check.
_EQUAL = ("arith.cmpi", 0), ("arith.cmpf", 1)
_NOT_EQUAL = ("arith.cmpi", 1), ("arith.cmpf", 13)
_GREATER = ("arith.cmpi", 4), ("arith.cmpf", 9)


def enclosing_ops(check: Op, outermost: Collection[Block | None]) -> list[Op] | None:
    """List the ops around a check, innermost first, up to one of the `outermost` blocks.

    Return `None` if the check's operands cannot be yielded through them.
    """
    around = []
    for op in check.ancestors():
        around.append(op)
        if op.block in outermost:
            break
    type = ValueType.of(check.operands[-1].type)
    is_plain = type.dtype is not None and not re.search(r"complex|[su]i\d", type.type)
    can_carry = is_plain and None not in (type.sizes or ())
    is_known = all(op.name in (*_BRANCHES, _LOOP) for op in around[1:])
    return around[1:] if len(around) == 1 or (can_carry and is_known) else None


def yield_operands(
    check: Op, operands: list[Value], tolerance: Tolerance, around: list[Op]
) -> list[Value]:
    """Yield a check's operands through the ops `around` it, and return them as seen outside."""
    if around and not shaped(operands[0].type):  # some branches give only tensors
        operands = [
            _make(check, "tensor.from_elements", f"tensor<{operands[0].type}>", operands[0])
        ]
    block, type = check.block, operands[0].type
    passing = 0 if check.name.endswith("false") else 1
    for op in around:
        assert block is not None
        start = [_constant(op, type, passing)] * len(operands)
        if op.name == _LOOP:
            op.set_operands([*op.operands, *start])
            end, earlier = block.ops[-1], [block.add_argument(type) for _ in operands]
            has_failed = _failing_elements(end, check.name, earlier, tolerance)
            pairs = zip(earlier, operands, strict=True)
            operands = [
                _make(end, "arith.select", type, has_failed, old, new) for old, new in pairs
            ]
        for region in op.regions:
            if not region.blocks:  # an scf.if with no else
                region.blocks.append(Block(region))
                region.blocks[0].insert(0, Op("scf.yield"))
            end = region.blocks[0].ops[-1]
            end.set_operands([*end.operands, *(operands if region is block.region else start)])
        block, operands = op.block, [Value(type, op) for _ in operands]
        op.results += operands
    return operands


def _failing_elements(before: Op, check: str, operands: list[Value], tolerance: Tolerance) -> Value:
    """Insert ops that compute the mask of the elements which fail the check, and return it."""
    type, shape = operands[0].type, shaped(operands[0].type)
    assert shape is not None
    left, right = operands if len(operands) == 2 else (operands[0], _constant(before, type, 0))
    predicates = _EQUAL if check.endswith("true") else _NOT_EQUAL
    if "almost" in check:
        size = _make(before, "math.absf", type, right)
        scaled = _make(
            before, "arith.mulf", type, size, _constant(before, type, tolerance.relative)
        )
        left = _make(before, "math.absf", type, _make(before, "arith.subf", type, left, right))
        right = _make(
            before, "arith.addf", type, scaled, _constant(before, type, tolerance.absolute)
        )
        predicates = _GREATER
    name, code = predicates[is_float(shape.element)]
    return _make(
        before, name, str(shape.with_element("i1")), left, right, predicate=f"{code} : i64"
    )


def _constant(before: Op, type: str, number: float) -> Value:
    shape = shaped(type)
    text = f"{number:e}" if shape and is_float(shape.element) else str(int(number))
    return _make(before, "arith.constant", type, value=f"dense<{text}> : {type}")


def _make(before: Op, name: str, type: str, *operands: Value, **properties: str) -> Value:
    op = Op(name, operands, [type], properties)
    before.insert_before(op)
    return op.results[0]

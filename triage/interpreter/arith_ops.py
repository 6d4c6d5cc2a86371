"""The `arith` and `affine` dialects, on scalars and on tensors alike."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from triage.dialects.undefined import Hazard
from triage.interpreter.attributes import affine_maps
from triage.interpreter.machine import SEMANTICS, Machine, defines
from triage.interpreter.tensor_ops import mixed_values
from triage.interpreter.values import (
    declared_dtype,
    signed,
    unsigned,
    wide,
    width_of,
    wrapped,
)
from triage.ir.model import Op
from triage.ir.structure import numbers
from triage.numerics.tensors import Tensor, converted

Function = Callable[..., Any]

_SUMS: dict[str, Function] = {"addf": np.add, "subf": np.subtract}
EXACT_FLOAT: dict[str, np.ufunc] = {
    "negf": np.negative,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
SIGNED: dict[str, np.ufunc] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "maxsi": np.maximum,
    "minsi": np.minimum,
}
_UNSIGNED: dict[str, Function] = {"maxui": np.maximum, "minui": np.minimum}
_DIVISIONS: dict[str, Function] = {
    "divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "remsi": np.fmod,
    "floordivsi": np.floor_divide,
    "ceildivsi": lambda a, b: a // b + (a % b != 0),
    "divui": np.floor_divide,
    "remui": np.remainder,
    "ceildivui": lambda a, b: a // b + (a % b != 0),
}
_SHIFTS: dict[str, Function] = {
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": np.right_shift,
}
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
# By the number of the predicate. Those from 6 on compare without a sign.
_INTEGER_PREDICATES = (operator.eq, operator.ne, *_ORDERS, *_ORDERS)
# The first eight, which are false for NaN. Each of the others is the negation of one of these.
_FLOAT_PREDICATES: tuple[Function, ...] = (
    lambda a, b: (a < b) & False,
    *(operator.eq, operator.gt, operator.ge, operator.lt, operator.le),
    lambda a, b: (a < b) | (a > b),
    lambda a, b: ~np.isnan(a) & ~np.isnan(b),
)
_NEGATED_PREDICATES = {8: 6, 9: 5, 10: 4, 11: 3, 12: 2, 13: 1, 14: 7, 15: 0}


def _sum(function: Function, machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    a, b = wide(a), wide(b)
    total = function(a, b)
    if not machine.rounding.is_sample:
        return machine.rounded(op, total)
    # In 1 + exp(-40), even float64 loses a whole term.
    is_lost = ((total == a) & (b != 0)) | ((total == function(0, b)) & (a != 0))
    return machine.rounded(op, total, is_lost)


def _exact_float(function: Function, machine: Machine, op: Op, *operands: Tensor) -> Any:
    return function(*map(wide, operands))


def _signed(function: Function, machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    return wrapped(function(signed(a), signed(b)), op.results[0].type)


def _unsigned(function: Function, machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    type = op.results[0].type
    return wrapped(function(unsigned(a, type), unsigned(b, type)), type)


def _divide(function: Function, machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    divide = _unsigned if op.name.endswith("ui") else _signed
    quotient = divide(function, machine, op, a, np.where(b == 0, b.dtype.type(1), b))
    return machine.undefined_where(op, Hazard.DIVISOR, b == 0, quotient)


def _shift(function: Function, machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    type = op.results[0].type
    shifted = (_signed if op.name.endswith("si") else _unsigned)(function, machine, op, a, b)
    return machine.undefined_where(
        op, Hazard.SHIFT, unsigned(b, type) >= (width_of(type) or 0), shifted
    )


for _table, _semantics in (
    (_SUMS, _sum),
    (EXACT_FLOAT, _exact_float),
    (SIGNED, _signed),
    (_UNSIGNED, _unsigned),
    (_DIVISIONS, _divide),
    (_SHIFTS, _shift),
):
    for _name, _function in _table.items():
        SEMANTICS[f"arith.{_name}"] = functools.partial(_semantics, _function)


@defines("arith.mulf")
def _multiply(machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    return machine.rounded(op, wide(a) * wide(b))


@defines("arith.divf")
def _divide_floats(machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    a, b = wide(a), wide(b)
    quotient = machine.rounded(op, a / b)
    return (
        quotient
        if b.all()
        else machine.undefined_where(op, Hazard.DOMAIN, (a == 0) & (b == 0), quotient)
    )


@defines("arith.remf")
def _remainder(machine: Machine, op: Op, a: Tensor, b: Tensor) -> Tensor:
    machine.has_discontinuities = True
    a, b = wide(a), wide(b)
    # Back ends take `a - trunc(a / b) * b`, which rounds as a number of the size of `a` does.
    whole = machine.rounded(op, np.trunc(machine.rounded(op, a / b)) * b)
    return machine.undefined_where(op, Hazard.DOMAIN, b == 0, np.where(np.isinf(b), a, a - whole))


@defines("arith.mulsi_extended", "arith.mului_extended")
def _multiply_extended(machine: Machine, op: Op, a: Tensor, b: Tensor) -> list[Tensor]:
    type = op.results[0].type
    factors = (signed(x) if "mulsi" in op.name else unsigned(x, type) for x in (a, b))
    product = math.prod(factor.astype(object) for factor in factors)
    halves = (product, product >> (width_of(type) or 0))
    return [wrapped(np.asarray(half % (1 << 64), np.uint64), type) for half in halves]


@defines("arith.cmpi")
def _compare_integers(machine: Machine, op: Op, a: Tensor, b: Tensor) -> Any:
    (predicate,), type = numbers(op, "predicate"), op.operands[0].type
    operands = (unsigned(x, type) if predicate >= 6 else signed(x) for x in (a, b))
    return _INTEGER_PREDICATES[predicate](*operands)


@defines("arith.cmpf")
def _compare_floats(machine: Machine, op: Op, a: Tensor, b: Tensor) -> Any:
    machine.has_discontinuities = True
    (predicate,) = numbers(op, "predicate")
    holds = _FLOAT_PREDICATES[_NEGATED_PREDICATES.get(predicate, predicate)](wide(a), wide(b))
    return ~holds if predicate in _NEGATED_PREDICATES else holds


@defines("arith.select")
def _select(machine: Machine, op: Op, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    if not condition.ndim:
        return a if condition else b
    return np.where(condition, wide(a), wide(b))


@defines("arith.extf")
def _extend(machine: Machine, op: Op, a: Tensor) -> Tensor:
    return wide(a)


@defines("arith.truncf", "arith.convertf")
def _truncate(machine: Machine, op: Op, a: Tensor) -> Tensor:
    machine.has_discontinuities |= machine.format_of(op.results[0].type).is_quantized
    return machine.rounded(op, wide(a))


@defines("arith.extsi", "arith.trunci", "arith.index_cast")
def _resize(machine: Machine, op: Op, a: Tensor) -> Tensor:
    return wrapped(signed(a), op.results[0].type)


@defines("arith.extui", "arith.index_castui")
def _resize_unsigned(machine: Machine, op: Op, a: Tensor) -> Tensor:
    return wrapped(unsigned(a, op.operands[0].type), op.results[0].type)


@defines("arith.sitofp", "arith.uitofp")
def _to_float(machine: Machine, op: Op, a: Tensor) -> Tensor:
    whole = signed(a) if op.name == "arith.sitofp" else unsigned(a, op.operands[0].type)
    return machine.rounded(op, whole.astype(np.float64))


@defines("arith.fptosi", "arith.fptoui")
def _to_integer(machine: Machine, op: Op, a: Tensor) -> Tensor:
    machine.has_discontinuities = True
    type, whole = op.results[0].type, np.trunc(wide(a))
    span = 2.0 ** (width_of(type) or 0)
    lowest, dtype = (-span / 2, np.int64) if op.name == "arith.fptosi" else (0, np.uint64)
    fits = (whole >= lowest) & (whole < lowest + span)
    nearest = np.nan_to_num(whole).clip(lowest, np.nextafter(lowest + span, 0)).astype(dtype)
    return machine.undefined_where(op, Hazard.CONVERSION, ~fits, wrapped(nearest, type))


@defines("arith.bitcast", "tensor.bitcast")
def _bitcast(machine: Machine, op: Op, a: Tensor) -> Tensor:
    machine.has_discontinuities = True
    source, type = op.operands[0].type, op.results[0].type
    bits = converted(a, declared_dtype(source))
    if width_of(type):
        return wrapped(bits.view(f"i{bits.dtype.itemsize}"), type)
    return (unsigned(bits, source) if width_of(source) else bits).view(declared_dtype(type))


@defines("affine.apply", "affine.min", "affine.max")
def _affine(machine: Machine, op: Op, *operands: Tensor) -> Any:
    results = affine_maps(op.get("map") or "")[0](operands)
    return functools.reduce(np.maximum if op.name == "affine.max" else np.minimum, results)


@defines("affine.linearize_index")
def _linearize(machine: Machine, op: Op, *operands: Tensor) -> Any:
    count = numbers(op, "operandSegmentSizes")[0]
    basis = mixed_values(op, "static_basis", iter(operands[count:]))
    index = operands[0]
    for size, digit in zip(basis[len(basis) - count + 1 :], operands[1:count], strict=True):
        index = index * size + digit
    return index


@defines("affine.delinearize_index")
def _delinearize(machine: Machine, op: Op, index: Tensor, *sizes: Tensor) -> list[Tensor]:
    basis, digits = mixed_values(op, "static_basis", iter(sizes)), []
    for size in basis[::-1][: len(op.results) - 1]:
        index, digit = np.divmod(index, size)
        digits.append(np.asarray(digit))
    return [np.asarray(index), *digits[::-1]]

"""The `math` and `complex` dialects, with how accurately a build computes each function."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from triage.dialects.undefined import Hazard
from triage.interpreter.machine import SEMANTICS, Machine, defines
from triage.interpreter.values import signed, unsigned, wide, width_of, wrapped
from triage.ir.model import Op
from triage.numerics.rounding import SINGLE
from triage.numerics.tensors import Tensor

Function = Callable[..., Any]

# numpy has no erf. Four terms of its Taylor series, round points this far apart, are right
# to 1e-13, and past the limit it is 1.
_ERF_STEP, _ERF_LIMIT = 1 / 512, 6


@functools.cache
def _erf_series() -> list[Tensor]:
    x = np.arange(0, _ERF_LIMIT + _ERF_STEP, _ERF_STEP)
    slope = 2 / math.sqrt(math.pi) * np.exp(-x * x)
    return [
        np.array([math.erf(each) for each in x]),
        slope,
        -x * slope,
        (2 * x * x - 1) / 3 * slope,
    ]


def _erf(x: Tensor) -> Tensor:
    size = np.fmin(np.abs(x), _ERF_LIMIT)
    point = np.rint(size / _ERF_STEP)
    offset, at = size - point * _ERF_STEP, point.astype(np.intp)
    total = np.zeros(())
    for coefficients in reversed(_erf_series()):
        total = total * offset + coefficients.take(at)
    return np.asarray(total * np.sign(x))


def _relative(units: float) -> Function:
    return lambda y, *operands: units * np.abs(y)


def _like_exp(y: Tensor, x: Tensor) -> Any:
    return np.abs(y) * (2 + np.abs(x) / 2)


def _like_sin(y: Tensor, x: Tensor) -> Any:
    return 2 + np.abs(x)


def _like_acos(y: Tensor, x: Tensor) -> Any:
    return 2 + 2 * np.abs(y)


def _like_pow(y: Tensor, x: Tensor, exponent: Tensor) -> Any:
    return np.abs(y) * (2 + np.abs(exponent * np.log(np.abs(x))))


# Each function, and its error in units of f32 rounding, given the result and the operands. These
# are about the largest errors of llvm-cpu in IREE 3.14, over 200,000 operands up to 80 in size.
# `exp` gets more, since GPUs take it as a power of two of a rounded product.
_APPROXIMATED: dict[str, tuple[Function, Function]] = {
    "exp": (np.exp, _like_exp),
    "exp2": (np.exp2, _like_exp),
    "expm1": (np.expm1, _like_exp),
    "cosh": (np.cosh, _like_exp),
    "sinh": (np.sinh, lambda y, x: _like_exp(np.cosh(x), x)),
    "log": (np.log, _relative(2)),
    "log2": (np.log2, _relative(2)),
    "log10": (np.log10, _relative(2)),
    "log1p": (np.log1p, _relative(3)),
    "sin": (np.sin, _like_sin),
    "cos": (np.cos, _like_sin),
    "tan": (np.tan, lambda y, x: _like_sin(y, x) * (1 + y * y)),
    "tanh": (np.tanh, _relative(3)),
    "erf": (_erf, _relative(3)),
    "erfc": (np.vectorize(math.erfc, otypes=[float]), lambda y, x: _like_exp(y, x * x) + 2),
    "asin": (np.arcsin, _relative(3)),
    "acos": (np.arccos, _like_acos),
    "atan": (np.arctan, _relative(40)),
    "atan2": (np.arctan2, _relative(40)),
    "asinh": (np.arcsinh, lambda y, x: _like_acos(y, x) + 2 * np.minimum(x, 0) ** 2),
    "acosh": (np.arccosh, _like_acos),
    "atanh": (np.arctanh, _like_acos),
    "cbrt": (np.cbrt, _relative(12)),
    "rsqrt": (lambda x: 1 / np.sqrt(x), _relative(1)),
    "powf": (np.power, _like_pow),
    "fpowi": (np.power, _like_pow),
}
_STEPS: dict[str, Function] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "roundeven": np.rint,
    "round": lambda x: np.where(np.abs(x - np.trunc(x)) == 0.5, x + np.sign(x) / 2, np.rint(x)),
    "copysign": np.copysign,
}
_EXACT: dict[str, Function] = {
    "math.absf": np.abs,
    "math.isnan": np.isnan,
    "math.isinf": np.isinf,
    "math.isfinite": np.isfinite,
    "math.clampf": np.clip,
    "complex.re": np.real,
    "complex.im": np.imag,
    "complex.neg": np.negative,
    "complex.conj": np.conj,
    "complex.eq": np.equal,
    "complex.neq": np.not_equal,
}
# Each takes several real ops, and may lose this many roundings of the size of its result.
_COMPLEX: dict[str, tuple[Function, float]] = {
    "add": (np.add, 1),
    "sub": (np.subtract, 1),
    "mul": (np.multiply, 2),
    "div": (np.divide, 3),
    "abs": (np.abs, 2),
    "sqrt": (np.sqrt, 40),
    "angle": (np.angle, 40),
    "log": (np.log, 40),
    "exp": (np.exp, 8),
}


def _approximated(
    function: Function, error: Function, machine: Machine, op: Op, *operands: Tensor
) -> Tensor:
    """Evaluate a function, and move a sample by the `error` of a build's version of it."""
    operands = tuple(map(wide, operands))
    exact = result = np.asarray(function(*operands))
    if machine.rounding.is_sample:
        most = SINGLE.unit * error(exact, *operands)
        result = machine.rounding.approximated(exact, most, op, op.name)
    return _in_domain(machine, op, machine.rounded(op, result), operands)


def _in_domain(machine: Machine, op: Op, result: Tensor, operands: tuple[Tensor, ...]) -> Tensor:
    """Mark as undefined each NaN in the result that did not come from a NaN among the operands."""
    is_outside = np.isnan(result)
    if not is_outside.any():
        return result
    for operand in operands:
        is_outside = is_outside & ~np.isnan(operand)
    return machine.undefined_where(op, Hazard.DOMAIN, is_outside, result)


def _step(function: Function, machine: Machine, op: Op, *operands: Tensor) -> Any:
    machine.has_discontinuities = True
    return function(*map(wide, operands))


def _exact(function: Function, machine: Machine, op: Op, *operands: Tensor) -> Any:
    return function(*map(wide, operands))


def _complex(function: Function, units: float, machine: Machine, op: Op, *operands: Tensor) -> Any:
    result = np.asarray(function(*map(wide, operands)))
    if not machine.rounding.is_sample:
        return result
    error = units * machine.format_of(op.results[0].type).unit * np.abs(result)
    real = machine.rounding.approximated(result.real, error, (op, "real"))
    if result.dtype.kind != "c":
        return real
    return _create(machine, op, real, machine.rounding.approximated(result.imag, error, op))


SEMANTICS.update(
    {f"math.{n}": functools.partial(_approximated, *f) for n, f in _APPROXIMATED.items()}
)
SEMANTICS.update({f"math.{name}": functools.partial(_step, f) for name, f in _STEPS.items()})
SEMANTICS.update({name: functools.partial(_exact, f) for name, f in _EXACT.items()})
SEMANTICS.update({f"complex.{n}": functools.partial(_complex, *f) for n, f in _COMPLEX.items()})


@defines("math.sqrt")
def _square_root(machine: Machine, op: Op, x: Tensor) -> Tensor:
    x = wide(x)
    return _in_domain(machine, op, machine.rounded(op, np.sqrt(x)), (x,))


@defines("math.fma")
def _multiply_add(machine: Machine, op: Op, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return machine.rounded(op, machine.rounded(op, wide(a) * wide(b)) + wide(c))


@defines("complex.create")
def _create(machine: Machine, op: Op, real: Tensor, imaginary: Tensor) -> Tensor:
    number = np.empty(np.broadcast_shapes(real.shape, imaginary.shape), np.complex128)
    number.real, number.imag = wide(real), wide(imaginary)
    return number


@defines("complex.constant")
def _complex_constant(machine: Machine, op: Op) -> Tensor:
    parts = (op.get("value") or "").strip("[]").split(", ")
    texts = (part if " : " in part else f"{part} : f64" for part in parts)
    return _create(machine, op, *map(machine.program.constant, texts))


@defines("math.absi")
def _absolute(machine: Machine, op: Op, x: Tensor) -> Tensor:
    return wrapped(np.abs(signed(x)), op.results[0].type)


@defines("math.ipowi")
def _integer_power(machine: Machine, op: Op, base: Tensor, exponent: Tensor) -> Tensor:
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    power = wrapped(power * ((exponent >= 0) | (np.abs(base) == 1)), op.results[0].type)
    return machine.undefined_where(op, Hazard.DIVISOR, (exponent < 0) & (base == 0), power)


@defines("math.ctpop", "math.ctlz", "math.cttz")
def _count_bits(machine: Machine, op: Op, x: Tensor) -> Tensor:
    type = op.results[0].type
    bits, width = unsigned(x, type), width_of(type) or 0
    counted: Function = {
        "math.ctpop": lambda at: bits >> at & 1,
        "math.ctlz": lambda at: bits >> at == 0,
        "math.cttz": lambda at: bits & ((2 << at) - 1) == 0,
    }[op.name]
    return wrapped(np.sum([counted(at) for at in range(width)], axis=0), type)

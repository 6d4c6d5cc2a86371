"""How coarsely a program rounds, as far as its types and sizes tell."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from triage.dialects.numerics import accumulates, calculates, converts
from triage.dialects.registry import meaning
from triage.ir.model import Module, Op, Value
from triage.numerics.tensors import Tensor, ValueType, epsilon, widened

# Nothing is held to more than this: f64 is demoted by default, and its functions are approximate.
SINGLE = epsilon(np.dtype(np.float32))
# What a chain of f32 ops may lose, with the polynomials that stand in for `exp` and the like.
SINGLE_SLACK = 64 * SINGLE
_ASSUMED_SIZE = 1024  # of a dynamic axis
_LARGEST_DRIFT = 0.25


@dataclass(frozen=True)
class Precision:
    """The relative error of one step, in the narrowest type that the program `calculates` in, and
    in the narrowest that it `reads`, whose rounding the compiler may skip.
    """

    calculates: float
    reads: float

    @classmethod
    def of(cls, module: Module) -> "Precision":
        calculated = read = SINGLE_SLACK
        for op in module.walk():
            if calculates(op):
                calculated = max([calculated, *map(_epsilon, (*op.operands, *op.results))])
            elif converts(op):
                read = max([read, *map(_epsilon, op.operands)])
        return cls(calculated, max(read, calculated))


def summing_error(op: Op, known: Mapping[int, Tensor]) -> tuple[float, float]:
    """How far the order of additions can move the op's result: at random, and all one way.

    Both are relative. Only terms of one sign drift one way, as when a large sum swallows them.
    """
    scatter = drift = 0.0
    for inner in filter(accumulates, op.walk()):
        step = max(map(_epsilon, inner.results), default=0.0)
        if not step:
            continue
        terms = [v for v in inner.operands if v not in meaning(inner).destinations(inner)]
        terms = [value for value in terms if ValueType.of(value.type).sizes]
        count = _count_terms(
            [_shape(value, known) for value in terms], _shape(inner.results[0], known)
        )
        is_product = len(terms) > 1 and terms[0] is not terms[1]
        factors = [known[value.id] for value in terms[:2] if is_product and value.id in known]
        scatter = max(scatter, step * math.sqrt(count) / 4)
        drift = max(drift, step * count / 16 * math.prod(map(_one_sidedness, factors)))
    return min(scatter, _LARGEST_DRIFT), min(drift, _LARGEST_DRIFT)


def _count_terms(operands: list[tuple[int, ...]], result: tuple[int, ...]) -> float:
    """In each element of the result, judged from sizes alone."""
    sizes, made = [math.prod(shape) for shape in operands], max(math.prod(result), 1)
    if not sizes:
        return 1
    if len(sizes) > 1 and max(sizes) != made:
        return max(math.sqrt(sizes[0] * sizes[1] / made), max(sizes) / made)
    return max(sizes) / made if max(sizes) > made else max(result, default=1)


def _one_sidedness(tensor: Tensor) -> float:
    numbers = np.nan_to_num(widened(tensor), posinf=0, neginf=0)
    return float(abs(numbers.sum()) / (np.abs(numbers).sum() or 1))


def _shape(value: Value, known: Mapping[int, Tensor]) -> tuple[int, ...]:
    if value.id in known:
        return known[value.id].shape
    return tuple(_ASSUMED_SIZE if n is None else n for n in ValueType.of(value.type).sizes or ())


def _epsilon(value: Value) -> float:
    dtype = ValueType.of(value.type).dtype
    return 0.0 if dtype is None else epsilon(dtype)

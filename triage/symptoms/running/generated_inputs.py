"""Generates inputs for a function, aiming at ones on which its result is defined."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from triage.compiler.program import Program
from triage.dialects.indexing import limits_of
from triage.ir.model import Block, Value
from triage.ir.structure import function_of, inputs_of
from triage.numerics.tensors import Tensor, ValueType, converted, is_inexact
from triage.symptoms.running.user_inputs import UnfitData

# Every `?` gets the same size, which suits ops that need two to be equal. The later ones are for
# programs that the first does not suit: those with windows, and those that broadcast.
DYNAMIC_SIZE = 4
_DYNAMIC_SIZES = (DYNAMIC_SIZE, 32, 1)
# Integers stay below this unless an op needs less. It fits every type of 8 bits or more.
_INTEGER_LIMIT = 100
# A generated tensor is drawn in float64, so this many elements take 2 GiB.
_MAX_ELEMENTS = 1 << 28


@dataclass(frozen=True)
class Range:
    """The interval that floats are drawn from, and the one for integers, which excludes `limit`."""

    lowest: float
    highest: float
    least_integer: int = 0
    limit: int = _INTEGER_LIMIT


BOTH_SIGNS = Range(-2, 2)
POSITIVE = Range(0.1, 0.9, least_integer=1)
_RANGES = (
    BOTH_SIGNS,  # for most programs
    POSITIVE,  # for logarithms, roots and divisors
    Range(1.1, 2, least_integer=1, limit=2),  # for `acosh`, and integers whose limit is not known
    Range(0.1, 0.9, limit=1),  # for indices that are added to others
)


def generated_inputs(program: Program) -> Iterator[tuple[Tensor, ...]]:
    """Yield sets of inputs, starting with those most likely to show a fault. They are seeded."""
    types = program.arguments
    is_dynamic = any(None in (type.sizes or ()) for type in types)
    for size in _DYNAMIC_SIZES if is_dynamic else _DYNAMIC_SIZES[:1]:
        limits = integer_limits(program, size)
        for numbers in _RANGES:
            yield tuple(
                generate(type, at, size, limits[at], numbers) for at, type in enumerate(types)
            )


def generate(type: ValueType, seed: int, dynamic_size: int, limit: int, numbers: Range) -> Tensor:
    """Draw a tensor of this type, whose integers stay below `limit`.

    Integers repeat as little as they can, so that they can serve as the indices of a scatter.
    """
    if type.sizes is None or type.dtype is None:
        raise UnfitData(f"cannot generate an input of type {type.type}", "give each with --input")
    shape = tuple(dynamic_size if size is None else size for size in type.sizes)
    if math.prod(shape) > _MAX_ELEMENTS:
        raise UnfitData(f"{type.type} is too large to generate", "give each input with --input")
    random = np.random.default_rng([seed, numbers is not BOTH_SIGNS])
    if type.dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if not is_inexact(type.dtype):
        limit = min(limit, numbers.limit)
        if type.type == "index":
            limit = min(limit, dynamic_size)
        elif type.dtype.kind == "V":  # which is numpy's kind for a 4-bit integer
            limit = min(limit, 8)
        choices = random.permutation(np.arange(min(numbers.least_integer, limit - 1), limit))
        return converted(np.resize(choices, shape), type.dtype)
    drawn = random.uniform(numbers.lowest, numbers.highest, shape)
    if type.dtype.kind == "c":
        drawn = drawn + 1j * random.uniform(numbers.lowest, numbers.highest, shape)
    return converted(drawn, type.dtype)


def integer_limits(program: Program, dynamic_size: int = DYNAMIC_SIZE) -> list[int]:
    """Return the number that the integers of each argument must stay below.

    Some ops limit an operand, as a gather limits its indices and a shift its amount. Each limit is
    passed back along the use-def chains, through integers only, to the arguments. The smallest
    limits go first, so a value that is reached twice keeps the smaller.
    """
    arguments = program.function.body.arguments
    limits: dict[Value, int] = {}
    found = [limit for op in program.module.walk() for limit in limits_of(op)]
    sized = [(dynamic_size if each.size is None else each.size, each.value) for each in found]
    for size, value in sorted(sized, key=lambda pair: pair[0]):
        pending = [value]
        while pending:
            value = pending.pop()
            dtype = ValueType.of(value.type).dtype
            is_float = dtype is not None and is_inexact(dtype)
            if value not in limits and not is_float:
                limits[value] = max(size, 1)
                pending += _origins(value, arguments)
    return [limits.get(argument, _INTEGER_LIMIT) for argument in arguments]


def _origins(value: Value, arguments: list[Value]) -> list[Value]:
    """List the values that this one may be computed from.

    The argument of a called function is taken to come from any of the entry function's `arguments`.
    """
    if not isinstance(value.owner, Block):
        op = value.producer
        return inputs_of(op) if op and not op.name.endswith((".dim", ".Shape", ".size.int")) else []
    op = value.owner.region.op
    if function_of(op) is op:
        return [] if value in arguments else arguments
    at = value.owner.arguments.index(value)
    return op.operands[at : at + 1] if op.name.startswith("linalg.") else op.operands

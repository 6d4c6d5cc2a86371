"""Faults of the kinds that compilers have, seeded into one op inside a program.

A front end runs or traces the program, and hands each op that may take a fault to a `Seeder`. A
first run, with no fault, lists those ops as sites. `draw_fault` picks one, and a second run changes
that op. The change is written with `Arrays`, so that one definition serves every framework, both
when it computes faulty numbers and when it exports a faulty program.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

KINDS = ("lost-tail", "unwritten-tile", "swapped-index", "wrong-scale", "narrow-accumulator")

# The range of significant bits of a faulty accumulator, by the program's element type.
_ACCUMULATOR_BITS = {"f32": (8, 20), "f16": (3, 9), "bf16": (2, 6)}
# A faulty accumulator is rounded this many times, since the twin has one op for each.
_ACCUMULATOR_STEPS = 8
# The range of the relative error of a wrong scale.
_SCALE_ERRORS = {"f32": (1e-6, 0.1), "f16": (2e-3, 0.5), "bf16": (1e-2, 1.0)}

Tensor = Any  # of whichever framework


class Arrays(Protocol):
    """What a fault needs from a framework, beyond `+`, `-` and `*`."""

    def where(self, mask: np.ndarray, chosen: Tensor, other: Tensor) -> Tensor:
        """`chosen` where the broadcast mask is true, and `other` elsewhere."""

    def zeros_like(self, tensor: Tensor) -> Tensor:
        """Zeros of the same shape and type."""

    def take(self, tensor: Tensor, indices: np.ndarray, axis: int) -> Tensor:
        """The slices at these indices of an axis."""

    def widen(self, tensor: Tensor) -> Tensor:
        """The tensor in f32, or in f64 if that is its type."""

    def cast_like(self, tensor: Tensor, like: Tensor) -> Tensor:
        """The tensor in the type of another."""


@dataclass(frozen=True)
class Sum:
    """An op seen as a sum over `axis` of `operand`. `compute` runs it on another such operand."""

    operand: Tensor
    axis: int
    compute: Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Site:
    """An op that can take a fault: the `occurrence`th with this name and this result shape."""

    op: str
    shape: tuple[int, ...]
    occurrence: int
    is_float: bool
    sum_length: int  # 0 if it is no sum


@dataclass(frozen=True)
class Fault:
    """One fault at one site.

    `amount` is the number of terms lost, the distance between swapped indices, the wrong factor,
    or the accumulator's significant bits. `tile` has a range for each axis of the result, and the
    fault touches only those elements. `axis` is the one whose indices are swapped.
    """

    kind: str
    site: Site
    tile: tuple[tuple[int, int], ...]
    amount: float = 0
    axis: int | None = None


def _fits(kind: str, site: Site) -> bool:
    if kind == "lost-tail":
        return site.sum_length > 1
    if kind == "narrow-accumulator":
        return site.is_float and site.sum_length >= _ACCUMULATOR_STEPS
    if kind == "wrong-scale":
        return site.is_float
    return math.prod(site.shape) > 1


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    """A number between the two, with each order of magnitude equally likely."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _draw_tile(rng: random.Random, shape: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    """An aligned tile, one element deep but in the last two axes. Often it is an axis's last."""
    ranges = []
    for axis, length in enumerate(shape):
        width = rng.choice((1, 2, 4, 8, 16)) if axis >= len(shape) - 2 else 1
        width = min(width, max(1, length // 2))
        starts = range(0, length, width)
        start = starts[-1] if rng.random() < 0.3 else rng.choice(starts)
        ranges.append((start, min(start + width, length)))
    return tuple(ranges)


def draw_fault(
    rng: random.Random, kind: str, sites: Sequence[Site], element_type: str
) -> Fault | None:
    """A random fault of this kind, or `None` if no site can take one."""
    fitting = [site for site in sites if _fits(kind, site)]
    if not fitting:
        return None
    site = rng.choice(fitting)
    tile, whole = _draw_tile(rng, site.shape), tuple((0, length) for length in site.shape)
    if kind == "unwritten-tile":
        return Fault(kind, site, tile)
    if kind == "narrow-accumulator":
        return Fault(kind, site, whole, rng.randint(*_ACCUMULATOR_BITS[element_type]))
    fault = Fault(kind, site, tile if rng.random() < 0.3 else whole)
    if kind == "lost-tail":
        return replace(fault, amount=round(log_uniform(rng, 1, site.sum_length // 2)))
    if kind == "wrong-scale":
        factor = 1 + log_uniform(rng, *_SCALE_ERRORS[element_type])
        return replace(fault, amount=rng.choice((factor, 1 / factor)))
    axis = rng.choice([axis for axis, length in enumerate(site.shape) if length > 1])
    distance = min(rng.choice((1, 2, 4)), site.shape[axis] // 2)
    return Fault(kind, site, tile if rng.random() < 0.7 else whole, distance, axis)


class Seeder:
    """Lists the sites of one run of a program, and seeds the fault, if any, at its own."""

    def __init__(self, arrays: Arrays, fault: Fault | None) -> None:
        self.sites: list[Site] = []
        self._arrays, self._fault = arrays, fault
        self._occurrences: Counter[tuple[str, tuple[int, ...]]] = Counter()

    def visit(self, op: str, result: Tensor, is_float: bool, as_sum: Sum | None) -> Tensor:
        """Take an op's right result, and give the one that the program is to go on with."""
        shape = tuple(int(length) for length in result.shape)
        sum_length = int(as_sum.operand.shape[as_sum.axis]) if as_sum else 0
        site = Site(op, shape, self._occurrences[op, shape], is_float, sum_length)
        self._occurrences[op, shape] += 1
        self.sites.append(site)
        if self._fault is None or site != self._fault.site:
            return result
        wrong = self._wrong_result(self._fault, result, as_sum)
        in_tile = np.zeros(shape, np.bool_)
        in_tile[tuple(slice(*bounds) for bounds in self._fault.tile)] = True
        return wrong if in_tile.all() else self._arrays.where(in_tile, wrong, result)

    def _wrong_result(self, fault: Fault, result: Tensor, as_sum: Sum | None) -> Tensor:
        arrays = self._arrays
        if fault.kind == "unwritten-tile":
            return arrays.zeros_like(result)
        if fault.kind == "wrong-scale":
            return arrays.cast_like(arrays.widen(result) * fault.amount, result)
        if fault.kind == "swapped-index":
            assert fault.axis is not None
            indices = np.arange(fault.site.shape[fault.axis])
            partners = indices ^ int(fault.amount)
            partners = np.where(partners < len(indices), partners, indices)
            return arrays.take(result, partners, fault.axis)
        assert as_sum is not None
        if fault.kind == "lost-tail":
            return self._partial_sum(as_sum, 0, fault.site.sum_length - int(fault.amount))
        return arrays.cast_like(self._narrow_sum(as_sum, int(fault.amount)), result)

    def _partial_sum(self, as_sum: Sum, start: int, stop: int) -> Tensor:
        """The op's result if only the terms from `start` up to `stop` count."""
        operand = as_sum.operand
        mask_shape = [1] * len(operand.shape)
        mask_shape[as_sum.axis] = -1
        terms = np.arange(int(operand.shape[as_sum.axis])).reshape(mask_shape)
        counts = (start <= terms) & (terms < stop)
        return as_sum.compute(self._arrays.where(counts, operand, self._arrays.zeros_like(operand)))

    def _narrow_sum(self, as_sum: Sum, bits: int) -> Tensor:
        """The op's result if its running total is rounded to `bits` significant bits.

        Adding and then subtracting a large multiple of a number drops its low bits. That gives any
        width, and a compiler does not fold it away, as it may a pair of casts.
        """
        length = int(as_sum.operand.shape[as_sum.axis])
        bias = total = self._arrays.widen(self._partial_sum(as_sum, 0, 0))
        wide_bits = 53 if total.dtype.itemsize == 8 else 24
        for step in range(_ACCUMULATOR_STEPS):
            start, stop = (length * edge // _ACCUMULATOR_STEPS for edge in (step, step + 1))
            total = total + (self._arrays.widen(self._partial_sum(as_sum, start, stop)) - bias)
            multiple = total * 2.0 ** (wide_bits - bits)
            total = (total + multiple) - multiple
        return total

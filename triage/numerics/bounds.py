"""Bounds, element by element, how far rounding can move a result from its exact value.

The bound comes from samples: evaluations of the program with exaggerated random rounding, which
`rounding.py` describes. It knows nothing of the results that it will judge. An element's bound is
a multiple of the furthest that any sample moved it, so a tie that flips is covered too.

With few samples, some of a million elements move little by mere chance. So each is also held to
be as uncertain as its peers: those of the same magnitude, row and column. Elements of another
magnitude are no peers, and so a mask of -30,000 loosens nothing but itself.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from triage.numerics.comparison import distance, pieces
from triage.numerics.rounding import SINGLE, FloatFormat
from triage.numerics.tensors import DType, Tensor, is_inexact, widened

# A difference of more than this share of the typical size is never accepted as rounding. In the
# benchmark, right results in bf16 stay below it, and it is far above what f32 needs.
LARGEST_SHARE = 0.25
# The bound, in standard deviations of the samples, which are four times real rounding's. That
# leaves room for the largest of a thousand errors on each of two sides. The errors of a sum have a
# heavier tail than the normal distribution's, so ten times the elements need this much more.
_STANDARD_DEVIATIONS = 2.5
_DEVIATIONS_PER_DECADE = 0.3
# Peers raise an element's bound at most this many times. Chance explains no more than that.
_MAX_PEER_FACTOR = 4.0
# Attention masks are -10,000 or less, give or take the scores that are added to them.
_LARGEST_MASK_VALUE = -9000.0
# The median of a larger tensor is estimated from this many of its elements, to save time.
_SURVEYED_ELEMENTS = 1 << 16
_EXPONENTS = 4096  # more than float64 has, of both signs
_HALF = FloatFormat.of(np.dtype(np.float16))
_FALSE = np.zeros((), bool)


@dataclass(frozen=True, eq=False)
class ErrorBounds:
    """What is known of one result before it is seen. Each tensor broadcasts to its shape.

    An element may differ by `allowed`. Up to `doubtful`, a difference proves nothing either way.
    A `tied` element jumps between a few values, all of them right. `typical` is the usual size of
    an element, and `exact` the result without rounding, if that could be computed.
    """

    allowed: Tensor
    doubtful: Tensor
    typical: float
    exact: Tensor | None = None
    tied: Tensor = field(default_factory=lambda: _FALSE)
    has_steady_shape: bool = True


class SampleSpread:
    """Tracks how far the samples of one result have moved from its `exact` value."""

    def __init__(self, exact: Tensor) -> None:
        self._exact = exact
        self._count = 0
        self._furthest = np.zeros(exact.shape, _bound_dtype(exact.dtype))
        self._times_still = np.zeros(exact.shape, np.uint8)
        self._overflows = np.zeros(exact.shape, bool)
        self._flushed = np.zeros(())
        self._has_steady_shape = True
        self._typical = typical_size(exact)

    def add(self, sample: Tensor) -> None:
        """Take one sample into account. An element that overflows in it is marked, not measured."""
        self._count += 1
        if sample.shape != self._exact.shape:
            self._has_steady_shape = False
            return
        kept = self._exact, self._furthest, self._times_still, self._overflows
        for _, (exact, furthest, times_still, overflows, numbers) in pieces(*kept, sample):
            moved = distance(numbers, exact)
            times_still += moved <= LARGEST_SHARE / 32 * self._typical
            if not moved.max() < np.inf:
                overflows |= np.isinf(moved)
                moved[np.isinf(moved)] = 0
            np.maximum(furthest, moved, out=furthest)

    def add_flushed(self, sample: Tensor) -> None:
        """Take into account a sample in which subnormal f16 numbers were flushed to zero.

        Some processors do that. It passes for rounding only while it costs the result no more than
        the last digit of its largest element does.
        """
        if sample.shape == self._exact.shape and is_inexact(self._exact.dtype):
            most = 2 * _HALF.unit * largest_size(self._exact)
            moved = np.minimum(1.5 * distance(sample, self._exact), most)
            self._flushed = moved.astype(self._furthest.dtype)

    def bounds(self, fallback_size: float) -> ErrorBounds:
        """Turn the spread of the samples so far into a bound for each element.

        The furthest move, divided by the expected maximum of so many draws, estimates an element's
        standard deviation. `fallback_size` is the typical size to use for a result that is all zero
        but for rounding.
        """
        exact = self._exact
        decades = math.log10(max(exact.size / 1000, 1)) if is_inexact(exact.dtype) else 0
        deviations = _STANDARD_DEVIATIONS + _DEVIATIONS_PER_DECADE * decades
        allowed = np.asarray(self._furthest * max(deviations / _expected_largest(self._count), 1.1))
        if is_inexact(exact.dtype) and exact.dtype.itemsize > 1:
            _raise_to_peers(allowed, exact)
            _add_last_digit(allowed, exact)
            np.maximum(allowed, self._flushed, out=allowed)
        doubtful = np.where(self._overflows, np.inf, 0) if self._overflows.any() else np.zeros(())
        # A tie leaves some samples where they were. Smooth errors that are as large do not.
        tied = (self._times_still >= max(self._count / 5, 2)) & (self._furthest > 0)
        typical = typical_size(exact, allowed) or fallback_size or self._typical
        return ErrorBounds(allowed, doubtful, typical, exact, tied, self._has_steady_shape)


def coarse_bounds(expected: Tensor, narrowest: FloatFormat | None) -> ErrorBounds:
    """Guess bounds for a program that cannot be evaluated, from its `narrowest` float type.

    They accept what a few ops lose, and reject what no sound program loses. A difference between
    those two is doubtful. A program with no floats must match exactly.
    """
    typical = typical_size(expected)
    if narrowest is None:
        return ErrorBounds(np.zeros(()), np.zeros(()), typical)
    if not is_inexact(expected.dtype):  # any one of them may be a tie
        return ErrorBounds(np.zeros(()), np.zeros(()), typical, tied=~_FALSE)
    sizes = np.nan_to_num(np.abs(widened(expected)), posinf=0) + typical
    allowed = max(4 * narrowest.unit, 64 * SINGLE.unit) * sizes
    return ErrorBounds(allowed, min(2**14 * narrowest.unit, LARGEST_SHARE) * sizes, typical)


def typical_size(tensor: Tensor, noise: Tensor = _FALSE) -> float:
    """Return the median magnitude, leaving out masks and what is below the `noise`, or else 0."""
    at = np.arange(tensor.size) if tensor.size <= _SURVEYED_ELEMENTS else _survey(tensor.size)
    numbers, noise = widened(tensor.flat[at]), np.broadcast_to(noise, tensor.shape).flat[at]
    sizes = np.abs(numbers)
    counts = np.isfinite(sizes) & (sizes > noise)
    if (unmasked := counts & (numbers.real > _LARGEST_MASK_VALUE)).any():
        counts = unmasked
    return float(np.median(sizes[counts])) if counts.any() else 0.0


def largest_size(tensor: Tensor) -> float:
    """Return the largest magnitude among the elements that are finite and are no attention mask."""
    largest = 0.0
    for _, (piece,) in pieces(tensor):
        numbers = widened(piece)
        counts = np.isfinite(numbers) & (numbers.real > _LARGEST_MASK_VALUE)
        largest = max(largest, np.abs(numbers).max(initial=0, where=counts))
    return float(largest)


def _survey(size: int) -> Tensor:
    return np.random.default_rng(0).integers(size, size=_SURVEYED_ELEMENTS)


def _bound_dtype(dtype: DType) -> DType:
    return np.dtype(np.float64 if dtype.itemsize > 4 else np.float32)


def _expected_largest(count: int) -> float:
    """Estimate the largest of so many normal deviates, to within 3% for 4 to 64 of them."""
    return math.sqrt(1.35 * math.log(count + 1))


def _raise_to_peers(allowed: Tensor, exact: Tensor) -> None:
    """Raise, in place, each bound that is lower than those of the element's peers suggest.

    The logarithm of the bounds is fitted as a sum of effects: one for the element's binary
    exponent, and one for its position along each axis. A bound below its fitted value is raised to
    that value, but by no more than `_MAX_PEER_FACTOR`.
    """
    moves = allowed > 0
    if np.count_nonzero(moves) < 2:
        return
    residuals = np.log(allowed, out=np.zeros(allowed.shape, np.float32), where=moves)
    totals, counts = np.zeros(_EXPONENTS), np.zeros(_EXPONENTS)
    for _, (numbers, residual, counted) in pieces(exact, residuals, moves):
        magnitudes = _magnitudes(numbers)
        totals += np.bincount(magnitudes, residual, _EXPONENTS)
        counts += np.bincount(magnitudes, counted, _EXPONENTS)
    effects = totals / np.maximum(counts, 1)
    for _, (numbers, residual, counted) in pieces(exact, residuals, moves):
        residual -= effects[_magnitudes(numbers)] * counted
    for axis, size in enumerate(allowed.shape):
        # An effect that rests on a few elements would only repeat their chance.
        if size > 1 and allowed.size // size >= 8:
            others = tuple(each for each in range(allowed.ndim) if each != axis)
            count = np.maximum(moves.sum(others, keepdims=True), 8)
            effect = residuals.sum(others, np.float64, keepdims=True) / count
            np.subtract(residuals, effect.astype(np.float32), out=residuals, where=moves)
    for _, (bound, residual) in pieces(allowed, residuals):
        bound *= np.exp(np.clip(-residual, 0, math.log(_MAX_PEER_FACTOR)))


def _magnitudes(numbers: Tensor) -> Tensor:
    return np.asarray(np.frexp(np.abs(widened(numbers)))[1] + _EXPONENTS // 2)


def _add_last_digit(allowed: Tensor, exact: Tensor) -> None:
    """Raise each bound to one unit in the last place, unless the program only moves its inputs."""
    if not allowed.any():
        return
    format = FloatFormat.of(exact.real.dtype)
    for _, (bound, numbers) in pieces(allowed, exact):
        sizes = np.nan_to_num(np.abs(widened(numbers)), posinf=0)
        np.maximum(
            bound, 2.01 * format.unit * sizes + 2 * format.underflow * (bound > 0), out=bound
        )

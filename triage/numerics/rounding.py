"""Simulates what a correct build may lose to rounding, on numbers that are held in float64.

A correct build may round after every op or keep more digits, fuse a product into a sum, add in
any order, and approximate functions. No single evaluation covers all of that, so each sample
moves every inexact result by a random amount, a few times as large as real rounding. `bounds.py`
turns the spread of the samples into a bound.

Two properties of real rounding matter, and are kept. A result that its type holds exactly does
not move, so a wrong rule for halves is no rounding. And equal results of one op move equally, so
the errors of a splat input add up instead of cancelling.
"""

import functools
import importlib
import random
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from triage.numerics.tensors import DType, Tensor, converted, is_native

# The noise is uniform, up to this many times the largest error of one rounding. That makes its
# standard deviation four times that of real rounding, so that near-ties flip in most samples.
EXAGGERATION = 3.0
_FLOAT64_DIGITS = 52


@dataclass(frozen=True)
class FloatFormat:
    """A floating-point type. `unit` is the largest relative error of one rounding."""

    dtype: DType
    unit: float
    largest: float
    smallest_normal: float
    unused_bits: int  # the mask of the digits that float64 has and this type lacks

    @staticmethod
    @functools.cache
    def of(dtype: DType) -> "FloatFormat":
        library: Any = np if is_native(dtype) else importlib.import_module("ml_dtypes")
        limits = library.finfo(dtype)
        unused_bits = (1 << (_FLOAT64_DIGITS - int(limits.nmant))) - 1
        largest, smallest = float(limits.max), float(limits.smallest_normal)
        return FloatFormat(dtype, float(limits.eps) / 2, largest, smallest, unused_bits)

    @property
    def is_quantized(self) -> bool:
        """Whether it is so coarse that rounding to it is part of what a program means."""
        return self.dtype.itemsize == 1

    @property
    def underflow(self) -> float:
        """The largest error in a subnormal number. The runtime flushes those of f32 to zero."""
        is_kept = self.dtype == np.float16 or self.is_quantized
        return self.smallest_normal * (self.unit if is_kept else 1)

    def holds(self, numbers: Tensor) -> Tensor:
        """Return the mask of the float64 numbers that have no more digits than this type."""
        if not self.unused_bits:  # float64 cannot tell whether its own results were rounded
            return np.asarray(numbers == np.rint(numbers))
        return np.asarray(numbers.view(np.int64) & self.unused_bits == 0)


SINGLE = FloatFormat.of(np.dtype(np.float32))


class Rounding:
    """The rounding of one evaluation: none at all, or with a `seed`, that of one random sample.

    In each method, `source` identifies the op that made the numbers, and each op has noise of its
    own. A sample that `flushes` turns subnormal f16 numbers into zero. Any sample that meets such a
    number sets `has_underflowed`.
    """

    def __init__(self, seed: int | None = None, *, flushes: bool = False) -> None:
        self.has_underflowed = self._has_replaced = False
        self._seed, self._flushes = seed, flushes
        self.is_sample = seed is not None
        self.random = np.random.default_rng(seed or 0)
        self._leans: dict[str, float] = {}
        self._multipliers: dict[Hashable, np.int64] = {}

    @property
    def has_disturbed(self) -> bool:
        """Whether any op has asked for noise. One that only moves or compares numbers does not."""
        return bool(self._multipliers) or self._has_replaced

    def noise(self, numbers: Tensor, source: Hashable, size: float) -> Tensor:
        """Draw errors that stand for real ones of up to `size`.

        They are a hash of each number's bits, so equal numbers from one op get equal errors.
        """
        if source not in self._multipliers:
            self._multipliers[source] = np.int64(self.random.integers(1 << 63) | 1)
        hashed = numbers.view(np.int64) * self._multipliers[source]
        return np.asarray(hashed * (size * EXAGGERATION / 2.0**63))

    def rounded(
        self, numbers: Tensor, format: FloatFormat, source: Hashable, is_lost: Tensor | None = None
    ) -> Tensor:
        """Move the exact result of an op as rounding it to `format` might.

        `is_lost` marks the results that float64 has itself rounded, and that so only look exact.
        """
        numbers = np.asarray(numbers)
        if format.is_quantized:
            return converted(numbers, format.dtype).astype(np.float64)
        if not self.is_sample or not numbers.size:
            return numbers
        moved = self.noise(numbers, source, format.unit)
        moved *= ~format.holds(numbers) if is_lost is None else is_lost | ~format.holds(numbers)
        moved += 1
        moved *= numbers
        sizes = np.abs(numbers)
        if not sizes.min() >= format.smallest_normal:
            self._underflow(moved, numbers, sizes, format, source)
        if not sizes.max() < format.largest / 2:
            overflows = sizes >= format.largest * (1 + format.unit / 2)
            moved = np.where(
                overflows, np.copysign(np.inf, numbers), moved.clip(-format.largest, format.largest)
            )
        return moved

    def approximated(
        self, numbers: Tensor, error: Tensor, source: Hashable, function: str = ""
    ) -> Tensor:
        """Move the exact values of a function, which a build computes to within `error`.

        One polynomial serves every use of a `function`, so a part of its error is the same in all.
        """
        numbers = np.asarray(numbers)
        error = np.nan_to_num(error, nan=0, posinf=0)
        if function not in self._leans:
            self._leans[function] = random.Random(f"{self._seed} {function}").uniform(-0.5, 0.5)
        lean = self._leans[function]
        return np.asarray(numbers + error * (self.noise(numbers, (source, "function"), 1) + lean))

    def replaced(self, numbers: Tensor, others: Tensor) -> Tensor:
        """Move numbers that one side knows as `others`, because it demoted or parsed them."""
        self._has_replaced = True
        # That error is no estimate. Doubling it leaves room for the margin of the bound.
        return np.asarray(numbers + 2 * np.nan_to_num(others - numbers, nan=0, posinf=0, neginf=0))

    def _underflow(
        self, moved: Tensor, numbers: Tensor, sizes: Tensor, format: FloatFormat, source: Hashable
    ) -> None:
        """Correct `moved` for subnormal numbers, whose error does not shrink with their size."""
        is_small = (sizes < format.smallest_normal) & (sizes > 0)
        if not is_small.any():
            return
        self.has_underflowed |= format.dtype == np.float16
        if self._flushes:
            moved[is_small] = 0
            return
        small = sizes[is_small]
        error = np.minimum(small, format.underflow) * (small % (2 * format.underflow) != 0)
        small = np.maximum(small + error * self.noise(small, source, 1), 0)
        moved[is_small] = np.copysign(small, numbers[is_small])

"""Sums and contractions, with the errors that any order of additions can give them.

Adding `n` terms one after the other is the least accurate order that compilers use. Each addition
rounds a partial sum, and if those errors are independent, their total has the variance

    (0.43 * unit)**2 * n * (total**2 / 3 + sum_of_squared_terms / 6).

They are not independent where the terms are all equal, or so small that the partial sum swallows
them. That drift is measured, by really adding some of the terms in the accumulator's type.
"""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from triage.numerics.rounding import EXAGGERATION, FloatFormat, Rounding
from triage.numerics.tensors import Tensor, converted

# The weight of the measured drift. It is no estimate, so it needs only the margin of the bound.
_DRIFT_WEIGHT = 1.5
# Of a contraction, whose terms are never all in memory, the drift of this many results is measured.
_MEASURED_RESULTS = 8


def add_up(
    terms: Tensor, start: Tensor, format: FloatFormat, rounding: Rounding, source: Hashable
) -> Tensor:
    """Sum the terms along the last axis, on top of `start`, with a sample's rounding error."""
    total = np.asarray(terms.sum(axis=-1) + start)
    if not rounding.is_sample or not terms.size:
        return total
    drift = _in_order(terms, start, format)[..., -1] - total
    if not drift.any() and _is_exact(terms, start, format):
        return total
    count = np.count_nonzero(terms, axis=-1)
    squares = np.einsum("...i,...i->...", terms, terms)
    spread = np.sqrt(count * (_mean_square(start, total) + squares / 6))
    return _disturbed(total, spread, drift, format, rounding, source)


def running_sums(
    terms: Tensor, format: FloatFormat, rounding: Rounding, source: Hashable
) -> Tensor:
    """Return every partial sum along the last axis, with a sample's rounding error."""
    totals = np.cumsum(terms, axis=-1)
    if not rounding.is_sample or not terms.size:
        return totals
    drift = _in_order(terms, np.zeros(()), format) - totals
    if not drift.any() and _is_exact(terms, np.zeros(()), format):
        return totals
    spread = np.sqrt(np.cumsum(np.where(terms != 0, totals**2, 0), axis=-1))
    return _disturbed(totals, spread, drift, format, rounding, source)


def contract(
    left: Tensor,
    right: Tensor,
    start: Tensor,
    formats: tuple[FloatFormat, FloatFormat],
    rounding: Rounding,
    source: Hashable,
) -> Tensor:
    """Compute `start + left @ right` for stacks of matrices, with a sample's rounding error.

    `formats` are those of the products and of the accumulator.
    """
    if not rounding.is_sample or not left.size or not right.size:
        return np.asarray(left @ right + start)
    product_format, format = formats
    count = left.shape[-1]
    drift, is_exact = _relative_drift(left, right, start, formats, rounding)
    if is_exact and format.holds(total := np.asarray(left @ right + start)).all():
        return total
    # Disturbing one factor gives the part of the variance that comes from the squared terms,
    # without a second product.
    size = math.sqrt(product_format.unit**2 + format.unit**2 * count / 6)
    if left.size <= right.size:
        left = left * (1 + rounding.noise(left, (source, "factor"), size))
    else:
        right = right * (1 + rounding.noise(right, (source, "factor"), size))
    total = np.asarray(left @ right + start)
    spread = np.sqrt(count * _mean_square(start, total))
    return _disturbed(total, spread, drift * total, format, rounding, source)


def as_matrices(
    left: Tensor, right: Tensor, reduced: Sequence[int]
) -> tuple[Tensor, Tensor, list[int]]:
    """Reshape two tensors that broadcast together into stacks of matrices.

    The product of those sums over the `reduced` axes. The list that is returned with them has the
    other axes, in the order in which the product has them.
    """
    kept = [axis for axis in range(left.ndim) if axis not in reduced]
    rows = [axis for axis in kept if right.shape[axis] == 1]
    columns = [axis for axis in kept if axis not in rows and left.shape[axis] == 1]
    batch = [axis for axis in kept if axis not in rows and axis not in columns]

    def stacked(tensor: Tensor, *groups: Sequence[int]) -> Tensor:
        order = [axis for group in groups for axis in group]
        units = [axis for axis in range(tensor.ndim) if axis not in order]
        shape = [math.prod(tensor.shape[axis] for axis in group) for group in groups]
        return tensor.transpose(units + order).reshape(shape)

    matrices = stacked(left, batch, rows, reduced), stacked(right, batch, reduced, columns)
    return *matrices, batch + rows + columns


def _mean_square(start: Tensor, total: Tensor) -> Tensor:
    """Return the mean square of partial sums that go in a straight line from `start` to `total`."""
    return np.asarray((start * start + start * total + total * total) / 3)


def _is_exact(terms: Tensor, start: Tensor, format: FloatFormat) -> bool:
    """Say whether no order of additions rounds: the largest sum's last digit divides each term."""
    largest = np.abs(terms).sum(axis=-1) + np.abs(start)
    digit = np.ldexp(format.unit, np.frexp(largest * (1 - format.unit / 2))[1])
    return not (terms % digit[..., None]).any() and not (start % digit).any()


def _in_order(terms: Tensor, start: Tensor, format: FloatFormat) -> Tensor:
    """Return the partial sums that an accumulator of this type really has."""
    narrow = terms.astype(format.dtype)
    narrow[..., 0] = converted(terms[..., 0] + start, format.dtype)
    return np.asarray(np.add.accumulate(narrow, axis=-1, dtype=format.dtype, out=narrow))


def _relative_drift(
    left: Tensor,
    right: Tensor,
    start: Tensor,
    formats: tuple[FloatFormat, FloatFormat],
    rounding: Rounding,
) -> tuple[float, bool]:
    """Measure the share by which a few results drift, and say whether they are all exact."""
    shape = (len(left), left.shape[1], right.shape[2])
    batch, row, column = (rounding.random.integers(n, size=_MEASURED_RESULTS) for n in shape)
    terms = left[batch, row, :] * right[batch, :, column]
    starts = np.broadcast_to(start, shape)[batch, row, column]
    totals = terms.sum(axis=-1) + starts
    errors = _in_order(terms, starts, formats[1])[:, -1] - totals
    is_finite = np.isfinite(errors)
    errors, totals = errors[is_finite], totals[is_finite]
    is_exact = not errors.any() and all(_is_exact(terms, starts, each) for each in formats)
    return float(errors @ totals / (totals @ totals or 1)), is_exact


def _disturbed(
    total: Tensor,
    spread: Tensor,
    drift: Tensor,
    format: FloatFormat,
    rounding: Rounding,
    source: Hashable,
) -> Tensor:
    """Add a sample's summation error to `total`.

    `spread` is the root of the sum of the squares of all the partial sums that are rounded.
    """
    # Equal sums of other terms, or of the same terms in another order, round differently. So half
    # of the variance is drawn by position, and half by value.
    size = format.unit / math.sqrt(2)
    noise = rounding.noise(total, (source, "sum"), size)
    noise += (rounding.random.random(total.shape) - 0.5) * (2 * size * EXAGGERATION)
    error = spread * noise + drift * rounding.random.uniform(-_DRIFT_WEIGHT, _DRIFT_WEIGHT)
    return rounding.rounded(total + np.where(np.isfinite(error), error, 0), format, source)

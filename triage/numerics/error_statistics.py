"""Goes once over the elements of a result, and gathers the statistics that a verdict rests on."""

from dataclasses import dataclass, field

import numpy as np

from triage.numerics.bounds import LARGEST_SHARE, ErrorBounds, typical_size
from triage.numerics.comparison import distance, pieces
from triage.numerics.rounding import FloatFormat
from triage.numerics.tensors import Tensor, is_inexact, widened


@dataclass
class ErrorSize:
    """The largest error of any element, and the largest error as a share of its element's bound."""

    largest: float = 0.0
    share_of_bound: float = 0.0

    def add(self, errors: Tensor, allowed: Tensor) -> None:
        self.largest = max(self.largest, _largest(errors))
        self.share_of_bound = max(self.share_of_bound, _largest(errors / allowed))


@dataclass
class ErrorStatistics:
    """The counts and the largest errors of one result.

    `difference` is between the build and the reference. `of_build` and `of_reference` are each
    side's error against the exact result, and `last_digit` is what rounding the exact result to its
    type costs, which neither can beat. `ties` counts the differing elements that may be ties.

    `allowance` is the largest bound, and `share` the largest difference. Both are shares of the
    element's size or of the typical size, whichever is larger, and both leave ties out.
    """

    wrong: int = 0
    certain: int = 0  # wrong, and beyond doubt
    large: int = 0  # within the bound, but too large a share of the result to accept
    ties: int = 0
    allowance: float = 0.0
    share: float = 0.0
    difference: ErrorSize = field(default_factory=ErrorSize)
    of_build: ErrorSize = field(default_factory=ErrorSize)
    of_reference: ErrorSize = field(default_factory=ErrorSize)
    last_digit: ErrorSize = field(default_factory=ErrorSize)


def error_statistics(
    got: Tensor, expected: Tensor, allowed: Tensor, bounds: ErrorBounds
) -> ErrorStatistics:
    """Compare `got` with `expected`. An element whose `allowed` error is infinite is left out."""
    stats, is_float = ErrorStatistics(), is_inexact(got.dtype)
    typical = bounds.typical or typical_size(expected)
    exact = bounds.exact if bounds.exact is not None and bounds.exact.shape == got.shape else None
    truths = expected if exact is None else exact
    columns = got, expected, truths, allowed, bounds.doubtful, bounds.tied
    with np.errstate(all="ignore"):
        for _, (ours, theirs, truth, most, doubtful, tied) in pieces(*columns):
            is_compared = most < np.inf
            errors = np.where(is_compared, distance(ours, theirs), 0)
            sizes = np.abs(widened(theirs))
            sizes[~np.isfinite(sizes)] = 0
            scales = np.maximum(sizes, typical)
            is_wrong = errors > most
            is_large = ~is_wrong & (errors > LARGEST_SHARE * scales)
            stats.wrong += count(is_wrong)
            stats.certain += count(is_wrong & (errors > doubtful))
            stats.large += count(is_large & ~tied)
            stats.ties += count((is_large if is_float else errors > 0) & tied)
            stats.difference.add(errors, most)
            is_smooth = is_compared & ~(tied & (most > LARGEST_SHARE * scales))
            scales[~is_smooth | (scales == 0)] = np.inf
            stats.allowance = max(stats.allowance, _largest(most / scales))
            stats.share = max(stats.share, _largest(errors / scales))
            if exact is not None and is_float:
                counts = is_smooth & (doubtful == 0) & (most > 0)
                stats.of_build.add(np.where(counts, distance(ours, truth), 0), most)
                stats.of_reference.add(np.where(counts, distance(theirs, truth), 0), most)
                unit = FloatFormat.of(got.real.dtype).unit
                stats.last_digit.add(sizes * counts * (0.75 * unit), most)
    return stats


def count(mask: Tensor) -> int:
    return int(np.count_nonzero(mask))


def _largest(numbers: Tensor) -> float:
    """Return the largest number, ignoring the NaN that 0 / 0 gives."""
    return float(np.fmax.reduce(numbers, initial=0))

"""How far results are from the truth, and how large a fault is beside a right build's rounding."""

import math
from collections.abc import Sequence

import numpy as np

Results = Sequence[np.ndarray]

# The target counts the faults of at least this size.
COUNTED_SIZE = 10.0
# Stands for an infinite size, which JSON cannot hold: a NaN, or any change to an exact result.
MAX_SIZE = 1e12
# No honest build is typically further than this share from the truth.
_GROSS_ERROR_SHARE = 0.05


def largest_error(result: np.ndarray, truth: np.ndarray) -> float:
    """The largest distance of an element from the truth.

    An infinity or NaN is exact where the truth has the same one, and infinitely wrong elsewhere.
    """
    result, truth = result.astype(np.float64), truth.astype(np.float64)
    is_same = (result == truth) | (np.isnan(result) & np.isnan(truth))
    with np.errstate(invalid="ignore"):
        distances = np.where(is_same, 0.0, np.abs(result - truth))
    return float(np.where(np.isnan(distances), math.inf, distances).max(initial=0.0))


def relative_errors(results: Results, truths: Results) -> list[float]:
    """Each result's largest error, as a share of its largest finite true element."""
    errors = []
    for result, truth in zip(results, truths, strict=True):
        scale = float(np.abs(truth[np.isfinite(truth)]).max(initial=0.0))
        errors.append(min(largest_error(result, truth) / (scale or 1.0), MAX_SIZE))
    return errors


def fault_size(faulty: Results, right: Results, truths: Results) -> float:
    """The error of faulty results over that of the right build, in the result where it is largest.

    Both errors are `largest_error`. So a size of 1 is no worse than the build's own rounding.
    """
    size = 0.0
    for faulty_result, right_result, truth in zip(faulty, right, truths, strict=True):
        error, rounding = largest_error(faulty_result, truth), largest_error(right_result, truth)
        if error > 0 and math.isfinite(rounding):
            size = max(size, error / rounding if rounding else MAX_SIZE)
    return min(size, MAX_SIZE)


def _typical_error(result: np.ndarray, truth: np.ndarray) -> float:
    """The median distance of an element from the truth. A few ties do not move it."""
    with np.errstate(invalid="ignore"):
        distances = np.abs(result.astype(np.float64) - truth)
    return float(np.median(np.where(result == truth, 0.0, np.nan_to_num(distances, nan=math.inf))))


def is_grossly_wrong(results: Results, framework_results: Results, truths: Results) -> bool:
    """Whether a build cannot be called right, whatever its IR allows.

    That is so if a result has an infinity or NaN that is not true, or if its typical element is
    off both by several percent and by many times the framework's error.
    """
    for result, own, truth in zip(results, framework_results, truths, strict=True):
        limit = max(
            _GROSS_ERROR_SHARE * float(np.median(np.abs(truth))),
            COUNTED_SIZE * _typical_error(own, truth),
        )
        if math.isinf(largest_error(result, truth)) or _typical_error(result, truth) > limit:
            return True
    return False

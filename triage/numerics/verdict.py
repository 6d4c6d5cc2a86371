"""Judges results against a reference's, within bounds that were fixed before.

A difference beyond its bound is a fault, and one within it is rounding. We cannot tell where it is
a large share of the result itself, or where it only just exceeds the bound, in a few elements.

The bound covers the least accurate correct build, and a real one may be far better. So a fault can
be smaller than the bound. It then shows as one side being many times further from the exact result
than the other, which is never accepted from a reference that should be the accurate one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np

from triage.numerics.bounds import LARGEST_SHARE, ErrorBounds
from triage.numerics.comparison import Difference, exceeding
from triage.numerics.error_statistics import ErrorSize, ErrorStatistics, count, error_statistics
from triage.numerics.tensors import Tensor, is_inexact
from triage.numerics.tolerance import Tolerance

# No more than this share of the elements, no more than this many times past their bounds, may be
# the tail of the errors' distribution.
_TAIL_SHARE = 0.001
_TAIL_FACTOR = 2.0
# Near-ties between integers such as indices are trusted in up to this share of the elements.
_MAX_TIE_SHARE = 0.1
# In a short result, luck can put this many near-ties on top of that share.
_LUCKY_TIES = 4
# One side is too far from the exact result if it is this many times as far as the other.
_LOPSIDED_FACTOR = 7.0
# In the benchmark, 99 of 100 right results use less than this share of their bounds.
_RIGHT_SHARE_OF_BOUND = 0.75
# A bound is about ten standard deviations, and the largest of a million errors about five.
_USUAL_SHARE_OF_BOUND = 0.5
# A difference of this share of the size, eight last digits of bf16, is too much to be luck.
_MATERIAL_SHARE = 0.03


class RunVerdict(str, Enum):
    """The verdicts of a run, from the best to the worst."""

    AGREES = "agrees"
    ROUNDING = "rounding"
    UNDEFINED = "undefined"
    NO_REFERENCE = "no-reference"
    INCONCLUSIVE = "inconclusive"
    DIFFERS = "differs"
    FAILS = "fails"

    @property
    def is_fault(self) -> bool:
        return self in (RunVerdict.DIFFERS, RunVerdict.FAILS)

    @property
    def is_sound(self) -> bool:
        return self in (RunVerdict.AGREES, RunVerdict.ROUNDING)

    @property
    def rank(self) -> int:
        return list(RunVerdict).index(self)


class Origin(Enum):
    """Where expected values come from, which says how accurate they should be."""

    EXACT = "the float64 evaluation"
    BUILD = "another build"
    FRAMEWORK = "a framework"  # which adds in f32 at least


@dataclass(frozen=True, eq=False)
class Criteria:
    """What one result must meet: the `expected` values, and how closely.

    A `tolerance` takes the place of the `bounds`. The `slack` is added to them, for errors of the
    reference that are no rounding. `undefined` marks the elements that are not to be compared. If
    the program `has_narrow_floats`, an integer may be a near-tie by their coarseness alone. In f32
    it takes a true tie, of which a symmetric program can have any number.
    """

    expected: Tensor
    origin: Origin
    bounds: ErrorBounds | None = None
    tolerance: Tolerance | None = None
    slack: Tensor = field(default_factory=lambda: np.zeros(()))
    undefined: Tensor = field(default_factory=lambda: np.zeros((), bool))
    has_narrow_floats: bool = False


@dataclass(frozen=True, eq=False)
class Judgement:
    """The verdict on one result.

    `allowed` is how far each element could differ without being a fault. `allowance` is the largest
    difference that would have been accepted, as a share of the element's size or of the typical
    size, whichever is larger. A verdict `is_clear` if more samples could not change it, ties aside.
    """

    verdict: RunVerdict
    reason: str
    allowed: Tensor
    compared: int
    total: int
    allowance: float = 0.0
    largest_error: float = 0.0
    difference: Difference | None = None
    is_clear: bool = True


def judge(at: int, got: Tensor, criteria: Criteria) -> Judgement:
    """Judge `got`, the function's result number `at`, by its criteria."""
    expected, bounds = criteria.expected, criteria.bounds
    if got.shape != expected.shape:
        return _judge_other_shape(at, got, criteria)
    if criteria.tolerance:
        bounds = ErrorBounds(criteria.tolerance.allowed(expected), np.zeros(()), 0.0)
    assert bounds is not None
    allowed = bounds.allowed + criteria.slack if criteria.slack.any() else bounds.allowed
    undefined = count(np.broadcast_to(criteria.undefined, got.shape))
    if undefined:
        allowed = np.where(criteria.undefined, np.inf, allowed)
    stats = error_statistics(got, expected, allowed, bounds)
    verdict, reason = _decide(stats, got.size - undefined, criteria, is_inexact(got.dtype))
    is_capped = not criteria.tolerance and not (verdict is RunVerdict.INCONCLUSIVE and stats.large)
    judgement = Judgement(
        verdict,
        reason,
        allowed,
        compared=got.size - undefined,
        total=got.size,
        allowance=min(stats.allowance, LARGEST_SHARE) if is_capped else stats.allowance,
        largest_error=stats.difference.largest,
        is_clear=stats.certain > 0 and stats.difference.share_of_bound > 2 * _TAIL_FACTOR,
    )
    if verdict is RunVerdict.DIFFERS:
        allowed = allowed if stats.wrong else allowed * _RIGHT_SHARE_OF_BOUND
        wrong = exceeding(got, expected, allowed)
    elif criteria.tolerance and criteria.tolerance.tells_zeros_apart and is_inexact(got.dtype):
        wrong = np.asarray((np.signbit(got.real) != np.signbit(expected.real)) & (got == 0))
    else:
        return judgement
    if not wrong.any():
        return judgement
    difference = Difference(at, got, expected, wrong)
    judgement = replace(judgement, verdict=RunVerdict.DIFFERS, reason=difference.describe())
    return replace(judgement, allowed=allowed, difference=difference)


def _judge_other_shape(at: int, got: Tensor, criteria: Criteria) -> Judgement:
    difference = Difference(at, got, criteria.expected, np.ones(got.shape, bool))
    total = max(got.size, criteria.expected.size)
    wrong = Judgement(RunVerdict.DIFFERS, difference.describe(), np.zeros(()), 0, total)
    if criteria.undefined.any():
        return replace(wrong, verdict=RunVerdict.UNDEFINED)
    if criteria.bounds and not criteria.bounds.has_steady_shape:
        reason = f"{wrong.reason}, but rounding alone can change its shape"
        return replace(wrong, verdict=RunVerdict.INCONCLUSIVE, reason=reason)
    return replace(wrong, difference=difference)


def _decide(
    stats: ErrorStatistics, compared: int, criteria: Criteria, is_float: bool
) -> tuple[RunVerdict, str]:
    """Choose the verdict from a result's statistics, with a reason if it needs one.

    A tolerance decides by itself. Under error bounds, three questions are asked in turn. Is one
    side far less accurate than the other, and near its bound? Are elements past their bounds? And
    if all are within them, can that be trusted?
    """
    if not stats.difference.largest:
        return RunVerdict.AGREES, ""
    if criteria.tolerance or criteria.bounds is None:
        return RunVerdict.DIFFERS if stats.wrong else RunVerdict.ROUNDING, ""
    worse = _worse_side(stats, criteria.origin)
    if worse and _is_significant(worse, compared):
        is_near_bound = (
            min(worse.share_of_bound, stats.difference.share_of_bound) > _RIGHT_SHARE_OF_BOUND
        )
        if is_near_bound:
            return RunVerdict.DIFFERS, ""
    if stats.wrong:
        is_measured = criteria.bounds.exact is not None
        return _decide_past_bounds(stats, compared, is_measured, is_float)
    if doubt := _doubt_within_bounds(stats, compared, criteria, is_float, worse):
        return RunVerdict.INCONCLUSIVE, doubt
    ties = f"a tie falls the other way in {stats.ties} of {compared} elements"
    return RunVerdict.ROUNDING, ties if stats.ties else ""


def _is_significant(worse: ErrorSize, compared: int) -> bool:
    """Say whether a side is worse by more than luck, which can make a few elements accurate."""
    return worse.share_of_bound > 2 / math.sqrt(compared)


def _decide_past_bounds(
    stats: ErrorStatistics, compared: int, is_measured: bool, is_float: bool
) -> tuple[RunVerdict, str]:
    """Elements past their bounds are a fault, unless chance, ties or overflow may explain them."""
    are_few = stats.wrong <= _TAIL_SHARE * compared + 1
    is_tail = is_float and are_few and stats.difference.share_of_bound <= _TAIL_FACTOR
    may_be_ties = not is_measured and stats.ties and stats.wrong <= _MAX_TIE_SHARE * compared + 1
    if stats.certain and not is_tail and not may_be_ties:
        return RunVerdict.DIFFERS, ""
    cause = "that is only just more than rounding explains"
    if not is_measured:
        cause = "it is not known how far rounding can move them"
    elif not stats.certain:
        cause = "rounding alone can make them overflow or become NaN"
    return RunVerdict.INCONCLUSIVE, f"{stats.wrong} of {compared} elements differ, but {cause}"


def _doubt_within_bounds(
    stats: ErrorStatistics,
    compared: int,
    criteria: Criteria,
    is_float: bool,
    worse: ErrorSize | None,
) -> str | None:
    """Say why a result cannot be accepted although it is within its bounds, if there is a cause."""
    differ = f"elements differ by up to {stats.difference.largest:.3g}"
    if stats.large > (0 if is_float else _MAX_TIE_SHARE * compared):
        return f"{differ}, and rounding is so large that it could hide a fault"
    if criteria.has_narrow_floats and stats.ties > max(_LUCKY_TIES, _MAX_TIE_SHARE * compared):
        return (
            f"{stats.ties} of {compared} elements differ, and each may be a near-tie, but that is "
            "too many to trust"
        )
    if worse is None:
        return None
    is_significant, is_material = _is_significant(worse, compared), stats.share > _MATERIAL_SHARE
    if worse is stats.of_reference and (is_significant or is_material):
        return (
            f"{differ}, which rounding could explain, but the expected values are much further "
            "from the exact result than this build's are"
        )
    if is_material or (is_significant and worse.share_of_bound > _USUAL_SHARE_OF_BOUND):
        return (
            f"{differ}, which rounding could explain, but this build is much further from the "
            "exact result than the other"
        )
    return None


def _worse_side(stats: ErrorStatistics, origin: Origin) -> ErrorSize | None:
    """Return the error of a side that is many times less accurate than it should be, if any.

    It is normal for a build to be less accurate than a framework, and more accurate than another
    build. So only the opposite cases count.
    """
    if origin is Origin.EXACT:
        return None
    worse, better = stats.of_build, stats.of_reference
    if origin is Origin.FRAMEWORK:
        worse, better = better, worse
    # Compare by size, and also by share of the bound, which a mask's large errors do not sway.
    is_lopsided = worse.largest > _LOPSIDED_FACTOR * max(better.largest, stats.last_digit.largest)
    is_lopsided |= worse.share_of_bound > _LOPSIDED_FACTOR * max(
        better.share_of_bound, stats.last_digit.share_of_bound
    )
    return worse if is_lopsided else None


def summarize(
    judgements: Sequence[Judgement | None], is_tolerated: bool, places: Sequence[str] = ()
) -> tuple[RunVerdict, str]:
    """Return the verdict on all results together, and its reason. A `None` is an ignored result.

    `places` names each result in the reason. Without it, results are named by their numbers.
    """
    judged = {at: each for at, each in enumerate(judgements) if each}
    if not any(each.total or each.difference for each in judged.values()):
        return RunVerdict.NO_REFERENCE, "it ran, and returns no element to compare"
    at, worst = max(judged.items(), key=lambda item: item[1].verdict.rank)
    if worst.verdict.rank >= RunVerdict.INCONCLUSIVE.rank:
        return worst.verdict, f"{places[at] if places else f'result {at}'}: {worst.reason}"
    if any(each.compared < each.total for each in judged.values()):
        return RunVerdict.UNDEFINED, ""
    if worst.verdict is RunVerdict.AGREES:
        return worst.verdict, "every element is equal"
    largest = max(each.largest_error for each in judged.values())
    cause = "the given tolerance allows" if is_tolerated else "rounding alone can move them"
    remarks = dict.fromkeys(each.reason for each in judged.values() if each.reason)
    return worst.verdict, "; ".join(
        [f"elements differ by up to {largest:.3g}, which is no more than {cause}", *remarks]
    )

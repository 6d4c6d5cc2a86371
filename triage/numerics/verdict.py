"""Judges results against a reference's, within bounds that were fixed before.

A difference beyond its bound is a fault. One within it is rounding, but for three cases in which a
fault could hide there, and the answer is that we cannot tell: the difference is a large share of
the result itself; it only just exceeds the bound, in a few elements; or one side is many times
further from the exact result than the other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np

from triage.numerics.bounds import LARGEST_SHARE, ErrorBounds, typical_size
from triage.numerics.comparison import Difference, distance, exceeding, pieces
from triage.numerics.tensors import Tensor, is_inexact, widened
from triage.numerics.tolerance import Tolerance

# No more than this share of the elements, no more than this many times past their bounds, may be
# the tail of the errors' distribution.
_FEW, _ONLY_JUST = 0.001, 2.0
# Near-ties between integers such as indices are trusted in up to this share of the elements.
_MOST_TIES = 0.1
# One side is too far from the exact result if it is this many times as far as the other.
_LOPSIDED = 7.0
# An honest build uses up to about half of its bound, however accurate the other side is.
_HONEST_USE = 0.6


class RunVerdict(str, Enum):
    """From the best to the worst."""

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
class Standard:
    """What one result is held to.

    A `tolerance` takes the place of the `bounds`. The `slack` is added to them, for errors of the
    reference that are no rounding. `undefined` marks the elements that are not to be compared.
    """

    expected: Tensor
    origin: Origin
    bounds: ErrorBounds | None = None
    tolerance: Tolerance | None = None
    slack: Tensor = field(default_factory=lambda: np.zeros(()))
    undefined: Tensor = field(default_factory=lambda: np.zeros((), bool))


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


@dataclass
class _Tally:
    """One pass over the elements. Each `use` is the largest share of its bound that any uses."""

    wrong: int = 0
    certain: int = 0  # wrong, and beyond doubt
    large: int = 0  # within the bound, but too large a share to accept
    ties: int = 0
    largest_error: float = 0.0
    allowance: float = 0.0
    uncapped_allowance: float = 0.0
    use: float = 0.0
    own_use: float = 0.0  # by the build, against the exact result
    reference_use: float = 0.0


def judge(at: int, got: Tensor, standard: Standard) -> Judgement:
    """`at` is the result's position."""
    expected, bounds = standard.expected, standard.bounds
    if got.shape != expected.shape:
        of_shape = Difference(at, got, expected, np.ones(got.shape, bool))
        wrong = Judgement(RunVerdict.DIFFERS, of_shape.describe(), np.zeros(()), 0, got.size)
        if standard.undefined.any():
            return replace(wrong, verdict=RunVerdict.UNDEFINED)
        if bounds and not bounds.has_steady_shape:
            reason = f"{wrong.reason}, but rounding alone can change its shape"
            return replace(wrong, verdict=RunVerdict.INCONCLUSIVE, reason=reason)
        return replace(wrong, difference=of_shape)
    if standard.tolerance:
        allowed = standard.tolerance.allowed(expected)
        bounds = ErrorBounds(allowed, np.zeros(()), 0.0)
    else:
        assert bounds is not None
        allowed = bounds.allowed + standard.slack if standard.slack.any() else bounds.allowed
    undefined = _count(np.broadcast_to(standard.undefined, got.shape))
    if undefined:
        allowed = np.where(standard.undefined, np.inf, allowed)
    tally = _tally(got, standard, allowed, bounds)
    compared = got.size - undefined
    verdict, reason = _decide(tally, compared, standard, is_inexact(got.dtype))
    difference = None
    if verdict is RunVerdict.DIFFERS:
        difference = Difference(at, got, expected, exceeding(got, expected, allowed))
    elif standard.tolerance and standard.tolerance.tells_zeros_apart and is_inexact(got.dtype):
        flipped = (np.signbit(got.real) != np.signbit(expected.real)) & (got == 0) & (allowed == 0)
        difference = Difference(at, got, expected, np.asarray(flipped)) if flipped.any() else None
    if difference:
        verdict, reason = RunVerdict.DIFFERS, difference.describe()
    is_large = verdict is RunVerdict.INCONCLUSIVE and tally.large
    allowance = tally.uncapped_allowance if is_large else tally.allowance
    is_clear = verdict.is_sound or (tally.use > 2 * _ONLY_JUST and tally.certain > 0)
    return Judgement(
        verdict,
        reason,
        allowed,
        compared,
        got.size,
        allowance,
        tally.largest_error,
        difference,
        is_clear,
    )


def _tally(got: Tensor, standard: Standard, allowed: Tensor, bounds: ErrorBounds) -> _Tally:
    tally = _Tally()
    has_exact = bounds.exact is not None and bounds.exact.shape == got.shape
    exact = bounds.exact if has_exact and bounds.exact is not None else standard.expected
    typical = bounds.typical or typical_size(standard.expected)
    columns = got, standard.expected, exact, allowed, bounds.doubtful, bounds.tied
    with np.errstate(all="ignore"):
        for _, (ours, theirs, truth, most, doubtful, tied) in pieces(*columns):
            is_defined = most < np.inf
            error = np.where(is_defined, distance(ours, theirs), 0)
            scale = np.maximum(np.nan_to_num(np.abs(widened(theirs)), posinf=0), typical)
            is_wrong = error > most
            is_large = ~is_wrong & (error > LARGEST_SHARE * scale)
            tally.wrong += _count(is_wrong)
            tally.certain += _count(is_wrong & (error > doubtful))
            tally.large += _count(is_large & ~tied)
            tally.ties += _count((is_large if is_inexact(got.dtype) else error > 0) & tied)
            tally.largest_error = max(tally.largest_error, error.max())
            tally.use = max(tally.use, _largest(error / most))
            is_smooth = is_defined & ~(tied & (most > LARGEST_SHARE * scale))
            share = _largest(np.where(is_smooth & (scale > 0), most / scale, 0))
            tally.uncapped_allowance = max(tally.uncapped_allowance, share)
            if has_exact:
                room = np.where(is_smooth & (doubtful == 0), most, np.inf)
                tally.own_use = max(tally.own_use, _largest(distance(ours, truth) / room))
                tally.reference_use = max(
                    tally.reference_use, _largest(distance(theirs, truth) / room)
                )
    tally.allowance = min(
        tally.uncapped_allowance, math.inf if standard.tolerance else LARGEST_SHARE
    )
    return tally


def _count(mask: Tensor) -> int:
    return int(np.count_nonzero(mask))


def _largest(ratios: Tensor) -> float:
    """0 / 0 counts as nothing."""
    return float(np.fmax.reduce(ratios, initial=0))


def _decide(
    tally: _Tally, count: int, standard: Standard, is_float: bool
) -> tuple[RunVerdict, str]:
    by = f"by up to {tally.largest_error:.3g}"
    if not tally.largest_error:
        return RunVerdict.AGREES, ""
    if standard.tolerance or standard.bounds is None:
        return RunVerdict.DIFFERS if tally.wrong else RunVerdict.ROUNDING, ""
    is_measured = standard.bounds.exact is not None
    is_tail = is_float and tally.wrong <= _FEW * count + 1 and tally.use <= _ONLY_JUST
    may_be_ties = not is_measured and tally.ties and tally.wrong <= _MOST_TIES * count + 1
    if tally.certain and not is_tail and not may_be_ties:
        return RunVerdict.DIFFERS, ""
    if tally.wrong:
        cause = "that is only just more than rounding explains"
        if not is_measured:
            cause = "it is not known how far rounding can move them"
        elif not tally.certain:
            cause = "rounding alone can make them overflow or become NaN"
        return RunVerdict.INCONCLUSIVE, f"{tally.wrong} of {count} elements differ, but {cause}"
    if tally.large > (0 if is_float else _MOST_TIES * count):
        return RunVerdict.INCONCLUSIVE, (
            f"elements differ {by}, and rounding alone can move them so far "
            "that it could hide a fault"
        )
    if standard.origin is Origin.FRAMEWORK:
        # A few elements can all be accurate by luck.
        least = max(_LOPSIDED * tally.own_use, 2 / math.sqrt(count))
        if is_float and tally.reference_use > least:
            return RunVerdict.INCONCLUSIVE, (
                f"elements differ {by}, which rounding could explain, but the expected values are "
                "much further from the exact result than this build's are"
            )
    elif standard.origin is Origin.BUILD and is_float:
        if tally.own_use > max(_LOPSIDED * tally.reference_use, _HONEST_USE):
            return RunVerdict.INCONCLUSIVE, (
                f"elements differ {by}, which rounding could only just explain, and this build is "
                "much further from the exact result than the reference is"
            )
    return RunVerdict.ROUNDING, "a tie falls the other way" if tally.ties else ""


def summarize(
    judgements: Sequence[Judgement | None], is_tolerated: bool, places: Sequence[str] = ()
) -> tuple[RunVerdict, str]:
    """The verdict on all results together, and its reason. `None` is one that is ignored.

    `places` has other words for each result than its number.
    """
    judged = {at: each for at, each in enumerate(judgements) if each}
    if not sum(each.total for each in judged.values()) and not any(
        each.difference for each in judged.values()
    ):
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

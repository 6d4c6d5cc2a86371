"""Verdicts on tensors whose rounding is known."""

import numpy as np
import pytest

from triage.numerics.bounds import LARGEST_SHARE, SampleSpread, coarse_bounds, typical_size
from triage.numerics.rounding import SINGLE
from triage.numerics.tolerance import Tolerance, printing_error
from triage.numerics.verdict import Criteria, Origin, RunVerdict, judge, summarize

RANDOM = np.random.default_rng(0)
EXACT = RANDOM.normal(size=(40, 50)).astype(np.float32)


def bounds_of(exact, error, samples=32):
    """For a result whose real rounding errors have this standard deviation."""
    spread, random = SampleSpread(exact), np.random.default_rng(1)
    for _ in range(samples):
        spread.add(exact + 4 * error * random.normal(size=exact.shape))
    return spread.bounds(0.0)


def noisy(exact, error, seed=2):
    return (exact + error * np.random.default_rng(seed).normal(size=exact.shape)).astype(
        exact.dtype
    )


def verdict(got, expected, bounds, origin=Origin.EXACT, **more):
    return judge(0, got, Criteria(expected, origin, bounds, **more)).verdict.value


def test_equal_rounding_and_wrong():
    bounds = bounds_of(EXACT, 1e-5)
    assert verdict(EXACT, EXACT, bounds) == "agrees"
    assert verdict(noisy(EXACT, 1e-5), noisy(EXACT, 1e-5, 3), bounds, Origin.BUILD) == "rounding"
    wrong = noisy(EXACT, 1e-5)
    wrong[7, 9] += 4e-4
    found = judge(0, wrong, Criteria(EXACT, Origin.EXACT, bounds))
    assert (found.difference.count, found.difference.worst) == (1, (7, 9))


def test_few_samples_raise_no_alarm_among_many_elements():
    exact = np.random.default_rng(5).normal(size=(600, 500)).astype(np.float32)
    error = 1e-5 * np.exp(np.random.default_rng(6).normal(size=(600, 1)))  # each row has its own
    assert verdict(noisy(exact, error), exact, bounds_of(exact, error, samples=5)) == "rounding"


@pytest.mark.parametrize("samples", [5, 32])
def test_a_mask_loosens_nothing_else(samples):
    is_masked = ~np.tri(40, 50, dtype=bool)
    masked, error = EXACT - 30000 * is_masked.astype(np.float32), np.where(is_masked, 8, 1e-3)
    bounds, plain = bounds_of(masked, error, samples), bounds_of(EXACT, 1e-3, samples)
    assert np.median(bounds.allowed[~is_masked]) < 1.2 * np.median(plain.allowed)
    assert bounds.typical == pytest.approx(plain.typical, rel=0.2)
    assert verdict(masked + np.float32(0.05) * ~is_masked, masked, bounds) == "differs"


def test_rounding_that_could_hide_a_fault_is_inconclusive_unless_the_results_are_close():
    bounds = bounds_of(EXACT, 0.3)
    hidden = judge(0, noisy(EXACT, 0.3), Criteria(EXACT, Origin.EXACT, bounds))
    assert hidden.verdict is RunVerdict.INCONCLUSIVE and hidden.allowance > LARGEST_SHARE
    close = judge(0, noisy(EXACT, 1e-3), Criteria(EXACT, Origin.EXACT, bounds))
    assert (close.verdict, close.allowance) == (RunVerdict.ROUNDING, LARGEST_SHARE)


def test_expected_values_far_less_accurate_than_the_build_do_not_pass():
    bounds, accurate, coarse = bounds_of(EXACT, 1e-3), noisy(EXACT, 1e-5), noisy(EXACT, 1e-3)
    assert verdict(accurate, coarse, bounds, Origin.FRAMEWORK) in ("inconclusive", "differs")
    assert verdict(coarse, accurate, bounds, Origin.FRAMEWORK) == "rounding"


def test_a_tie_may_fall_either_way_but_no_other_index_may_change():
    exact = np.array([3, 5, 7, 9])
    spread = SampleSpread(exact)
    for sample in range(32):
        spread.add(np.array([3, 5, 7, 9 if sample % 2 else 0]))
    bounds = spread.bounds(0.0)
    assert verdict(np.array([3, 5, 7, 0]), exact, bounds) == "rounding"
    assert verdict(np.array([3, 4, 7, 9]), exact, bounds) == "differs"


def test_undefined_elements_are_counted_out_and_excuse_no_others():
    bounds, undefined, got = bounds_of(EXACT, 1e-5), np.zeros(EXACT.shape, bool), EXACT.copy()
    undefined[0], got[0] = True, np.nan
    found = judge(0, got, Criteria(EXACT, Origin.EXACT, bounds, undefined=undefined))
    assert (found.compared, found.total) == (1950, 2000)
    assert summarize([found], False)[0] is RunVerdict.UNDEFINED
    got[1, 1] = np.nan
    assert verdict(got, EXACT, bounds, undefined=undefined) == "differs"


def test_nothing_agrees_without_a_compared_element():
    empty = np.zeros(0, np.float32)
    found = judge(0, empty, Criteria(empty, Origin.EXACT, bounds_of(empty, 0)))
    assert {summarize(each, False)[0] for each in ([], [None], [found])} == {
        RunVerdict.NO_REFERENCE
    }


def test_without_an_evaluation_the_middle_is_inconclusive():
    bounds = coarse_bounds(EXACT, SINGLE)
    verdicts = [verdict(noisy(EXACT, e), EXACT, bounds) for e in (1e-7, 1e-4, 1e-1)]
    assert verdicts == ["rounding", "inconclusive", "differs"]


def test_a_tolerance_replaces_the_bounds():
    got, expected = np.float32([100.5, -0.0]), np.float32([100, 0])
    assert verdict(got, expected, None, tolerance=Tolerance(relative=0.01)) == "rounding"
    assert verdict(got, expected, None, tolerance=Tolerance(absolute=0.4)) == "differs"
    assert (
        verdict(got[1:], expected[1:], None, tolerance=Tolerance(tells_zeros_apart=True))
        == "differs"
    )


@pytest.mark.parametrize(
    ("written", "true", "is_covered"),
    [
        ([0.333333, 2], [1 / 3, 2], True),
        ([0.3333, 0.6667], [1 / 3, 2 / 3], True),
        ([49.1, 2], [49.14, 2], False),
        ([1024, 2048], [1024.4, 2048], False),
        ([0.33333334, 0.25], [0.333334, 0.25], False),
    ],
)
def test_printed_numbers_stand_for_what_they_were_printed_from(written, true, is_covered):
    written = np.float32(written)
    assert (np.abs(written - np.array(true)) <= printing_error(written)).all() == is_covered


def test_the_typical_size_leaves_out_zeros_infinities_and_masks():
    assert typical_size(np.float32([0, 0, 0, 2, -np.inf, -1e9, -1e9])) == 2


@pytest.mark.parametrize("origin", [Origin.FRAMEWORK, Origin.BUILD])
def test_a_short_result_that_is_far_off_does_not_hide_in_a_wide_bound(origin):
    exact = EXACT[0, :16]
    bounds, accurate, scaled = bounds_of(exact, 0.2), noisy(exact, 1e-3), exact * np.float32(0.85)
    sides = (accurate, scaled) if origin is Origin.FRAMEWORK else (scaled, accurate)
    assert verdict(*sides, bounds, origin) == "inconclusive"
    assert verdict(accurate, noisy(exact, 1e-3, 3), bounds, origin) == "rounding"


def test_too_many_ties_among_integers_are_not_trusted():
    exact = np.full(100, 50)
    spread = SampleSpread(exact)
    for sample in range(32):
        spread.add(exact + sample % 2)
    bounds = spread.bounds(0.0)
    few, half = exact + (np.arange(100) < 5), exact + (np.arange(100) < 50)
    assert verdict(few, exact, bounds, has_narrow_floats=True) == "rounding"
    assert verdict(half, exact, bounds, has_narrow_floats=True) == "inconclusive"
    assert verdict(half, exact, bounds) == "rounding"


def test_a_build_far_less_accurate_than_the_good_one_passes_only_well_within_its_bound():
    bounds, good = bounds_of(EXACT, 1e-4), noisy(EXACT, 1e-6)
    verdicts = [
        verdict((EXACT + share * bounds.allowed).astype(np.float32), good, bounds, Origin.BUILD)
        for share in (0.3, 0.6, 0.9)
    ]
    assert verdicts == ["rounding", "inconclusive", "differs"]

"""The model of rounding, held against real arithmetic in narrow types."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage.numerics.bounds import SampleSpread
from triage.numerics.comparison import exceeding
from triage.numerics.rounding import EXAGGERATION, FloatFormat, Rounding
from triage.numerics.summation import add_up, contract, running_sums

TYPES = [np.dtype(each) for each in (np.float32, np.float16, ml_dtypes.bfloat16)]
HALF = FloatFormat.of(np.dtype(np.float16))
ZERO = np.zeros(())
DATA = {
    "both signs": lambda random, shape: random.normal(size=shape),
    "one sign": lambda random, shape: random.uniform(0.5, 1.5, shape),
    "a splat": lambda random, shape: np.full(shape, random.uniform(0.1, 1)),
    "many sizes": lambda random, shape: np.exp(3 * random.normal(size=shape)) / 100,
}


def allowed(compute, dtype, samples=32):
    exact = compute(Rounding()).astype(dtype)
    spread = SampleSpread(exact)
    for seed in range(1, samples + 1):
        spread.add(compute(Rounding(seed)))
    return exact, spread.bounds(0.0).allowed


def summed_in_lanes(terms, lanes):
    partial = np.add.accumulate(terms.reshape(*terms.shape[:-1], -1, lanes), axis=-2)[..., -1, :]
    return np.add.accumulate(partial, axis=-1)[..., -1]


def test_what_the_type_holds_does_not_move():
    numbers = np.array([0, 0.5, -3, 1024, np.inf, 2.0**-24])
    assert np.array_equal(Rounding(1).rounded(numbers, HALF, "op"), numbers)


def test_the_rest_moves_a_little_and_equal_numbers_move_alike():
    moved = Rounding(1).rounded(np.array([0.1, 0.1, 0.3]), HALF, "op") / [0.1, 0.1, 0.3] - 1
    assert moved[0] == moved[1] != moved[2]
    assert 0 < np.abs(moved).min() <= np.abs(moved).max() <= EXAGGERATION * HALF.unit


def test_a_sample_overflows_only_where_the_type_does():
    for seed in range(1, 20):
        near, past = Rounding(seed).rounded(np.array([-65504.1, 66000.1]), HALF, "op")
        assert near >= -65504 and past == np.inf


def test_rounding_to_eight_bits_is_part_of_the_program():
    format = FloatFormat.of(np.dtype(ml_dtypes.float8_e4m3fn))
    assert [Rounding(seed).rounded(np.array(1.3), format, "op") for seed in (None, 1)] == [1.25] * 2


def test_sums_of_small_integers_are_exact():
    terms = np.arange(60.0).reshape(3, 20)
    assert not allowed(lambda rounding: add_up(terms, ZERO, HALF, rounding, "op"), HALF.dtype)[
        1
    ].any()


@settings(max_examples=40)
@given(
    st.sampled_from(TYPES),
    st.sampled_from(list(DATA)),
    st.sampled_from([8, 64, 512]),
    st.integers(0, 99),
)
def test_a_sum_in_any_order_is_within_its_bound(dtype, kind, count, seed):
    terms = DATA[kind](np.random.default_rng(seed), (16, count)).astype(dtype)
    wide, format = terms.astype(float), FloatFormat.of(dtype)
    exact, bound = allowed(lambda rounding: add_up(wide, ZERO, format, rounding, "op"), dtype)
    for lanes in (1, 4, 8):
        assert not exceeding(summed_in_lanes(terms, lanes), exact, bound).any()
    exact, bound = allowed(lambda rounding: running_sums(wide, format, rounding, "op"), dtype)
    assert not exceeding(np.add.accumulate(terms, axis=-1), exact, bound).any()


@pytest.mark.parametrize("samples", [5, 32])
@pytest.mark.parametrize("kind", ["both signs", "one sign", "a splat"])
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_a_products_bound_holds_and_is_not_slack(dtype, kind, samples):
    random, formats = np.random.default_rng(3), (FloatFormat.of(dtype),) * 2
    left, right = (DATA[kind](random, shape).astype(dtype) for shape in ((48, 128), (128, 48)))
    factors = left.astype(float)[None], right.astype(float)[None]
    exact, bound = allowed(lambda r: contract(*factors, ZERO, formats, r, "op")[0], dtype, samples)
    got = summed_in_lanes(left[:, None, :] * right.T[None], 1)
    assert not exceeding(got, exact, bound).any()
    if kind != "a splat":  # whose one error may be small by luck
        assert np.median(bound) < 5 * np.abs(got.astype(float) - exact.astype(float)).max()


def test_a_sum_that_one_order_gets_exactly_by_luck_is_not_exact():
    terms = np.array([[1000, -1000, 0.125]])
    assert allowed(lambda rounding: add_up(terms, ZERO, HALF, rounding, "op"), HALF.dtype)[1] > 0


def test_the_errors_of_one_function_add_up_along_a_chain_as_a_polynomial_s_do():
    def drift(seed):
        rounding, numbers = Rounding(seed), np.random.default_rng(seed).uniform(1, 2, 8)
        errors = [
            rounding.approximated(numbers, np.ones(8), op, "sin") - numbers for op in range(2000)
        ]
        return abs(np.mean(errors))

    # Independent errors would leave a mean of about 0.01.
    assert 0.2 < max(drift(seed) for seed in range(1, 8)) < 0.5

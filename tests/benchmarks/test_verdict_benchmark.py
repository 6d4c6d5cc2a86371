"""The verdict benchmark's fault sizes, faults and scores. No framework or compiler is needed."""

import math
import random
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from verdicts import scoring, values
from verdicts.cases import split_of
from verdicts.faults import KINDS, Fault, Seeder, Site, Sum, draw_fault
from verdicts.sizes import MAX_SIZE, fault_size, is_grossly_wrong, largest_error

TRUTH = np.array([1.0, 2.0, 4.0])


def test_a_faults_size_is_the_largest_ratio_of_any_result():
    truths = [TRUTH, TRUTH * 1000]
    right = [truths[0] + [0.01, 0, 0], truths[1] + 10]
    faulty = [truths[0] + [0, 0, 0.5], truths[1] + 20]
    assert fault_size(faulty, right, truths) == pytest.approx(50)


def test_an_exact_result_counts_only_if_the_fault_changes_it():
    indices = np.array([3, 1])
    right, truths = [TRUTH + 0.1, indices], [TRUTH, indices]
    assert fault_size([TRUTH + 0.3, indices], right, truths) == pytest.approx(3)
    assert fault_size([TRUTH, indices[::-1]], right, truths) == MAX_SIZE


@pytest.mark.parametrize(
    ("result", "truth", "error"),
    [
        (math.nan, 1, math.inf),
        (math.inf, -math.inf, math.inf),
        (-math.inf, -math.inf, 0),
        (math.nan, math.nan, 0),
    ],
)
def test_an_infinity_or_nan_is_exact_or_infinitely_wrong(result, truth, error):
    assert largest_error(np.array([result]), np.array([truth])) == error


def test_a_tie_does_not_make_a_build_grossly_wrong():
    own = [TRUTH * 1.001]
    assert not is_grossly_wrong([np.array([1.0, 2.0, -9.0])], own, [TRUTH])
    assert is_grossly_wrong([TRUTH * 0.7], own, [TRUTH])
    assert not is_grossly_wrong([TRUTH * 0.7], [TRUTH * 0.8], [TRUTH])


class NumpyArrays:
    where = staticmethod(np.where)
    zeros_like = staticmethod(np.zeros_like)
    take = staticmethod(np.take)

    def widen(self, tensor):
        return tensor

    def cast_like(self, tensor, like):
        return tensor


ROW_SUMS = Site("sum", (4,), 0, True, 8)


def row_sums_with(fault):
    """Each row has eight times one number, and the sums have a bias of 1."""
    rows = np.repeat([[1.0], [2.0], [3.0], [1 / 64]], 8, axis=1)
    as_sum = Sum(rows, -1, lambda operand: operand.sum(-1) + 1)
    return Seeder(NumpyArrays(), fault).visit("sum", as_sum.compute(rows), True, as_sum).tolist()


@pytest.mark.parametrize(
    ("fault", "sums"),
    [
        (None, [9, 17, 25, 1.125]),
        (Fault("lost-tail", ROW_SUMS, ((0, 2),), 3), [6, 11, 25, 1.125]),
        (Fault("unwritten-tile", ROW_SUMS, ((2, 3),)), [9, 17, 0, 1.125]),
        (Fault("swapped-index", ROW_SUMS, ((0, 4),), 2, 0), [25, 1.125, 9, 17]),
        (Fault("wrong-scale", ROW_SUMS, ((1, 2),), 2), [9, 34, 25, 1.125]),
        (Fault("narrow-accumulator", ROW_SUMS, ((0, 4),), 5), [9, 17, 25, 1]),
        (Fault("unwritten-tile", Site("sum", (4,), 1, True, 8), ((0, 4),)), [9, 17, 25, 1.125]),
    ],
)
def test_a_fault_changes_its_tile_of_its_site(fault, sums):
    assert row_sums_with(fault) == sums


@pytest.mark.parametrize("kind", KINDS)
def test_faults_are_drawn_by_the_seed_and_only_where_they_fit(kind):
    first, second = (draw_fault(random.Random(1), kind, [ROW_SUMS], "bf16") for _ in range(2))
    assert first == second
    assert row_sums_with(first) != row_sums_with(None)
    assert draw_fault(random.Random(1), kind, [Site("add", (), 0, False, 0)], "f32") is None


def test_values_come_back_as_they_were_saved(tmp_path):
    arrays = [TRUTH.astype(dtype) for dtype in (*values.FLOAT_TYPES.values(), np.int32)]
    arrays += [np.array(2, dtype) for dtype in values.FLOAT_TYPES.values()]
    saved = values.save(tmp_path, "x", arrays)
    assert saved[1:4] == ["@x_1.npy", "3xbf16=@x_2.bin", "3xi32=@x_3.bin"]
    for value, array in zip(saved, arrays, strict=True):
        np.testing.assert_array_equal(values.load(tmp_path, value), array, strict=True)


def test_a_third_of_the_names_are_held_out():
    held_out = sum(split_of(f"program{index}") == "held-out" for index in range(900))
    assert 260 < held_out < 340


@pytest.mark.parametrize(
    ("status", "verdict", "outcome"),
    [
        (0, "rounding", "passed"),
        (0, "differs", "passed"),
        (1, "differs", "differs"),
        (3, "inconclusive", "inconclusive"),
        (1, "fails", "other"),
        (1, None, "other"),
        (None, None, "other"),
    ],
)
def test_only_a_wrong_result_is_a_catch(status, verdict, outcome):
    assert scoring.triage_outcome(status, verdict) == outcome


def result(name, size, outcome, kind="truth", element_type="f16"):
    peers = {} if kind == "alone" else {"iree-run-module": "differs", "assert_close": "passed"}
    return scoring.CaseResult(name, element_type, kind, "tune", size, {"triage": outcome, **peers})


RESULTS = [
    result("alarm", None, "differs"),
    result("accepted", None, "passed"),
    result("alone", None, "passed", kind="alone"),
    result("caught", 10, "differs", element_type="bf16"),
    result("unsure", 50, "inconclusive"),
    result("small", 9.9, "passed"),
]


def test_the_target_leaves_out_small_faults_and_the_peers_cases_without_a_reference():
    triage, run_module, _ = scoring.summary(RESULTS)
    assert "catches 1 of 2 (50.0%) faults of size >= 10 and passes 0" in triage
    assert "accepts 2 of 3 (66.7%) right results and calls 1 wrong" in triage
    assert "accepts 0 of 2 (0.0%) right results and calls 2 wrong" in run_module
    assert [line.split()[0] for line in scoring.misses(RESULTS)] == ["unsure", "alarm:"]


def test_the_table_has_a_row_for_each_type_and_a_total():
    rows = [" ".join(line.split()) for line in scoring.table(RESULTS)]
    assert rows[2:5] == [
        "faults of size >= 10 f16 1 | 0 1 0 0 | 1 0 0 | 0 1",
        "bf16 1 | 1 0 0 0 | 1 0 0 | 0 1",
        "all 2 | 1 1 0 0 | 2 0 0 | 0 2",
    ]
    assert rows[-1] == "all 1 | 0 0 1 0 | - - - | - -"

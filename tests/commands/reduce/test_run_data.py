"""The data of a reduced run: simplified inputs, thresholds, `run.flags` and their description."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_runs import (
    adding_build,
    call_of,
    floats,
    no_process,  # noqa: F401 - a fixture
    square,
)

from triage.bundle.contents import MOST_REAL_VALUES
from triage.bundle.run_flags import Call, write_call
from triage.commands.reduce.running.report_text import report_part, value_lines
from triage.commands.reduce.running.run_flags import _real_values, with_side_files
from triage.commands.reduce.running.simplify_inputs import count_real_numbers, simplify
from triage.commands.reduce.running.thresholds import comparisons
from triage.frontends.run_values import read_values
from triage.numerics.comparison import differences
from triage.numerics.tensors import ValueType, converted
from triage.symptoms.running.recorded_runs import RecordedRuns
from triage.symptoms.running.reference_choice import choose_and_compare
from triage.symptoms.running.settings import RunSettings

F32, RELATIVE = "expected_f32_threshold", "expected_rtol"
PRIVATE = np.random.default_rng(7).uniform(10, 20, 1000).astype(np.float32)


@pytest.fixture
def report():
    return choose_and_compare(call_of(square(), adding_build()), None, None)


def simplified(shows, type="tensor<1000xf32>"):
    (tensor,), synthetic = simplify((PRIVATE,), [ValueType.of(type)], lambda i: shows(i[0]), True)
    assert shows(tensor)
    return tensor, bool(synthetic)


def test_a_fault_that_any_numbers_show_gets_a_splat():
    tensor, is_synthetic = simplified(lambda x: True)
    assert is_synthetic and (tensor == 1).all()


def test_a_dynamic_size_shrinks_as_far_as_the_fault_allows():
    assert simplified(lambda x: len(x) >= 3, "tensor<?xf32>")[0].tolist() == [1, 2, 3]


def test_random_numbers_replace_private_ones_where_they_will_do():
    tensor, is_synthetic = simplified(lambda x: len(np.unique(x)) > 900)
    assert is_synthetic and not np.any(tensor == PRIVATE)


def test_only_the_private_numbers_that_the_fault_needs_stay():
    needed = [5, 700]
    tensor, is_synthetic = simplified(lambda x: (x[needed] == PRIVATE[needed]).all())
    assert not is_synthetic and np.flatnonzero(tensor).tolist() == needed


def test_simplifying_takes_a_bounded_number_of_runs():
    runs = []
    many = tuple(PRIVATE[at : at + 8] for at in range(50))
    best, _ = simplify(many, [ValueType.of("tensor<8xf32>")] * 50, runs.append, True)
    assert len(runs) == 300 and best == many


@pytest.mark.parametrize(
    ("tensor", "count"),
    [
        (floats(0, 1, -0.5, 3.7), 1),
        (np.full(1000, 3.7), 1),
        (np.arange(2 * MOST_REAL_VALUES) % 2, 0),
        (np.arange(2 * MOST_REAL_VALUES + 2) % 2, MOST_REAL_VALUES + 1),
    ],
)
def test_plain_numbers_are_private_only_if_there_are_many(tensor, count):
    assert count_real_numbers(tensor) == count


@pytest.mark.parametrize(
    ("synthetic", "count", "are_needed"),
    [(None, 3, False), (frozenset(), 3, True), (frozenset([0]), 0, True)],
)
def test_the_users_inputs_count_as_needed_only_once_simplified(
    report, synthetic, count, are_needed
):
    symptom = RecordedRuns(RunSettings(), report, {}, report.inputs, synthetic)
    real = _real_values(report, symptom, has_weights=False)
    assert (real.count, real.are_needed) == (count, are_needed)


def with_results(report, got, expected, allowed):
    found = tuple(differences(got, expected, allowed))
    return replace(report, expected=tuple(expected), allowed=tuple(allowed), differences=found)


@pytest.mark.parametrize(
    ("error", "allowed", "is_steady", "threshold"),
    [
        (1, 1e-6, True, 1e-4),
        (1, 0.01, True, 0.01),
        (2**-16, 1e-6, True, 2**-17),
        (1, 1e-6, False, 1e-6),
    ],
)
def test_a_threshold_covers_rounding_but_not_the_fault(
    report, error, allowed, is_steady, threshold
):
    expected = [floats(1, 1)]
    report = with_results(report, [floats(1, 1 + error)], expected, [np.asarray(allowed)])
    assert next(comparisons(report, expected, [F32], is_steady))[1] == {F32: threshold}


@pytest.mark.parametrize("known", [[F32], [F32, RELATIVE]])
def test_the_runtime_rejects_the_wrong_element_and_not_a_large_right_one(report, known):
    got, expected = floats(1e6 + 1, 1.5), [floats(1e6, 1)]
    report = with_results(report, [got], expected, [floats(2, 1e-6)])
    (values,), flags = next(comparisons(report, expected, known, True))
    rejected = np.abs(got - values) > flags[F32] + flags.get(RELATIVE, 0) * np.abs(values)
    assert rejected.tolist() == [False, True] and set(flags) == set(known)


def test_a_result_with_an_undefined_element_is_not_compared(report):
    expected = [floats(1), floats(1), floats(1)]
    allowed = [floats(0), floats(np.inf), floats(0)]
    report = with_results(report, [floats(2), floats(5), floats(1)], expected, allowed)
    values, _ = next(comparisons(report, expected, [F32], True))
    assert [each is None for each in values] == [False, True, False]


@given(
    st.sampled_from(["f32", "f16", "bf16", "f64", "i1", "i4", "i8", "ui16", "i64", "complex<f32>"]),
    st.lists(st.floats(-7, 7), min_size=1, max_size=6),
)
def test_the_text_of_run_flags_reads_back_as_the_same_values(element, numbers):
    type = ValueType.of(f"tensor<{len(numbers)}x{element}>")
    tensor = converted(numbers, type.dtype)
    text, files = write_call(Call("local-task", "f", [type], [tensor]), as_text=True)
    (read,) = read_values([text.splitlines()[-1].removeprefix("--input=")], None)
    assert not files and read.dtype == tensor.dtype and np.array_equal(read, tensor)


def test_parameter_files_are_renamed_for_the_bundle_or_left_out():
    flags = ["--parameters=model=/home/me/secret.irpa", "--parameter_mode=mmap", "--other"]
    kept, files = with_side_files(flags, needs_weights=True)
    assert kept == ["--parameters=model=parameters-0.irpa", *flags[1:]]
    assert {name: path.name for name, path in files.items()} == {"parameters-0.irpa": "secret.irpa"}
    assert with_side_files(flags, needs_weights=False) == (["--other"], {})


def test_the_description_has_the_values_the_reference_and_the_rate(report):
    part = report_part(None, report, report, None, 0.25)
    said = [text for _, text in part.summary]
    assert said[:4] == [
        "4xf32=1,3,5,7",
        "4xf32=1,9,25,49",
        "4xf32=2,6,10,14",
        "a float64 evaluation",
    ]
    assert "25%" in said[4] and part.fields["failure_rate"] == 0.25


def test_a_long_input_is_cut_short(report):
    lines = dict(value_lines(replace(report, inputs=(np.arange(100, dtype=np.int32),))))
    assert lines["input 0"] == "100xi32=0,1,2,3,4,5,6,7,8,9,10,11,…"

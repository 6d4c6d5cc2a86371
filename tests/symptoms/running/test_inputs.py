"""Generated inputs, the user's own, and those that are cut from recordings."""

import itertools

import numpy as np
import pytest
from toy_runs import (
    built_of,
    floats,
    no_process,  # noqa: F401 - a fixture
    program_of,
    square,
)

from triage.compiler.program_data import DataSet, ProgramData
from triage.errors import TriageError
from triage.numerics.comparison import Difference
from triage.numerics.tensors import ValueType, dtype_named
from triage.numerics.tolerance import Tolerance
from triage.symptoms.running import expectations
from triage.symptoms.running.calls import judge_function
from triage.symptoms.running.candidate_inputs import candidate_inputs, window_at
from triage.symptoms.running.check_ops import SelfTest
from triage.symptoms.running.generated_inputs import generated_inputs, integer_limits
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.running.user_inputs import UnfitData, fit_expected, fit_inputs


def taking(*types):
    return program_of(arguments=types)


def reports(program, *data_sets):
    settings = RunSettings(ProgramData(data_sets=data_sets))
    return list(judge_function(built_of(program), SelfTest(program, 1), settings, None))


@pytest.mark.parametrize("element", ["f32", "bf16", "f8E4M3FN", "i1", "i4", "ui8", "complex<f32>"])
def test_generated_inputs_fit_their_types_and_are_seeded(element):
    program = taking(f"tensor<3x?x{element}>", f"tensor<?x{element}>")
    (type, _), sets = program.arguments, list(generated_inputs(program))
    for (matrix, vector), (again, _) in zip(sets, generated_inputs(program), strict=True):
        assert matrix.dtype == type.dtype and matrix.shape == (3, len(vector))
        assert matrix.tobytes() == again.tobytes()
    assert {len(vector) for _, vector in sets} == {1, 4, 32}


def test_two_arguments_get_different_numbers():
    first, second = next(generated_inputs(taking("tensor<8xf32>", "tensor<8xf32>")))
    assert (first != second).all()


def test_a_shift_limits_the_argument_that_its_amount_is_computed_from():
    program = program_of("arith.andi %a1 %a1", "arith.shli %a0 %0", arguments=["tensor<8xi8>"] * 2)
    assert integer_limits(program) == [100, 8]
    assert sorted(next(generated_inputs(program))[1]) == list(range(8))


@pytest.mark.parametrize("type", ["!hal.buffer_view", "tensor<65536x65536xf32>"])
def test_an_input_that_cannot_be_generated_is_asked_for(type):
    with pytest.raises(UnfitData, match="generate"):
        next(generated_inputs(taking(type)))


def test_inputs_outside_a_functions_domain_make_way_for_positive_ones():
    (report,) = reports(program_of("math.log %a0", arguments=["tensor<16xf32>"]))
    assert report.verdict == "agrees" and report.compared == 16 and (report.inputs[0] > 0).all()


def test_each_data_set_is_judged_and_a_wrong_one_is_named(monkeypatch):
    monkeypatch.setattr("triage.symptoms.running.reference_choice.with_first_wrong", lambda c, r: r)
    inputs = (floats(1, 2, 3, 4),)
    right, wrong = DataSet(inputs, (floats(1, 4, 9, 16),), "a"), DataSet(inputs, inputs, "b")
    first, second = reports(square(), right, wrong)
    assert first.verdict == "agrees" and second.verdict == "differs"
    assert second.reason.startswith("b: ")


def test_expected_outputs_need_their_inputs():
    with pytest.raises(TriageError, match="inputs"):
        reports(square(), DataSet((), (floats(1, 4, 9, 16),)))


@pytest.mark.parametrize(
    ("type", "given", "fitted"),
    [
        ("tensor<1xui8>", np.int8([-1]), np.uint8([255])),
        ("tensor<1xf64>", floats(0.5), np.float64([0.5])),
        ("f32", np.asarray(7), np.asarray(7, np.float32)),
        ("tensor<1xbf16>", np.uint16([0x3F80]).view("V2"), np.ones(1, dtype_named("bfloat16"))),
    ],
)
def test_an_input_takes_the_type_of_its_argument(type, given, fitted):
    (tensor,) = fit_inputs(taking(type), [given])
    assert tensor.dtype == fitted.dtype and np.array_equal(tensor, fitted)


@pytest.mark.parametrize("given", [[], [floats(1, 2)], [np.int32([1, 2, 3, 4])], [np.ones(4)]])
def test_inputs_of_another_count_shape_or_type_are_refused(given):
    with pytest.raises(UnfitData):
        fit_inputs(square(), given)


def test_expected_outputs_may_be_wider_floats_but_no_floats_for_integers():
    types = [ValueType.of("tensor<1xf16>"), ValueType.of("tensor<1xi32>")]
    narrowed, ignored = fit_expected("f", types, [np.ones(1), None])
    assert narrowed.dtype == np.float16 and ignored is None
    with pytest.raises(UnfitData, match="expected output 1"):
        fit_expected("f", types, [None, np.ones(1)])


@pytest.mark.parametrize(
    ("thresholds", "dtype", "tolerance"),
    [
        ({}, "float32", None),
        ({"expected_f32_threshold": "0.5"}, "float32", Tolerance(0, 0.5, True)),
        ({"expected_f32_threshold": "0.5"}, "float64", Tolerance(0, 0.5, True)),
        ({"expected_rtol": "0.1"}, "float16", Tolerance(0.1, 0.001, True)),
        ({"expected_f32_threshold": "0.5"}, "int32", Tolerance(0, 0, True, True)),
        ({"equality_mode": "exact"}, "float16", Tolerance(0, 0, True, True)),
    ],
)
def test_the_thresholds_of_a_run_command_become_a_tolerance(
    monkeypatch, thresholds, dtype, tolerance
):
    defaults = {"expected_f16_threshold": "0.001", "expected_f64_threshold": "0.0001"}
    monkeypatch.setattr(expectations, "comparison_defaults", lambda runtime: defaults)
    assert expectations.runtime_tolerance(thresholds, None, np.dtype(dtype)) == tolerance


def test_a_window_wraps_around():
    assert window_at(np.arange(5), (3,), [4]).tolist() == [4, 0, 1]


def test_a_smaller_argument_first_gets_the_elements_at_the_worst_error():
    recorded = np.arange(100, dtype=np.float32).reshape(10, 10)
    got = recorded + (recorded == 12) + 5 * (recorded == 67)
    wrong = Difference(0, got, recorded, got != recorded)
    sets = candidate_inputs(taking("tensor<1x2xf32>"), [recorded], wrong)
    starts = [inputs[0][0, 0] for inputs in itertools.islice(sets, 16)]
    assert starts[0] == 67 and 12 in starts and not set(starts) <= {12, 67}


def test_every_second_set_has_integers_that_a_shrunken_op_can_take():
    program = program_of("arith.shli %a0 %a0", arguments=["tensor<2xi8>"])
    first, second = itertools.islice(candidate_inputs(program, [np.int8([50] * 4)], None), 2)
    assert first[0].tolist() == [50, 50] and second[0].tolist() == [2, 2]

"""Which reference decides a verdict, tried with toy builds and a toy framework."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from toy_runs import (
    CPU,
    ToyFramework,
    adding_build,
    build,
    call_of,
    failing,
    floats,
    no_process,  # noqa: F401 - a fixture
    program_of,
    returning,
    square,
)

from triage.compiler.program_data import ProgramData
from triage.numerics.tolerance import Tolerance
from triage.references.reference import REJECTS_INPUTS, Conversion
from triage.symptoms.running import reference_choice
from triage.symptoms.running.expectations import Expectation
from triage.symptoms.running.failed_runs import CannotRun

EVALUATION = "a float64 evaluation"
SQUARES, DOUBLES, OTHERS = floats(1, 9, 25, 49), floats(2, 6, 10, 14), floats(9, 9, 9, 9)


@pytest.fixture
def judge(monkeypatch):
    def judged(call, expected=None, good=None, frameworks=(), groups=()):
        monkeypatch.setattr(reference_choice, "FRAMEWORKS", list(frameworks))
        monkeypatch.setattr(reference_choice, "build_groups", lambda *_: groups)
        expectation = None if expected is None else Expectation.of_values("expected", [expected])
        return reference_choice.choose_and_compare(call, expectation, good)

    return judged


def tried(report):
    return [(each.label, each.verdict.value) for each in report.reference_results]


@pytest.mark.parametrize(("tested", "verdict"), [(build(), "agrees"), (adding_build(), "differs")])
def test_the_evaluation_decides_and_no_other_build_is_compiled(judge, tested, verdict):
    report = judge(call_of(square(), tested), groups=[[build("other")]])
    assert report.verdict == verdict and tried(report) == [(EVALUATION, verdict)]
    assert np.array_equal(report.expected[0], SQUARES) and report.compared == 4


def test_a_framework_sees_a_fault_that_the_evaluation_shares(judge):
    framework = ToyFramework(returning(DOUBLES))
    report = judge(call_of(square()), frameworks=[framework])
    assert report.verdict == "differs" and report.reference == framework


def test_a_framework_that_shares_the_fault_clears_nothing(judge):
    call = call_of(square(), adding_build())
    report = judge(call, frameworks=[ToyFramework(returning(DOUBLES))])
    assert report.verdict == "differs"
    assert tried(report) == [("a toy framework", "agrees"), (EVALUATION, "differs")]


def test_a_framework_is_not_mentioned_for_a_program_of_another(judge):
    call = call_of(square(), data=ProgramData("of_another_framework"))
    report = judge(call, frameworks=[ToyFramework(returning(DOUBLES))])
    assert tried(report) == [(EVALUATION, "agrees")]


def test_a_difference_from_a_reference_with_a_known_fault_is_ignored(judge):
    framework = ToyFramework(returning(DOUBLES), fault="it cannot multiply")
    report = judge(call_of(square()), frameworks=[framework])
    assert report.verdict == "agrees" and "it cannot multiply" in report.reference_results[0].remark


@dataclass(frozen=True)
class CapturedFramework(ToyFramework):
    """Like a user's own script, it can answer only for the program as it was."""

    runs_edited_programs = False


@pytest.mark.parametrize(
    ("tested", "answer", "guide"), [(adding_build(), SQUARES, EVALUATION), (build(), DOUBLES, None)]
)
def test_a_captured_reference_decides_and_one_that_agrees_with_it_guides_a_reduction(
    judge, tested, answer, guide
):
    report = judge(call_of(square(), tested), frameworks=[CapturedFramework(returning(answer))])
    assert report.verdict == "differs" and np.array_equal(report.expected[0], answer)
    assert (report.reference and report.reference.label) == guide


@pytest.mark.parametrize(("generated", "verdict"), [(True, "undefined"), (False, "agrees")])
def test_generated_inputs_that_a_framework_rejects_judge_nothing(judge, generated, verdict):
    framework = ToyFramework(failing("no such index", REJECTS_INPUTS))
    call = call_of(square(), has_generated_inputs=generated)
    assert judge(call, frameworks=[framework]).verdict == verdict


@pytest.mark.parametrize(
    ("converted", "verdict"),
    [
        (returning(DOUBLES), "differs"),
        (returning(SQUARES), "inconclusive"),
        (failing(), "inconclusive"),
    ],
)
def test_a_conversion_of_the_model_is_ruled_out_before_iree_is_blamed(judge, converted, verdict):
    class Converting(ToyFramework):
        def conversion(self, program):
            return Conversion(ToyFramework(converted, "converted"), "converting it", "do not")

    assert judge(call_of(square()), frameworks=[Converting(returning(DOUBLES))]).verdict == verdict


@pytest.mark.parametrize(
    ("groups", "verdict", "count"),
    [
        ([], "no-reference", 0),
        ([[adding_build("a"), build("b"), adding_build("c")]], "agrees", 2),
        ([[adding_build("a"), adding_build("b")], [build("c")]], "differs", 2),
        ([[build("a", compiles=False)], [adding_build("b")]], "differs", 2),
        ([[build("the build under test")]], "no-reference", 1),  # which makes the same code
        (
            [[build("plain", CPU.without("iree-hal-target-backends"))], [adding_build("b")]],
            "differs",
            2,
        ),
    ],
)
def test_other_builds_decide_where_the_program_cannot_be_evaluated(judge, groups, verdict, count):
    report = judge(call_of(square(), can_lower=False), groups=groups)
    assert report.verdict == verdict and len(report.reference_results) == 1 + count


def test_a_build_that_disagrees_with_itself_is_no_reference(judge):
    answers = itertools.cycle([DOUBLES, OTHERS])
    flaky = build("flaky", instead=lambda inputs: returning(next(answers))(inputs))
    report = judge(call_of(square(), can_lower=False), groups=[[flaky]])
    assert report.verdict == "no-reference" and "run to run" in report.reference_results[1].remark


@pytest.mark.parametrize(
    ("tested", "good", "verdict"),
    [
        (build(), build("good"), "agrees"),
        (adding_build(), build("good"), "differs"),
        (adding_build(), adding_build("good"), "differs"),
        (build(), adding_build("good"), "inconclusive"),
        (build(), build("good", compiles=False), "inconclusive"),
        (adding_build(), build("good", compiles=False), "differs"),
        (build(), build(), "agrees"),
    ],
)
def test_a_good_build_is_checked_by_the_evaluation(judge, tested, good, verdict):
    assert judge(call_of(square(), tested), good=good).verdict == verdict


def test_expected_outputs_outrank_the_evaluation(judge):
    assert tried(judge(call_of(square(), adding_build()), DOUBLES)) == [("expected", "agrees")]


@pytest.mark.parametrize(("expected", "guide"), [(SQUARES, EVALUATION), (OTHERS, None)])
def test_only_a_reference_that_gives_the_expected_outputs_guides_a_reduction(
    judge, expected, guide
):
    report = judge(call_of(square(), adding_build()), expected)
    assert report.verdict == "differs" and (report.reference and report.reference.label) == guide


@pytest.mark.parametrize(
    ("tested", "expected", "is_cautioned"),
    [(build, OTHERS, True), (adding_build, OTHERS, False), (adding_build, SQUARES, False)],
)
def test_expected_outputs_that_no_reference_backs_are_doubted(
    judge, tested, expected, is_cautioned
):
    report = judge(call_of(square(), tested()), expected)
    assert report.verdict == "differs" and bool(report.caution) == is_cautioned


def test_met_expectations_do_not_hide_that_the_good_build_was_unusable(judge):
    report = judge(call_of(square()), SQUARES, good=build("good", compiles=False))
    assert report.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("tolerance", "verdict"), [(None, "differs"), (Tolerance(0.01), "rounding")]
)
def test_the_users_tolerance_replaces_the_bounds(judge, tolerance, verdict):
    tested = build(instead=returning(SQUARES * np.float32(1.005)))
    assert judge(call_of(square(), tested, tolerance=tolerance)).verdict == verdict


def test_one_wrong_run_among_right_ones_is_a_flaky_fault(judge):
    answers = itertools.chain([SQUARES, DOUBLES], itertools.repeat(SQUARES))
    tested = build(instead=lambda inputs: returning(next(answers))(inputs))
    report = judge(call_of(square(), tested, runs=1000))
    assert report.verdict == "differs" and not report.is_steady


@pytest.mark.parametrize(("second", "verdict"), [(3, "undefined"), (4, "differs")])
def test_only_the_undefined_elements_are_excused(judge, second, verdict):
    program = program_of("arith.divsi %a0 %a1", arguments=["tensor<2xi32>"] * 2)
    tested = build(instead=returning(np.int32([123, second])))
    report = judge(call_of(program, tested, (np.int32([6, 6]), np.int32([0, 2]))))
    assert (report.verdict, report.compared, report.total) == (verdict, 1, 2)


def test_a_crash_is_a_fault_and_keeps_the_results_of_a_reference(judge):
    report = judge(call_of(square(), build(instead=failing())))
    assert report.verdict == "fails" and report.reference.label == EVALUATION
    assert np.array_equal(report.expected[0], SQUARES)


def test_a_crash_on_a_division_by_zero_is_no_fault(judge):
    program = program_of("arith.divsi %a0 %a0", arguments=["tensor<2xi32>"])
    call = call_of(program, build(instead=failing(status=-8)), (np.int32([0, 2]),))
    assert judge(call).verdict == "undefined"


@pytest.mark.parametrize(("status", "verdict"), [(REJECTS_INPUTS, "undefined"), (1, "fails")])
def test_a_crash_on_inputs_that_the_framework_rejects_is_no_fault(judge, status, verdict):
    call = call_of(square(), build(instead=failing()))
    assert judge(call, frameworks=[ToyFramework(failing("no", status))]).verdict == verdict


@pytest.mark.parametrize(("generated", "verdict"), [(True, "undefined"), (False, "fails")])
def test_a_failed_precondition_is_excused_only_on_generated_inputs(judge, generated, verdict):
    tested = build(instead=failing("runtime/src/iree/vm/x.c:1: FAILED_PRECONDITION; no", 1))
    call = call_of(square(), tested, can_lower=False, has_generated_inputs=generated)
    assert judge(call).verdict == verdict


def test_an_illegal_instruction_is_a_fault_only_in_code_for_this_chip(judge):
    illegal = failing(status=-4)
    assert judge(call_of(square(), build(instead=illegal))).verdict == "fails"
    for_another = build(flags=CPU.adding("--iree-llvmcpu-target-cpu=znver5"), instead=illegal)
    with pytest.raises(CannotRun, match="instruction"):
        judge(call_of(square(), for_another))

"""What a reduction does when its result has drifted from the user's bug.

The symptoms here read the IR's text and compile nothing. In each, `math.tanh` brings the failure
about, and something else about the failure changes once `math.exp` has been cut away.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from support import CPU

from triage.classifiers import Failure, Kind
from triage.commands.reduce import Settings, reduce_case
from triage.commands.reduce.controls import find_controls
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.runner import TrialRunner
from triage.compiler.case import Case
from triage.compiler.control import Control, GoodSide
from triage.compiler.flags import Flags
from triage.compiler.trial import Trial
from triage.frontends import load_case
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.system.process import Limits, Outcome

PROGRAM = """\
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = math.sin %x : tensor<4xf32>
  %1 = math.exp %0 : tensor<4xf32>
  %2 = math.tanh %1 : tensor<4xf32>
  %3 = math.cos %2 : tensor<4xf32>
  return %3 : tensor<4xf32>
}
"""
FAILURE = Failure(Kind.UNKNOWN, "unknown: it is there", "it is there")


@dataclass(frozen=True)
class HasTanh(Symptom):
    """Shows for IR with a `math.tanh`, where `unless` does not hide it."""

    unless: Callable[[Case], bool] = lambda case: False

    def observe(self, case, limits, workdir=None):
        if "math.tanh" in case.ir.text() and not self.unless(case):
            return Trial(Outcome(1, "", 0.01), FAILURE)
        return Trial(Outcome(0, "", 0.01), None)

    def judge(self, trial):
        return Verdict.SAME if trial.failure else Verdict.PASSES

    @property
    def traits(self):
        return Traits()


def lacks_exp(case):
    return "math.exp" not in case.ir.text()


def is_in_usual_form(case):
    """The search tries the generic form, and the checks after it the usual one."""
    return '"math.tanh"' not in case.ir.text()


@pytest.fixture
def case(tmp_path):
    path = tmp_path / "input.mlir"
    path.write_text(PROGRAM)
    return load_case(path, CPU)


@pytest.fixture
def reduce(case, tmp_path):
    def run(symptom, **settings):
        """The report, and the names of the math ops that are left in `repro.mlir`."""
        settings = Settings(tmp_path / "out", jobs=1, symptom=symptom, extras=(), **settings)
        (reduction,) = reduce_case(case, settings)
        text = (reduction.bundle / "repro.mlir").read_text()
        left = [name for name in ("sin", "exp", "tanh", "cos") if f"math.{name}" in text]
        return reduction.to_json(), left

    return run


def test_without_a_drift_only_the_failing_op_is_left(reduce):
    report, left = reduce(HasTanh())
    assert report["confirmed"] and left == ["tanh"]


def test_an_unsteady_result_goes_back_to_a_steady_version_and_reduces_that(reduce):
    report, left = reduce(HasTanh(lambda case: lacks_exp(case) and is_in_usual_form(case)))
    assert report["confirmed"] and left == ["exp", "tanh"]
    assert report.get("failure_rate") is None


def test_a_failure_that_was_always_flaky_is_measured_and_not_taken_back(reduce):
    every_other_run = itertools.cycle([False, True])
    report, left = reduce(HasTanh(lambda case: is_in_usual_form(case) and next(every_other_run)))
    assert report["confirmed"] and left == ["tanh"]
    assert report["failure_rate"] == pytest.approx(0.5, abs=0.05)


def is_the_bundled_file(case):
    return case.ir.path is not None and case.ir.path.name == "repro.mlir"


def test_a_bundle_that_does_not_reproduce_goes_back_to_a_version_that_does(reduce):
    report, left = reduce(HasTanh(lambda case: lacks_exp(case) and is_the_bundled_file(case)))
    assert report["confirmed"] and {"exp", "tanh"} <= set(left)


def test_with_no_version_to_go_back_to_the_smallest_is_left_unconfirmed(reduce):
    report, left = reduce(HasTanh(is_the_bundled_file))
    assert not report["confirmed"] and left == ["tanh"]


def test_a_control_that_the_user_names_holds_the_search(reduce, monkeypatch):
    monkeypatch.setattr(Control, "passes", lambda control, case, limits: not lacks_exp(case))
    report, left = reduce(HasTanh(), good=GoodSide(Flags(["--iree-opt-level=O0"])))
    assert left == ["exp", "tanh"] and len(report["controls"]) == 1


@pytest.mark.parametrize(
    ("pass_on_input", "pass_on_repro", "named"),
    [
        (["for generic", "for vmvx"], ["for generic", "for vmvx"], ["for generic", "for vmvx"]),
        (["for generic", "for vmvx"], ["for vmvx"], ["for vmvx"]),
        (["for generic"], ["for vmvx"], []),
    ],
)
def test_an_automatic_control_must_pass_on_both_the_input_and_the_repro(
    case, monkeypatch, pass_on_input, pass_on_repro, named
):
    def passes(control, case, limits):
        return control.label in (pass_on_repro if lacks_exp(case) else pass_on_input)

    monkeypatch.setattr(Control, "passes", passes)
    repro = case.with_ir(PROGRAM.replace("math.exp", "math.absf"))
    oracle = Oracle(HasTanh(failure=FAILURE), TrialRunner(Limits()))
    found = find_controls(case, repro, "executable-targets", 1.0, oracle)
    assert [control.label for control in found] == named

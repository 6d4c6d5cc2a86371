"""Trials on the real compiler, and the verdicts on them."""

from dataclasses import replace

import pytest
from support import SAMPLES

from triage.classifiers import Kind
from triage.compiler.trial import command_line_name, diagnose, run_trial
from triage.frontends import load_case
from triage.frontends.rejection import RejectedInput, reject
from triage.symptoms.fails import Fails, Matches
from triage.symptoms.symptom import Verdict
from triage.system.process import Limits

FUSION = "iree-dispatch-creation-enable-fuse-horizontal-contractions"


@pytest.fixture(scope="module")
def case():
    return load_case(SAMPLES / "dominance.mlir")


@pytest.fixture(scope="module")
def failing(case):
    return diagnose(case, Limits())


@pytest.fixture(scope="module")
def passing(case):
    unfused = replace(case, flags=case.flags.without(FUSION))
    return diagnose(unfused.adding("--compile-to=flow"), Limits())


@pytest.fixture(scope="module")
def invalid(case):
    """It prints the very words of the compiler's bug."""
    text = case.ir.text().replace("addf %exp,", "addf %sigmoid,")
    return diagnose(case.with_ir(text), Limits())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dominance.mlir", "iree-dispatch-creation-fuse-horizontal-contractions"),
        ("distribution.mlir", "iree-llvmgpu-vector-distribute"),
        ("segfault.mlir", "convert-torch-to-linalg"),
    ],
)
def test_the_failing_pass_gets_its_command_line_name(name, expected):
    assert diagnose(load_case(SAMPLES / name), Limits()).failure.pass_name == expected


def test_a_class_that_fits_no_pass_keeps_its_name(toolchain):
    assert command_line_name("GPUPadConvsPass", toolchain) == "iree-codegen-gpu-pad-convs"
    assert command_line_name("NoSuchThingPass", toolchain) == "NoSuchThingPass"


def test_invalid_input_is_told_from_the_bug_that_reads_the_same(failing, invalid):
    assert "does not dominate" in failing.failure.message
    assert "does not dominate" in invalid.failure.message
    assert (failing.failure.kind, invalid.failure.kind) == (Kind.DOMINANCE, Kind.INVALID_INPUT)
    assert Fails(failure=failing.failure).judge(invalid) is Verdict.OTHER
    assert Matches("does not dominate").judge(invalid) is Verdict.OTHER


def test_other_shapes_and_names_are_the_same_failure(case, failing):
    text = "\n\n" + case.ir.text().replace("80", "16").replace("%gate", "%g")
    assert (
        Fails(failure=failing.failure).judge(run_trial(case.with_ir(text), Limits()))
        is Verdict.SAME
    )


def test_a_success_passes_and_another_failure_says_nothing(failing, passing):
    target = Fails(failure=failing.failure)
    assert target.judge(passing) is Verdict.PASSES
    assert target.judge(run_trial(load_case(SAMPLES / "segfault.mlir"), Limits())) is Verdict.OTHER
    assert target.judge(run_trial(load_case(SAMPLES / "hang.mlir"), Limits(0.2))) is Verdict.OTHER


def test_the_same_words_from_another_pass_are_another_failure(failing):
    elsewhere = replace(failing, failure=replace(failing.failure, pass_name="cse"))
    assert Fails(failure=failing.failure).judge(elsewhere) is Verdict.OTHER


def test_a_pattern_stands_in_for_the_signature(failing):
    assert Matches(r"operand #\d").judge(failing) is Verdict.SAME
    assert Matches("something else").judge(failing) is Verdict.OTHER


def test_bad_input_and_bad_flags_are_refused(case, invalid):
    with pytest.raises(RejectedInput, match="invalid-input"):
        reject(invalid, case)
    with pytest.raises(RejectedInput, match=r"usage.*no-such-flag"):
        reject(diagnose(case.adding("--no-such-flag"), Limits()), case)

"""One compile and its classification."""

from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind, classify
from triage.compiler.case import Case, run_case
from triage.compiler.printing import elide_larger_than, verify
from triage.compiler.toolchain import Toolchain
from triage.system.process import Limits, Outcome

# Makes MLIR name the pass that failed, without printing weights along with it.
NAME_FAILING_PASS = ("--mlir-print-ir-after-failure", *elide_larger_than(1024))
NO_THREADS = "--mlir-disable-threading"
_WITH_LOCATIONS = ("--mlir-print-debuginfo", "--mlir-print-local-scope")
_WHOLE_DUMP = 64 << 20
_RUNS_BACK_ENDS = "iree-hal-serialize-target-executables"


@dataclass(frozen=True)
class Trial:
    """What a property saw when it tried a case once."""

    outcome: Outcome
    failure: Failure | None
    compiles: int = 1
    fails_control: bool = False


def run_trial(case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
    """Compile exactly as the case says, and again if only a dump can name the op at fault."""
    outcome = run_case(case, limits, workdir)
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    if failure is None or not failure.tentative:
        return Trial(outcome, failure)
    dumping = case.adding(*NAME_FAILING_PASS, NO_THREADS, *_WITH_LOCATIONS)
    again = run_case(dumping, replace(limits, output=_WHOLE_DUMP))
    named = classify(again.output, again.status, again.exceeded)
    if named and named.bug.matches(failure.bug):
        failure = replace(named, message=failure.message)
    return Trial(outcome, failure, compiles=2)


def diagnose(case: Case, limits: Limits, *, name_pass: bool = True) -> Trial:
    """Compile as the case says; on failure, tell bad input from a bug and find the pass.

    Invalid input prints the same errors as a compiler bug, so only verifying it can tell.
    """
    trial = run_trial(case, limits)
    failure = trial.failure
    if failure is None or failure.kind is Kind.USAGE:
        return trial
    if invalid := invalid_input(case):
        return invalid
    if failure.kind is Kind.INVALID_INPUT:  # it only reads like a parse error
        failure = replace(failure, kind=Kind.VERIFIER)
    if name_pass:
        return _with_failing_pass(case, limits, trial, failure)
    return Trial(trial.outcome, failure)


def invalid_input(case: Case) -> Trial | None:
    """The parser's or the verifier's complaint, if it has one."""
    outcome = verify(case)
    complaint = classify(outcome.output, outcome.status, outcome.exceeded)
    if complaint is None or complaint.kind is Kind.USAGE:
        return None
    signature = f"{Kind.INVALID_INPUT.value}: {complaint.signature.partition(': ')[2]}"
    return Trial(outcome, replace(complaint, kind=Kind.INVALID_INPUT, signature=signature))


def _with_failing_pass(case: Case, limits: Limits, trial: Trial, failure: Failure) -> Trial:
    already_asked = case.flags.value("mlir-print-ir-after-failure") is not None
    compiles = trial.compiles
    if pass_of(failure, case.toolchain) is None and trial.outcome.status == 1 and not already_asked:
        # A second run, since a diagnostic flag can change the failure. With threads, the dumps
        # of two failing dispatches could not be told apart.
        again = run_trial(case.adding(*NAME_FAILING_PASS, NO_THREADS), limits).failure
        compiles += 1
        if again and again.signature == failure.signature:
            failure = replace(failure, pass_name=again.pass_name)
    failure = replace(failure, pass_name=pass_of(failure, case.toolchain))
    return Trial(trial.outcome, failure, compiles)


def pass_of(failure: Failure, toolchain: Toolchain) -> str | None:
    """The failing pass, by its command-line name where that can be told."""
    if failure.pass_name:
        return command_line_name(failure.pass_name, toolchain)
    return _RUNS_BACK_ENDS if failure.kind is Kind.LLVM_BACKEND else None


def command_line_name(name: str, toolchain: Toolchain) -> str:
    """`iree-codegen-gpu-pad-convs` for `GPUPadConvsPass`, where only one pass fits."""
    if name.islower():
        return name
    stem = name.rpartition("::")[2].removesuffix("Base").removesuffix("Pass")
    squashed = {known: known.replace("-", "") for known in toolchain.pass_names()}
    exact = [known for known, letters in squashed.items() if letters == stem.lower()]
    fitting = exact or [k for k, letters in squashed.items() if letters.endswith(stem.lower())]
    return fitting[0] if len(fitting) == 1 else name

"""Decides whether a run that did not return shows a fault of the build."""

from collections.abc import Iterable
from dataclasses import replace

from triage.classifiers.kinds.runtime_error import misuse_hint, run_failure
from triage.compiler.targets import may_need_another_cpu
from triage.dialects import is_setting
from triage.dialects.undefined import Hazard
from triage.errors import TriageError
from triage.numerics.tensors import ValueType
from triage.numerics.verdict import RunVerdict
from triage.references.high_precision import Evaluation
from triage.references.reference import FrameworkReference, Reference, Unsupported
from triage.symptoms.running.call_under_test import FAILS, CallUnderTest
from triage.symptoms.running.report import ReferenceResult, RunReport

_SIGILL = -4
# The undefined behaviour that can end a run. An undefined value that is used as an index is
# reported again as `Hazard.INDEX`, so the other hazards need not be listed.
FATAL_HAZARDS = (Hazard.INDEX, Hazard.DIVISOR)


class CannotRun(TriageError):
    """The command, the machine or the data keeps the program from starting."""


def failure_report(call: CallUnderTest) -> RunReport:
    """Report a failed run. Raise `CannotRun` if the command or the machine is at fault."""
    outcome, built = call.executions[-1].outcome, call.built
    message = run_failure(outcome.output, outcome.status, outcome.exceeded).message
    if hint := misuse_hint(outcome.output):
        raise CannotRun(f"cannot run {built.program.case.name}: {message}", hint)
    if outcome.status == _SIGILL and may_need_another_cpu(built.tested.flags):
        hint = "run it where that chip is, or compile with --iree-llvmcpu-target-cpu=host"
        raise CannotRun("this machine lacks an instruction of the target chip", hint)
    return call.report(RunVerdict.FAILS, message)


def explain_failure(call: CallUnderTest, references: Iterable[Reference]) -> RunReport:
    """Judge a failed run, which is a fault unless the inputs were invalid.

    The verdict needs no reference, but the first one that runs to the end is recorded, because a
    reduction uses it to keep its candidates valid.
    """
    report = failure_report(call)
    if cause := fatal_hazard(call):
        return replace(report, verdict=RunVerdict.UNDEFINED, reason=f"it {cause}")
    for reference in references:
        label, results = reference.label, call.results_of(reference)
        if isinstance(results, Unsupported):
            result = ReferenceResult(label, RunVerdict.NO_REFERENCE, results.reason, reference)
            report = report.adding(result)
            if isinstance(reference, FrameworkReference) and call.rejects_inputs(reference):
                reason = f"{label} rejects the inputs: {results.reason.removeprefix(FAILS)}"
                return replace(report, verdict=RunVerdict.UNDEFINED, reason=reason)
            continue
        result = ReferenceResult(label, RunVerdict.DIFFERS, "it runs to the end", reference)
        return replace(
            report.adding(result),
            reference=reference if reference.runs_edited_programs else None,
            expected=results,
            allowed=call.allowed_around(results),
        )
    if call.has_generated_inputs and (cause := _why_inputs_may_be_invalid(call, report.reason)):
        return replace(report, verdict=RunVerdict.UNDEFINED, reason=f"it {cause}")
    return report


def fatal_hazard(call: CallUnderTest) -> str | None:
    """Describe the undefined behaviour that may end this run, as a clause that can follow "it"."""
    evaluation = call.evaluation
    hazards = evaluation.hazards() if isinstance(evaluation, Evaluation) else {}
    return next((hazards[hazard] for hazard in FATAL_HAZARDS if hazard in hazards), None)


def _why_inputs_may_be_invalid(call: CallUnderTest, message: str) -> str | None:
    """Say why generated inputs may not suit a program whose run failed with `message`."""
    evaluation = call.evaluation
    if isinstance(evaluation, Evaluation) and evaluation.refusal:
        return f"refuses the generated inputs: {evaluation.refusal}"
    if call.evaluated:
        return None
    has_timed_out = call.executions[-1].outcome.exceeded == "time"
    if has_timed_out and isinstance(evaluation, Evaluation) and evaluation.may_not_end:
        return "has a loop that may never end on the generated inputs"
    if "FAILED_PRECONDITION" in message:
        return f"refuses the generated inputs: {message}"
    for at, argument in enumerate(call.built.program.function.body.arguments):
        dtype = ValueType.of(argument.type).dtype
        # A narrower integer, such as a zero point, is valid whatever it holds.
        is_wide_integer = dtype is not None and dtype.kind in "iu" and dtype.itemsize >= 4
        if is_wide_integer and is_setting(argument):
            return f"takes a size or an axis from argument {at}, which cannot be generated"
    return None

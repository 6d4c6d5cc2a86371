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
# What can end a run. An undefined value that becomes an index is met again, as that.
FATAL_HAZARDS = (Hazard.INDEX, Hazard.DIVISOR)


class CannotRun(TriageError):
    """The command, the machine or the data keeps the program from starting."""


def failure_report(call: CallUnderTest) -> RunReport:
    """The report of a failed run, whoever is to blame. Raises if it is the command."""
    outcome, built = call.executions[-1].outcome, call.built
    message = run_failure(outcome.output, outcome.status, outcome.exceeded).message
    if hint := misuse_hint(outcome.output):
        raise CannotRun(f"cannot run {built.program.case.name}: {message}", hint)
    if outcome.status == _SIGILL and may_need_another_cpu(built.tested.flags):
        hint = "run it where that chip is, or compile with --iree-llvmcpu-target-cpu=host"
        raise CannotRun("this machine lacks an instruction of the target chip", hint)
    return call.report(RunVerdict.FAILS, message)


def explain_failure(call: CallUnderTest, references: Iterable[Reference]) -> RunReport:
    """A failed run needs no reference, but the first that runs to the end helps to reduce it."""
    report = failure_report(call)
    if excuse := fatal_hazard(call):
        return replace(report, verdict=RunVerdict.UNDEFINED, reason=f"it {excuse}")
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
    if call.has_generated_inputs and (excuse := _refusal(call, report.reason)):
        return replace(report, verdict=RunVerdict.UNDEFINED, reason=f"it {excuse}")
    return report


def fatal_hazard(call: CallUnderTest) -> str | None:
    """The words for what the inputs make the program do that can end a run: "It …"."""
    evaluation = call.evaluation
    hazards = evaluation.hazards() if isinstance(evaluation, Evaluation) else {}
    return next((hazards[hazard] for hazard in FATAL_HAZARDS if hazard in hazards), None)


def _refusal(call: CallUnderTest, message: str) -> str | None:
    """Why generated inputs may not suit the program."""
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
        if (
            dtype is not None
            and dtype.kind in "iu"
            and dtype.itemsize >= 4
            and is_setting(argument)
        ):
            return f"takes a size or an axis from argument {at}, which cannot be generated"
    return None

"""Says what to do about a flag or IR that the compiler rejects."""

from dataclasses import replace

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.flag_names import explain_rejected_flag
from triage.errors import TriageError
from triage.formats.inputs import version_mismatch
from triage.properties.trial import Trial
from triage.system.events import note

# These come from inside a pass, though the command or the file is at fault.
_NO_TARGET = "no HAL devices defined"
_NO_WEIGHTS = ("resource data missing in input IR", "resource does not exist")


class RejectedInput(TriageError):
    """The compiler rejects a flag, or the IR itself."""

    def __init__(self, message: str, hint: str, failure: Failure) -> None:
        super().__init__(message, hint)
        self.failure = failure


def reject(trial: Trial, case: Case) -> None:
    """Raise if the command or the file is at fault, with the most specific hint that there is."""
    failure = trial.failure
    if failure is None:
        return
    if _NO_TARGET in failure.message:
        raise RejectedInput(
            f"usage: neither {case.name} nor the flags name a device to compile for",
            "add one after `--`, such as --iree-hal-target-device=hip --iree-rocm-target=gfx942",
            replace(failure, kind=Kind.USAGE, signature=f"{Kind.USAGE.value}: {_NO_TARGET}"),
        )
    if any(text in failure.message for text in _NO_WEIGHTS):
        note("this is about weights that the file lacks; put dense<1.0> or the like in their place")
    if failure.kind is Kind.USAGE:
        hint = explain_rejected_flag(trial.outcome.output, case.toolchain)
        raise RejectedInput(
            f"usage: {failure.message}", hint or "correct the compiler flags after `--`", failure
        )
    if failure.kind is Kind.INVALID_INPUT:
        hint = version_mismatch.explain(case, failure)
        raise RejectedInput(
            f"invalid-input: {case.name} does not parse or verify: {failure.message}",
            hint or "fix the IR, or pass --compiler with the build that wrote it",
            failure,
        )

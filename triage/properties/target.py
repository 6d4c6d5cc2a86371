"""The one answer to "does this fail the same way?"."""

import re
from dataclasses import dataclass
from enum import Enum

from triage.classifiers import Failure, Kind, passes_agree
from triage.errors import NothingToDo, TriageError
from triage.properties.trial import Trial

_REJECTIONS = (Kind.USAGE, Kind.INVALID_INPUT)


class Verdict(Enum):
    """Three answers, never two: another failure says nothing about this one."""

    SAME = "same"
    PASSES = "passes"
    OTHER = "other"


@dataclass(frozen=True)
class Target:
    """The failure to hold on to: by its signature and pass, or by the user's `match` pattern."""

    failure: Failure | None
    match: str | None = None

    def judge(self, trial: Trial) -> Verdict:
        failure = trial.failure
        # A pass can word an error as the parser would; the target's input is known to verify.
        is_ours = failure and self.failure and failure.signature == self.failure.signature
        if failure and failure.kind in _REJECTIONS and not is_ours:
            return Verdict.OTHER
        if self._is_shown_by(trial):
            return Verdict.SAME
        return Verdict.OTHER if failure else Verdict.PASSES

    def _is_shown_by(self, trial: Trial) -> bool:
        if self.match is not None:
            return re.search(self.match, trial.outcome.output, re.MULTILINE) is not None
        if self.failure is None or trial.failure is None:
            return False
        return self.failure.signature == trial.failure.signature and passes_agree(
            self.failure.pass_name, trial.failure.pass_name
        )


def require_failure(trial: Trial, name: str, match: str | None = None) -> Target:
    """The target that a first compile sets, or the reason why there is nothing to work on."""
    reject_bad_input(trial, name)
    target = Target(trial.failure, match)
    if target.judge(trial) is Verdict.SAME:
        return target
    if match is not None:
        raise NothingToDo(
            f"the compiler's output for {name} does not match {match!r}",
            "see what it prints with `triage check`",
        )
    raise NothingToDo(
        f"{name} compiles, so there is no failure to work on",
        "pass the flags of the failing command after `--`",
    )


class RejectedInput(TriageError):
    """The compiler rejects a flag, or the IR itself."""

    def __init__(self, message: str, hint: str, failure: Failure) -> None:
        super().__init__(message, hint)
        self.failure = failure


def reject_bad_input(trial: Trial, name: str) -> None:
    failure = trial.failure
    if failure and failure.kind is Kind.USAGE:
        raise RejectedInput(
            f"usage: {failure.message}", "correct the compiler flags after `--`", failure
        )
    if failure and failure.kind is Kind.INVALID_INPUT:
        raise RejectedInput(
            f"invalid-input: {name} does not parse or verify: {failure.message}",
            "fix the IR, or pass --compiler with the build that wrote it",
            failure,
        )

"""Finds the first root cause in output of any length, keeping a bounded amount of it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from triage.classifiers import frames, kinds
from triage.classifiers.cause import DEATHS, Cause, Form
from triage.classifiers.exits import cause_of_exit, signal_name
from triage.classifiers.failure import Failure, Kind
from triage.classifiers.forms import DEATH_FORMS, OTHER_FORMS, parse_cause
from triage.classifiers.lines import clean, marked_lines
from triage.classifiers.passes import FailedPass, announced_pass, pass_behind, pass_on_stack
from triage.classifiers.stack import Frame, parse_frame

_MOST_FRAMES = 256
_MOST_DETAILS = 32
_MOST_PASSES = 32
_LONGEST_MESSAGE = 2000

_DEATH_MARKERS = {marker for row in DEATH_FORMS for marker in row.markers}
_RUN_ENDS = ("Invoked with:", "rror code:", "FAILED", "Error invoking")
_FRAME_START = re.compile(r"#(?<!\S#)\d+(?::| +[\w(<])")
_MARKERS: tuple[str | re.Pattern[str], ...] = (
    *_DEATH_MARKERS.union(_RUN_ENDS, *(row.markers for row in OTHER_FORMS)),
    *("note: ", "warning: ", " Failed", "Running pass", "what():", "0x0000", " 0x1", _FRAME_START),
)
_ORDER = list(Kind)


class Scanner:
    """Feed it blocks of text until it is `finished`, then ask for the `failure`.

    An error and the death of the compiler that follows it are one root cause, and the order of
    `Kind` chooses between them.
    """

    def __init__(self) -> None:
        self.finished = False
        self._error: Cause | None = None
        self._death: Cause | None = None
        self._hints: dict[Form, Cause] = {}  # the first of each form that is no root cause
        self._details: list[str] = []
        self._taking_notes = False
        self._handled = False  # the error was passed up in good order
        self._stack: list[Frame] = []
        self._stack_ended = False
        self._llvm_pass = ""
        self._passes_before: list[FailedPass] = []
        self._pass_after: FailedPass | None = None

    @property
    def has_cause(self) -> bool:
        return bool(self._error or self._death)

    def feed(self, block: str) -> None:
        # All that follows a failed pass is IR, unless the compiler still dies.
        settled = self._pass_after and not self._death
        if settled and not any(marker in block for marker in (*_DEATH_MARKERS, *_RUN_ENDS)):
            return
        for before, line, after in marked_lines(block, _MARKERS):
            if self.finished:
                return
            self._read(before, line, after)

    def failure(self, status: int | None = None) -> Failure | None:
        ending = cause_of_exit(status) if status else self._hints.get(Form.SIGNAL)
        death = self._death or (Cause(Form.SIGNAL, "", "") if self._stack else None)
        if ending and ending.form is Form.SIGNAL and not (death and death.text):
            death = death if self._handled or (self._error and not status) else ending
        causes = [cause for cause in (self._error, death) if cause]
        if not causes:
            causes = self._last_resorts(ending)[:1]
        failures = [self._describe(cause) for cause in causes]
        return min(failures, key=lambda failure: _ORDER.index(failure.kind), default=None)

    def stopped(self, kind: Kind, message: str) -> Failure:
        """The failure of a run that one of our limits ended. Its stack shows where it was."""
        names = tuple(frames.meaningful(self._stack))
        return Failure(
            kind, f"{kind.value}: {message}", message, pass_on_stack(self._stack), None, names
        )

    def _last_resorts(self, ending: Cause | None) -> list[Cause]:
        hints = [self._hints.get(form) for form in (Form.FOLLOW_ON, Form.PLAIN, Form.EXIT)]
        if self._passes_before:
            said = f"{self._passes_before[0].name} failed with no error message"
            hints.insert(1, Cause(Form.EXIT, said, said))
        causes = [cause for cause in (*hints, ending) if cause]
        return sorted(causes, key=lambda cause: kinds.identify(cause)[0] is Kind.UNKNOWN)

    def _read(self, before: str, line: str, after: str) -> None:
        if self.has_cause and re.search(
            r"^(?:Invoked with:|Error code:|FAILED)|Error invoking", line
        ):
            self.finished = True  # the rest is about another run
        elif failed := announced_pass(line):
            self._add_pass(failed)
        elif frame := parse_frame(line):
            self._add_frame(frame)
        elif running := re.search(r"\d\.\s+Running pass (['\"].*?['\"]) on ", line):
            self._llvm_pass = self._llvm_pass if self._stack else running[1]
        elif re.search(r"(?:^|: )note: |^what\(\):", line):
            if self._taking_notes and len(self._details) < _MOST_DETAILS:
                self._details += [] if "called from" in line else [line, clean(after)]
        elif cause := parse_cause(line):
            self._add_cause(cause, clean(before), clean(after))
        elif ": warning: " in line:
            self._taking_notes = False

    def _add_pass(self, failed: FailedPass) -> None:
        if self._error:
            self._pass_after = self._pass_after or failed
            self._handled = True
        elif failed not in self._passes_before and len(self._passes_before) < _MOST_PASSES:
            self._passes_before.append(failed)

    def _add_frame(self, frame: Frame) -> None:
        last = self._stack[-1].number if self._stack else None
        if frame.number is not None and last is not None and frame.number < last:
            self._stack_ended = True  # another thread's, or where the memory was freed
        if not self._stack_ended and len(self._stack) < _MOST_FRAMES:
            self._stack.append(frame)

    def _add_cause(self, cause: Cause, before: str, after: str) -> None:
        self._taking_notes = False
        if cause.form in DEATHS:
            self._add_death(cause, before, after)
        elif self.has_cause:
            self._handled |= cause.form is Form.FOLLOW_ON
        elif cause.form is Form.DIAGNOSTIC or (
            cause.form is Form.PLAIN and kinds.identify(cause)[0] is not Kind.UNKNOWN
        ):
            self._error, self._details, self._taking_notes = cause, [after], True
        elif cause.form not in self._hints or cause.text == "timed out":
            self._hints[cause.form] = cause

    def _add_death(self, cause: Cause, before: str, after: str) -> None:
        if cause.form is Form.SIGNAL and self._handled:
            self.finished = True  # a crash on the way out, such as while printing broken IR
            return
        if cause.text == "UNREACHABLE":  # its message is the line before
            cause = replace(cause, line=f"{before} {cause.line}".strip(), details=(before,))
        elif after.startswith("what():"):
            cause = replace(cause, line=f"{cause.line} {after}", text=f"{cause.text} {after}")
        known = self._death
        # A signal says less than an assert, whichever of them a debugger or Python shows first.
        if not known or (
            known.form is Form.SIGNAL and cause.form is not Form.SIGNAL and not self._stack
        ):
            self._death = cause
        elif not known.text and cause.form is Form.SIGNAL:
            self._death = cause

    def _describe(self, cause: Cause) -> Failure:
        died = cause.form in DEATHS
        cause = replace(
            cause,
            details=cause.details if died else tuple(self._details),
            stack=tuple(self._stack),
            llvm_pass=self._llvm_pass,
            in_pass=self._handled or bool(self._passes_before),
        )
        kind, identity = kinds.identify(cause)
        names = tuple(frames.meaningful(self._stack))
        message = cause.line or (self._error.line if self._error else _in_words(cause, names))
        location = cause.location or (self._error.location if self._error else None)
        pass_name = pass_on_stack(self._stack) if died else None
        if not died or self._error:
            pass_name = self._announced_pass() or pass_name
        signature = f"{kind.value}: {identity}"
        return Failure(kind, signature, message[:_LONGEST_MESSAGE], pass_name, location, names)

    def _announced_pass(self) -> str | None:
        if self._passes_before:
            return pass_behind(self._error.text if self._error else "", self._passes_before)
        return self._pass_after.name if self._pass_after else None


def _in_words(cause: Cause, names: Iterable[str]) -> str:
    """A crash prints no line of its own."""
    where = next((f" in {name}" for name in names if "0x" not in name), "")
    return f"{signal_name(cause.text) or 'crash'}{where}"

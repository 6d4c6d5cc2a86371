"""Finds the first root cause in output of any length, keeping a bounded amount of it."""

import re
from dataclasses import replace

from triage.classifiers import kinds
from triage.classifiers.cause import DEATHS, Cause, Form
from triage.classifiers.evidence import Evidence
from triage.classifiers.failure import Kind
from triage.classifiers.forms import DEATH_FORMS, OTHER_FORMS, parse_cause
from triage.classifiers.leftovers import LAST_TORCH_PASS, leftover_op
from triage.classifiers.lines import Marker, Window, clean
from triage.classifiers.passes import FailedPass, announced_pass
from triage.classifiers.stack import FRAME_MARKERS, Frame, parse_frame

_MOST_FRAMES = 256
_MOST_DETAILS = 32
_MOST_PASSES = 32

_RUN_ENDS = (
    r"^(?:Invoked with:|Error code:|FAILED)|Error invoking"
    r"|^(?:[$+] )?\S*iree-(?:compile|opt)(?:\.exe)? +(?:-|\S+\.mlir)"
)
_DEATH_WORDS = {marker for row in DEATH_FORMS for marker in row.markers}
_FIRST_WORDS: tuple[Marker, ...] = (
    *_DEATH_WORDS.union(*(row.markers for row in OTHER_FORMS)),
    *(" Failed", "Running pass", *FRAME_MARKERS),
)
_END_WORDS = ("Invoked with:", "FAILED", "Error ", "iree-compile", "iree-opt")
_LATER_WORDS = (*_END_WORDS, "note: ", "warning: ")


class Scanner:
    """Feed it windows of text until it is `finished`, then ask its `evidence` for the failure."""

    def __init__(self) -> None:
        self.evidence = Evidence()
        self.finished = False
        self._taking_notes = False
        self._stack_ended = False
        self._in_torch_dump = False

    def feed(self, window: Window) -> None:
        for before, line, after in window.lines_at(self._places_to_read(window)):
            if self.finished:
                return
            self._read(before, clean(line), after)
            if self.evidence.first_line is None and self.evidence.has_cause:
                self.evidence.first_line = line

    def _places_to_read(self, window: Window) -> list[int]:
        seen = self.evidence
        # All that follows a failed pass is IR, unless the compiler still dies.
        settled = seen.pass_after and not seen.death and not self._in_torch_dump
        if self.finished or (settled and not window.find((*_DEATH_WORDS, *_END_WORDS))):
            return []
        places = window.find(_FIRST_WORDS)
        if self._in_torch_dump or (places and window.find([LAST_TORCH_PASS])):
            places += window.find([" torch.", '"torch.'])
        return places + window.find(_LATER_WORDS) if places or seen.has_cause else []

    def _read(self, before: str, line: str, after: str) -> None:
        seen = self.evidence
        if seen.has_cause and re.search(_RUN_ENDS, line):
            self.finished = True  # the rest is about another run
        elif failed := announced_pass(line):
            self._add_pass(failed)
        elif self._in_torch_dump and leftover_op(line):
            seen.leftover, self._in_torch_dump = line, False
        elif frame := parse_frame(line):
            self._add_frame(frame)
        elif running := re.search(r"\d\.\s+Running pass (['\"].{1,200}?['\"]) on ", line):
            seen.llvm_pass = seen.llvm_pass if seen.stack else running[1]
        elif cause := parse_cause(line):
            self._add_cause(cause, before, clean(after))
        elif "warning: " in line:
            self._taking_notes = False
        elif "note: " in line and self._taking_notes and "note: called from" not in line:
            seen.details = [*seen.details, line, clean(after)][:_MOST_DETAILS]

    def _add_pass(self, failed: FailedPass) -> None:
        seen = self.evidence
        self._in_torch_dump = failed.dumped and LAST_TORCH_PASS in failed.type_name
        self._in_torch_dump &= seen.leftover is None
        if self._in_torch_dump:
            seen.leftover = ""
        if seen.error:
            seen.pass_after = seen.pass_after or failed
            seen.passed_up = True
        elif failed not in seen.passes_before and len(seen.passes_before) < _MOST_PASSES:
            seen.passes_before.append(failed)

    def _add_frame(self, frame: Frame) -> None:
        stack = self.evidence.stack
        last = stack[-1].number if stack else None
        if frame.number is not None and last is not None and frame.number < last:
            self._stack_ended = True  # another thread's, or where the memory was freed
        if not self._stack_ended and len(stack) < _MOST_FRAMES:
            stack.append(frame)

    def _add_cause(self, cause: Cause, before: str, after: str) -> None:
        seen = self.evidence
        self._taking_notes = self._in_torch_dump = False
        if not seen.has_cause:  # those only looked like frames
            seen.stack, self._stack_ended = [], False
        if cause.form in DEATHS:
            self._add_death(cause, clean(before), after)
        elif cause.status is not None:
            seen.exit = seen.exit or cause
        elif seen.has_cause:
            seen.passed_up |= cause.form is Form.FOLLOW_ON
        elif cause.form is Form.DIAGNOSTIC or (cause.form is Form.PLAIN and _is_known(cause)):
            seen.error, seen.details, self._taking_notes = cause, [after], True
        elif cause.form not in seen.hints or (cause.form is Form.EXIT and _is_known(cause)):
            seen.hints[cause.form] = cause

    def _add_death(self, cause: Cause, before: str, after: str) -> None:
        seen = self.evidence
        if cause.form is Form.SIGNAL and seen.passed_up and not seen.death:
            self.finished = True  # a crash on the way out, such as while printing broken IR
            return
        if cause.text == "UNREACHABLE":  # its message is the line before
            cause = replace(cause, line=f"{before} {cause.line}".strip(), details=(before,))
        elif after.startswith("what():") or (cause.form is Form.FATAL and not cause.text):
            cause = replace(
                cause, line=f"{cause.line} {after}", text=f"{cause.text} {after}".strip()
            )
        if seen.death is None or _says_more(cause, seen.death, bool(seen.stack)):
            seen.death = cause


def _is_known(cause: Cause) -> bool:
    return kinds.identify(cause)[0] is not Kind.UNKNOWN


def _says_more(later: Cause, first: Cause, stack_between: bool) -> bool:
    """A debugger, Python or another thread may tell of the signal before the assert is shown."""
    if first.form is not Form.SIGNAL:
        return False
    return not first.text if later.form is Form.SIGNAL else not stack_between

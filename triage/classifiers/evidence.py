"""Gathers the clues to one root cause, and makes a `Failure` of them.

One root cause can print a lot: an error with notes, errors from outer passes that only pass it on,
the dump of the failed pass, and sometimes an assert or a signal with a stack. `Evidence` keeps the
first error and the first death. Each is classified, and the kind that comes first in `Kind` wins.
If there is neither, the best of the hints is used, such as an exit status.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from triage.classifiers import frames, kinds
from triage.classifiers.cause import DEATHS, Cause, Form, cause_of_exit, signal_name
from triage.classifiers.failure import NO_MESSAGE, SILENTLY, Failure, Kind
from triage.classifiers.line_forms import parse_location
from triage.classifiers.passes import FailedPass, pass_behind, pass_on_stack
from triage.classifiers.quoting import is_sentence
from triage.classifiers.scanner import Clue, LlvmPass, Note, TorchOp
from triage.classifiers.stack import Frame
from triage.classifiers.torch_leftovers import LAST_TORCH_PASS, UNNAMED, blames_bystander

# These limits keep memory constant, whatever the log holds. LLVM prints at most 256 frames.
_MAX_FRAMES = 256
_MAX_DETAIL_LINES = 32
_MAX_PASSES = 32
_ILLEGAL_OP_REMAINS = "illegal op still exists"
_MAX_MESSAGE_CHARACTERS = 4000
# Code raises these on purpose, often after it has said why.
_DELIBERATE_SIGNALS = r"SIG(?:TRAP|ILL|ABRT)|0x80000003"


@dataclass
class Evidence:
    """The clues to one root cause, of which a bounded amount is kept."""

    error: Cause | None = None  # the first error
    details: list[str] = field(default_factory=list)  # its source line and notes
    passed_up: bool = False  # that error ended its pass in good order
    followed_up: bool = False  # an outer pass has said so too
    passes_before: list[FailedPass] = field(default_factory=list)
    pass_after: FailedPass | None = None
    # The line of the op at fault in a dump of Torch's last pass; empty if the dump shows none.
    leftover: str | None = None
    in_torch_dump: bool = False
    death: Cause | None = None  # the first assert, fatal error or signal
    stack: list[Frame] = field(default_factory=list)
    llvm_pass: str = ""
    exit: Cause | None = None  # an exit status that the log mentions
    hints: dict[Form, Cause] = field(default_factory=dict)  # signs of failure that name no cause
    watched: list[str] = field(default_factory=list)  # lines that the caller asked for
    of_run: Failure | None = None  # the failure of a compiled program, already complete
    _taking_notes: bool = False
    _stack_ended: bool = False
    _died_on_way_out: bool = False  # as while printing broken IR

    @property
    def has_cause(self) -> bool:
        return bool(self.of_run or self.error or self.death or self._has_real_stack())

    def add(self, clue: Clue) -> bool:
        """Take in a clue. Returns whether it is surely the compiler's."""
        if isinstance(clue, Cause):
            self._add_cause(clue)
            return clue.form not in (Form.FOREIGN, Form.PLAIN) or is_error(clue)
        if isinstance(clue, FailedPass):
            self._add_pass(clue)
        elif isinstance(clue, Frame):
            self._add_frame(clue)
        elif isinstance(clue, LlvmPass) and not self.stack:
            self.llvm_pass = clue.name
        elif isinstance(clue, TorchOp) and self.in_torch_dump:
            self.leftover, self.in_torch_dump = clue.line, False
        elif isinstance(clue, Note) and self._taking_notes:
            self.details = [*self.details, *clue.lines][:_MAX_DETAIL_LINES]
            self._taking_notes = bool(clue.lines)
        return isinstance(clue, FailedPass | Frame | LlvmPass)

    def take_death(self) -> "Evidence":
        """Move the death to evidence of its own."""
        death, self.death = self.death, None
        return Evidence(death=death)

    def failure(self, status: int | None = None) -> Failure | None:
        """The failure that the clues and the exit `status` show, or None if they show none."""
        if self.of_run:
            return replace(self.of_run, message=self.of_run.message[:_MAX_MESSAGE_CHARACTERS])
        if self._died_on_way_out:
            return replace(self, death=None, stack=[], _died_on_way_out=False).failure()
        ending = cause_of_exit(status) if status else None
        if ending is None and self.exit and self.exit.status:
            ending = cause_of_exit(self.exit.status, "" if self.has_cause else self.exit.line)
        causes = [cause for cause in (self.error, self._death(ending)) if cause]
        causes = causes or self._hints_best_first(ending)[:1]
        failures = [self._describe(cause) for cause in causes]
        return min(failures, key=lambda failure: list(Kind).index(failure.kind), default=None)

    def stopped(self, kind: Kind, message: str) -> Failure:
        """The failure of a run that one of our limits ended. Its stack shows where it was."""
        names = tuple(frames.meaningful(self.stack))
        signature = f"{kind.value}: {message}"
        return Failure(kind, signature, message, pass_on_stack(self.stack), frames=names)

    def _add_cause(self, cause: Cause) -> None:
        self._taking_notes = self.in_torch_dump = False
        if not self.has_cause:  # those only looked like frames
            self.stack, self._stack_ended = [], False
        if cause.form in DEATHS:
            self._add_death(cause)
        elif cause.status is not None:
            self.exit = self.exit or cause
        elif is_error(cause) and (not self.has_cause or _comes_first(cause, self.error)):
            self.error, self.details, self._taking_notes = cause, [*cause.details], True
        elif self.has_cause:  # a later error, which at most passes the first one up
            self.followed_up |= cause.form is Form.FOLLOW_ON
            self.passed_up |= self.followed_up
        elif cause.form not in self.hints or (cause.form is Form.EXIT and _is_known(cause)):
            self.hints[cause.form] = cause

    def _add_death(self, cause: Cause) -> None:
        if self.death is None:
            self.death = cause
            self._died_on_way_out = cause.form is Form.SIGNAL and self.passed_up
        elif self.death.is_banner and cause.form is Form.SIGNAL:
            self.death = replace(cause, details=self.death.details)
        elif self.death.form is Form.SIGNAL and cause.form is not Form.SIGNAL and not self.stack:
            self.death = cause  # a debugger, Python or another thread told of the signal first

    def _add_pass(self, failed: FailedPass) -> None:
        is_torch_dump = failed.dumped and LAST_TORCH_PASS in failed.type_name
        self.in_torch_dump = is_torch_dump and self.leftover is None
        if self.in_torch_dump:
            self.leftover = ""
        if self.error:
            self.pass_after = self.pass_after or failed
            self.passed_up = True
        elif failed not in self.passes_before and len(self.passes_before) < _MAX_PASSES:
            self.passes_before.append(failed)

    def _add_frame(self, frame: Frame) -> None:
        last = self.stack[-1].number if self.stack else None
        if frame.number is not None and last is not None and frame.number < last:
            self._stack_ended = True  # another thread's, or where the memory was freed
        if not self._stack_ended and len(self.stack) < _MAX_FRAMES:
            self.stack.append(frame)

    def _has_real_stack(self) -> bool:
        """Whether consecutive frames were seen. A single frame-like line may be anything."""
        return any(
            inner.number is None or inner.number + 1 == outer.number
            for inner, outer in pairwise(self.stack[:8])
        )

    def _death(self, ending: Cause | None) -> Cause | None:
        """How the process died: by its output, or else by its exit status or a bare stack."""
        if self.death and self.death.text:
            return self.death
        if ending and ending.form is Form.SIGNAL and not self.passed_up:
            return replace(ending, details=self.death.details if self.death else ())
        if not self.death and not self.error and self._has_real_stack():
            return Cause(Form.SIGNAL, "", "")
        return self.death

    def _hints_best_first(self, ending: Cause | None) -> list[Cause]:
        """Signs of failure that name no cause. Those that a classifier knows come first.

        Among equals, the closer a hint's source is to the compiler, the better it is.
        """
        said = f"{self.passes_before[0].name}{SILENTLY}" if self.passes_before else ""
        hints = (
            self.hints.get(Form.FOLLOW_ON),
            Cause(Form.EXIT, said, said) if said else None,
            self.hints.get(Form.PLAIN),
            self.hints.get(Form.FOREIGN),
            ending,
            self.hints.get(Form.EXIT),
        )
        causes = [cause for cause in hints if cause]
        return sorted(causes, key=lambda cause: kinds.identify(cause)[0] is Kind.UNKNOWN)

    def _describe(self, cause: Cause) -> Failure:
        """Complete the cause with the other clues, and make its `Failure`."""
        died = cause.form in DEATHS
        error = self.error or cause
        cause = replace(
            cause,
            line=error.line if cause.form is Form.SIGNAL else cause.line,  # a signal says nothing
            location=error.location,
            details=cause.details if died else tuple(self.details),
            stack=tuple(self.stack) if self.has_cause else (),
            llvm_pass=self.llvm_pass,
            leftover=self.leftover,
            earlier_error=self.error.text if self.error and died else "",
            in_pass=self.passed_up or bool(self.passes_before),
        )
        announced = None if died and not self.error else self._announced_pass(error)
        return describe(cause, announced or pass_on_stack(self.stack))

    def _announced_pass(self, error: Cause) -> str | None:
        if self.passes_before:
            return pass_behind(error.text, self.passes_before)
        return self.pass_after.name if self.pass_after else None


def is_error(cause: Cause) -> bool:
    """Whether the cause is a compiler's error. A plain complaint counts only if a rule knows it."""
    return cause.form is Form.DIAGNOSTIC or (cause.form is Form.PLAIN and _is_known(cause))


def _is_known(cause: Cause) -> bool:
    return kinds.identify(cause)[0] is not Kind.UNKNOWN


def _comes_first(later: Cause, first: Cause | None) -> bool:
    """Whether a later error should replace the first, because its op is earlier in the file.

    IREE lists the remaining illegal ops by their addresses in memory, which change from run to run.
    """
    if not (first and first.location and later.location):
        return False
    are_listed = _ILLEGAL_OP_REMAINS in first.text and _ILLEGAL_OP_REMAINS in later.text
    return are_listed and later.location.line < first.location.line


def describe(cause: Cause, pass_name: str | None) -> Failure:
    """Classify a complete cause. Its aliases are the vaguer signatures of the same bug."""
    kind, identity = kinds.identify(cause)
    signature = f"{kind.value}: {identity}"
    aliases = {kinds.former_signature(_as_formerly_read(cause))}
    if identity.startswith("failed to legalize operation 'torch."):
        aliases.add(f"{kind.value}: {UNNAMED}")
    if identity.endswith(SILENTLY):
        aliases.add(NO_MESSAGE)
    location = cause.location
    if cause.leftover and blames_bystander(cause):
        location = parse_location(cause.leftover.partition(" loc(")[2])
    return Failure(
        kind,
        signature,
        _shortened(_message(cause), cause.text),
        pass_name,
        location,
        tuple(frames.meaningful(cause.stack)),
        tuple(sorted(aliases - {signature})),
        tentative=identity == UNNAMED or signature == NO_MESSAGE,
    )


def _as_formerly_read(cause: Cause) -> Cause:
    return replace(cause, form=cause.former.form, text=cause.former.text) if cause.former else cause


def _message(cause: Cause) -> str:
    """The line to show to the user.

    A signal has no such line, so one is made from the stack, or from what the compiler said last.
    """
    if cause.form is not Form.SIGNAL or cause.earlier_error:
        return cause.line or cause.text
    signal = signal_name(cause.text)
    last_words = next(filter(is_sentence, cause.details), "")
    if last_words and re.search(_DELIBERATE_SIGNALS, signal):
        return last_words
    in_words = f"{signal or 'fatal signal'} {frames.in_words(cause.stack)}".strip()
    if last_words and not signal:
        in_words += f", after: {last_words}"
    return cause.line or in_words


def _shortened(line: str, text: str) -> str:
    """The part of a very long line around what it says."""
    if len(line) <= _MAX_MESSAGE_CHARACTERS:
        return line
    start = max(line.find(text[:100]) - 120, 0)
    return line[start : start + _MAX_MESSAGE_CHARACTERS]

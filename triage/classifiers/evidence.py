"""What a scan of the output has found, and the failure that follows from it."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from triage.classifiers import frames, kinds
from triage.classifiers.cause import DEATHS, Cause, Form
from triage.classifiers.exits import cause_of_exit, signal_name
from triage.classifiers.failure import Failure, Kind
from triage.classifiers.forms import parse_location
from triage.classifiers.leftovers import UNNAMED, blames_bystander
from triage.classifiers.passes import FailedPass, pass_behind, pass_on_stack
from triage.classifiers.stack import Frame

_LONGEST_MESSAGE = 4000


@dataclass
class Evidence:
    error: Cause | None = None  # the first error
    details: list[str] = field(default_factory=list)  # its source line and notes
    passed_up: bool = False  # that error ended its pass in good order
    passes_before: list[FailedPass] = field(default_factory=list)
    pass_after: FailedPass | None = None
    # The line of the op at fault in a dump of Torch's last pass; empty if the dump shows none.
    leftover: str | None = None
    death: Cause | None = None  # the first assert, fatal error or signal
    stack: list[Frame] = field(default_factory=list)
    llvm_pass: str = ""
    exit: Cause | None = None  # an exit status that the log mentions
    first_line: str | None = None  # of the error, death or stack, whichever came first
    hints: dict[Form, Cause] = field(default_factory=dict)  # signs of failure that name no cause

    @property
    def has_cause(self) -> bool:
        return bool(self.error or self.death or self._has_real_stack())

    def failure(self, status: int | None = None) -> Failure | None:
        """An error and a death that follows it are one root cause; `Kind` orders the two."""
        ending = cause_of_exit(status) if status else None
        if ending is None and self.exit and self.exit.status:
            ending = cause_of_exit(self.exit.status, "" if self.has_cause else self.exit.line)
        causes = [cause for cause in (self.error, self._death(ending)) if cause]
        failures = [self._describe(cause) for cause in causes or self._last_resorts(ending)[:1]]
        return min(failures, key=lambda failure: list(Kind).index(failure.kind), default=None)

    def stopped(self, kind: Kind, message: str) -> Failure:
        """The failure of a run that one of our limits ended. Its stack shows where it was."""
        names = tuple(frames.meaningful(self.stack))
        signature = f"{kind.value}: {message}"
        return Failure(kind, signature, message, pass_on_stack(self.stack), frames=names)

    def _has_real_stack(self) -> bool:
        """People paste frames alone, but one line that looks like a frame may be anything."""
        return any(
            inner.number is None or inner.number + 1 == outer.number
            for inner, outer in pairwise(self.stack[:8])
        )

    def _death(self, ending: Cause | None) -> Cause | None:
        if self.death and self.death.text:
            return self.death
        if ending and ending.form is Form.SIGNAL and not self.passed_up:
            return ending
        if not self.death and not self.error and self._has_real_stack():
            return Cause(Form.SIGNAL, "", "")
        return self.death

    def _last_resorts(self, ending: Cause | None) -> list[Cause]:
        """The best first: one that a classifier knows, or else the closest to the compiler."""
        said = f"{self.passes_before[0].name} failed silently" if self.passes_before else ""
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
        died = cause.form in DEATHS
        error = self.error or cause
        cause = replace(
            cause,
            details=cause.details if died else tuple(self.details),
            stack=tuple(self.stack),
            llvm_pass=self.llvm_pass,
            leftover=self.leftover,
            earlier_error=self.error.text if self.error and died else "",
            in_pass=self.passed_up or bool(self.passes_before),
        )
        kind, identity = kinds.identify(cause)
        names = tuple(frames.meaningful(self.stack)) if self.has_cause else ()
        # A signal says nothing of its own, so an error just before it is the line to show.
        line = error.line if cause.form is Form.SIGNAL else cause.line
        message = _shortened(line, cause.text) or _in_words(cause)
        announced = None if died and not self.error else self._announced_pass(error)
        pass_name = announced or pass_on_stack(self.stack)
        location = error.location
        if blames_bystander(cause) and self.leftover:
            location = parse_location(self.leftover.partition(" loc(")[2])
        signature = f"{kind.value}: {identity}"
        aliases = {kinds.former_signature(cause)}
        if identity.startswith("failed to legalize operation 'torch."):
            aliases.add(f"{kind.value}: {UNNAMED}")
        others = tuple(sorted(aliases - {signature}))
        tentative = identity == UNNAMED
        return Failure(kind, signature, message, pass_name, location, names, others, tentative)

    def _announced_pass(self, error: Cause) -> str | None:
        if self.passes_before:
            return pass_behind(error.text, self.passes_before)
        return self.pass_after.name if self.pass_after else None


def _shortened(line: str, text: str) -> str:
    """The part of a very long line around what it says."""
    if len(line) <= _LONGEST_MESSAGE:
        return line
    start = max(line.find(text[:100]) - 120, 0)
    return line[start : start + _LONGEST_MESSAGE]


def _in_words(cause: Cause) -> str:
    """A crash prints no line of its own."""
    return f"{signal_name(cause.text) or 'fatal signal'} {frames.in_words(cause.stack)}".strip()

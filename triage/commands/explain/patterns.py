"""Finds the rewrite pattern, inside the guilty pass, that makes the IR wrong.

MLIR's debug counter lets a pass make only its first N attempts to apply a pattern, and its action
log names each attempt. The first N with which the failure shows is bisected. A pattern is named
only if all is well with one attempt fewer.

Folders are not counted, and neither is the pass's own code. So a crash is laid on a pattern only
if its stack shows that it happened in the pattern, or in the verifier that checked the result.
"""

import functools
import re
import shlex
from dataclasses import dataclass, replace

from triage.classifiers import Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.classifiers.stack import parse_frame
from triage.commands.explain.bisection import first_wrong
from triage.commands.explain.cause import Cause, Evidence
from triage.commands.explain.continuation import run_passes
from triage.commands.explain.own_fault import CRASH_KINDS
from triage.commands.explain.subject import Subject
from triage.compiler.case import Case
from triage.compiler.trial import NO_THREADS
from triage.symptoms.symptom import Verdict
from triage.system.output_buffer import has_gap

_FILE = "cause-pattern.mlir"
_LOG = "--log-actions-to=-"
_LOG_BYTES = 64 << 20
# The name ends at the first ` (` that is not part of `(anonymous namespace)`; the op follows.
_ATTEMPT = re.compile(
    r"Action `apply-pattern pattern: (.*?) \((?!anonymous namespace\))(?:%[^=]*= )?\"?([\w.]*)"
)
_COMPLETED = "completed `apply-pattern`"
# A pattern that is a plain function gets the name of MLIR's wrapper.
_NAMELESS = re.compile(r"\A\Z|FnPattern")
_IN_FOLDER = re.compile(r"::(?:fold|tryFold|tryToFold|fold\w*Hook|getFoldHookFn)\b")
_IN_PATTERN = re.compile(r"matchAndRewrite")
_IN_VERIFIER = re.compile(r"OperationVerifier|mlir::verify\b|verifyInvariants")
_ON_A_TERMINAL = "python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' env"


@dataclass(frozen=True)
class Attempt:
    """One attempt to apply a `pattern` to an `op`, whether or not it matched."""

    pattern: str
    op: str


def read_attempts(log: str) -> list[Attempt]:
    return [Attempt(*found.groups()) for found in _ATTEMPT.finditer(log)]


def find_pattern(subject: Subject, cause: Cause) -> Cause:
    case = cause.before_pass
    if case is None or subject.failure.kind in STOPPED_KINDS:
        return cause
    fails_itself = cause.retest is None
    if fails_itself and cause.made_by != cause.shows_in:
        return cause
    crashes = fails_itself and subject.failure.kind in CRASH_KINDS
    if crashes and _IN_FOLDER.search(stack_in(subject.output)):
        return cause.limited_by("The crash is in a folder, so no pattern is to blame.")
    if fails_itself and not crashes and cause.ir_after is None:
        return cause  # the pass's own code reports the error
    case = case.adding(NO_THREADS)
    limits = replace(subject.trials.limits, output=_LOG_BYTES, unbuffered=True)
    log = replace(subject.trials, limits=limits).compile(case.adding(_LOG)).output
    attempts = read_attempts(log)
    if not attempts or has_gap(log):
        return cause
    search = _Search(subject, cause, case)
    ends_in_attempt = log.count(_COMPLETED) < len(attempts)
    count = search.first_wrong_count(len(attempts), is_last_likely=ends_in_attempt)
    is_on_stack = crashes and ends_in_attempt and _is_on_stack(attempts[-1], subject.output)
    if count is None and is_on_stack and search.fails_first_at(len(attempts)):
        count = len(attempts)  # a fault of memory may take another form under the counter
    if count is None or _NAMELESS.search(attempts[count - 1].pattern):
        return cause
    attempt = attempts[count - 1]
    if crashes and not is_on_stack and not search.crashes_through_pattern(count):
        return cause.limited_by(
            f"The crash needs an attempt of {attempt.pattern}, but its stack does not show that "
            "pattern at work. A folder or the pass's own code may be at fault."
        )
    cause = replace(cause, pattern=attempt.pattern, pattern_op=attempt.op)
    return cause.shown_by(*search.evidence(count, attempt))


def stack_in(output: str) -> str:
    """The functions of the stack in that output, one on each line, the innermost first."""
    frames = filter(None, map(parse_frame, output.splitlines()))
    return "\n".join(frame.printed for frame in frames)


def _is_on_stack(attempt: Attempt, output: str) -> bool:
    return bool(attempt.pattern) and f"{attempt.pattern}::matchAndRewrite" in stack_in(output)


class _Search:
    """Runs the guilty pass with a limit on its attempts, and judges the result."""

    def __init__(self, subject: Subject, cause: Cause, case: Case) -> None:
        self._subject, self._retest, self._case = subject, cause.retest, case
        self._made: dict[int, str] = {}
        self._printed: dict[int, str] = {}
        self._kinds: dict[int, Kind | None] = {}
        self._verdict = functools.cache(self._try)

    def first_wrong_count(self, total: int, *, is_last_likely: bool) -> int | None:
        def is_wrong(count: int) -> bool:
            return self._verdict(count) is Verdict.SAME

        if is_last_likely and not is_wrong(total - 1):
            count = total
        elif is_wrong(0):
            return None
        else:
            count = first_wrong(0, total, is_wrong)
        # A conversion that is stopped before the attempt that crashes fails for lack of patterns.
        is_well_before = self._verdict(count - 1) is Verdict.PASSES or (
            is_last_likely and self._kinds.get(count - 1) is Kind.LEGALIZATION
        )
        return count if is_well_before and is_wrong(count) else None

    def fails_first_at(self, count: int) -> bool:
        """Whether that attempt turns a pass into a failure of any kind."""
        passes = [self._verdict(each) is Verdict.PASSES for each in (count - 1, count)]
        return passes == [True, False]

    def crashes_through_pattern(self, count: int) -> bool:
        stack = stack_in(self._printed[count])
        is_near = _IN_PATTERN.search(stack) or _IN_VERIFIER.search(stack)
        return bool(is_near) and not _IN_FOLDER.search(stack)

    def evidence(self, count: int, attempt: Attempt) -> list[Evidence]:
        subject, files = self._subject, {_FILE: self._case.ir.text()}
        logging = subject.shell.command(self._case.adding(_LOG), _FILE)
        pick = f"grep -a {shlex.quote('Action .apply-pattern')} | sed -n {count}p"
        is_same = self._verdict(count) is Verdict.SAME
        return [
            self._with_count(count - 1, "the failure does not show"),
            self._with_count(count, "it shows" if is_same else "the pass fails, in another way"),
            subject.evidence(
                f"Attempt {count} is {attempt.pattern}, on {attempt.op}.",
                f"{_ON_A_TERMINAL} {logging} </dev/null | {pick}",
                files,
            ),
        ]

    def _with_count(self, count: int, outcome: str) -> Evidence:
        subject, files = self._subject, {_FILE: self._case.ir.text()}
        claim = f"With the pass's attempts to apply a pattern limited to {count}, {outcome}."
        if self._retest is None:
            return subject.evidence(
                claim, subject.shell.command(self._limited(count), _FILE), files
            )
        judging = self._retest.evidence(claim, "-", self._made[count])
        command = f"{subject.shell.command(self._limited(count), _FILE, '-')} | {judging.command}"
        return subject.evidence(claim, command, files)

    def _limited(self, count: int) -> Case:
        counter = f"--mlir-debug-counter=apply-pattern-skip=0,apply-pattern-count={count}"
        return self._case.adding(counter)

    def _try(self, count: int) -> Verdict:
        if self._retest is None:
            verdict, trial = self._subject.trials.run(self._limited(count))
            self._printed[count] = trial.outcome.output
            self._kinds[count] = trial.failure.kind if trial.failure else None
            return verdict
        made = run_passes(self._subject, self._limited(count))[1]
        if made is None:
            return Verdict.OTHER
        self._made[count] = made
        return self._retest.judge(made)

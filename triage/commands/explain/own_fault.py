"""Finds the pass in which a compile fails, and decides whether that pass is itself at fault.

A pass is at fault if it crashes, hangs or makes invalid IR, given IR that verifies. A pass that
reports an error may be right to, and a checker nearly always is. In the code generator, earlier
passes leave tile sizes and the like in the IR. No verifier checks those, so there a pass may
crash through no fault of its own, and it is only a suspect.
"""

from dataclasses import replace

from triage.classifiers import Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.classifiers.ownership import PASS_THAT_RUNS_LLVM
from triage.commands.explain.cause import Cause
from triage.commands.explain.continuation import run_passes
from triage.commands.explain.history import NO_ALIASES
from triage.commands.explain.ir_text import is_configured, without_value_names
from triage.commands.explain.origin import named_line
from triage.commands.explain.pass_runs import only_checks
from triage.commands.explain.subject import Subject
from triage.compiler.case import Case
from triage.compiler.printing import reprint
from triage.symptoms.symptom import Verdict

FAILING_FILE = "cause-failing.mlir"
CRASH_KINDS = (Kind.CRASH, Kind.ASSERTION)
_NO_VERIFIER = "--verify-each=false"
_PRINTS_INVALID_IR = "--mlir-print-op-generic"


def find_failing_pass(subject: Subject, cause: Cause) -> Cause:
    if not subject.trials.symptom.traits.in_compiler:
        return cause
    found = subject.history.failing_pass
    cause = replace(cause, shows_in=found.name or cause.shows_in)
    if found.repro is None:
        return cause
    claim = (
        f"The failure shows in {found.name}: iree-opt fails in the same way on the IR before it."
    )
    command = subject.shell.command(found.repro, FAILING_FILE)
    return cause.shown_by(subject.evidence(claim, command, {FAILING_FILE: found.repro.ir.text()}))


def blame_failing_pass(subject: Subject, cause: Cause) -> Cause:
    if cause.made_by or not subject.trials.symptom.traits.in_compiler:
        return cause
    found, stages = subject.history.failing_pass, subject.history.stages
    if found.repro is None or found.name is None or found.name == PASS_THAT_RUNS_LLVM:
        return (
            cause.limited_by(f"The failing pass could not be run alone: {found.reason}.")
            if found.reason
            else cause
        )
    if not found.is_alone or cause.phase not in (None, stages[-1].phase):
        return cause
    repro, is_users_own = found.repro, _is_first_to_change_the_input(subject)
    invalid = invalid_result(subject, repro)
    is_own_fault = subject.failure.kind in (*CRASH_KINDS, *STOPPED_KINDS) or invalid is not None
    if not is_users_own:
        if not is_own_fault or only_checks(found.name):
            return cause.limited_by(
                f"{found.name} reports the error, but an earlier pass may have made the mistake."
            )
        if cause.suspect or _may_be_misled(subject, repro, invalid):
            return replace(cause, suspect=cause.suspect or found.name).limited_by(
                f"{found.name} fails, but it may have been given IR that it was never meant for."
            )
    claim = f"The IR before {found.name} is valid."
    valid = subject.shell.command(
        replace(repro, flags=repro.flags.without("pass-pipeline")), FAILING_FILE
    )
    cause = cause.shown_by(subject.evidence(claim, valid, {FAILING_FILE: repro.ir.text()}))
    return replace(
        cause,
        made_by=found.name,
        phase=stages[-1].phase,
        suspect=None,
        pass_class=found.cls,
        before_pass=repro,
    )


def find_invalid_result(subject: Subject, cause: Cause) -> Cause:
    """Add the IR on both sides of a guilty pass that finishes, but with IR that is invalid."""
    repro = cause.before_pass
    if repro is None or cause.ir_after or cause.made_by != cause.shows_in:
        return cause
    if subject.failure.kind in STOPPED_KINDS or (invalid := invalid_result(subject, repro)) is None:
        return cause
    before = reprint(repro, NO_ALIASES, _PRINTS_INVALID_IR)
    return replace(cause, ir_before=before, ir_after=invalid)


def invalid_result(subject: Subject, repro: Case) -> str | None:
    """What the pass makes, in generic form, if only the verifier after it fails."""
    return run_passes(
        subject, repro.adding(_NO_VERIFIER, _PRINTS_INVALID_IR, "--mlir-print-assume-verified")
    )[1]


def _is_first_to_change_the_input(subject: Subject) -> bool:
    """Whether the user gave `iree-opt` the very IR on which the pass fails."""
    if subject.case.tool != "iree-opt":
        return False
    runs = subject.history.runs_in(subject.history.stages[0])
    return bool(runs) and all(run.name == runs[-1].name or not run.changes_ir for run in runs)


def _may_be_misled(subject: Subject, repro: Case, invalid: str | None) -> bool:
    """Whether there is a sign that the IR was wrong already, in a way that no verifier sees."""
    if is_configured(repro.ir.text()) or _fails_on_good_build(subject, repro):
        return True
    if subject.failure.kind is not Kind.VERIFIER or invalid is None:
        return False
    # If the op that the verifier rejects is just as it was, the pass has only exposed it.
    line = named_line(subject, _PRINTS_INVALID_IR)
    return line is not None and without_value_names(line) in map(
        without_value_names, invalid.splitlines()
    )


def _fails_on_good_build(subject: Subject, repro: Case) -> bool:
    """Whether the good build's pass fails on that IR too, so that its fix is elsewhere."""
    good = subject.good
    if good is None or good.toolchain == repro.toolchain or good.toolchain.opt is None:
        return False
    return run_passes(subject, replace(repro, toolchain=good.toolchain))[0].verdict is Verdict.SAME

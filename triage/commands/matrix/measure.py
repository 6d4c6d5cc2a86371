"""Tries one cell, or one of its dispatches, and puts what it showed in a `Measurement`."""

import re
import signal
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import REJECTED_KINDS
from triage.commands.matrix.blockers import Blocker, blockers_of_model
from triage.commands.matrix.observing import DUMP_HEADER, ObservedCompile, observe_compile
from triage.commands.symptom_table import entry_for
from triage.compiler.case import Case
from triage.compiler.dispatch_list import Dispatch
from triage.compiler.trial import pass_of, tell_hang_from_slow, watched_trial
from triage.errors import BadUsage, TriageError
from triage.frontends.models import format_of
from triage.symptoms.symptom import Symptom
from triage.system.events import muted
from triage.system.json_documents import map_strings
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_scope

# Every input is compiled under this name, so that a cached result holds for a copy of the file.
ANY_INPUT = "triage-matrix-input.mlir"

# After a time-out, each further compile of the cell gets this share of the limit, so that a hang
# is waited out only once. The bounds leave time to start, and are long enough to call it stuck.
_BRIEF_SHARE = 1 / 4
_BRIEF_SECONDS = (1.0, 60.0)
# The messages and signals with which the operating system, not the compiler, ends a compile.
_SYSTEM_ERROR = re.compile(
    r"File too large|Disk quota exceeded|Read-only file system|Input/output error|Stale file handle"
    r"|Too many open files|Cannot allocate memory|Resource temporarily unavailable|Text file busy"
    r"|Permission denied|Operation not permitted|No such file or directory|loading shared libraries"
)
_SYSTEM_SIGNALS = (signal.SIGXFSZ, signal.SIGXCPU, signal.SIGBUS, signal.SIGPIPE, signal.SIGKILL)
_NOT_STARTED_STATUSES = (126, 127)
# A signal is reported in one of three ways: directly, by a shell, or by pip's launcher.
_SYSTEM_STATUSES = {
    *_NOT_STARTED_STATUSES,
    *(-number for number in _SYSTEM_SIGNALS),
    *(128 + number for number in _SYSTEM_SIGNALS),
    *(256 - number for number in _SYSTEM_SIGNALS),
}
# Enough for an error and its notes, while a report of many cells stays small.
_EXCERPT_LINES = 16
_EXCERPT_COLUMNS = 240


@dataclass(frozen=True)
class Executable:
    """The IR of one dispatch. It `is_suspect` if the output of the whole compile names it."""

    name: str
    text: str
    is_suspect: bool = False


@dataclass(frozen=True)
class Measurement:
    """What a cell's trial showed, in a form that can be cached or sent back by a worker.

    A compile that fails in code generation has its `executables`, which `dispatch_queue.py` then
    judges one by one. Until that is done, the pass of a hang is only where the time-out caught it.
    """

    failure: Failure | None
    dispatches: int | None = None
    seconds: float = 0.0
    peak_memory: int = 0  # in bytes; 0 if the compile was too quick to be sampled
    excerpt: str = ""  # the output from the root cause on
    printed_error: str | None = None  # an error from a compile that succeeded all the same
    by_machine: bool = False  # the failure may be the machine's, such as a full disk
    raised_to: int | None = None  # the opset that a model was raised to
    blockers: tuple[Blocker, ...] = ()  # given only where more is known than `failure`
    looked_for_symptom: bool = False  # it compiled, and was then tried for another symptom
    verdict: str | None = None  # this and `fields` are from that symptom's `Findings`
    fields: dict[str, Any] = field(default_factory=dict)
    doubt: str | None = None  # why that trial was inconclusive
    complete: bool = True  # every dispatch was judged
    executables: tuple[Executable, ...] = ()
    dispatch_list: tuple[Dispatch, ...] | None = None

    def with_file_renamed(self, old: str, new: str) -> "Measurement":
        """Return a copy in which every string calls the file `old` by the name `new`."""
        fields = map_strings(lambda text: text.replace(old, new), msgspec.to_builtins(self))
        return msgspec.convert(fields, Measurement)


def not_loaded(reason: str) -> Measurement:
    """Make the measurement of a file that could not be loaded."""
    failure = _unusable("the file cannot be loaded", reason)
    return Measurement(failure, by_machine=True, complete=False)


def brief(limits: Limits) -> Limits:
    """The limits for a compile that must not wait out the whole time limit."""
    least, most = _BRIEF_SECONDS
    return limits.within(min(max(limits.seconds * _BRIEF_SHARE, least), most))


def _unusable(problem: str, reason: str) -> Failure:
    return Failure(Kind.INVALID_INPUT, f"{Kind.INVALID_INPUT.value}: {problem}", reason)


def measure(case: Case, symptom: Symptom, limits: Limits, opset: int | None = None) -> Measurement:
    """Try one cell. A model is imported first, in the given `opset`."""
    file, model_format = case.ir.path or Path(), format_of(case.name)
    case = replace(case, name=ANY_INPUT)
    with muted(), scratch_scope():
        try:
            case = model_format.load(case, opset, limits) if model_format else case
        except TriageError as error:
            return not_loaded(str(error))
        if case.test and symptom.traits.by_signature:
            return _measure_test(case, symptom, limits)
        measured = _measure_ir(replace(case, test=None), limits)
        if measured.failure is None and not symptom.traits.by_signature:
            measured = _with_symptom(measured, case, file, symptom, limits)
        failure = measured.failure
        if model_format and failure and failure.kind is not Kind.USAGE and not measured.blockers:
            is_past_front_end = bool(measured.executables)
            blockers = blockers_of_model(case, failure, limits, is_past_front_end)
            measured = replace(measured, blockers=blockers)
    return replace(measured, raised_to=case.model.raised_to if case.model else None)


def measure_dispatch(case: Case, limits: Limits, may_hang: bool) -> Measurement:
    """Compile one dispatch, or several that were joined into one file.

    One that `may_hang` is watched, so that its pass is named only if it is stuck there.
    """
    with muted():
        case = replace(case, name=ANY_INPUT)
        watched = watched_trial(case, limits) if may_hang else None
        if watched and (watched.failure is None or watched.outcome.exceeded == "time"):
            outcome = watched.outcome
            return Measurement(watched.failure, None, outcome.seconds, outcome.peak_memory)
        return _measurement(case, observe_compile(case, limits, is_dispatch=True))


def _with_symptom(
    compiled: Measurement, case: Case, file: Path, symptom: Symptom, limits: Limits
) -> Measurement:
    """Look for a symptom other than a failed compile, in a cell that is known to compile."""
    entry = entry_for(symptom)
    try:
        # Data beside an input is read cell by cell, since a suite has gigabytes of it.
        symptom = entry.for_input(symptom, file)
        trial = symptom.observe(case, limits)
    except BadUsage:
        raise
    except TriageError as error:  # such as a missing device, which must not end the sweep
        refusal = _unusable("the program cannot be run", f"{error}; {error.hint}")
        return replace(compiled, failure=refusal, blockers=(Blocker(refusal),))
    failure, findings = trial.failure, entry.findings(symptom, trial)
    ran = replace(compiled, failure=failure, looked_for_symptom=True, verdict=findings.verdict)
    ran = replace(ran, fields=dict(findings.fields))
    if trial.doubt:
        return replace(ran, doubt=f"{findings.reason or trial.doubt}; {trial.doubt.hint}")
    if failure and findings.source:
        return replace(ran, blockers=(Blocker.at(failure, list(findings.source)),))
    if failure and failure.kind is not Kind.WRONG_RESULT:
        return replace(ran, excerpt=_excerpt(trial.outcome.output, failure))
    return ran


def _measure_test(case: Case, symptom: Symptom, limits: Limits) -> Measurement:
    """Run all of a file's `RUN` lines. They get no observing flags, as their output is checked."""
    try:
        trial = symptom.investigate(case, limits)
    except TriageError as error:
        return not_loaded(str(error))
    failure, outcome, doubt = trial.failure, trial.outcome, trial.doubt
    measured = Measurement(failure, None, outcome.seconds, outcome.peak_memory)
    if failure is None:
        return replace(measured, doubt=f"{doubt}; {doubt.hint}" if doubt else None)
    return replace(
        measured,
        excerpt=_excerpt(outcome.output, failure),
        by_machine=_may_be_the_machine(failure, outcome),
        complete=False,
    )


def _measure_ir(case: Case, limits: Limits) -> Measurement:
    """Compile the case. If it fails in code generation, the result has its executables."""
    observed = observe_compile(case, limits)
    failure = observed.trial.failure
    if failure is None or failure.kind in REJECTED_KINDS:
        return _measurement(case, observed)
    timed_out = observed.trial.outcome.exceeded == "time"
    dispatches = observed.dispatches(case, brief(limits) if timed_out else limits) or []
    if timed_out and not dispatches:
        watched = tell_hang_from_slow(case, brief(limits), observed.trial)
        observed = replace(observed, trial=watched)
    executables = (Executable(d.name, d.ir.text(), observed.names(d.name)) for d in dispatches)
    return replace(_measurement(case, observed), executables=tuple(executables))


def _measurement(case: Case, observed: ObservedCompile) -> Measurement:
    failure, outcome = observed.trial.failure, observed.trial.outcome
    measured = Measurement(None, observed.dispatch_count, outcome.seconds, outcome.peak_memory)
    measured = replace(measured, dispatch_list=observed.dispatch_list)
    if failure is None:
        return replace(measured, printed_error=observed.trial.printed_error)
    return replace(
        measured,
        failure=replace(failure, pass_name=pass_of(failure, case.toolchain)),
        excerpt=_excerpt(outcome.output, failure),
        by_machine=_may_be_the_machine(failure, outcome),
        complete=False,
    )


def _may_be_the_machine(failure: Failure, outcome: Outcome) -> bool:
    """Tell whether the failure may come from the machine's state, and so must not be cached."""
    if outcome.exceeded or failure.kind is Kind.OUT_OF_MEMORY:
        return False  # the cache weighs these against the limits
    return (
        failure.kind is Kind.UNKNOWN
        or outcome.status in _SYSTEM_STATUSES
        or _SYSTEM_ERROR.search(outcome.output) is not None
    )


def _excerpt(output: str, failure: Failure) -> str:
    """Cut out the lines of the output that start at the failure's message."""
    start = output.rfind("\n", 0, max(output.find(failure.message), 0)) + 1
    lines = output[start:].partition(DUMP_HEADER)[0].split("\n", _EXCERPT_LINES)[:_EXCERPT_LINES]
    cut = (
        line if len(line) <= _EXCERPT_COLUMNS else line[:_EXCERPT_COLUMNS] + "…" for line in lines
    )
    return "\n".join(cut).strip("\n")

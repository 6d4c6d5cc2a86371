"""Tries one cell, and gets its failure, failing pass and dispatch count from a single compile."""

import json
import re
import signal
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from triage.classifiers import Failure, Kind
from triage.commands.matrix.blockers import Blocker, blockers_of_model
from triage.commands.symptom_table import entry_for
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.trial import (
    NAME_FAILING_PASS,
    Trial,
    pass_of,
    run_trial,
    tell_input_from_bug,
)
from triage.errors import BadUsage, TriageError
from triage.frontends.models import format_of
from triage.symptoms.symptom import Symptom
from triage.system.events import muted
from triage.system.json_documents import map_strings
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir, scratch_scope

# Every input is compiled under this name, so that a cached result holds for a copy of the file.
ANY_INPUT = "triage-matrix-input.mlir"

_STATISTICS = "triage-statistics.json"
_COUNT_DISPATCHES = (
    "--iree-scheduling-dump-statistics-format=json",
    f"--iree-scheduling-dump-statistics-file={_STATISTICS}",
)
# If one of the user's flags starts like this, ours would override it or give a wrong answer.
_CONFLICTS_WITH_COUNTING = ("iree-scheduling-dump-statistics", "split-input-file")
_CONFLICTS_WITH_NAMING = ("mlir-print-ir-", "mlir-elide-")
_DUMP_HEADER = "// -----// IR Dump After"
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
class Measurement:
    """What a cell's trial showed, in a form that can be cached or sent back by a worker."""

    failure: Failure | None
    dispatches: int | None = None
    seconds: float = 0.0
    peak_memory: int = 0  # in bytes; 0 if the compile was too quick to be sampled
    excerpt: str = ""  # the output from the root cause on
    printed_error: str | None = None  # an error from a compile that succeeded all the same
    by_machine: bool = False  # the failure may be the machine's, such as a full disk
    raised_to: int | None = None  # the opset that a model was raised to
    blockers: tuple[Blocker, ...] = ()  # given only where more is known than `failure`
    run: dict[str, Any] | None = None  # the JSON report, if the program was run
    doubt: str | None = None  # why that run was inconclusive

    def with_file_renamed(self, old: str, new: str) -> "Measurement":
        """Return a copy in which every string calls the file `old` by the name `new`."""
        fields = map_strings(lambda text: text.replace(old, new), msgspec.to_builtins(self))
        return msgspec.convert(fields, Measurement)


def not_loaded(reason: str) -> Measurement:
    """Make the measurement of a file that could not be loaded."""
    return Measurement(_unusable("the file cannot be loaded", reason), by_machine=True)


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
        measured = _measure_ir(case, limits)
        if measured.failure is None and not symptom.traits.by_signature:
            measured = _with_symptom(measured, case, file, symptom, limits)
        failure = measured.failure
        if model_format and failure and failure.kind is not Kind.USAGE and not measured.blockers:
            measured = replace(measured, blockers=blockers_of_model(case, failure, limits))
    return replace(measured, raised_to=case.model.raised_to if case.model else None)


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
    ran = replace(compiled, failure=failure, run=findings.fields.get("run"))
    if trial.doubt:
        return replace(ran, doubt=f"{findings.reason or trial.doubt}; {trial.doubt.hint}")
    if failure and findings.source:
        return replace(ran, blockers=(Blocker.at(failure, list(findings.source)),))
    if failure and failure.kind is not Kind.WRONG_RESULT:
        return replace(ran, excerpt=_excerpt(trial.outcome.output, failure))
    return ran


def _measure_ir(case: Case, limits: Limits) -> Measurement:
    """Compile with extra flags that count the dispatches and name the failing pass.

    Those flags should only observe. If they may have caused the failure or changed its wording, the
    case is compiled again without them, and that compile decides.
    """
    with scratch_dir() as folder:
        observed = run_trial(replace(case, shortcuts=_observing_flags(case)), limits, folder)
        dispatches = _dispatch_count(folder / _STATISTICS)
        # The file is opened before the count is taken, and written after it.
        died_counting = dispatches is None and (folder / _STATISTICS).exists()
    trial = run_trial(case, limits) if _needs_plain_compile(observed, died_counting) else observed
    # Invalid input prints the same errors as a compiler bug, but never gets as far as a pass.
    got_to_a_pass = dispatches is not None or _DUMP_HEADER in observed.outcome.output
    trial = tell_input_from_bug(case, trial, known_valid=got_to_a_pass)
    failure, outcome = trial.failure, trial.outcome
    measured = Measurement(None, dispatches, outcome.seconds, outcome.peak_memory)
    if failure is None:
        return replace(measured, printed_error=trial.printed_error)
    if observed.failure and not failure.pass_name and observed.failure.bug.matches(failure.bug):
        failure = replace(failure, pass_name=observed.failure.pass_name)
    # A timeout catches whichever pass was running.
    pass_name = None if outcome.exceeded == "time" else pass_of(failure, case.toolchain)
    return replace(
        measured,
        failure=replace(failure, pass_name=pass_name),
        excerpt=_excerpt(outcome.output, failure),
        by_machine=_may_be_the_machine(failure, outcome),
    )


def _observing_flags(case: Case) -> Flags:
    names, flags = case.flags.names, case.shortcuts
    if case.tool == "iree-compile" and not any(
        n.startswith(_CONFLICTS_WITH_COUNTING) for n in names
    ):
        flags = flags.adding(*_COUNT_DISPATCHES)
    if not any(name.startswith(_CONFLICTS_WITH_NAMING) for name in names):
        flags = flags.adding(*NAME_FAILING_PASS)
    return flags


def _needs_plain_compile(trial: Trial, died_counting: bool) -> bool:
    """Tell whether the observing flags may have caused the failure, or changed how it reads."""
    if trial.failure is None:
        return False
    if died_counting or trial.failure.kind is Kind.USAGE:
        return True
    # Printing broken IR can crash, and with no error line the dump is all there is to read.
    ended_on_an_error = trial.outcome.status == 1 and trial.failure.kind is not Kind.UNKNOWN
    return _DUMP_HEADER in trial.outcome.output and not ended_on_an_error


def _may_be_the_machine(failure: Failure, outcome: Outcome) -> bool:
    """Tell whether the failure may come from the machine's state, and so must not be cached."""
    if outcome.exceeded or failure.kind is Kind.OUT_OF_MEMORY:
        return False  # the cache weighs these against the limits
    return (
        failure.kind is Kind.UNKNOWN
        or outcome.status in _SYSTEM_STATUSES
        or _SYSTEM_ERROR.search(outcome.output) is not None
    )


def _dispatch_count(statistics: Path) -> int | None:
    try:
        counts = json.loads(statistics.read_bytes())["stream-aggregate"]["execution"]
        return int(counts["dispatch-count"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _excerpt(output: str, failure: Failure) -> str:
    """Cut out the lines of the output that start at the failure's message."""
    start = output.rfind("\n", 0, max(output.find(failure.message), 0)) + 1
    lines = output[start:].partition(_DUMP_HEADER)[0].split("\n", _EXCERPT_LINES)[:_EXCERPT_LINES]
    cut = (
        line if len(line) <= _EXCERPT_COLUMNS else line[:_EXCERPT_COLUMNS] + "…" for line in lines
    )
    return "\n".join(cut).strip("\n")

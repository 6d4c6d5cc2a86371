"""One trial of one cell: its failure, its pass and its dispatch count, all from the same run."""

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

# Measurements call the input this, so that they hold for the same text under any name.
ANY_INPUT = "triage-matrix-input.mlir"

_STATISTICS = "triage-statistics.json"
_COUNT_DISPATCHES = (
    "--iree-scheduling-dump-statistics-format=json",
    f"--iree-scheduling-dump-statistics-file={_STATISTICS}",
)
# With one of the user's flags that starts like this, ours would override it or count wrongly.
_AGAINST_COUNTING = ("iree-scheduling-dump-statistics", "split-input-file")
_AGAINST_NAMING = ("mlir-print-ir-", "mlir-elide-")
_DUMP_HEADER = "// -----// IR Dump After"
# How the system words its own refusals, and ends a process that it cannot serve.
_SYSTEM_ERROR = re.compile(
    r"File too large|Disk quota exceeded|Read-only file system|Input/output error|Stale file handle"
    r"|Too many open files|Cannot allocate memory|Resource temporarily unavailable|Text file busy"
    r"|Permission denied|Operation not permitted|No such file or directory|loading shared libraries"
)
_SYSTEM_SIGNALS = (signal.SIGXFSZ, signal.SIGXCPU, signal.SIGBUS, signal.SIGPIPE, signal.SIGKILL)
_NOT_STARTED = (126, 127)
_SYSTEM_STATUSES = {*_NOT_STARTED, *(s for n in _SYSTEM_SIGNALS for s in (-n, 128 + n, 256 - n))}
_EXCERPT_LINES, _EXCERPT_WIDTH = 16, 240


@dataclass(frozen=True)
class Measurement:
    """What a cell's trial showed, in a form that can be cached or sent back by a worker.

    `excerpt` is the output from the root cause on. `peak_memory` is 0 for a quick compile.
    `printed_error` is that of a compile that still succeeded. `by_machine` marks a failure that
    may not be the compiler's own verdict. `blockers` are given where more is known than `failure`,
    and `run` is the JSON of a program that was run. A `doubt` says why its verdict is inconclusive.
    """

    failure: Failure | None
    dispatches: int | None = None
    seconds: float = 0.0
    peak_memory: int = 0
    excerpt: str = ""
    printed_error: str | None = None
    by_machine: bool = False
    raised_to: int | None = None  # the opset of a model
    blockers: tuple[Blocker, ...] = ()
    run: dict[str, Any] | None = None
    doubt: str | None = None

    def respelled(self, old: str, new: str) -> "Measurement":
        """The same with another name for a file."""
        fields = map_strings(lambda text: text.replace(old, new), msgspec.to_builtins(self))
        return msgspec.convert(fields, Measurement)


def not_loaded(reason: str) -> Measurement:
    return Measurement(_unusable("the file cannot be loaded", reason), by_machine=True)


def _unusable(problem: str, reason: str) -> Failure:
    return Failure(Kind.INVALID_INPUT, f"{Kind.INVALID_INPUT.value}: {problem}", reason)


def measure(case: Case, symptom: Symptom, limits: Limits, opset: int | None = None) -> Measurement:
    """A model is imported first, in that `opset`."""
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
    """Try the case with flags that only observe, and again without them if they may matter."""
    with scratch_dir() as folder:
        observed = run_trial(replace(case, shortcuts=_observing_flags(case)), limits, folder)
        dispatches = _dispatch_count(folder / _STATISTICS)
        # The file is opened before the count is taken, and written after it.
        died_counting = dispatches is None and (folder / _STATISTICS).exists()
    trial = run_trial(case, limits) if _in_doubt(observed, died_counting) else observed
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
    if case.tool == "iree-compile" and not any(n.startswith(_AGAINST_COUNTING) for n in names):
        flags = flags.adding(*_COUNT_DISPATCHES)
    if not any(name.startswith(_AGAINST_NAMING) for name in names):
        flags = flags.adding(*NAME_FAILING_PASS)
    return flags


def _in_doubt(trial: Trial, died_counting: bool) -> bool:
    """Whether the observing flags may have caused the failure, or changed how it reads."""
    if trial.failure is None:
        return False
    if died_counting or trial.failure.kind is Kind.USAGE:
        return True
    # Printing broken IR can crash, and with no error line the dump is all there is to read.
    ended_on_an_error = trial.outcome.status == 1 and trial.failure.kind is not Kind.UNKNOWN
    return _DUMP_HEADER in trial.outcome.output and not ended_on_an_error


def _may_be_the_machine(failure: Failure, outcome: Outcome) -> bool:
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
    start = output.rfind("\n", 0, max(output.find(failure.message), 0)) + 1
    lines = output[start:].partition(_DUMP_HEADER)[0].split("\n", _EXCERPT_LINES)[:_EXCERPT_LINES]
    cut = (line if len(line) <= _EXCERPT_WIDTH else line[:_EXCERPT_WIDTH] + "…" for line in lines)
    return "\n".join(cut).strip("\n")

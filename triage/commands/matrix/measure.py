"""One trial of one cell: its failure, its pass and its dispatch count, all from the same run."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.properties.property import Property
from triage.properties.trial import NAME_FAILING_PASS, Trial, command_line_name, invalid_input
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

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
_EXCERPT_LINES, _EXCERPT_WIDTH = 16, 240


@dataclass(frozen=True)
class Measurement:
    """`excerpt` is the output from the root cause on. `peak_memory` is 0 for a quick compile."""

    failure: Failure | None
    dispatches: int | None = None
    seconds: float = 0.0
    peak_memory: int = 0
    excerpt: str = ""

    def respelled(self, old: str, new: str) -> "Measurement":
        """The same with another name for a file."""
        if self.failure is None:
            return self
        at = self.failure.location
        failure = replace(
            self.failure,
            message=self.failure.message.replace(old, new),
            location=at and replace(at, file=at.file.replace(old, new)),
        )
        return replace(self, failure=failure, excerpt=self.excerpt.replace(old, new))


def measure(case: Case, symptom: Property, limits: Limits) -> Measurement:
    """Try the case with flags that only observe, and again without them if they may matter."""
    case = replace(case, name=ANY_INPUT)
    with scratch_dir() as folder:
        observed = symptom.observe(replace(case, shortcuts=_observing_flags(case)), limits, folder)
        dispatches = _dispatch_count(folder / _STATISTICS)
        # The file is opened before the count is taken, and written after it.
        died_counting = dispatches is None and (folder / _STATISTICS).exists()
    trial = symptom.observe(case, limits) if _in_doubt(observed, died_counting) else observed
    failure, outcome = trial.failure, trial.outcome
    if failure and failure.kind is not Kind.USAGE:
        name = failure.pass_name
        if observed.failure and observed.failure.signature == failure.signature:
            name = name or observed.failure.pass_name
        # Invalid input prints the same errors as a compiler bug, but never gets as far as a pass.
        got_to_a_pass = (
            dispatches is not None
            or failure.kind is Kind.LLVM_BACKEND
            or _DUMP_HEADER in observed.outcome.output
        )
        invalid = None if got_to_a_pass else invalid_input(case)
        if invalid:
            trial, failure = invalid, invalid.failure
        else:
            kind = Kind.VERIFIER if failure.kind is Kind.INVALID_INPUT else failure.kind
            name = name and command_line_name(name, case.toolchain)
            failure = replace(failure, kind=kind, pass_name=name)
    excerpt = _excerpt(trial.outcome.output, failure) if failure else ""
    return Measurement(failure, dispatches, outcome.seconds, outcome.peak_memory, excerpt)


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

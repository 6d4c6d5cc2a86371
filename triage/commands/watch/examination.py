"""Goes through the records of a watched command, and makes a bundle for each distinct failure.

A record only raises a suspicion. A call counts as IREE's fault once it fails again outside the
script, so what is reduced is what `triage reduce` would find in the same files.
"""

import contextlib
import os
import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage.bundle.folder import default_folder
from triage.capture.records import Record
from triage.classifiers import Failure, Kind
from triage.commands.reduce import Interrupted, Settings, reduce_case
from triage.commands.reduce.progress import Progress
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.run_options import run_settings
from triage.commands.watch.findings import Bug, CallSite, Findings, Outcome, Remark
from triage.compiler.case import Case
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import run_trial, tell_input_from_bug
from triage.dialects import label
from triage.errors import TriageError
from triage.frontends.captured import Capture, case_of
from triage.frontends.rejection import RejectedInput, reject
from triage.ir.calls import callee_of
from triage.ir.model import Op
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Symptom
from triage.system.cancellation import Cancellation
from triage.system.events import Status, emit
from triage.system.scratch import scratch_scope

# A function's last call and its first are always examined. More follow for this many seconds, which
# are judgements: few if the command succeeded, and more if there is a failure to explain.
_SECONDS_IF_PASSED, _SECONDS_IF_FAILED = 10.0, 120.0
_CALLS_ALWAYS_EXAMINED = 2


@dataclass(frozen=True)
class WatchSettings:
    """`reduce` holds for each reduction, whose bundle goes under `folder`.

    `toolchain` takes the place of the script's own compiler. `options` say how to judge a run.
    """

    folder: Path
    reduce: Settings
    options: SymptomOptions
    toolchain: Toolchain | None = None


@dataclass(frozen=True)
class _Suspect:
    """A call that fails again. If `ops` is not `None`, the op at fault is among those.

    For a wrong result, `culprit` tells the kind of op that is at fault from other kinds.
    """

    record: Record
    case: Case
    symptom: Symptom
    failure: Failure
    ops: frozenset[str] | None = None
    culprit: Hashable = None


class Examination:
    """Examines one capture. `findings` is complete up to the moment of any interruption."""

    def __init__(self, capture: Capture, settings: WatchSettings, has_failed: bool) -> None:
        self._capture, self._settings = capture, settings
        self._limits = settings.reduce.limits
        self._seconds = _SECONDS_IF_FAILED if has_failed else _SECONDS_IF_PASSED
        self._seconds = min(self._seconds, settings.reduce.time_limit or self._seconds)
        self._known_bugs: dict[Hashable, Bug] = {}
        self.findings = Findings()
        self.progresses: list[Progress] = []

    def carry_out(self) -> Findings:
        try:
            for compile in self._capture.compiles:
                if _is_suspicious(compile):
                    with self._about(compile):
                        self._examine_compile(compile)
            for runs in _by_function(self._capture.runs):
                with self._about(runs[0]):
                    self._examine_runs(runs)
        except KeyboardInterrupt:
            self.findings.is_interrupted = True
        return self.findings

    @contextlib.contextmanager
    def _about(self, record: Record, outcome: Outcome = Outcome.NOT_EXAMINED) -> Iterator[None]:
        """Turn an error into a remark on this call, so that the others are still examined."""
        try:
            yield
        except RejectedInput as error:
            self._remark(Outcome.REFUSED, record, str(error))
        except (TriageError, OSError) as error:
            hint = getattr(error, "hint", "")
            self._remark(outcome, record, f"{error}; {hint}" if hint else str(error))
        except Exception as error:
            if os.environ.get("TRIAGE_DEBUG"):
                raise
            self._remark(outcome, record, f"triage itself failed: {type(error).__name__}: {error}")

    def _remark(self, outcome: Outcome, record: Record, reason: str) -> None:
        fields = record.fields
        call = f"call {fields['call']} of {fields['function']}" if "call" in fields else "a compile"
        if outcome is Outcome.NOT_EXAMINED and _is_suspicious(record):
            call += ", which failed" if record.has_failed else ", which did not return"
        remark = Remark(outcome, call, reason, CallSite.of(record))
        earlier = ((each.outcome, each.reason, each.site) for each in self.findings.remarks)
        if (outcome, reason, remark.site) not in earlier:
            self.findings.remarks.append(remark)

    def _case_of(self, compile: Record) -> Case:
        return case_of(compile, self._settings.toolchain, self._limits)

    def _examine_compile(self, compile: Record) -> None:
        emit(Status("repeat a compile that did not succeed"))
        case = self._case_of(compile)
        trial = tell_input_from_bug(case, run_trial(case, self._limits))
        reject(trial, case)
        if trial.failure:
            located = self._capture.with_locations(case, compile)
            self._bundle(_Suspect(compile, located, Fails(), trial.failure))
        else:
            ending = "it failed" if compile.has_failed else "it was not seen to end"
            self._remark(Outcome.INCONCLUSIVE, compile, f"{ending}, but succeeds when run alone")

    def _examine_runs(self, runs: Sequence[Record]) -> None:
        """Examine calls of one function, up to the first that shows a fault."""
        compile = self._capture.compile_of(runs[0])
        given = run_settings(self._settings.options)  # which checks that numpy is there
        from triage.commands.watch.recorded_calls import NoFault, RecordedFunction, SeenRun

        case, parameters = self._case_of(compile), self._capture.parameters_of(runs[0])
        deadline = time.monotonic() + self._seconds
        with scratch_scope():
            function = RecordedFunction(case, runs[0], parameters, given, self._limits)
            for number, run in enumerate(runs):
                is_optional = number >= _CALLS_ALWAYS_EXAMINED and not _is_suspicious(run)
                if is_optional and time.monotonic() > deadline:
                    return
                emit(Status(f"examine call {run.fields['call']} of {run.fields['function']}"))
                found: SeenRun | NoFault | None = function.judge_recorded(run)
                if found is None:
                    with self._within_time_limit().bound():
                        found = function.run_again(run, self._capture.with_locations(case, compile))
                if not isinstance(found, NoFault):
                    break
                self.findings.examined_runs += found.outcome is not Outcome.NOT_EXAMINED
                self.findings.references.update(found.references)
                if found.outcome:
                    self._remark(found.outcome, run, found.reason)
            else:
                return
            self.findings.examined_runs += 1
            report, failure = found.trial.run, found.trial.failure
            assert report and failure
            suspect = _Suspect(run, found.case, found, failure, ops=frozenset())
            if wrong := report.first_wrong:
                op = next(op for op in wrong.cut.module.walk() if op.id == wrong.op_id)
                suspect = replace(suspect, culprit=_kind_of(op))
            elif failure.kind is not Kind.WRONG_RESULT:  # whose one signature says nothing
                suspect = replace(suspect, ops=frozenset(map(label, report.program.module.walk())))
            self._bundle(suspect)

    def _within_time_limit(self) -> Cancellation:
        """A scope in which `--time-limit` ends the search for the first wrong value."""
        scope = Cancellation.current().child(self._settings.reduce.jobs)
        if time_limit := self._settings.reduce.time_limit:
            scope.deadline = time.monotonic() + time_limit
        return scope

    def _bundle(self, suspect: _Suspect) -> None:
        """Add the call to the bug that it shows, which is reduced first if it is a new one."""
        case, site = suspect.case, CallSite.of(suspect.record)
        key = suspect.culprit or (case.ir.digest(), case.flags), suspect.failure.signature
        alike = (bug for bug in self.findings.bugs if _shows(bug, suspect))
        if known := self._known_bugs.get(key) or next(alike, None):
            known.sites.append(site)
            return
        settings = replace(
            self._settings.reduce,
            symptom=suspect.symptom,
            usual_output=self._folder_for(suspect, site),
        )
        self.progresses.append(Progress())
        with self._about(suspect.record, Outcome.NOT_REDUCED):
            try:
                reductions = reduce_case(case, settings, self.progresses[-1])
            except Interrupted as interrupted:
                self.findings.bugs += [Bug(each, [site]) for each in interrupted.reductions]
                raise
            self.findings.bugs += [Bug(each, [site]) for each in reductions]
            self._known_bugs[key] = self.findings.bugs[-len(reductions)]

    def _folder_for(self, suspect: _Suspect, site: CallSite) -> Path:
        """Name a bundle after the script and the kind of failure, as in `train-wrong-result`."""
        script = Path(site.file).stem if site.file and site.file.endswith(".py") else "script"
        stem = default_folder(script).name.removesuffix("-repro")
        path = first = self._settings.folder / f"{stem}-{suspect.failure.kind.value}"
        taken = {bug.reduction.bundle for bug in self.findings.bugs}
        for number in range(2, len(taken) + 2):
            if path in taken:
                path = first.with_name(f"{first.name}-{number}")
        return path


def _is_suspicious(record: Record) -> bool:
    return record.has_failed or not record.has_returned


def _by_function(runs: Sequence[Record]) -> list[list[Record]]:
    """Group the runs that one test made of one function, each group in the order to examine it.

    Calls that went wrong come first. Then comes the last, after which a script that checks its
    results would have stopped, and then the others from the first on.
    """
    groups: dict[tuple[object, ...], list[Record]] = {}
    for run in runs:
        names = ("compile", "function", "test", "device", "parameters", "not_saved")
        groups.setdefault(tuple(str(run.fields.get(name)) for name in names), []).append(run)
    ordered = []
    for group in groups.values():
        group.sort(key=lambda run: run.fields["call"])
        ordered.append(sorted([group[-1], *group[:-1]], key=lambda run: not _is_suspicious(run)))
    return ordered


def _kind_of(op: Op) -> Hashable:
    """The op's name, with those of the ops that it holds or calls. Any bug can be inside a loop."""
    ops = [op]
    for each in ops:  # the list grows as the loop runs
        callees = filter(None, map(callee_of, each.walk()))
        ops += [callee for callee in dict.fromkeys(callees) if callee not in ops]
    return label(op), frozenset(label(inner) for each in ops for inner in each.walk())


def _shows(bug: Bug, suspect: _Suspect) -> bool:
    """Whether the call shows this bug. The signature of a run says little, so its op counts too."""
    failure, source = bug.reduction.failure, bug.reduction.result.fields.get("source")
    if failure is None or not failure.bug.matches(suspect.failure.bug):
        return False
    return suspect.ops is None or bool(source and source[0]["op"] in suspect.ops)

"""The symptoms of a program that compiles, and then fails or gives a wrong result."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, Kind
from triage.classifiers.kinds.runtime_error import HANGS, run_failure
from triage.classifiers.kinds.wrong_result import wrong_result
from triage.compiler.case import Case
from triage.compiler.program import load_programs
from triage.compiler.runtime import find_runtime
from triage.compiler.targets import implied_device
from triage.compiler.trial import Trial, diagnose, run_trial
from triage.errors import Inconclusive, NothingToDo, TriageError
from triage.numerics.comparison import differences
from triage.numerics.verdict import RunVerdict
from triage.references.build import Build
from triage.references.high_precision import HighPrecision
from triage.references.reference import RunScope
from triage.symptoms.running.call_under_test import BuiltProgram, CallUnderTest
from triage.symptoms.running.calls import RUNS, judge_function
from triage.symptoms.running.check_ops import self_tests
from triage.symptoms.running.failed_runs import CannotRun, failure_report
from triage.symptoms.running.report import RunReport, RunTrial, worst_of
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.running.user_inputs import UnfitData
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.system.process import Limits

# The float64 evaluation may take this many times as long as the compile, and at least so many
# seconds. The compile's time stands for the size of the program and the speed of the machine.
_EVALUATION_TIMEOUT_FACTOR = 40
MIN_EVALUATION_SECONDS = 60.0


@dataclass(frozen=True)
class RunSymptom(Symptom):
    """The base class of the symptoms that run the program. Their trials are `RunTrial`s."""

    settings: RunSettings

    name = "failed-run"
    when_absent = "gives the right result"

    @abstractmethod
    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> RunTrial: ...

    def judge(self, trial: Trial) -> Verdict:
        report = report_of(trial)
        if report is None or report.verdict in (RunVerdict.UNDEFINED, RunVerdict.INCONCLUSIVE):
            return Verdict.OTHER
        if trial.failure:
            is_same = self.failure is None or self.failure.bug.matches(trial.failure.bug)
            return Verdict.SAME if is_same else Verdict.OTHER
        needs_reference = self.failure is not None and self.failure.kind is Kind.WRONG_RESULT
        is_open = needs_reference and report.verdict is RunVerdict.NO_REFERENCE
        return Verdict.OTHER if is_open else Verdict.PASSES

    def investigate(self, case: Case, limits: Limits) -> Trial:
        trial = self.observe(case, limits)
        return trial if trial.run or trial.doubt else diagnose(case, limits)

    @property
    def traits(self) -> Traits:
        hangs = self.failure is not None and self.failure.signature == HANGS
        return Traits(runs_program=True, waits_out_limit=hangs, cacheable=False)

    def spec(self) -> dict[str, Any]:
        return {"format": 2}

    def absent(self, name: str) -> NothingToDo:
        return NothingToDo(
            f"{name} shows no fault when it is run, so there is nothing to work on",
            "see why with `triage check --run`",
        )

    def scope_for(self, limits: Limits) -> RunScope:
        return RunScope(limits, limits, self.settings.data, self.settings.runtime_flags)


@dataclass(frozen=True)
class Runs(RunSymptom):
    """Runs each function on each set of inputs, and gives the worst of their verdicts."""

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> RunTrial:
        if case.tool != "iree-compile" or case.flags.value("compile-to") not in (None, "end"):
            raise TriageError(
                "this command produces no module that can be run",
                "use iree-compile, without flags that stop it early",
            )
        scope, reports = self.scope_for(limits), []
        for part in case.parts():
            for report in self._reports(part, scope):
                if not isinstance(report, RunReport):
                    return _not_run(part, report, scope)
                reports.append(report)
                if report.verdict.is_fault:
                    return trial_of(worst_of(reports), scope)
        return trial_of(worst_of(reports), scope)

    def pinned_to(self, trial: Trial) -> RunSymptom:
        """Return a symptom that looks for this fault in other builds, at one compile each."""
        report = report_of(trial)
        if report is None or not report.verdict.is_fault:
            return self
        return StillRuns(self.settings, report, failure=trial.failure)

    def _reports(self, case: Case, scope: RunScope) -> Iterator[RunReport | Trial | None]:
        """Yield a report for each call.

        If the program cannot be run, yield the failed compile, or `None` if what failed was not a
        compile of the user's own text.
        """
        settings = self.settings
        programs = load_programs(
            case, settings.data.function, needs_one=bool(settings.data.data_sets)
        )
        if programs is None:
            yield None
            return
        runtime = settings.runtime or find_runtime(case.toolchain)
        device = settings.device or implied_device(case.flags)
        tested = Build("the build under test", case.flags, case.toolchain, runtime, device)
        good = self._good_build(tested)
        for test in self_tests(programs):
            trial, executable = tested.compile(test.program, scope)
            if executable is None:
                yield None if test.program.is_edited else trial
                return
            exact = high_precision_for(good or tested, trial, scope.limits)
            built = BuiltProgram(test.program, tested, executable, scope, exact)
            try:
                yield from judge_function(built, test, settings, good)
            except UnfitData as error:
                if len(programs) == 1:
                    raise
                blank = RunReport(
                    RunVerdict.AGREES, "", test.program, tested, (), True, trial.outcome
                )
                reason = f"{test.program.name} was not run: {error}"
                yield blank.inconclusive(
                    reason, "choose a function with --function, and give its inputs"
                )

    def _good_build(self, tested: Build) -> Build | None:
        """Return the build that `--good-flags` or `--good-compiler` names, if there is one."""
        good = self.settings.good
        if good is None:
            return None
        control = good.control_for(tested.flags, tested.toolchain)
        label = "--good-compiler" if good.toolchain else "--good-flags"
        return tested.like(control.flags, good.toolchain, label)


@dataclass(frozen=True)
class StillRuns(RunSymptom):
    """Checks another build against the inputs, outputs and error bounds of the `first` report."""

    first: RunReport

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> RunTrial:
        first, scope = self.first, self.scope_for(limits)
        # It is the same program, so it need not be read again.
        parts = case.parts()
        case = parts[0] if len(parts) == 1 else replace(parts[0], ir=first.program.case.ir)
        program = replace(first.program, case=case)
        tested = first.tested.like(case.flags, case.toolchain)
        trial, executable = tested.compile(program, scope)
        if executable is None:
            return RunTrial(trial.outcome, trial.failure, scope.compiles)
        exact = high_precision_for(tested, trial, limits)
        built = BuiltProgram(program, tested, executable, scope, exact)
        call = CallUnderTest(built, first.inputs, first.has_generated_inputs, runs=RUNS)
        return trial_of(self._compare_with_first(call), scope)

    def _compare_with_first(self, call: CallUnderTest) -> RunReport:
        first = self.first
        if call.has_failed:
            try:
                return failure_report(call)
            except CannotRun as error:  # which is no news about the fault
                return call.report(RunVerdict.UNDEFINED, str(error))
        for execution in call.executions if first.verdict is RunVerdict.DIFFERS else ():
            if wrong := differences(execution.results or (), first.expected, first.allowed):
                reason = f"result {wrong[0].result}: {wrong[0].describe()}"
                return replace(call.report(RunVerdict.DIFFERS, reason), differences=tuple(wrong))
        return call.report(RunVerdict.AGREES, "the fault does not show")


def high_precision_for(build: Build, compiled: Trial, limits: Limits) -> HighPrecision:
    """Return the float64 reference that uses this build's front end, with a fitting time limit."""
    seconds = max(_EVALUATION_TIMEOUT_FACTOR * compiled.outcome.seconds, MIN_EVALUATION_SECONDS)
    return HighPrecision(build.flags, build.toolchain, min(seconds, limits.seconds))


def trial_of(report: RunReport, scope: RunScope) -> RunTrial:
    """Turn the report of a run into the trial that commands work with."""
    doubt = None
    if report.verdict is RunVerdict.INCONCLUSIVE:
        name = report.program.case.name
        doubt = Inconclusive(f"cannot tell whether {name} is right: {report.reason}", report.remedy)
    return RunTrial(report.outcome, failure_of(report), scope.compiles, doubt=doubt, run=report)


def report_of(trial: Trial) -> RunReport | None:
    """Return the report of a trial's run, or `None` if the program was not run."""
    return trial.run if isinstance(trial, RunTrial) else None


def failure_of(report: RunReport) -> Failure | None:
    """Return the failure that a report shows, or `None` if it shows no fault."""
    if report.verdict is RunVerdict.FAILS:
        return run_failure(report.outcome.output, report.outcome.status, report.outcome.exceeded)
    if report.verdict is not RunVerdict.DIFFERS:
        return None
    return wrong_result(report.reason, report.differences[0].is_of_shape)


def _not_run(case: Case, compiled: Trial | None, scope: RunScope) -> RunTrial:
    """Return the trial for a case that was not run because some compile of it failed.

    If the user's own text compiles, only our rewritten copy failed. That is inconclusive, not a
    pass.
    """
    trial = compiled or run_trial(case, scope.limits)
    doubt = Inconclusive(
        f"{case.name} compiles, but not once it has been printed again with its checks as results",
        "run it with iree-run-module or iree-check-module",
    )
    compiles = scope.compiles + (0 if compiled else trial.compiles)
    return RunTrial(trial.outcome, trial.failure, compiles, doubt=None if trial.failure else doubt)

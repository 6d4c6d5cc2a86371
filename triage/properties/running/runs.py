"""The program compiles, and then fails or gives a wrong result."""

import itertools
from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, Kind
from triage.classifiers.kinds.runtime_error import HANGS, run_failure
from triage.classifiers.kinds.wrong_result import wrong_result
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.program import Program, load_program
from triage.compiler.runtime import Executable, find_runtime
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import Trial, diagnose, run_trial
from triage.errors import NothingToDo, TriageError
from triage.numerics.comparison import differences
from triage.numerics.tensors import Tensor
from triage.properties.property import Property, Traits, Verdict
from triage.properties.running.builds import Build, RunScope, Side, implied_device
from triage.properties.running.examination import CannotRun, Examination
from triage.properties.running.inputs import fit_expected, fit_inputs, made_up_inputs
from triage.properties.running.references import good_build, panels
from triage.properties.running.report import RunReport, RunTrial, RunVerdict
from triage.properties.running.weighing import against_build, against_expected, against_panels
from triage.system.process import Limits

# A run costs about a hundredth of a compile, and a race may show only now and then.
RUNS = 10
# A reference gets this many times as long as the build under test: vmvx is slow, and can deadlock.
_PATIENCE, _LEAST_SECONDS = 200, 5.0


@dataclass(frozen=True, eq=False)
class RunSettings:
    """`None` leaves the choice to triage. Among `expected` it marks a result to be ignored.

    `runtime_flags` are further flags of `iree-run-module`, such as `--parameters`.
    `tolerance` is relative, then absolute.
    """

    inputs: tuple[Tensor, ...] | None = None
    expected: tuple[Tensor | None, ...] | None = None
    function: str | None = None
    device: str | None = None
    runtime: Path | None = None
    runtime_flags: tuple[str, ...] = ()
    good_flags: Flags | None = None
    good_compiler: Toolchain | None = None
    tolerance: tuple[float, float] | None = None


@dataclass(frozen=True)
class RunProperty(Property):
    """What every property that runs the program shares. Its trials are `RunTrial`s."""

    settings: RunSettings

    @abstractmethod
    def examine(
        self, program: Program, tested: Build, executable: Executable, scope: RunScope
    ) -> RunReport: ...

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> RunTrial:
        if case.tool != "iree-compile" or case.flags.value("compile-to") not in (None, "end"):
            raise TriageError(
                "this command makes nothing to run", "compile to the end, with iree-compile"
            )
        program = self.program_of(case)
        if program is None:
            trial = run_trial(case, limits)
            return RunTrial(trial.outcome, trial.failure, trial.compiles)
        return self.try_program(program, limits)

    def try_program(self, program: Program, limits: Limits) -> RunTrial:
        tested, scope = self.build_of(program.case), self.scope_for(limits)
        trial, executable = tested.compile(program, scope)
        if executable is None:
            return RunTrial(trial.outcome, trial.failure, scope.compiles)
        report = self.examine(program, tested, executable, scope)
        return RunTrial(report.outcome, failure_of(report), scope.compiles, run=report)

    def diagnose(self, case: Case, limits: Limits) -> Trial:
        trial = self.observe(case, limits)
        return trial if trial.run else diagnose(case, limits)

    def judge(self, trial: Trial) -> Verdict:
        report = report_of(trial)
        if report is None or report.verdict is RunVerdict.UNDEFINED:
            return Verdict.OTHER
        if trial.failure:
            is_same = self.failure is None or self.failure.bug.matches(trial.failure.bug)
            return Verdict.SAME if is_same else Verdict.OTHER
        needs_reference = self.failure is not None and self.failure.kind is Kind.WRONG_RESULT
        is_open = needs_reference and report.verdict is RunVerdict.NO_REFERENCE
        return Verdict.OTHER if is_open else Verdict.PASSES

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

    def program_of(self, case: Case) -> Program | None:
        return load_program(case, self.settings.function)

    def build_of(self, case: Case) -> Build:
        runtime = self.settings.runtime or find_runtime(case.toolchain)
        device = self.settings.device or implied_device(case.flags)
        return Build("the build under test", case.flags, case.toolchain, runtime, device)

    def scope_for(self, limits: Limits) -> RunScope:
        return RunScope(limits, limits, self.settings.runtime_flags)


@dataclass(frozen=True)
class Runs(RunProperty):
    """Finds inputs and references where the user gave none, and gives one of the six verdicts."""

    def examine(
        self, program: Program, tested: Build, executable: Executable, scope: RunScope
    ) -> RunReport:
        settings = self.settings

        def judged(inputs: tuple[Tensor, ...], has_generated_inputs: bool) -> RunReport:
            return self._judged(
                Examination(
                    program,
                    tested,
                    executable,
                    scope,
                    inputs,
                    has_generated_inputs,
                    settings.tolerance,
                    RUNS,
                )
            )

        if settings.inputs is not None or not program.arguments:
            return judged(fit_inputs(program, settings.inputs or ()), has_generated_inputs=False)
        if settings.expected is not None:
            raise TriageError("expected outputs say nothing without their inputs", "add --input")
        reports = []
        for choices in made_up_inputs(program):
            for inputs in choices:
                reports.append(judged(inputs, has_generated_inputs=True))
                if reports[-1].verdict.is_fault:
                    return reports[-1]
            if defined := [each for each in reports if each.verdict is not RunVerdict.UNDEFINED]:
                return defined[0]
        return reports[0]

    def settled(self, trial: Trial) -> RunProperty:
        """For trying other flags and releases on the same program, at one compile each."""
        report = report_of(trial)
        if report is None or not report.verdict.is_fault:
            return self
        return StillRuns(self.settings, report, failure=trial.failure)

    def _judged(self, examination: Examination) -> RunReport:
        settings, program, tested = self.settings, examination.program, examination.tested
        expected = settings.expected and fit_expected(program, settings.expected)
        good = None
        if settings.good_flags is not None or settings.good_compiler:
            good = good_build(tested, settings.good_flags, settings.good_compiler)
        found: list[list[Side]] = [[good]] if good else panels(tested, program)
        scope, own = examination.scope, examination.executions[-1].outcome
        scope.run_limits = scope.limits.within(max(_LEAST_SECONDS, _PATIENCE * own.seconds))
        if examination.has_failed:
            # Nothing could stop a reference in this process, if the program itself never ends.
            may_not_end = own.exceeded
            sides = (s for s in itertools.chain(*found) if isinstance(s, Build) or not may_not_end)
            return examination.explain_failure(sides)
        if expected:
            return against_expected(examination, expected, list(itertools.chain(*found)))
        return against_build(examination, good) if good else against_panels(examination, found)


@dataclass(frozen=True)
class StillRuns(RunProperty):
    """Holds another build to the inputs, the outputs and the allowance of the `first` report."""

    first: RunReport

    def examine(
        self, program: Program, tested: Build, executable: Executable, scope: RunScope
    ) -> RunReport:
        first = self.first
        examination = Examination(
            program, tested, executable, scope, first.inputs, first.has_generated_inputs, runs=RUNS
        )
        if examination.has_failed:
            try:
                return examination.explain_failure((), is_defined=True)
            except CannotRun as error:  # which is no news about the fault
                return examination.report(RunVerdict.UNDEFINED, str(error))
        for execution in examination.executions if first.verdict is RunVerdict.DIFFERS else ():
            if wrong := differences(execution.results or (), first.expected, first.allowed):
                reason = f"result {wrong[0].result}: {wrong[0].describe()}"
                return replace(
                    examination.report(RunVerdict.DIFFERS, reason), differences=tuple(wrong)
                )
        return examination.report(RunVerdict.AGREES, "the fault does not show")

    def program_of(self, case: Case) -> Program | None:
        """It is the same program, so it need not be read again."""
        return replace(self.first.program, case=case)

    def build_of(self, case: Case) -> Build:
        return self.first.tested.like(case.flags, case.toolchain)


def report_of(trial: Trial) -> RunReport | None:
    """`None` if the program was not run."""
    return trial.run if isinstance(trial, RunTrial) else None


def failure_of(report: RunReport) -> Failure | None:
    if report.verdict is RunVerdict.FAILS:
        return run_failure(report.outcome.output, report.outcome.status, report.outcome.exceeded)
    if report.verdict is not RunVerdict.DIFFERS:
        return None
    return wrong_result(report.reason, report.differences[0].is_of_shape)

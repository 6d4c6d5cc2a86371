"""Judges the recorded calls of one compiled function. This needs the extra `[run]`.

The results that the script itself got are compared with the framework's first, which needs no
compile. Only a call that this does not clear is compiled and run again, as `triage check --run`
would do it, and only what shows then counts as a fault.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from triage.capture.records import Record
from triage.classifiers.kinds.runtime_error import misuse_hint
from triage.commands.watch.findings import Outcome
from triage.compiler.case import Case
from triage.compiler.program import Program, load_programs
from triage.compiler.program_data import DataSet, ProgramData
from triage.compiler.runtime import Executable, Execution
from triage.compiler.targets import implied_device
from triage.frontends.captured import NotCaptured
from triage.frontends.captured_values import inputs_of, results_of
from triage.numerics.bounds import largest_size
from triage.numerics.comparison import differences
from triage.numerics.tensors import Tensor, digest
from triage.numerics.verdict import RunVerdict
from triage.references.build import Build
from triage.references.high_precision import HighPrecision
from triage.references.reference import Unsupported
from triage.references.registry import FRAMEWORKS
from triage.symptoms.running.call_under_test import BuiltProgram, CallUnderTest
from triage.symptoms.running.reference_choice import compare_with_independent_references
from triage.symptoms.running.report import RunReport, RunTrial
from triage.symptoms.running.runs import MIN_EVALUATION_SECONDS, Runs
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.running.user_inputs import UnfitData, fit_inputs
from triage.system import process
from triage.system.process import Limits, is_program

# An error of this share of a result's largest element is seldom rounding, even in bf16. It decides
# only which way the call is judged, and never the verdict.
_FAR_OFF_SHARE = 0.05


@dataclass(frozen=True)
class SeenRun(Runs):
    """Runs a program, but knows the `trial` of one case, which may have taken minutes."""

    case: Case
    trial: RunTrial

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> RunTrial:
        return self.trial if case == self.case else super().observe(case, limits, workdir)


@dataclass(frozen=True)
class NoFault:
    """Why a call gets no bundle. `outcome` is `None` if it is right by these `references`."""

    outcome: Outcome | None
    reason: str = ""
    references: tuple[str, ...] = ()


class RecordedFunction:
    """One function of a case, on the device and with the parameters of the run `like`.

    The user's own options, in `given`, win over what was recorded.
    """

    def __init__(
        self,
        case: Case,
        like: Record,
        parameters: tuple[str, ...],
        given: RunSettings,
        limits: Limits,
    ) -> None:
        self._case, self._limits = case, limits
        runtime = Path(like.fields["runtime"])
        is_own_compiler = runtime.parent.parent in case.toolchain.compile.parents
        self._settings = replace(
            given,
            data=ProgramData(like.fields["function"], (), parameters),
            device=given.device or like.fields["device"] or None,
            runtime=given.runtime or (runtime if is_own_compiler and is_program(runtime) else None),
        )
        self._cleared: dict[tuple[str, ...], NoFault] = {}

    @cached_property
    def _program(self) -> Program:
        programs = load_programs(self._case, self._settings.data.function, needs_one=True)
        if programs is None:
            raise NotCaptured("its IR cannot be read again")
        return programs[0]

    @cached_property
    def _keeps_state(self) -> bool:
        """Whether one call can change a global that a later one reads."""
        return any(
            op.name.endswith(("global.store", "global_store", "global.store.indirect"))
            and not any(outer.name == "util.initializer" for outer in op.ancestors())
            for op in self._program.module.walk()
        )

    @cached_property
    def _built(self) -> BuiltProgram:
        """The program with its references, which all calls share. It has no executable."""
        case, settings = self._case, self._settings
        device = settings.device or implied_device(case.flags)
        tested = Build("the script", case.flags, case.toolchain, Path(), device)
        seconds = min(MIN_EVALUATION_SECONDS, self._limits.seconds)
        exact = HighPrecision(case.flags, case.toolchain, seconds)
        scope = Runs(settings).scope_for(self._limits)
        return BuiltProgram(self._program, tested, _returning(()), scope, exact)

    def judge_recorded(self, run: Record) -> NoFault | None:
        """Judge a call by its record alone. Return `None` if it has to be run again."""
        if run.has_failed and misuse_hint(run.fields["error"]):
            return NoFault(Outcome.REFUSED, _first_line(run.fields["error"]))
        if run.has_failed or not run.has_returned:
            return None
        if self._keeps_state and not run.fields["is_first_in_context"]:
            return NoFault(Outcome.NOT_EXAMINED, "it depends on the state that earlier calls left")
        results = results_of(run, self._program.results)
        if results is None or self._settings.good:
            return None
        inputs = fit_inputs(self._program, inputs_of(run, self._program.arguments))
        key = tuple(map(digest, (*inputs, *results)))
        if key not in self._cleared:
            self._built.executable = _returning(results)
            call = CallUnderTest(self._built, inputs, tolerance=self._settings.tolerance)
            report = None if _is_far_off(call) else compare_with_independent_references(call)
            if report is None or report.verdict.is_fault:
                return None
            self._cleared[key] = _no_fault(report)
        return self._cleared[key]

    def run_again(self, run: Record, case: Case) -> SeenRun | NoFault:
        """Compile `case` and make the call. Return the symptom to reduce, if there is a fault."""
        inputs = inputs_of(run, self._program.arguments)
        data = replace(self._settings.data, data_sets=(DataSet(inputs),))
        settings = replace(self._settings, data=data)
        try:
            trial = Runs(settings).observe(case, self._limits)
        except UnfitData as error:
            return NoFault(Outcome.REFUSED if run.has_failed else Outcome.NOT_EXAMINED, str(error))
        report = trial.run
        if report is None:
            return NoFault(Outcome.INCONCLUSIVE, "its program no longer compiles")
        if report.verdict.is_fault:
            return SeenRun(settings, case, trial)
        if run.has_failed and report.verdict is RunVerdict.UNDEFINED:
            return NoFault(Outcome.REFUSED, f"its inputs are invalid: {report.reason}")
        if run.has_failed:
            cause = _first_line(run.fields["error"])
            return NoFault(Outcome.INCONCLUSIVE, f"it failed, but not when run alone: {cause}")
        if not run.has_returned:
            reason = f"the process ended during it, but run alone, {_in_words(report)}"
            return NoFault(Outcome.INCONCLUSIVE, reason)
        results = results_of(run, self._program.results)
        if results and report.expected and report.shows_in(_returning(results).run(())):
            reason = "the script got a wrong result, but the call is right when run alone"
            return NoFault(Outcome.INCONCLUSIVE, reason)
        return _no_fault(report)


@dataclass(frozen=True)
class _Recorded:
    results: tuple[Tensor, ...]

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        return Execution(process.Outcome(0, "", 0.0), self.results)


def _returning(results: tuple[Tensor, ...]) -> Executable:
    """A stand-in for the compiled function. To compare with no other build takes only its `run`."""
    return cast(Executable, _Recorded(results))


def _is_far_off(call: CallUnderTest) -> bool:
    """Whether a fault is so likely that the error bounds would only be worked out twice."""
    built, got = call.built, call.executions[0].results or ()
    for framework in FRAMEWORKS:
        if framework.applies_to(built.program, built.scope.data):
            expected = call.results_of(framework)
            if not isinstance(expected, Unsupported):
                allowed = [np.asarray(_FAR_OFF_SHARE * largest_size(each)) for each in expected]
                return bool(differences(got, expected, allowed))
    return False


def _no_fault(report: RunReport) -> NoFault:
    if report.verdict is RunVerdict.INCONCLUSIVE:
        return NoFault(Outcome.INCONCLUSIVE, report.reason)
    if report.verdict is RunVerdict.NO_REFERENCE and report.total:
        return NoFault(Outcome.INCONCLUSIVE, "there is nothing to compare its results with")
    if report.total and not report.compared:
        return NoFault(Outcome.INCONCLUSIVE, f"no element could be compared, as {report.reason}")
    used = []
    for each in report.reference_results:
        if each.verdict is not RunVerdict.NO_REFERENCE:
            used.append(each.label)
        elif each.reference in FRAMEWORKS:  # only it can show a fault of IREE's front end
            return NoFault(Outcome.INCONCLUSIVE, f"{each.label} could not check it: {each.remark}")
    return NoFault(None, references=tuple(used))


def _in_words(report: RunReport) -> str:
    return report.reason if report.verdict is RunVerdict.UNDEFINED else "it runs to the end"


def _first_line(error: str) -> str:
    return error.strip().partition("\n")[0]

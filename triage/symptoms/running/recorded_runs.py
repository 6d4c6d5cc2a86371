"""Judges the candidates of a reduction, whose arguments take values recorded from the input."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from triage.classifiers.kinds.runtime_error import run_failure
from triage.compiler.case import Case
from triage.compiler.flags import flag_name
from triage.compiler.loading import Loaded, load_whole, parse_printed
from triage.compiler.program import Program, entry_name, entry_names
from triage.compiler.runtime import Executable
from triage.dialects.bodies import count_endless_loops
from triage.numerics.comparison import Difference, are_equal, has_nan
from triage.numerics.tensors import Tensor, widened
from triage.numerics.verdict import RunVerdict
from triage.reducers.rewrites.tags import argument_tags, remove_tags
from triage.references.build import Build
from triage.references.high_precision import HighPrecision
from triage.references.other_builds import Unfused
from triage.references.reference import RecentCompiles, Reference, RunScope
from triage.symptoms.running.call_under_test import BuiltProgram, CallUnderTest
from triage.symptoms.running.candidate_inputs import candidate_inputs
from triage.symptoms.running.failed_runs import CannotRun, explain_failure
from triage.symptoms.running.report import RunReport, RunTrial
from triage.symptoms.running.runs import RunSymptom, trial_of
from triage.symptoms.running.user_inputs import UnfitData, fits
from triage.symptoms.symptom import Traits
from triage.system.process import Limits, Outcome

# How many choices of inputs a candidate gets, and how many if each takes many runs.
_FEEDS, _FLAKY_FEEDS = 8, 2
# A fault that came every time must do so this often. One that did not gets this many chances.
_STEADY_RUNS, FLAKY_RUNS = 3, 50
# A candidate is given this many times as long as the input took, since an edit can break a loop.
_TIMEOUT_FACTOR, _LEAST_SECONDS = 20, 5.0
_EVALUATION_SECONDS = 20.0
_NOT_RUN = Outcome(1, "", 0.0)


@dataclass(frozen=True, eq=False)
class _Tagged(Program):
    """The tags are kept from the compiler, for which they would set equal ops apart."""

    tags: Sequence[str] = ()


@dataclass(frozen=True)
class RecordedRuns(RunSymptom):
    """The fault of the `first` report shows again, and the side that was right stays right.

    `store` has the tensors that the tags in a candidate name. IR with no tags takes `inputs`.
    Once those are simplified, `synthetic` has the places of those with none of the user's data.
    """

    first: RunReport
    store: Mapping[str, Tensor]
    inputs: tuple[Tensor, ...] = ()
    synthetic: frozenset[int] | None = None
    recent: RecentCompiles = field(default_factory=RecentCompiles)

    @property
    def traits(self) -> Traits:
        return replace(super().traits, vouches_for_rewrites=True)

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> RunTrial:
        program = self.program_of(case)
        endless = count_endless_loops(self.first.program.module)
        if program is None or count_endless_loops(program.module) > endless:
            return RunTrial(_NOT_RUN, None, compiles=0)
        scope = self.scope_for(limits)
        tested = self.first.tested.like(case.flags, case.toolchain)
        trial, executable = tested.compile(program, scope)
        if executable is None:
            return RunTrial(trial.outcome, trial.failure, scope.compiles)
        return trial_of(self._examine(self.built(program, tested, executable, scope)), scope)

    def built(
        self, program: Program, tested: Build, executable: Executable, scope: RunScope
    ) -> BuiltProgram:
        reference = self.reference_for(tested)
        trusted = reference if isinstance(reference, Build) else tested
        seconds = max(scope.run_limits.seconds, _EVALUATION_SECONDS)
        exact = HighPrecision(trusted.flags, trusted.toolchain, seconds)
        return BuiltProgram(program, tested, executable, scope, exact)

    def program_of(self, case: Case) -> Program | None:
        is_generic = case.ir.path is None and case.ir.text().startswith('"')
        loaded = Loaded(parse_printed(case.ir.text())) if is_generic else load_whole(case)
        names = entry_names(loaded.module) if loaded else []
        name = self.first.program.name if self.first.program.name in names else None
        if loaded is None or (name is None and len(names) != 1):  # an edit has dropped it
            return None
        tagged = _Tagged(case, loaded.module, entry_name(loaded.module, name, ""), loaded.blobs)
        return replace(tagged, tags=argument_tags(tagged.function)).edited(remove_tags)

    def scope_for(self, limits: Limits) -> RunScope:
        outcome, seconds = self.first.outcome, limits.seconds
        if not outcome.exceeded:
            seconds = max(_TIMEOUT_FACTOR * outcome.seconds, _LEAST_SECONDS)
        elif self.first.reference:  # which has to finish in that time
            seconds = _LEAST_SECONDS
        return replace(
            super().scope_for(limits), run_limits=limits.within(seconds), recent=self.recent
        )

    def reference_for(self, tested: Build) -> Reference | None:
        """It loses the flags that the build under test has lost, so that both mean the same."""
        reference = self.first.reference
        if isinstance(reference, Unfused):
            return Unfused(tested)
        if not isinstance(reference, Build):
            return reference
        dropped = [flag for flag in self.first.tested.flags if flag not in tested.flags]
        shared = [flag_name(flag) for flag in dropped if flag in reference.flags]
        return replace(reference, flags=reference.flags.without(*shared))

    def _examine(self, built: BuiltProgram) -> RunReport:
        choices, is_exact = self._choices(built.program)
        report = None
        try:
            for inputs in choices:
                report = self.attempt(built, inputs, is_exact)
                if report.verdict.is_fault or report.outcome.exceeded:
                    break
        except UnfitData as error:
            program, tested = built.program, built.tested
            return RunReport(RunVerdict.UNDEFINED, str(error), program, tested, (), True, _NOT_RUN)
        assert report is not None
        return report

    def attempt(
        self, built: BuiltProgram, inputs: tuple[Tensor, ...], is_exact: bool = False
    ) -> RunReport:
        """Unless they are exactly as recorded, the inputs are doubted as generated ones are."""
        first, reference = self.first, self.reference_for(built.tested)
        if isinstance(reference, HighPrecision):
            reference = built.high_precision
        expects_nan = any(map(has_nan, first.expected))
        call = CallUnderTest(
            built,
            inputs,
            has_generated_inputs=first.has_generated_inputs or not (is_exact or expects_nan),
            tolerance=self.settings.tolerance,
            runs=1 if first.is_steady else FLAKY_RUNS,
            is_thorough=False,
        )
        if call.has_failed:
            report = self._of_failure(call, reference)
        elif first.verdict is RunVerdict.FAILS:
            return call.report(RunVerdict.AGREES, "it runs to the end")
        elif reference is None:
            return self._as_before(call)
        else:
            report = call.compare(reference, trusted=expects_nan)
            if report.verdict.is_fault and not self._is_wrong_alike(report.differences):
                return call.report(RunVerdict.UNDEFINED, "it is wrong in another way")
            if (
                report.verdict.is_fault
                and report.compared < report.total
                and first.compared == first.total
            ):
                return call.report(RunVerdict.UNDEFINED, "an edit has made part of it undefined")
        if report.verdict.is_fault and first.is_steady and not _repeats(report, built.executable):
            return call.report(RunVerdict.UNDEFINED, "the fault no longer comes every time")
        return report

    def _choices(self, program: Program) -> tuple[Iterable[tuple[Tensor, ...]], bool]:
        tags = program.tags if isinstance(program, _Tagged) else ()
        for inputs in () if any(tags) else (self.inputs, self.first.inputs):
            if fits(program, inputs):
                return [inputs], inputs is self.first.inputs or self.first.reference is None
        recorded = [self.store.get(tag) for tag in tags]
        if fits(program, recorded):
            return [tuple(tensor for tensor in recorded if tensor is not None)], True
        first_wrong = self.first.first_wrong
        wrong = first_wrong.difference if first_wrong else next(iter(self.first.differences), None)
        count = _FEEDS if self.first.is_steady else _FLAKY_FEEDS
        return itertools.islice(candidate_inputs(program, recorded, wrong), count), False

    def _of_failure(self, call: CallUnderTest, reference: Reference | None) -> RunReport:
        outcome = call.executions[-1].outcome
        failure = run_failure(outcome.output, outcome.status, outcome.exceeded)
        if self.failure is None or not self.failure.bug.matches(failure.bug):
            return call.report(RunVerdict.UNDEFINED, failure.message)
        try:
            report = explain_failure(call, [reference] if reference else [])
        except CannotRun as error:
            return call.report(RunVerdict.UNDEFINED, str(error))
        if reference and not report.reference:
            return call.report(RunVerdict.UNDEFINED, f"{reference.label} fails too")
        return report

    def _as_before(self, call: CallUnderTest) -> RunReport:
        """Expected outputs hold only for the program that they came with, which errs as it did."""
        first = self.first
        for execution in call.executions if call.inputs is first.inputs else ():
            results = execution.results or ()
            is_same = len(results) == len(first.expected) and all(
                are_equal([results[each.result]], [each.got]) for each in first.differences
            )
            if is_same or (not first.is_steady and first.shows_in(execution)):
                return replace(first, program=call.built.program, tested=call.built.tested)
        return call.report(RunVerdict.NO_REFERENCE, "there is nothing to compare with")

    def _is_wrong_alike(self, differences: Sequence[Difference]) -> bool:
        """A NaN and a wrong number seldom have one cause."""
        first_wrong = self.first.first_wrong
        known = [first_wrong.difference] if first_wrong else self.first.differences
        return not self.first.is_steady or bool(_error_kinds(known) & _error_kinds(differences))


def _error_kinds(differences: Sequence[Difference]) -> set[bool]:
    """For each wrong element, whether it is finite."""
    wrong = (widened(each.got)[each.wrong] for each in differences)
    return {bool(flag) for elements in wrong for flag in np.unique(np.isfinite(elements))} or {True}


def _repeats(report: RunReport, executable: Executable) -> bool:
    """A wrong number may change from run to run, so long as it stays wrong."""
    if report.outcome.exceeded:
        return True
    return all(report.shows_in(executable.run(report.inputs)) for _ in range(_STEADY_RUNS - 1))

"""Judges the candidates of a reduction, whose arguments take values recorded from the input.

Before the search, every value of the program is recorded on the reference, and tagged in the IR
with the digest of its tensor. When an edit turns a value into an argument, the tag moves with it.
So a candidate runs on the very numbers that its ops saw in the original, or on windows of them once
its shapes have shrunk. Each candidate is compared with the same reference as the original.
"""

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

# How many sets of inputs a candidate is tried on. A run is cheap beside the candidate's compile,
# but a flaky fault takes many runs for each set.
_INPUT_SETS = 8
_INPUT_SETS_IF_FLAKY = 2
# A fault that showed in every run of the input must show in this many runs of a candidate.
_STEADY_RUNS = 3
# A flaky fault gets this many runs in which to show.
FLAKY_RUNS = 50
# A candidate may run this many times as long as the input did, and for at least so many seconds.
# There is a limit because an edit can make a loop endless.
_TIMEOUT_FACTOR = 20
_MIN_TIMEOUT_SECONDS = 5.0
_MIN_EVALUATION_SECONDS = 20.0
_NOT_RUN = Outcome(1, "", 0.0)


@dataclass(frozen=True, eq=False)
class _TaggedProgram(Program):
    """A program whose arguments' tags have been taken out of its IR.

    The compiler must not see the tags, because they would stop it from merging equal ops.
    """

    tags: Sequence[str] = ()


@dataclass(frozen=True)
class RecordedRuns(RunSymptom):
    """Says whether a candidate shows the fault of the `first` report, and the reference does not.

    `store` maps each tag to its tensor. IR with no tags, such as the finished repro, runs on
    `inputs`. Once those have been simplified, `synthetic` has the positions of the ones that hold
    none of the user's data.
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
        return trial_of(self._try_input_sets(self.built(program, tested, executable, scope)), scope)

    def built(
        self, program: Program, tested: Build, executable: Executable, scope: RunScope
    ) -> BuiltProgram:
        """Pair a compiled candidate with its float64 reference."""
        reference = self.reference_for(tested)
        trusted = reference if isinstance(reference, Build) else tested
        seconds = max(scope.run_limits.seconds, _MIN_EVALUATION_SECONDS)
        exact = HighPrecision(trusted.flags, trusted.toolchain, seconds)
        return BuiltProgram(program, tested, executable, scope, exact)

    def program_of(self, case: Case) -> Program | None:
        """Load a candidate, or return `None` if it is invalid or has lost the function to run."""
        is_generic = case.ir.path is None and case.ir.text().startswith('"')
        loaded = Loaded(parse_printed(case.ir.text())) if is_generic else load_whole(case)
        names = entry_names(loaded.module) if loaded else []
        name = self.first.program.name if self.first.program.name in names else None
        if loaded is None or (name is None and len(names) != 1):  # an edit has dropped it
            return None
        tagged = _TaggedProgram(
            case, loaded.module, entry_name(loaded.module, name, ""), loaded.blobs
        )
        return replace(tagged, tags=argument_tags(tagged.function)).edited(remove_tags)

    def scope_for(self, limits: Limits) -> RunScope:
        outcome, seconds = self.first.outcome, limits.seconds
        if not outcome.exceeded:
            seconds = max(_TIMEOUT_FACTOR * outcome.seconds, _MIN_TIMEOUT_SECONDS)
        elif self.first.reference:  # which has to finish in that time
            seconds = _MIN_TIMEOUT_SECONDS
        return replace(
            super().scope_for(limits), run_limits=limits.within(seconds), recent=self.recent
        )

    def reference_for(self, tested: Build) -> Reference | None:
        """Return the first report's reference, adapted to a build that may have lost flags.

        A reference that is a build loses the same flags, so that the program means the same to
        both.
        """
        reference = self.first.reference
        if isinstance(reference, Unfused):
            return Unfused(tested)
        if not isinstance(reference, Build):
            return reference
        dropped = [flag for flag in self.first.tested.flags if flag not in tested.flags]
        shared = [flag_name(flag) for flag in dropped if flag in reference.flags]
        return replace(reference, flags=reference.flags.without(*shared))

    def _try_input_sets(self, built: BuiltProgram) -> RunReport:
        choices, is_as_recorded = self._input_sets(built.program)
        report = None
        try:
            for inputs in choices:
                report = self.attempt(built, inputs, is_as_recorded)
                if report.verdict.is_fault or report.outcome.exceeded:
                    break
        except UnfitData as error:
            program, tested = built.program, built.tested
            return RunReport(RunVerdict.UNDEFINED, str(error), program, tested, (), True, _NOT_RUN)
        assert report is not None
        return report

    def attempt(
        self, built: BuiltProgram, inputs: tuple[Tensor, ...], is_as_recorded: bool = False
    ) -> RunReport:
        """Run a candidate on one set of inputs, and report a fault only if it is like the first.

        Inputs that are not as they were recorded may be invalid, so they count as generated ones.
        """
        first, reference = self.first, self.reference_for(built.tested)
        if isinstance(reference, HighPrecision):
            reference = built.high_precision
        expects_nan = any(map(has_nan, first.expected))
        call = CallUnderTest(
            built,
            inputs,
            has_generated_inputs=first.has_generated_inputs or not (is_as_recorded or expects_nan),
            tolerance=self.settings.tolerance,
            runs=1 if first.is_steady else FLAKY_RUNS,
            is_thorough=False,
        )
        if call.has_failed:
            report = self._judge_failed_run(call, reference)
        elif first.verdict is RunVerdict.FAILS:
            return call.report(RunVerdict.AGREES, "it runs to the end")
        elif reference is None:
            return self._compare_with_first_results(call)
        else:
            report = call.compare(reference, trusted=expects_nan)
            if report.verdict.is_fault and not self._is_wrong_alike(report.differences):
                return call.report(RunVerdict.UNDEFINED, "it is wrong in another way")
            is_newly_undefined = report.compared < report.total and first.compared == first.total
            if report.verdict.is_fault and is_newly_undefined:
                return call.report(RunVerdict.UNDEFINED, "an edit has made part of it undefined")
        if (
            report.verdict.is_fault
            and first.is_steady
            and not _shows_every_time(report, built.executable)
        ):
            return call.report(RunVerdict.UNDEFINED, "the fault no longer comes every time")
        return report

    def _input_sets(self, program: Program) -> tuple[Iterable[tuple[Tensor, ...]], bool]:
        """Return the sets of inputs to try, and whether they are exactly as they were recorded."""
        tags = program.tags if isinstance(program, _TaggedProgram) else ()
        if not any(tags):
            for inputs in (self.inputs, self.first.inputs):
                if fits(program, inputs):
                    return [inputs], inputs is self.first.inputs or self.first.reference is None
        recorded = [self.store.get(tag) for tag in tags]
        if fits(program, recorded):
            return [tuple(tensor for tensor in recorded if tensor is not None)], True
        first_wrong = self.first.first_wrong
        wrong = first_wrong.difference if first_wrong else next(iter(self.first.differences), None)
        count = _INPUT_SETS if self.first.is_steady else _INPUT_SETS_IF_FLAKY
        return itertools.islice(candidate_inputs(program, recorded, wrong), count), False

    def _judge_failed_run(self, call: CallUnderTest, reference: Reference | None) -> RunReport:
        """Report a failed run as a fault if it is the same bug, and the reference does not fail."""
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

    def _compare_with_first_results(self, call: CallUnderTest) -> RunReport:
        """Judge without a reference: the fault shows if the wrong results are the same again.

        The user's expected outputs hold only for their own program and inputs.
        """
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
        """Say whether the errors resemble the first: NaN and wrong numbers seldom share a cause."""
        first_wrong = self.first.first_wrong
        known = [first_wrong.difference] if first_wrong else self.first.differences
        return not self.first.is_steady or bool(_error_kinds(known) & _error_kinds(differences))


def _error_kinds(differences: Sequence[Difference]) -> set[str]:
    """Say which kinds of wrong element there are: finite ones, or infinities and NaNs."""
    kinds = set()
    for each in differences:
        is_finite = np.isfinite(widened(each.got)[each.wrong])
        if is_finite.any():
            kinds.add("finite")
        if not is_finite.all():
            kinds.add("not finite")
    return kinds or {"finite"}


def _shows_every_time(report: RunReport, executable: Executable) -> bool:
    """Say whether further runs have the fault too. A wrong number may change if it stays wrong."""
    if report.outcome.exceeded:
        return True
    return all(report.shows_in(executable.run(report.inputs)) for _ in range(_STEADY_RUNS - 1))

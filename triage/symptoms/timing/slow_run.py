"""The program runs several times as long as it does when the good side compiles it."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Kind
from triage.classifiers.kinds.slow_run import slow_run
from triage.compiler.benchmark import CannotTime
from triage.compiler.case import Case
from triage.compiler.control import Control, GoodSide
from triage.compiler.dispatch_list import SourceIndex
from triage.compiler.program import Program, load_programs
from triage.compiler.trial import Trial, diagnose, run_trial
from triage.errors import Inconclusive, NothingToDo
from triage.numerics.verdict import RunVerdict
from triage.references.reference import RecentCompiles, RunScope
from triage.symptoms.running.call_under_test import CallUnderTest
from triage.symptoms.running.reference_choice import judge_call
from triage.symptoms.running.runs import Runs, report_of, trial_of
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.symptoms.timing import sides
from triage.symptoms.timing.comparison import Speed
from triage.symptoms.timing.losses import culprit_among, losses_of, profile_dispatches
from triage.symptoms.timing.report import Timing, TimingTrial, timing_of
from triage.symptoms.timing.sides import Compiled, Inputs
from triage.symptoms.timing.timed_build import between_timings, build_to_time
from triage.system.cancellation import Cancellation, OutOfTime
from triage.system.events import Status, emit
from triage.system.process import Limits

_OTHER_GOOD_SIDE = "name good flags or a good compiler with which it compiles and runs"


@dataclass(frozen=True)
class SlowRun(Symptom):
    """Both sides give the same results, and the case takes `ratio` times as long as the `good` one.

    A trial compiles both sides, runs each once to compare their results, and then times them. Until
    a failure is being followed, a slow trial also looks for the dispatch that lost the time.

    `good_seconds` is what the good side took when the failure was first seen. `recent` lets later
    trials share their compiles, as those of one good side do.
    """

    settings: RunSettings
    ratio: float
    good: GoodSide | Control
    good_seconds: float | None = None
    recent: RecentCompiles | None = field(default=None, compare=False)

    name = "slow-run"

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        sides.require_module(case)
        if self.failure is None and any(each.expected for each in self.settings.data.data_sets):
            checked = Runs(replace(self.settings, good=None)).observe(case, limits)
            if checked.failure or checked.doubt:
                return checked
        scope, trials = self.scope_for(limits), []
        for part in case.parts():
            programs = self.programs_in(part)
            if programs is None:
                return self._not_loaded(part, limits)
            for program in programs:
                trials.append(self._try(program, scope))
                if trials[-1].failure:
                    return replace(trials[-1], compiles=scope.compiles)
        return replace(max(trials, key=_how_notable), compiles=scope.compiles)

    def investigate(self, case: Case, limits: Limits) -> Trial:
        trial = self.observe(case, limits)
        has_compiled = trial.failure is None or timing_of(trial) or report_of(trial)
        return trial if has_compiled else diagnose(case, limits)

    def judge(self, trial: Trial) -> Verdict:
        timing = timing_of(trial)
        if timing is None or trial.doubt:
            return Verdict.OTHER
        if trial.failure:
            return Verdict.SAME
        # A flag or a release that slows down the good side too has not cured anything.
        if self.good_seconds and timing.comparison.seconds >= self.ratio * self.good_seconds:
            return Verdict.OTHER
        return Verdict.PASSES

    @property
    def traits(self) -> Traits:
        return Traits(
            uses_flags=False,
            runs_program=True,
            size_sensitive=True,
            waits_out_limit=True,
            cacheable=False,
        )

    def pinned_to(self, trial: Trial) -> "SlowRun":
        timing = timing_of(trial)
        if timing is None:
            return self
        data = replace(self.settings.data, function=timing.own.program.name)
        return replace(
            self,
            failure=trial.failure,
            settings=replace(self.settings, data=data),
            good_seconds=timing.comparison.good_seconds,
            recent=RecentCompiles(),
        )

    def stored_settings(self) -> dict[str, Any]:
        return {"ratio": self.ratio}

    def describe_absence(self, trial: Trial) -> str:
        timing = timing_of(trial)
        assert timing is not None  # no trial passes without one
        return f"is not {self.ratio:g} times as slow: {timing.describe()}"

    def absent(self, name: str) -> NothingToDo:
        if self.failure and self.failure.kind is not Kind.SLOW_RUN:
            return NothingToDo(
                f"{name} was not timed, because its run has a fault: {self.failure.message}",
                "leave out --slower to work on that fault",
            )
        return NothingToDo(
            f"{name} does not run {self.ratio:g} times as long as on the good side",
            "see both times with `triage check` and the same options",
        )

    def scope_for(self, limits: Limits) -> RunScope:
        settings, recent = self.settings, self.recent or RecentCompiles()
        return RunScope(limits, limits, settings.data, settings.runtime_flags, recent)

    def programs_in(self, case: Case) -> list[Program] | None:
        """The functions to time, or `None` if the IR cannot be loaded."""
        data = self.settings.data
        return load_programs(case, data.function, needs_one=bool(data.data_sets))

    def inputs_for(self, program: Program) -> tuple[Iterable[Inputs], bool]:
        """The sets of inputs to try in turn, and whether they are generated."""
        return sides.input_choices(program, self.settings)

    def explain_fault(self, call: CallUnderTest, good: Compiled) -> Trial:
        """Judge a call that failed, or whose results differ, as `--run` alone would."""
        report = judge_call(call, None, good.build)
        trial = trial_of(report, call.built.scope)
        if trial.failure or trial.doubt:
            return trial
        remedy = "give inputs on which both sides return the same results, with --input"
        return _undecided(call.built.program.case, trial, report.reason, remedy)

    def _try(self, program: Program, scope: RunScope) -> Trial:
        case = program.case
        tested = build_to_time(case, self.settings)
        builds = [tested, sides.good_build(tested, self.good, case)]
        own, good = sides.compile_each(builds, program, scope)
        if own.executable is None:
            return own.trial
        if good.executable is None:
            # Once a failure is followed, it is the search that has changed the flags or the IR.
            reason = "the good side fails" if self.failure else sides.why_unusable(good)
            return _undecided(case, own.trial, reason, _OTHER_GOOD_SIDE)
        with between_timings(tested):
            inputs = self.inputs_for(program)
            call = sides.first_call_that_returns(own, program, inputs, self.settings, scope)
            results = None if call.has_failed else sides.compare_results(call, good)
            if results is None or results.verdict is RunVerdict.DIFFERS:
                return self.explain_fault(call, good)
        if results.verdict is RunVerdict.NO_REFERENCE:
            reason = f"the good side could not be used: {results.reason}"
            return _undecided(case, own.trial, reason, _OTHER_GOOD_SIDE)
        if self.failure is None:  # otherwise a search shows its own progress
            emit(Status("time both sides"))
        timed = own.timed_on(call), good.timed_on(call)
        try:
            comparison = sides.compare_times(*timed, self.ratio)
        except CannotTime as error:
            return _undecided(case, own.trial, str(error), error.hint)
        caveat = "" if results.verdict.is_sound else results.reason
        timing = Timing(*timed, call.has_generated_inputs, comparison, caveat)
        if comparison.speed is Speed.SLOWER and self.failure is None:
            with contextlib.suppress(OutOfTime), Cancellation.current().until_the_deadline():
                timing = _with_culprit(timing, scope)
        trial = TimingTrial(own.trial.outcome, None, timing=timing)
        if comparison.speed is Speed.SLOWER:
            return replace(trial, failure=slow_run(timing.describe()))
        doubt = timing.doubt()
        return _undecided(case, trial, *doubt) if doubt else trial

    def _not_loaded(self, case: Case, limits: Limits) -> Trial:
        trial = run_trial(case, limits)
        if trial.failure:
            return trial
        return _undecided(case, trial, "the compiler cannot print it", "try `triage check` on it")


def _undecided(case: Case, trial: Trial, reason: str, remedy: str) -> Trial:
    doubt = Inconclusive(f"cannot tell whether {case.name} is slower: {reason}", remedy)
    return replace(trial, doubt=doubt)


def _how_notable(trial: Trial) -> tuple[bool, bool, float]:
    """Ranks the functions, if none is slower: one in doubt, one that is faster, then by change.

    The change is in seconds, since the ratio of a very short call says little.
    """
    timing = timing_of(trial)
    if timing is None:
        return trial.doubt is not None, False, 0.0
    times = timing.comparison
    return trial.doubt is not None, times.speed is Speed.FASTER, abs(times.lost_seconds)


def _with_culprit(timing: Timing, scope: RunScope) -> Timing:
    own = profile_dispatches(timing.own, timing.comparison.seconds, scope)
    good = own and profile_dispatches(timing.good, timing.comparison.good_seconds, scope)
    if own is None or good is None:
        return replace(timing, unlocated="the dispatches could not be timed one by one")
    losses = losses_of(own, good, SourceIndex.of(timing.own.program.case))
    if culprit := culprit_among(losses, timing.comparison.lost_seconds):
        return replace(timing, culprit=culprit)
    return replace(timing, unlocated="no dispatch accounts for a tenth of the loss")

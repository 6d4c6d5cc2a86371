"""`triage profile --run`: shows where the time of a call goes, dispatch by dispatch."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from triage.compiler.benchmark import calls_for
from triage.compiler.blame import MOST_OPS, SourceOp
from triage.compiler.case import Case
from triage.compiler.dispatch_list import SourceIndex
from triage.compiler.program import load_programs
from triage.compiler.trial import Trial, diagnose
from triage.errors import Inconclusive, TriageError
from triage.numerics.verdict import RunVerdict
from triage.references.reference import RunScope
from triage.symptoms.running.reference_choice import judge_call
from triage.symptoms.running.runs import trial_of
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.timing import sides
from triage.symptoms.timing.losses import DispatchProfile, Loss, losses_of, profile_dispatches
from triage.symptoms.timing.report import call_json
from triage.symptoms.timing.timed_build import TimedBuild, build_to_time
from triage.system.process import Limits
from triage.system.timing_lock import timing_lock

# With no threshold to decide on, each side is timed in this many processes.
_ROUNDS = 5


@dataclass(frozen=True)
class Row:
    """One kernel of the build under test. `partners` are the good side's kernels for its ops."""

    name: str
    seconds: float
    source: tuple[SourceOp, ...]
    good_seconds: float | None = None
    partners: tuple[str, ...] = ()

    @property
    def lost_seconds(self) -> float:
        return self.seconds - (self.good_seconds or 0.0)

    def to_json(self) -> dict[str, Any]:
        row = {"name": self.name, "seconds": round(self.seconds, 9)}
        if self.good_seconds is not None:
            row.update(good_seconds=round(self.good_seconds, 9), good_names=list(self.partners))
        return {**row, "source": [op.to_json() for op in self.source]}


@dataclass(frozen=True)
class RunProfile:
    """The time of a call, and its `rows` with the slowest first.

    With a good side, `losses` pairs the kernels of the two, with the largest loss first. `caveat`
    says why their results could not be compared in full.
    """

    side: TimedBuild
    has_generated_inputs: bool
    seconds: float
    rows: list[Row]
    good_seconds: float | None = None
    losses: tuple[Loss, ...] = ()
    caveat: str = ""

    def to_json(self) -> dict[str, Any]:
        document = {
            "failure": None,
            "seconds": round(self.seconds, 9),
            **call_json(self.side, self.has_generated_inputs),
            "dispatches": [row.to_json() for row in self.rows],
        }
        if self.good_seconds is not None:
            document["good_seconds"] = round(self.good_seconds, 9)
            document["caveat"] = self.caveat or None
            document["losses"] = [loss.to_json() for loss in self.losses]
        return document


def profile_run(case: Case, settings: RunSettings, limits: Limits) -> RunProfile | Trial:
    """Time the case's function. If it fails or gives a wrong result, return that trial instead."""
    sides.require_module(case)
    if len(case.parts()) > 1:
        raise TriageError(f"{case.name} holds several programs", "profile one of them at a time")
    programs = load_programs(case, settings.data.function, needs_one=True)
    if programs is None:
        return diagnose(case, limits)
    (program,) = programs
    scope = RunScope(limits, limits, settings.data, settings.runtime_flags)
    builds = [build_to_time(case, settings)]
    if settings.good:
        builds.append(sides.good_build(builds[0], settings.good, case))
    own, *others = sides.compile_each(builds, program, scope)
    good = next(iter(others), None)
    if own.executable is None:
        return diagnose(case, limits)
    if good and good.executable is None:
        raise _cannot_profile(case, sides.why_unusable(good), "name another good side, or none")
    inputs = sides.input_choices(program, settings)
    call = sides.first_call_that_returns(own, program, inputs, settings, scope)
    results = sides.compare_results(call, good) if good and not call.has_failed else None
    if call.has_failed or (results and results.verdict is RunVerdict.DIFFERS):
        report = judge_call(call, None, good.build if good else None)
        trial = trial_of(report, scope)
        if trial.failure is None:
            raise _cannot_profile(case, report.reason, report.remedy or "give inputs with --input")
        return trial
    if results and results.verdict is RunVerdict.NO_REFERENCE:
        reason = f"the good side could not be used: {results.reason}"
        raise _cannot_profile(case, reason, "name another good side, or none")
    timed = [each.timed_on(call) for each in (own, *others)]
    seconds = _whole_times(timed)
    profiles = [_dispatches_of(s, whole, scope) for s, whole in zip(timed, seconds, strict=True)]
    index = SourceIndex.of(case)
    found = RunProfile(timed[0], call.has_generated_inputs, seconds[0], _rows(profiles[0], index))
    if results is None:
        return found
    losses = losses_of(profiles[0], profiles[1], index)
    return replace(
        found,
        rows=[_with_partners(row, losses) for row in found.rows],
        good_seconds=seconds[1],
        losses=tuple(losses),
        caveat="" if results.verdict.is_sound else results.reason,
    )


def _cannot_profile(case: Case, reason: str, remedy: str) -> Inconclusive:
    return Inconclusive(f"cannot profile {case.name}: {reason}", remedy)


def _whole_times(timed: list[TimedBuild]) -> list[float]:
    """The least time of a call on each side. The sides take turns."""
    with ExitStack() as stack, timing_lock():
        timers = [stack.enter_context(side.timer()) for side in timed]
        calls = calls_for(max(timer.least_seconds(1) for timer in timers))
        rounds = [[timer.least_seconds(calls) for timer in timers] for _ in range(_ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _dispatches_of(side: TimedBuild, whole: float, scope: RunScope) -> DispatchProfile:
    profile = profile_dispatches(side, whole, scope)
    if profile is None:
        raise _cannot_profile(
            side.program.case,
            f"the dispatches of {side.build.label} could not be timed one by one",
            "give the whole program, not a dump of a late phase, and use the default HAL",
        )
    return profile


def _rows(profile: DispatchProfile, index: SourceIndex) -> list[Row]:
    places = defaultdict(list)
    for dispatch in profile.dispatches:
        places[dispatch.name].append(dispatch)
    return [
        Row(name, seconds, tuple(index.source_of(places[name])[:MOST_OPS]))
        for name, seconds in profile.seconds_of(profile.dispatches).items()
    ]


def _with_partners(row: Row, losses: list[Loss]) -> Row:
    """Add the good side's time. Kernels that share a partner divide its time by their own."""
    good_seconds = 0.0
    partners: list[str] = []
    for loss in losses:
        if row.name in loss.own:
            share = loss.own[row.name] / loss.seconds if loss.seconds else 1 / len(loss.own)
            good_seconds += share * loss.good_seconds
            partners += loss.good
    return replace(row, good_seconds=good_seconds, partners=tuple(dict.fromkeys(partners)))

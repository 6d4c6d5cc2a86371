"""`triage profile`: shows where the time of a compile goes, and which passes make its IR grow."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, classify
from triage.compiler.case import Case, run_case
from triage.compiler.dispatches import dumped_dispatches
from triage.compiler.phases import (
    DUMP_PHASES,
    DUMP_SOURCES,
    PHASES,
    failing_phase,
    finished_phases,
    has_dispatches,
)
from triage.compiler.timeline import Sizes, Step, Timeline
from triage.compiler.trial import NO_THREADS, Trial, stuck_in, tell_input_from_bug
from triage.system.events import Status, emit
from triage.system.pool import local_pool
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

_TRANSLATED_PHASE = "executable-targets"
_CODEGEN_PHASES = PHASES[PHASES.index("executable-configurations") : PHASES.index("vm")]
# Printing all IR is slow. It gets as long as the compile has taken so far, or this long.
_MIN_PRINTING_SECONDS = 1.0
_MAX_GROWTH_ROWS = 5
# If code generation takes more than this share of the time, growth is measured in the slowest
# dispatch. The share is below a half because it is taken before LLVM has run.
_CODEGEN_SHARE = 1 / 3


@dataclass(frozen=True)
class Profile:
    """The seconds that a single-threaded compile spent in each phase, pass and dispatch.

    `growth` lists the passes that added the most lines, within the dispatch or program that `grown`
    names. A compile that failed or was stopped has a `failure`, and its times up to there.
    """

    trial: Trial
    phases: Mapping[str, float]
    passes: Mapping[str, float]
    dispatches: Mapping[str, float]
    grown: str
    growth: list[Step]

    @property
    def failure(self) -> Failure | None:
        return self.trial.failure

    @property
    def seconds(self) -> float:
        return self.trial.outcome.seconds

    def to_json(self) -> dict[str, Any]:
        tables = {"phases": self.phases, "passes": self.passes, "dispatches": self.dispatches}
        return {
            "failure": self.failure and self.failure.to_json(),
            "seconds": round(self.seconds, 3),
            **{
                title: [{"name": name, "seconds": round(s, 4)} for name, s in slowest_first(table)]
                for title, table in tables.items()
            },
            "grown": self.grown,
            "growth": [
                {"name": step.pass_name, "lines_before": step.before, "lines_after": step.after}
                for step in self.growth
            ],
        }


def slowest_first(seconds: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(seconds.items(), key=lambda item: -item[1])


def profile(case: Case, limits: Limits) -> Profile:
    """Time one compile, and measure how its IR grows in a second one.

    Printing IR would distort the times, so the growth needs a compile of its own. That one starts
    as soon as the timed compile has shown where most of the time goes, and runs beside its
    remainder. If the time goes into code generation, it compiles only the slowest dispatch.
    Otherwise it compiles the program up to the `stream` phase.
    """
    timeline, began = Timeline(), time.time()
    has_phases = case.tool == "iree-compile"
    timed = Timeline.of(case).adding(NO_THREADS)
    if has_phases:
        timed = timed.adding(DUMP_PHASES)
    with scratch_dir() as folder, scratch_dir() as sources, local_pool(2) as pool:

        def run_timed() -> tuple[Outcome, float]:
            outcome = run_case(timed, limits, folder, timeline.feed)
            timeline.charge()
            return outcome, time.time()

        timing = pool.submit(run_timed)
        dumping = pool.submit(_dispatches_of, case, limits, sources)
        _show_progress(timing, timeline, folder)
        so_far = _phase_times(case, folder, began, time.time())
        codegen_seconds = sum(so_far.get(phase, 0) for phase in _CODEGEN_PHASES)
        in_codegen = codegen_seconds > sum(so_far.values()) * _CODEGEN_SHARE
        grown, part = "the program", case
        if in_codegen and (dispatches := slowest_first(_dispatch_times(timeline))):
            slowest, _ = dispatches[0]
            for dispatch in dumping.result():
                if dispatch.name.endswith(slowest):
                    grown, part = slowest, dispatch
                    break
        seconds = max(time.time() - began, _MIN_PRINTING_SECONDS)
        growing = pool.submit(_growth, part, in_codegen, limits.within(seconds))
        _show_progress(timing, timeline, None)
        outcome, ended = timing.result()
        emit(Status("follow the size of the IR"))
        growth = growing.result()
        phases = _phase_times(case, folder, began, ended) if has_phases else {}
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    if failure and outcome.exceeded:  # the table says where the time went
        failure = replace(failure, pass_name=None, frames=())
    trial = tell_input_from_bug(case, Trial(replace(outcome, seconds=ended - began), failure))
    if outcome.exceeded == "time":  # `reduce` accepts a timeout only if the compile is stuck
        trial = replace(trial, is_moving=stuck_in(case, limits) is None)
    return Profile(trial, phases, timeline.passes, _dispatch_times(timeline), grown, growth)


def _show_progress(timing: Future[Any], timeline: Timeline, folder: Path | None) -> None:
    """Show the running pass until the timed compile ends.

    With a `folder` of phase dumps, return earlier: once only LLVM and the host code are left.
    """
    while not wait([timing], timeout=0.1).done:
        emit(Status("time the compile", tuple(timeline.running[-1:])))
        if folder and _TRANSLATED_PHASE in finished_phases(folder):
            return


def _dispatch_times(timeline: Timeline) -> dict[str, float]:
    times = dict(timeline.executables)  # a copy, since the timed compile may still add to it
    return {name: seconds for name, seconds in times.items() if name in timeline.translated}


def _dispatches_of(case: Case, limits: Limits, folder: Path) -> list[Case]:
    """Dump the program's dispatches into `folder`, and return a case for each."""
    if has_dispatches(case):
        run_case(case.adding(*DUMP_SOURCES, NO_THREADS), limits, folder)
    return dumped_dispatches(case, folder)


def _phase_times(case: Case, folder: Path, began: float, now: float) -> dict[str, float]:
    """Time the phases by the modification times of the dumps that end each of them."""
    ends = {phase: dump.stat().st_mtime for phase, dump in finished_phases(folder).items()}
    ends[failing_phase(case.flags, folder)] = now
    times, start = {}, began
    for phase, end in ends.items():
        times[phase] = max(end - start, 0)
        start = end
    return times


def _growth(case: Case, in_codegen: bool, limits: Limits) -> list[Step]:
    """Find the passes that add the most lines, each with its largest step."""
    sizes = Sizes()
    if case.tool == "iree-compile" and case.flags.value("compile-to") is None:
        case = case.adding(f"--compile-to={_TRANSLATED_PHASE if in_codegen else 'stream'}")
    run_case(Sizes.of(case), limits, watch=sizes.feed)
    largest: dict[str, Step] = {}
    for step in sorted(sizes.steps(), key=lambda step: step.before - step.after):
        if step.after > step.before:
            largest.setdefault(step.pass_name, step)
    return list(largest.values())[:_MAX_GROWTH_ROWS]

"""Where the time of one compile goes, and which passes make its IR grow."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, classify
from triage.compiler.case import Case, run_case
from triage.compiler.phases import (
    DUMP_PHASES,
    DUMP_SOURCES,
    PHASES,
    dumped_dispatches,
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

_TRANSLATED = "executable-targets"
_CODEGEN = PHASES[PHASES.index("executable-configurations") : PHASES.index("vm")]
# Printing all IR is slow. It gets as long as the compile has taken so far, or this long.
_LEAST_PRINTING_SECONDS = 1.0
_MOST_GROWTH = 5


@dataclass(frozen=True)
class Profile:
    """Times are those of one thread, in seconds. `growth` is within the IR that `grown` names.

    A compile that failed or was stopped has a `failure`, and its times up to there.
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
    """One compile is timed. Beside it, the part that was slowest is compiled again for its IR."""
    timeline, began = Timeline(), time.time()
    has_phases = case.tool == "iree-compile"
    timed = Timeline.of(case).adding(NO_THREADS, *[DUMP_PHASES] * has_phases)
    with scratch_dir() as folder, scratch_dir() as sources, local_pool(2) as pool:

        def run_timed() -> tuple[Outcome, float]:
            outcome = run_case(timed, limits, folder, timeline.feed)
            timeline.charge()
            return outcome, time.time()

        timing = pool.submit(run_timed)
        dumping = pool.submit(_dispatches_of, case, limits, sources)
        _show_until(timing, timeline, folder)
        so_far = _phases(case, folder, began, time.time())
        in_codegen = sum(so_far.get(phase, 0) for phase in _CODEGEN) > sum(so_far.values()) / 3
        dispatches = slowest_first(_dispatch_times(timeline)) if in_codegen else []
        slowest = [name for name, _ in dispatches[:1]]
        named = (d for name in slowest for d in dumping.result() if d.name.endswith(name))
        part = next(named, case)
        seconds = max(time.time() - began, _LEAST_PRINTING_SECONDS)
        growing = pool.submit(_growth, part, in_codegen, limits.within(seconds))
        _show_until(timing, timeline, None)
        outcome, ended = timing.result()
        emit(Status("follow the size of the IR"))
        growth = growing.result()
        phases = _phases(case, folder, began, ended) if has_phases else {}
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    if failure and outcome.exceeded:  # the table says where the time went
        failure = replace(failure, pass_name=None, frames=())
    trial = tell_input_from_bug(case, Trial(replace(outcome, seconds=ended - began), failure))
    if outcome.exceeded == "time":  # `reduce` asks the same, and takes only one that is stuck
        trial = replace(trial, is_moving=stuck_in(case, limits) is None)
    grown = slowest[0] if part is not case else "the program"
    return Profile(trial, phases, timeline.passes, _dispatch_times(timeline), grown, growth)


def _show_until(timing: Future[Any], timeline: Timeline, folder: Path | None) -> None:
    """Until the compile ends, or `folder` shows that all that is left is LLVM and the host code."""
    while not wait([timing], timeout=0.1).done:
        emit(Status("time the compile", tuple(timeline.running[-1:])))
        if folder and _TRANSLATED in finished_phases(folder):
            return


def _dispatch_times(timeline: Timeline) -> dict[str, float]:
    return {
        name: s for name, s in dict(timeline.executables).items() if name in timeline.translated
    }


def _dispatches_of(case: Case, limits: Limits, folder: Path) -> list[Case]:
    if has_dispatches(case):
        run_case(case.adding(*DUMP_SOURCES, NO_THREADS), limits, folder)
    return dumped_dispatches(case, folder)


def _phases(case: Case, folder: Path, began: float, now: float) -> dict[str, float]:
    """The compiler writes a file as each phase ends."""
    ends = {phase: dump.stat().st_mtime for phase, dump in finished_phases(folder).items()}
    ends[failing_phase(case.flags, folder)] = now
    starts = [began, *ends.values()]
    return {
        name: max(end - start, 0) for (name, end), start in zip(ends.items(), starts, strict=False)
    }


def _growth(case: Case, in_codegen: bool, limits: Limits) -> list[Step]:
    """The passes that add the most lines, each with its largest step."""
    sizes = Sizes()
    if case.tool == "iree-compile" and case.flags.value("compile-to") is None:
        case = case.adding(f"--compile-to={_TRANSLATED if in_codegen else 'stream'}")
    run_case(Sizes.of(case), limits, watch=sizes.feed)
    largest: dict[str, Step] = {}
    for step in sorted(sizes.steps(), key=lambda step: step.before - step.after):
        if step.after > step.before:
            largest.setdefault(step.pass_name, step)
    return list(largest.values())[:_MOST_GROWTH]

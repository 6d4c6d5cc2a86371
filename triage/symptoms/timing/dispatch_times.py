"""Times each dispatch of one build, by the time that repeating it adds to a whole call."""

import math
import time
from dataclasses import dataclass, replace

from triage.compiler.benchmark import CannotTime, Timer, calls_for
from triage.compiler.repeating import NO_DISPATCH, Configured, compile_repeating, repeat_flags
from triage.references.reference import RunScope
from triage.symptoms.timing.timed_build import TimedBuild, between_timings
from triage.system.events import Status, emit
from triage.system.timing_lock import timing_lock

# A dispatch is repeated until it adds about twice the call's own time, which then makes the noise
# of that time a small part of the difference. The most repeats bound the cost of a wrong guess.
_ADDED_CALLS = 2
_FEWEST_REPEATS, _MOST_REPEATS = 2, 64
# The first sweep over the dispatches only finds out how often to repeat each. No further sweep
# starts after this long, so that a large model gets a rougher answer instead of a late one.
_SWEEPS = 4
_MOST_SECONDS = 30.0


def time_dispatches(
    side: TimedBuild, configured: Configured, scope: RunScope
) -> dict[str, float] | None:
    """The seconds that one call spends in each dispatch, or `None` if they cannot be measured."""
    if not configured.calls:
        return {}
    emit(Status("compile for timing"))
    scope.compiles += 1
    with between_timings(side.build):
        module = compile_repeating(configured, side.program.name, scope.limits)
    if module is None:
        return None
    repeating = replace(side, executable=side.executable.with_module(module))
    try:
        with repeating.timer() as timer, timing_lock():
            seconds = _Sweeps(timer, len(configured.calls)).run()
    except CannotTime:
        return None
    return dict(zip(configured.calls, seconds, strict=True))


@dataclass
class _Sweeps:
    """Goes over the dispatches several times. `whole` is the least time of a call as it is."""

    timer: Timer
    count: int
    whole: float = math.inf

    def run(self) -> list[float]:
        began = time.monotonic()
        self.whole = self.timer.least_seconds(1, repeat_flags(NO_DISPATCH, 0))
        repeats = [_FEWEST_REPEATS] * self.count
        totals = self._sweep(repeats, [0.0] * self.count)
        for done in range(1, _SWEEPS):
            if time.monotonic() - began > _MOST_SECONDS:
                break
            known = self._seconds(totals, repeats)
            if done == 1:
                repeats, totals = list(map(self._repeats_for, known)), [math.inf] * self.count
            totals = list(map(min, totals, self._sweep(repeats, known)))
        return self._seconds(totals, repeats)

    def _sweep(self, repeats: list[int], known: list[float]) -> list[float]:
        """Time a call with each dispatch repeated, and plain calls before and after those."""
        self._time_whole()
        totals = []
        for at in range(self.count):
            emit(Status("time each dispatch", done=at, total=self.count))
            calls = calls_for(self.whole + repeats[at] * known[at])
            totals.append(self.timer.least_seconds(calls, repeat_flags(at, repeats[at])))
        self._time_whole()
        # Each of those calls did all that a plain one does.
        self.whole = min(self.whole, *totals)
        return totals

    def _time_whole(self) -> None:
        plain = repeat_flags(NO_DISPATCH, 0)
        self.whole = min(self.whole, self.timer.least_seconds(calls_for(self.whole), plain))

    def _seconds(self, totals: list[float], repeats: list[int]) -> list[float]:
        return [(total - self.whole) / count for total, count in zip(totals, repeats, strict=True)]

    def _repeats_for(self, seconds: float) -> int:
        wanted = _ADDED_CALLS * self.whole / seconds if seconds else _MOST_REPEATS
        return max(_FEWEST_REPEATS, min(math.ceil(wanted), _MOST_REPEATS))

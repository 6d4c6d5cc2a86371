"""Sets the dispatches of two builds against each other, to find where the time was lost.

`compiler/dispatch_pairs.py` says which dispatches do the work of the same ops. Their times are
summed on each side, because one build may use three dispatches where the other uses one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from triage.compiler.blame import MOST_OPS, SourceOp, origin_of
from triage.compiler.codegen_choices import Choices, choices_in
from triage.compiler.dispatch_list import Dispatch, SourceIndex, list_dispatches
from triage.compiler.dispatch_pairs import pair_dispatches
from triage.compiler.flags import NO_FLAGS
from triage.compiler.repeating import Configured, configure
from triage.references.reference import RunScope
from triage.symptoms.timing.dispatch_times import time_dispatches
from triage.symptoms.timing.timed_build import TimedBuild, between_timings
from triage.system.events import Status, emit

# A dispatch is blamed only for at least this share of the whole loss. Less is within the noise of
# timing a dispatch, and would not explain the loss either.
_MIN_SHARE_OF_LOSS = 0.1


@dataclass(frozen=True)
class DispatchProfile:
    """One build's dispatches in the program's order, and the time and choices of each kernel."""

    dispatches: tuple[Dispatch, ...]
    seconds: Mapping[str, float]
    choices: Mapping[str, Choices]

    def seconds_of(self, dispatches: Sequence[Dispatch]) -> dict[str, float]:
        """Their time by kernel, slowest first. The places that share a kernel get equal parts."""
        places = Counter(each.name for each in self.dispatches)
        times = {
            name: self.seconds[name] * count / places[name]
            for name, count in Counter(each.name for each in dispatches).items()
        }
        return dict(sorted(times.items(), key=lambda item: -item[1]))

    def choices_for(self, names: Mapping[str, float]) -> tuple[Choices, ...]:
        return tuple(self.choices[name] for name in names if name in self.choices)


@dataclass(frozen=True)
class Loss:
    """The kernels with which the two builds do one job, each with its seconds, slowest first.

    A program may do that job at several `places`, as each layer of a model does. Each place has its
    source ops.
    """

    own: Mapping[str, float]
    good: Mapping[str, float]
    places: tuple[tuple[SourceOp, ...], ...]
    choices: tuple[Choices, ...] = ()
    good_choices: tuple[Choices, ...] = ()

    @property
    def name(self) -> str:
        return next(iter(self.own or self.good))

    @property
    def seconds(self) -> float:
        return sum(self.own.values())

    @property
    def good_seconds(self) -> float:
        return sum(self.good.values())

    @property
    def lost_seconds(self) -> float:
        return self.seconds - self.good_seconds

    @property
    def source(self) -> list[SourceOp]:
        return list(dict.fromkeys(op for place in self.places for op in place))[:MOST_OPS]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "seconds": round(self.seconds, 9),
            "good_seconds": round(self.good_seconds, 9),
            "source": [op.to_json() for op in self.source],
            "choices": [each.to_json() for each in self.choices],
            "good_choices": [each.to_json() for each in self.good_choices],
        }


def configure_side(side: TimedBuild, scope: RunScope) -> Configured | None:
    """Compile the side's program as far as the choices for its dispatches."""
    build, program = side.build, side.program
    case = replace(program.case, flags=build.flags, toolchain=build.toolchain, shortcuts=NO_FLAGS)
    scope.compiles += 1
    with between_timings(build):
        return configure(case, program.name, scope.limits)


def profile_dispatches(side: TimedBuild, whole: float, scope: RunScope) -> DispatchProfile | None:
    """List and time the dispatches of a call that takes `whole` seconds, if the build allows it."""
    emit(Status("list the dispatches"))
    configured = configure_side(side, scope)
    seconds = None if configured is None else time_dispatches(side, configured, scope)
    if configured is None or seconds is None:
        return None
    # The parts cannot take longer than the whole. They seem to if the longer calls were disturbed
    # more, or if the device overlaps dispatches that the repeats keep apart.
    scale = whole / max(sum(seconds.values()), whole)
    seconds = {name: scale * each for name, each in seconds.items()}
    scope.compiles += 1
    with between_timings(side.build):
        listed = list_dispatches(configured.case, scope.limits) or ()
    # The list covers every function, and knows what is fused. The calls are this function's alone.
    known = {(each.name, each.root): each for each in listed if not each.in_initializer}
    dispatches = []
    for name, calls in configured.calls.items():
        for root in (origin_of(call.location, configured.case) for call in calls):
            dispatches.append(known.get((name, root)) or Dispatch(name, name, root))
    return DispatchProfile(tuple(dispatches), seconds, choices_in(configured))


def losses_of(own: DispatchProfile, good: DispatchProfile, index: SourceIndex) -> list[Loss]:
    """Pair the dispatches, and list the jobs with the largest loss first."""
    jobs: dict[object, list[tuple[tuple[Dispatch, ...], tuple[Dispatch, ...]]]] = {}
    for partners in pair_dispatches(good.dispatches, own.dispatches):
        sides = partners.after, partners.before
        kernels = tuple(frozenset(each.name for each in side) for side in sides)
        jobs.setdefault(kernels, []).append(sides)
    losses = []
    for places in jobs.values():
        ours = own.seconds_of([each for after, _ in places for each in after])
        theirs = good.seconds_of([each for _, before in places for each in before])
        sources = tuple(tuple(index.source_of(after or before)) for after, before in places)
        losses.append(Loss(ours, theirs, sources, own.choices_for(ours), good.choices_for(theirs)))
    return sorted(losses, key=lambda loss: -loss.lost_seconds)


def culprit_among(losses: Sequence[Loss], lost_seconds: float) -> Loss | None:
    """The job that explains most of what the whole call lost, if the evidence singles one out."""
    # A kernel that seems to be new may only have a partner that was not recognised.
    unpaired = sum(loss.good_seconds for loss in losses if not loss.own)

    def surely_lost(loss: Loss) -> float:
        return loss.lost_seconds - (0 if loss.good else unpaired)

    worst = max(losses, key=surely_lost, default=None)
    return worst if worst and surely_lost(worst) >= _MIN_SHARE_OF_LOSS * lost_seconds else None

"""Reduces one state to a fixed point, and keeps the best so far safe."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from triage.commands.reduce.checkpoint import Checkpoint
from triage.commands.reduce.flags import drop_flags
from triage.commands.reduce.flakiness import (
    Flakiness,
    is_steady,
    measure,
    plain_case,
    with_confirmations,
)
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.search.driver import Search
from triage.commands.reduce.search.policy import Policy
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.loading import run_pass
from triage.reducers import CUTTING_REDUCERS, REDUCERS
from triage.reducers.edit import Context, Reducer
from triage.system.events import Note, emit


@dataclass
class Shrinker:
    """`states` has the latest version of each stage, whenever the run is stopped."""

    oracle: Oracle
    jobs: int
    progress: Progress
    checkpoint: Checkpoint
    flakiness: Flakiness | None = None
    states: dict[str, ReductionState] = field(default_factory=dict)
    history: list[tuple[float, int, int]] = field(default_factory=list)

    @property
    def smallest(self) -> ReductionState:
        """Of equals, the program: it survives a change of compiler version."""
        return min(self.states.values(), key=lambda s: (s.best.ops, s.stage != "program"))

    def offer(self, state: ReductionState) -> None:
        """Record a state that is known to reproduce."""
        self.states[state.stage] = state
        best = self.smallest.best
        self.progress.ops = best.ops
        if not self.history or self.history[-1][1:] != (best.ops, len(best.text)):
            self.history.append((round(self.progress.seconds, 2), best.ops, len(best.text)))
        self.checkpoint.save(self.states.values(), self.smallest)

    def shrink(self, state: ReductionState) -> ReductionState:
        self.progress.begin(f"reduce the {state.stage}")
        oracle = self.oracle.with_pass(state.pass_name)
        state = self._resumed(state, oracle)
        self.offer(state)
        while True:
            state = search(state, oracle, self.jobs, self.progress, REDUCERS, self.offer)
            state = drop_flags(state, oracle, self.jobs)
            self.offer(state)
            if is_steady(state, oracle, self.jobs):
                return state
            emit(Note("unsteady", "the result does not fail every time"))
            state, oracle = with_confirmations(state, oracle, self.jobs) or self._flaky(state)
            self.offer(state)

    def recall(self, start: ReductionState) -> None:
        """After an early stop, take up what an earlier run reached, although it is unchecked."""
        for stage in self.checkpoint.stages():
            saved = self._saved(replace(self.states.get(stage, start), stage=stage))
            if saved and (not self.states or saved.best.ops < self.smallest.best.ops):
                self.offer(saved)

    def _flaky(self, state: ReductionState) -> tuple[ReductionState, Oracle]:
        """The failure was flaky all along, and the first few compiles hid that."""
        self.flakiness = measure(plain_case(state, state.best.text), self.oracle, self.jobs)
        self.oracle = replace(self.oracle, rate=self.flakiness.rate)
        return state, self.oracle.with_pass(state.pass_name)

    def narrow(self, state: ReductionState) -> ReductionState:
        """Only cut ops away, which is enough to learn where in the input the failure is."""
        self.progress.begin(f"narrow the {state.stage}")
        oracle = self.oracle.with_pass(state.pass_name)
        state = self._resumed(state, oracle)
        self.offer(state)
        return search(state, oracle, self.jobs, self.progress, CUTTING_REDUCERS, self.offer)

    def _saved(self, state: ReductionState) -> ReductionState | None:
        saved = None if state.blobs else self.checkpoint.saved(state.stage)
        if saved is None:
            return None
        advanced = state.advanced_to(Candidate(saved[0]))
        return replace(advanced, case=replace(state.case, flags=saved[1]))

    def _resumed(self, state: ReductionState, oracle: Oracle) -> ReductionState:
        saved = self._saved(state)
        if saved and saved.best.size < state.best.size and (checked := probe(saved, oracle)):
            emit(Note("resuming", f"the {state.stage}, at {checked.best.ops} ops"))
            return checked
        return state


def search(
    state: ReductionState,
    oracle: Oracle,
    jobs: int,
    progress: Progress,
    reducers: Sequence[Reducer],
    on_progress: Callable[[ReductionState], None],
) -> ReductionState:
    latest = state

    def on_accept(candidate: Candidate) -> None:
        nonlocal latest
        latest = latest.advanced_to(candidate)
        on_progress(latest)

    def judge(candidate: Candidate) -> bool:
        return state.is_accepted(candidate.text, oracle)

    traits = oracle.traits
    context = Context(state.focus, traits.size_sensitive, traits.waits_out_limit, traits.vague)
    policy = Policy(reducers, context, functools.partial(run_pass, state.case, oracle.limits))
    Search(policy, judge, jobs, progress).run(state.best, on_accept)
    return latest

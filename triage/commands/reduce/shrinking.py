"""Reduces a piece of IR without leaving the user's bug, and keeps the best so far safe."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS, STOPPED_KINDS
from triage.commands.reduce.checkpoint import Checkpoint
from triage.commands.reduce.flags import drop_flags, guess_flags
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
from triage.commands.reduce.search.policy import Policy, SearchMemory, Step
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.loading import run_pass
from triage.dialects import is_computation
from triage.ir.model import Module
from triage.reducers import CUTTING_REDUCERS, FAITHFUL_REDUCERS, REDUCERS
from triage.reducers.edit import Context, Reducer
from triage.symptoms.symptom import Traits, Verdict
from triage.system.events import note
from triage.system.pool import local_pool

# IR with fewer ops is cheap enough to compile whole, again and again. Larger IR is sliced first.
SMALL_PROGRAM_OPS = 500


@dataclass
class Shrinker:
    """Runs the searches for one bundle, and keeps their best results.

    A stage is one form of the failing IR: the program, a dispatch, or the program at a later phase.
    `states` always has the latest version of each stage, so a bundle can be written whenever the
    run stops. `history` has `(seconds, ops, bytes)` for each improvement.

    `other_failures` has, by signature, the programs that failed in another way after ops were cut.
    If `chosen` is set, only the reducers that it names are used.
    """

    oracle: Oracle
    progress: Progress
    checkpoint: Checkpoint
    chosen: frozenset[str] | None = None
    flakiness: Flakiness | None = None
    states: dict[str, ReductionState] = field(default_factory=dict)
    history: list[tuple[float, int, int]] = field(default_factory=list)
    other_failures: dict[str, tuple[Failure, Case]] = field(default_factory=dict)

    @property
    def best(self) -> ReductionState:
        """The state that becomes `repro.mlir`.

        That is the program if there is one, since the user wrote it and other releases can read it.
        """
        return min(self.states.values(), key=lambda s: (s.stage != "program", s.best.ops))

    def offer(self, state: ReductionState) -> None:
        """Record a state that reproduces as its stage's latest, and save a checkpoint."""
        self.states[state.stage] = state
        best = self.best.best
        self.progress.ops = best.ops
        size = (best.ops, len(best.text))
        if not self.history or size < self.history[-1][1:]:
            self.history.append((round(self.progress.seconds, 2), *size))
        self.checkpoint.save(self.states.values(), self.best)

    def shrink(self, state: ReductionState) -> ReductionState:
        """Reduce the IR and its flags as far as the result still fails on every run.

        The search compiles each candidate once, with short cuts such as no threads. That is
        cheap, but the result may then fail only by luck: a read out of bounds, for one, finds
        other memory once the ops around it are gone. So after the search, and after the spare
        flags are dropped, the result is compiled several times as a user would compile it.

        If one of those runs passes, the search goes back to the latest version that fails every
        time, and goes on with an oracle that makes each candidate fail many times in a row. If
        there is no such version, the failure was flaky from the start. Its rate is then measured,
        and the search goes on with an oracle that repeats each trial until the failure shows.

        The loop ends, because the number of confirmations doubles up to a bound, and a failure
        that is known to be flaky is not checked again.
        """
        self.progress.begin(f"reduce the {state.stage}")
        oracle = self.oracle.with_pass(state.pass_name)
        state = self.resumed(state, oracle)
        while True:
            self.offer(state)
            with self.checkpoint.in_background():
                state = self._reduce(state, oracle)
            self.progress.begin("check the result", quietly=True)
            state, fails_every_time = _drop_flags_and_repeat(state, oracle)
            if fails_every_time:
                self.offer(state)
                return state
            note("the result does not fail every time", "unsteady")
            if steady := with_confirmations(state, oracle):
                state, oracle = steady
            else:
                oracle = self._as_flaky(state, oracle)

    def narrow(self, state: ReductionState) -> ReductionState:
        """Only cut ops away, which is enough to learn where in the input the failure is."""
        self.progress.begin(f"narrow the {state.stage}")
        oracle = self.oracle.with_pass(state.pass_name)
        state = self.resumed(state, oracle)
        self.offer(state)
        with self.checkpoint.in_background():
            return self.search(state, oracle, self.choose(CUTTING_REDUCERS), self.offer)

    def recover_after_stop(self, start: ReductionState) -> None:
        """After an early stop, make sure that `states` has the best that any run has reached.

        What an earlier run saved is taken without a trial, as there is no time for one. Since no
        search has finished, a state with several computations is marked as not narrowed down.
        """
        for stage in self.checkpoint.stages():
            saved = self._saved(replace(self.states.get(stage, start), stage=stage))
            if saved and stage not in (start.stage, *self.states):
                origin = f"Reduced from a {stage} that the compiler made from the input."
                saved = replace(saved, origin=origin, is_dump=True)
            if saved and (not self.states or saved.best.ops < self.best.best.ops):
                self.offer(saved)
        if not self.states:
            self.offer(start)
        for stage, state in self.states.items():
            if sum(map(is_computation, state.best.module.walk())) > 1:
                self.states[stage] = replace(state, may_have_unrelated_ops=True)

    def _reduce(self, state: ReductionState, oracle: Oracle) -> ReductionState:
        """Search with the reducers that keep the user's bug: all, if the symptom pins it well."""

        def on_other(reducer: Reducer, failure: Failure, text: str) -> None:
            # Only cuts count: a failure that a rewrite brings about is not in the user's program.
            if reducer in CUTTING_REDUCERS and state.stage == "program" and not state.blobs:
                self.other_failures[failure.signature] = failure, state.case.with_ir(text)

        if oracle.traits.vouches_for_rewrites:
            return self.search(state, oracle, self.choose(REDUCERS), self.offer)
        reducers = self.choose(FAITHFUL_REDUCERS)
        return self.search(state, oracle, reducers, self.offer, rewrite=False, on_other=on_other)

    def _as_flaky(self, state: ReductionState, oracle: Oracle) -> Oracle:
        """Measure how often the failure shows, and return an oracle that allows for that."""
        self.flakiness = measure(plain_case(state, state.best.text), self.oracle)
        self.oracle = self.oracle.as_flaky(self.flakiness.rate)
        return oracle.as_flaky(self.flakiness.rate)

    def _saved(self, state: ReductionState) -> ReductionState | None:
        """The version of this stage that an earlier run saved, not yet checked."""
        saved = self.checkpoint.saved(state.stage, has_blobs=state.blobs is not None)
        if saved is None:
            return None
        advanced = state.advanced_to(Candidate(saved[0]))
        return replace(advanced, case=replace(state.case, flags=saved[1]))

    def resumed(self, state: ReductionState, oracle: Oracle) -> ReductionState:
        """What an earlier run saved, if it is smaller and still fails; or else `state`."""
        saved = self._saved(state)
        if saved is None or saved.best.size >= state.best.size:
            return state
        if checked := probe(saved, oracle):
            note(f"the {state.stage}, at {checked.best.ops} ops", "resuming")
            return checked
        return state

    def choose(self, reducers: Sequence[Reducer]) -> list[Reducer]:
        """Those of the reducers that the user has not left out."""
        return [each for each in reducers if self.chosen is None or each.name in self.chosen]

    def search(
        self,
        state: ReductionState,
        oracle: Oracle,
        reducers: Sequence[Reducer],
        on_progress: Callable[[ReductionState], None],
        *,
        rewrite: bool = True,
        max_misses: int | None = None,
        on_other: Callable[[Reducer, Failure, str], None] | None = None,
    ) -> ReductionState:
        """Run one search, and return the smallest version that those reducers reach.

        `on_progress` gets each accepted version. `on_other` gets each candidate that showed another
        bug. Unless the reducers may `rewrite`, they leave each op that stays as the user wrote it.
        With `max_misses` the search is a short one, and skips the edits that the last search
        rejected.
        """
        latest = state
        others: dict[bytes, Failure] = {}
        memory = SearchMemory()

        def judge(candidate: Candidate) -> bool:
            verdict, failure = state.examine(candidate.text, oracle)
            if failure and _is_another_bug(failure, oracle.failure):
                others[candidate.digest] = failure
            return verdict is Verdict.SAME

        def on_answer(step: Step, accepted: bool) -> None:
            nonlocal latest, memory
            if accepted:
                latest = latest.advanced_to(step.candidate)
                on_progress(latest)
                return
            missed = {step.edits[0].key} if len(step.edits) == 1 else set()
            memory = SearchMemory(memory.missed | missed, step.if_rejected.needed)
            if on_other and (failure := others.get(step.candidate.digest)):
                on_other(step.reducer, failure, step.candidate.text)

        @functools.lru_cache(32)  # several branches of the search ask for the same step
        def run(candidate: Candidate, flag: str) -> Module | None:
            return run_pass(state.case, oracle.runner.limits, candidate.module, flag)

        context = _context(state, oracle.traits, rewrite)
        learned = state.memory if max_misses else SearchMemory()
        policy = Policy(reducers, context, run, self.progress.count_error, max_misses, learned)
        # Confirmations run in parallel themselves, which uses the cores better than guessing.
        jobs = 1 if oracle.confirmations else oracle.runner.jobs
        Search(policy, judge, jobs, self.progress).run(state.best, on_answer)
        return replace(latest, memory=memory)


def _drop_flags_and_repeat(state: ReductionState, oracle: Oracle) -> tuple[ReductionState, bool]:
    """The state without its spare flags, and whether that fails every time.

    A spare core starts the repeats at once, on a guess of the flags that will be left.
    """
    if oracle.runner.jobs > 1:
        guess = guess_flags(state, oracle)
        with local_pool(1) as aside:
            repeating = aside.submit(is_steady, guess, oracle)
            state = drop_flags(state, oracle)
            if state.case == guess.case:
                return state, repeating.result()
    else:
        state = drop_flags(state, oracle)
    return state, is_steady(state, oracle)


def _is_another_bug(seen: Failure, wanted: Failure | None) -> bool:
    """Rejected input and a run that hit a limit are no bugs."""
    if wanted is None or seen.kind in (*REJECTED_KINDS, *STOPPED_KINDS):
        return False
    return seen.signature != wanted.signature


def _context(state: ReductionState, traits: Traits, may_rewrite: bool) -> Context:
    return Context(
        state.focus,
        depends_on_size=traits.size_sensitive,
        is_slow=traits.waits_out_limit,
        is_vague=traits.vague,
        may_rewrite=may_rewrite,
        is_precise=traits.precise,
    )

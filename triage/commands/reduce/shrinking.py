"""Reduces a piece of IR without leaving the user's bug, and keeps the best so far safe."""

import bisect
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS, STOPPED_KINDS
from triage.commands.reduce.checkpoint import Checkpoint
from triage.commands.reduce.controls import find_controls, passed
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
from triage.commands.reduce.search.policy import Policy, SearchMemory, Step
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.loading import run_pass, with_splats
from triage.dialects import is_computation
from triage.ir.model import Module
from triage.ir.parser import parse
from triage.reducers import CUTTING_REDUCERS, FAITHFUL_REDUCERS, REDUCERS
from triage.reducers.edit import Context, Reducer
from triage.symptoms.symptom import Traits, Verdict
from triage.symptoms.wrappers import Control
from triage.system.events import note
from triage.system.pool import local_pool

# Controls are tried on IR below this size. To compile a whole model again would take too long.
SMALL_PROGRAM = 500


@dataclass
class Shrinker:
    """Runs the searches of one bundle. `states` has each stage's latest version at any time.

    `small_input` is the user's input, unless it is too large to try controls on, and `controls`
    are those that it passes. `other_failures` has, by signature, the programs that mere cuts made
    fail in another way. Only the reducers in `chosen` are used, if it is set.
    """

    oracle: Oracle
    progress: Progress
    checkpoint: Checkpoint
    small_input: Case | None = None
    chosen: frozenset[str] | None = None
    flakiness: Flakiness | None = None
    controls: tuple[Control, ...] = ()
    states: dict[str, ReductionState] = field(default_factory=dict)
    history: list[tuple[float, int, int]] = field(default_factory=list)
    other_failures: dict[str, tuple[Failure, Case]] = field(default_factory=dict)

    @property
    def best(self) -> ReductionState:
        """The program, which is what the user wrote, and which other releases can read."""
        return min(self.states.values(), key=lambda s: (s.stage != "program", s.best.ops))

    def offer(self, state: ReductionState) -> None:
        """Record a state that is known to reproduce."""
        self.states[state.stage] = state
        best = self.best.best
        self.progress.ops = best.ops
        if not self.history or (best.ops, len(best.text)) < self.history[-1][1:]:
            self.history.append((round(self.progress.seconds, 2), best.ops, len(best.text)))
        self.checkpoint.save(self.states.values(), self.best)

    def shrink(self, state: ReductionState) -> ReductionState:
        """Search, then check what was too dear to check of each candidate, until all holds."""
        self.progress.begin(f"reduce the {state.stage}")
        oracle = self.oracle.with_pass(state.pass_name)
        start, state = state, self.resumed(state, oracle)
        self.offer(state)
        with local_pool(2) as aside:
            looking = aside.submit(self._find_controls, start, oracle)
            searched = self._reduce(state, oracle)
            self.progress.begin("check the result", quietly=True)
            settling = aside.submit(self._settled, searched, oracle)  # a result seldom has drifted
            found = looking.result()
            state, oracle = self._held_to(found, start, searched, oracle)
            state, steady = settling.result() if state is searched else self._settled(state, oracle)
        while True:
            self.offer(state)
            if steady:
                return state
            note("the result does not fail every time", "unsteady")
            oracle = replace(oracle, controls=(*self.oracle.controls, *found))
            careful = with_confirmations(state, oracle)
            state, oracle = careful or (state, self._as_flaky(state, oracle))
            self.offer(state)
            state, steady = self._settled(self._reduce(state, oracle), oracle)

    def narrow(self, state: ReductionState) -> ReductionState:
        """Only cut ops away, which is enough to learn where in the input the failure is."""
        self.progress.begin(f"narrow the {state.stage}")
        oracle = self.oracle.with_pass(state.pass_name)
        state = self.resumed(state, oracle)
        self.offer(state)
        return self.search(state, oracle, self.choose(CUTTING_REDUCERS), self.offer)

    def recall(self, start: ReductionState) -> None:
        """After an early stop, take up what an earlier run reached, although it is unchecked.

        No search has then shown which of several computations are at fault.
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
                self.states[stage] = replace(state, keeps_innocent_ops=True)

    def _reduce(self, state: ReductionState, oracle: Oracle) -> ReductionState:
        def on_other(reducer: Reducer, failure: Failure, text: str) -> None:
            # Whatever else a rewrite brings about is no fault of the user's program.
            if reducer in CUTTING_REDUCERS and state.stage == "program" and not state.blobs:
                self.other_failures[failure.signature] = failure, state.case.with_ir(text)

        if oracle.traits.vouches_for_rewrites:
            return self.search(state, oracle, self.choose(REDUCERS), self.offer)
        reducers = self.choose(FAITHFUL_REDUCERS)
        return self.search(state, oracle, reducers, self.offer, rewrite=False, on_other=on_other)

    def _settled(self, state: ReductionState, oracle: Oracle) -> tuple[ReductionState, bool]:
        """Without the flags that it does not need, and whether it then fails every time."""
        state = drop_flags(state, oracle)
        return state, is_steady(state, oracle)

    def _find_controls(self, start: ReductionState, oracle: Oracle) -> list[Control]:
        """A dump has the failing flags built in, so only the user's own IR can have controls."""
        is_plain = oracle.traits.in_compiler and not oracle.traits.waits_out_limit
        if not is_plain or oracle.failure is None or oracle.rate or start.is_dump or start.blobs:
            return []
        if self.small_input is None and start.best.ops >= SMALL_PROGRAM:
            return []
        if self.small_input:
            found = find_controls(self.small_input, start.phase, start.seconds, oracle)
            if found or not start.is_one_of_several_bugs:
                return found
            self.small_input = None  # its other bugs may fail every control
        case = start.case.with_ir(start.best.text)
        return find_controls(case, start.phase, start.seconds, oracle)

    def _held_to(
        self, controls: list[Control], start: ReductionState, state: ReductionState, oracle: Oracle
    ) -> tuple[ReductionState, Oracle]:
        """If the result fails a control, go on from the last version that passes them all."""

        def passing(text: str, tried: list[Control]) -> list[Control]:
            return passed(state.case.with_ir(text), tried, oracle)

        if not controls:
            return state, oracle
        kept = passing(state.best.text, controls)
        broken = [each for each in controls if each not in kept]
        at_start = passing(start.best.text, broken)
        if at_start != broken and (whole := self._unsliced(start, broken, oracle)):
            state, at_start = whole, broken
        broken = at_start
        if broken:
            note(f"it no longer compiles {broken[0].label}; going back", "drifted")
            self.progress.begin(f"reduce the {state.stage}")
            texts = state.texts()
            at = bisect.bisect_left(texts, True, 1, key=lambda t: passing(t, broken) != broken)
            oracle = replace(oracle, controls=(*oracle.controls, *broken))
            if state.history:
                state = state.rewound_to(Candidate(parse(texts[at - 1])))
            self.checkpoint.forget(state.stage)
            self.offer(state)
            state = self._reduce(state, oracle)
            kept = passing(state.best.text, kept) + broken
        self.controls = tuple(kept) if self.small_input else ()
        return state, oracle

    def _unsliced(
        self, start: ReductionState, controls: list[Control], oracle: Oracle
    ) -> ReductionState | None:
        """The program that `start` was cut from, if it has the bug and passes those controls."""
        if self.small_input is None or start.sliced_from is None:
            return None
        whole = replace(start, best=Candidate(with_splats(start.sliced_from)), prefilter=None)
        return probe(whole, replace(oracle, controls=(*oracle.controls, *controls)))

    def _as_flaky(self, state: ReductionState, oracle: Oracle) -> Oracle:
        """The failure was flaky all along, and the first few compiles hid that."""
        self.flakiness = measure(plain_case(state, state.best.text), self.oracle)
        self.oracle = replace(self.oracle, rate=self.flakiness.rate)
        return replace(oracle, rate=self.flakiness.rate, confirmations=0)

    def _saved(self, state: ReductionState) -> ReductionState | None:
        saved = self.checkpoint.saved(state.stage, has_blobs=state.blobs is not None)
        if saved is None:
            return None
        advanced = state.advanced_to(Candidate(saved[0]))
        return replace(advanced, case=replace(state.case, flags=saved[1]))

    def resumed(self, state: ReductionState, oracle: Oracle) -> ReductionState:
        saved = self._saved(state)
        if saved and saved.best.size < state.best.size and (checked := probe(saved, oracle)):
            note(f"the {state.stage}, at {checked.best.ops} ops", "resuming")
            return checked
        return state

    def choose(self, reducers: Sequence[Reducer]) -> list[Reducer]:
        return [each for each in reducers if self.chosen is None or each.name in self.chosen]

    def search(
        self,
        state: ReductionState,
        oracle: Oracle,
        reducers: Sequence[Reducer],
        on_progress: Callable[[ReductionState], None],
        *,
        rewrite: bool = True,
        patience: int | None = None,
        on_other: Callable[[Reducer, Failure, str], None] | None = None,
    ) -> ReductionState:
        """The smallest version that those reducers reach."""
        latest = state
        others: dict[bytes, Failure] = {}
        lessons = SearchMemory()

        def judge(candidate: Candidate) -> bool:
            verdict, failure = state.examine(candidate.text, oracle)
            is_bug = failure and failure.kind not in (*REJECTED_KINDS, *STOPPED_KINDS)
            if (
                failure
                and is_bug
                and oracle.failure
                and failure.signature != oracle.failure.signature
            ):
                others[candidate.digest] = failure
            return verdict is Verdict.SAME

        def on_answer(step: Step, accepted: bool) -> None:
            nonlocal latest, lessons
            if accepted:
                latest = latest.advanced_to(step.candidate)
                on_progress(latest)
                return
            missed = {step.edits[0].key} if len(step.edits) == 1 else set()
            lessons = SearchMemory(lessons.missed | missed, step.if_rejected.needed)
            if on_other and (failure := others.get(step.candidate.digest)):
                on_other(step.reducer, failure, step.candidate.text)

        @functools.lru_cache(8)  # the search asks again after each wrong guess
        def run(candidate: Candidate, flag: str) -> Module | None:
            return run_pass(state.case, oracle.limits, candidate.module, flag)

        context = _context(state, oracle.traits, rewrite)
        learned = state.lessons if patience else SearchMemory()
        policy = Policy(reducers, context, run, self.progress.count_error, patience, learned)
        # Confirming is a surer use of the cores than guessing.
        guesses = 1 if oracle.confirmations else oracle.jobs
        Search(policy, judge, guesses, self.progress).run(state.best, on_answer)
        return replace(latest, lessons=lessons)


def _context(state: ReductionState, traits: Traits, may_rewrite: bool) -> Context:
    return Context(
        state.focus,
        depends_on_size=traits.size_sensitive,
        is_slow=traits.waits_out_limit,
        is_vague=traits.vague,
        may_rewrite=may_rewrite,
        is_precise=traits.precise,
    )

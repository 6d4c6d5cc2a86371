"""What to try next. This is a pure function of the answers so far, so `-j` cannot change it."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from triage.commands.reduce.search.candidate import Candidate
from triage.errors import TriageError
from triage.ir.model import Module
from triage.reducers.edit import Batch, CompilerPass, Context, Edit, Reducer, apply_edits

# Halving so few edits costs more compiles than trying each.
_FEW = 4


@dataclass(frozen=True)
class SearchMemory:
    """The edits that a search tried in vain, and the ops that it found to be needed."""

    missed: frozenset[Hashable] = frozenset()
    needed: frozenset[frozenset[int]] = frozenset()


@dataclass(frozen=True)
class State:
    """`rejected` edits are not tried again in this round, and `settled` ones not in the next:
    nothing that matters has changed since. Rounds repeat until all are settled.

    `edits` are those that the current reducer has left, of which the next `batch` are tried.
    `misses` has the reducer of each compile that was in vain since an edit last saved ops.
    `needed` has sets of ops, by id, with which the failure was seen to go.
    """

    best: Candidate
    rejected: frozenset[Hashable] = frozenset()
    settled: frozenset[Hashable] = frozenset()
    round: int = 0
    reducer: int = -1
    edits: tuple[Edit | CompilerPass, ...] | None = ()
    batch: int = 1
    may_grow: bool = True
    progressed: bool = False
    misses: tuple[int, ...] = ()
    needed: frozenset[frozenset[int]] = frozenset()

    def needs_part_of(self, ops: frozenset[int]) -> bool:
        return any(frozenset() < each & self.best.ids < ops for each in self.needed)


@dataclass(frozen=True)
class Step:
    """One question for the compiler, and where each answer leads."""

    candidate: Candidate
    reducer: Reducer
    edits: tuple[Edit | CompilerPass, ...]
    round: int
    if_accepted: State
    if_rejected: State

    def after(self, accepted: bool) -> State:
        return self.if_accepted if accepted else self.if_rejected


@dataclass(frozen=True)
class Policy:
    """Walks the reducers in order, until no single edit makes the program smaller.

    An edit that removes needed ops and more all but always misses, so it waits for the next round.

    With `max_misses` it gives up sooner: it makes one round, in which a reducer rests after so many
    misses, and starts from the `memory` of an earlier search.
    """

    reducers: Sequence[Reducer]
    context: Context
    run_pass: Callable[[Candidate, str], Module | None]
    on_error: Callable[[str, Exception], None]
    max_misses: int | None = None
    memory: SearchMemory = field(default_factory=SearchMemory)

    def start(self, candidate: Candidate) -> State:
        return State(candidate, self.memory.missed, needed=self.memory.needed)

    def next_step(self, state: State, check_in: Callable[[], None]) -> Step | None:
        """`None` at a fixed point. `check_in` may raise to stop a long hunt for a candidate."""
        while True:
            check_in()
            if state.edits is None:
                state = replace(state, edits=self._untried(state, state.reducer))
            if not state.edits:
                following = self._next_reducer(state)
                if following is None:
                    return None
                state = following
                continue
            reducer, batch = self.reducers[state.reducer], state.edits[: state.batch]
            candidate = self._apply(reducer, state.best, batch)
            rejected = self._after_rejection(state, batch)
            if candidate is None:
                state = rejected
                continue
            lost = state.best.ids - candidate.ids if reducer.removes else frozenset()
            may_wait = state.round == 0 or len(batch) > 1
            if may_wait and state.needs_part_of(lost):
                state = replace(rejected, settled=state.settled)
                continue
            accepted = self._after_acceptance(state, candidate)
            missed = self._after_miss(replace(rejected, needed=state.needed | {lost}))
            return Step(candidate, reducer, batch, state.round, accepted, missed)

    def _next_reducer(self, state: State) -> State | None:
        """After progress, earlier reducers may have new edits, and they come first."""
        for number in range(0 if state.progressed else state.reducer + 1, len(self.reducers)):
            if edits := self._untried(state, number):
                share = {Batch.ALL: len(edits), Batch.HALF: len(edits) // 2}
                batch = max(share.get(self.reducers[number].batch, 1), 1)
                return replace(
                    state, reducer=number, edits=edits, batch=batch, may_grow=True, progressed=False
                )
        if self.max_misses or state.rejected == state.settled:
            return None
        return State(state.best, state.settled, state.settled, state.round + 1, needed=state.needed)

    def _untried(self, state: State, reducer: int) -> tuple[Edit | CompilerPass, ...]:
        if state.misses.count(reducer) == self.max_misses:
            return ()
        proposed: list[Edit | CompilerPass] = []
        with self._reporting(self.reducers[reducer]):
            proposed += self.reducers[reducer].propose(state.best.module, self.context)
        return tuple(each for each in proposed if each.key not in state.rejected)

    def _apply(
        self, reducer: Reducer, best: Candidate, batch: Sequence[Edit | CompilerPass]
    ) -> Candidate | None:
        """The result of the edits, if it is worth a compile."""
        with self._reporting(reducer):
            if isinstance(batch[0], CompilerPass):
                module = self.run_pass(best, batch[0].flag)
            else:
                edits = [each for each in batch if isinstance(each, Edit)]
                module = apply_edits(best.module, edits, best.already_dead)
            if module and (candidate := Candidate(module)).improves_on(best):
                is_all_risk = reducer.must_save_ops and candidate.ops == best.ops
                # What computes nothing all but always compiles, and else is another bug.
                is_wary = not self.context.may_rewrite or (self.max_misses and reducer.removes)
                is_hollow = is_wary and best.computes > candidate.computes
                is_rewritten = (
                    not self.context.may_rewrite
                    and candidate.overwritten_inputs > best.overwritten_inputs
                )
                return None if is_all_risk or is_hollow or is_rewritten else candidate
        return None

    @contextlib.contextmanager
    def _reporting(self, reducer: Reducer) -> Iterator[None]:
        """In another release an op may lack what an edit counts on. That costs only the edit."""
        try:
            yield
        except (TriageError, OSError):
            raise
        except Exception as error:
            self.on_error(reducer.name, error)

    def _after_acceptance(self, state: State, candidate: Candidate) -> State:
        # Right after a larger batch failed, its other half is still to come.
        reducer = self.reducers[state.reducer]
        grows = state.may_grow and reducer.batch is not Batch.ALTERNATIVES
        return replace(
            state,
            best=candidate,
            settled=state.settled if reducer.is_cosmetic else frozenset(),
            edits=None,
            batch=state.batch * 2 if grows else state.batch,
            may_grow=True,
            progressed=True,
            misses=() if candidate.ops < state.best.ops else state.misses,
        )

    def _after_miss(self, state: State) -> State:
        if self.max_misses is None:
            return state
        misses = (*state.misses, state.reducer)
        rests = misses.count(state.reducer) == self.max_misses
        return replace(state, misses=misses, edits=() if rests else state.edits)

    @staticmethod
    def _after_rejection(state: State, batch: Sequence[Edit | CompilerPass]) -> State:
        assert state.edits is not None
        if len(batch) > 1:
            return replace(state, batch=len(batch) // 2 if len(batch) > _FEW else 1, may_grow=False)
        return replace(
            state,
            rejected=state.rejected | {batch[0].key},
            settled=state.settled | {batch[0].key},
            edits=state.edits[1:],
            batch=1,
            may_grow=False,
        )

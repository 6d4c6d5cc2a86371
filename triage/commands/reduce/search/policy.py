"""What to try next. This is a pure function of the answers so far, so `-j` cannot change it."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from triage.commands.reduce.search.candidate import Candidate
from triage.errors import TriageError
from triage.ir.model import Module
from triage.reducers.edit import Batch, CompilerPass, Context, Edit, Reducer, apply_edits

# Halving so few edits costs more compiles than trying each.
_FEW = 4


@dataclass(frozen=True)
class State:
    """`rejected` edits are not tried again in this round. Rounds repeat until one changes nothing.

    `edits` are those that the current reducer has left, of which the next `batch` are tried.
    """

    best: Candidate
    rejected: frozenset[Hashable] = frozenset()
    round: int = 0
    round_began_with: bytes = b""
    reducer: int = -1
    edits: tuple[Edit | CompilerPass, ...] | None = ()
    batch: int = 1
    may_grow: bool = True
    progressed: bool = False


@dataclass(frozen=True)
class Step:
    """One question for the compiler, and where each answer leads."""

    candidate: Candidate
    reducer: Reducer
    batch: int
    round: int
    if_accepted: State
    if_rejected: State

    def after(self, accepted: bool) -> State:
        return self.if_accepted if accepted else self.if_rejected


@dataclass(frozen=True)
class Policy:
    """Walks the reducers in order. With `one_round`, an edit that was rejected is never retried."""

    reducers: Sequence[Reducer]
    context: Context
    run_pass: Callable[[Module, str], Module | None]
    on_error: Callable[[str, Exception], None]
    one_round: bool = False

    def start(self, candidate: Candidate) -> State:
        return State(candidate, round_began_with=candidate.digest)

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
            batch = state.edits[: state.batch]
            candidate = self._apply(self.reducers[state.reducer], state.best, batch)
            rejected = self._after_rejection(state, batch)
            if candidate:
                accepted = self._after_acceptance(state, candidate)
                reducer = self.reducers[state.reducer]
                return Step(candidate, reducer, len(batch), state.round, accepted, rejected)
            state = rejected

    def _next_reducer(self, state: State) -> State | None:
        """After progress, earlier reducers may have new edits, and they come first."""
        for number in range(0 if state.progressed else state.reducer + 1, len(self.reducers)):
            if edits := self._untried(state, number):
                share = {Batch.ALL: len(edits), Batch.HALF: len(edits) // 2}
                batch = max(share.get(self.reducers[number].batch, 1), 1)
                return replace(
                    state, reducer=number, edits=edits, batch=batch, may_grow=True, progressed=False
                )
        if self.one_round or state.best.digest == state.round_began_with:
            return None
        # The last round is what a new run on the result would do, so that run changes nothing.
        return replace(self.start(state.best), round=state.round + 1)

    def _untried(self, state: State, reducer: int) -> tuple[Edit | CompilerPass, ...]:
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
                module = self.run_pass(best.module, batch[0].flag)
            else:
                edits = [each for each in batch if isinstance(each, Edit)]
                module = apply_edits(best.module, edits, best.already_dead)
            if module and (candidate := Candidate(module)).improves_on(best):
                is_all_risk = reducer.must_save_ops and candidate.ops == best.ops
                return None if is_all_risk else candidate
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
        grows = state.may_grow and self.reducers[state.reducer].batch is not Batch.ALTERNATIVES
        batch = state.batch * 2 if grows else state.batch
        return replace(
            state, best=candidate, edits=None, batch=batch, may_grow=True, progressed=True
        )

    @staticmethod
    def _after_rejection(state: State, batch: Sequence[Edit | CompilerPass]) -> State:
        assert state.edits is not None
        if len(batch) > 1:
            return replace(state, batch=len(batch) // 2 if len(batch) > _FEW else 1, may_grow=False)
        rejected = state.rejected | {batch[0].key}
        return replace(state, rejected=rejected, edits=state.edits[1:], batch=1, may_grow=False)

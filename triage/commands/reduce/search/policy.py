"""Chooses the edit that the search tries next.

The search is greedy: it keeps the best program so far, and moves to any smaller one that still
fails. The policy takes the reducers in order, and asks each for its edits of the best program.
After a reducer has made progress, the earlier ones get another turn, since they may have new edits.

Edits are tried in batches, as in delta debugging. A batch that is accepted makes the next one twice
as large. A batch that is rejected is halved, until a single edit is rejected, and that edit is then
not tried again in this round.

A round ends when no reducer has an untried edit. An edit that was rejected early may succeed now
that the program has changed, so the next round tries again each edit that was rejected before the
last change. The search ends when there is no such edit.

One kind of edit gets no second trial in a search that may not rewrite: an edit of a single op, with
which the failure was seen to go. Such a search only takes things away, so what the failure needed
then, it still needs. On 31 real failures, none of about 160 such second trials was accepted.

The policy runs no trial, and its `State` never changes. Each `Step` holds the state that follows
either answer. So the driver can run ahead on a guess, and the result does not depend on the number
of jobs.
"""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from triage.commands.reduce.search.candidate import Candidate
from triage.errors import TriageError
from triage.ir.model import Module
from triage.reducers.edit import Batch, CompilerPass, Context, Edit, Reducer, apply_edits
from triage.system.cancellation import Cancelled, OutOfTime

# A rejected batch of so few edits is not halved: that costs more compiles than trying each.
_MAX_BATCH_TO_TRY_SINGLY = 4


@dataclass(frozen=True)
class SearchMemory:
    """What one search learned, from which a later search of the same program can start.

    `missed` has the keys of the edits that were rejected. `needed` is as in `State`.
    """

    missed: frozenset[Hashable] = frozenset()
    needed: frozenset[frozenset[int]] = frozenset()


@dataclass(frozen=True)
class State:
    """Where a search stands.

    - `best` is the smallest program that is known to fail.
    - `rejected` has the keys of the edits that are not tried again in this round.
    - `still_rejected` has those that were rejected since the last change that matters. They are not
      tried in the next round either. Those that are `settled` are never tried again.
    - `reducer` is the position of the current reducer, and `edits` are those that it has left, or
      `None` if it must be asked again. The first `batch` of them are tried next.
    - `may_grow` is false right after a rejection, and `progressed` is true once the current reducer
      has had an edit accepted.
    - `misses` has the reducer's position for each rejection since an edit last removed ops.
    - `needed` has sets of op ids. The failure went away when each set was removed.
    """

    best: Candidate
    rejected: frozenset[Hashable] = frozenset()
    still_rejected: frozenset[Hashable] = frozenset()
    settled: frozenset[Hashable] = frozenset()
    round: int = 0
    reducer: int = -1
    edits: tuple[Edit | CompilerPass, ...] | None = ()
    batch: int = 1
    may_grow: bool = True
    progressed: bool = False
    misses: tuple[int, ...] = ()
    needed: frozenset[frozenset[int]] = frozenset()

    def needed_left(self) -> Iterator[frozenset[int]]:
        """What `best` still has of each needed set, where it has any."""
        return filter(None, (needed & self.best.ids for needed in self.needed))

    def needs_part_of(self, ops: frozenset[int]) -> bool:
        """Whether removing `ops` removes all that is left of a needed set, and more besides."""
        return any(left < ops for left in self.needed_left())


@dataclass(frozen=True)
class Step:
    """One question for the compiler, and where each answer leads.

    It `is_a_long_shot` if it removes an op that the error names, or ops that proved needed.
    """

    candidate: Candidate
    reducer: Reducer
    edits: tuple[Edit | CompilerPass, ...]
    round: int
    if_accepted: State
    if_rejected: State
    is_a_long_shot: bool

    def after(self, accepted: bool) -> State:
        return self.if_accepted if accepted else self.if_rejected


@dataclass(frozen=True)
class Policy:
    """Gives the next step for any state of a search. The module's docstring explains the order.

    `run_pass` runs a compiler pass on a candidate, and `on_error` is told of a reducer that raises.

    With `max_misses`, the search gives up sooner. It makes only one round, and skips a reducer once
    so many of its trials were rejected with no op saved in between.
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
        """The next candidate that is worth a trial, or `None` if the search is over.

        Finding one can take long, so `check_in` is called on the way, and may raise to stop.
        """
        while True:
            check_in()
            if state.edits is None:
                state = replace(state, edits=self._untried_edits(state, state.reducer))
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
            # An edit that removes needed ops and more is nearly always rejected. It waits for the
            # next round, since it stays out of `still_rejected`.
            may_wait = state.round == 0 or len(batch) > 1
            if may_wait and state.needs_part_of(lost):
                state = replace(rejected, still_rejected=state.still_rejected)
                continue
            accepted = self._after_acceptance(state, candidate)
            missed = self._after_miss(replace(rejected, needed=state.needed | {lost}), batch)
            is_a_long_shot = bool(lost & self.context.focus) or any(
                left <= lost for left in state.needed_left()
            )
            return Step(candidate, reducer, batch, state.round, accepted, missed, is_a_long_shot)

    def _next_reducer(self, state: State) -> State | None:
        """Move to the next reducer with untried edits, or to the next round. `None` at the end."""
        for number in range(0 if state.progressed else state.reducer + 1, len(self.reducers)):
            if edits := self._untried_edits(state, number):
                share = {Batch.ALL: len(edits), Batch.HALF: len(edits) // 2}
                batch = max(share.get(self.reducers[number].batch, 1), 1)
                return replace(
                    state, reducer=number, edits=edits, batch=batch, may_grow=True, progressed=False
                )
        if self.max_misses or state.rejected == state.still_rejected:
            return None
        return State(
            state.best,
            state.still_rejected,
            state.still_rejected,
            state.settled,
            state.round + 1,
            needed=state.needed,
        )

    def _untried_edits(self, state: State, reducer: int) -> tuple[Edit | CompilerPass, ...]:
        if state.misses.count(reducer) == self.max_misses:
            return ()
        proposed: list[Edit | CompilerPass] = []
        with self._reporting_errors(self.reducers[reducer]):
            proposed += self.reducers[reducer].propose(state.best.module, self.context)
        return tuple(each for each in proposed if each.key not in state.rejected)

    def _apply(
        self, reducer: Reducer, best: Candidate, batch: Sequence[Edit | CompilerPass]
    ) -> Candidate | None:
        """The result of the edits, if it is worth a compile."""
        with self._reporting_errors(reducer):
            if isinstance(batch[0], CompilerPass):
                module = self.run_pass(best, batch[0].flag)
            else:
                edits = [each for each in batch if isinstance(each, Edit)]
                module = apply_edits(best.module, edits, best.already_dead)
            if module is None:
                return None
            candidate = Candidate(module)
            if self._is_worth_a_trial(reducer, best, candidate):
                return candidate
        return None

    def _is_worth_a_trial(self, reducer: Reducer, best: Candidate, candidate: Candidate) -> bool:
        if reducer.must_save_ops and candidate.ops == best.ops:
            return False
        if not candidate.improves_on(best):
            return False
        is_faithful = not self.context.may_rewrite
        # A program that computes nothing nearly always compiles, or else shows another bug.
        must_compute = is_faithful or (self.max_misses and reducer.removes)
        if must_compute and best.computes and not candidate.computes:
            return False
        # An op that now writes over its own input is no longer the op that the user wrote.
        return not (is_faithful and candidate.overwritten_inputs > best.overwritten_inputs)

    @contextlib.contextmanager
    def _reporting_errors(self, reducer: Reducer) -> Iterator[None]:
        """Report an error in a reducer, and go on without its edit.

        In another release of IREE, an op may lack something that an edit counts on.
        """
        try:
            yield
        except (TriageError, OSError, Cancelled, OutOfTime):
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
            still_rejected=state.still_rejected if reducer.is_cosmetic else state.settled,
            edits=None,
            batch=state.batch * 2 if grows else state.batch,
            may_grow=True,
            progressed=True,
            misses=() if candidate.ops < state.best.ops else state.misses,
        )

    def _after_miss(self, state: State, batch: Sequence[Edit | CompilerPass]) -> State:
        """Note that a trial lost the failure. With `max_misses`, it counts against the reducer."""
        is_local = len(batch) == 1 and isinstance(batch[0], Edit) and batch[0].is_local
        if is_local and not self.context.may_rewrite:
            state = replace(state, settled=state.settled | {batch[0].key})
        if self.max_misses is None:
            return state
        misses = (*state.misses, state.reducer)
        is_spent = misses.count(state.reducer) == self.max_misses
        return replace(state, misses=misses, edits=() if is_spent else state.edits)

    @staticmethod
    def _after_rejection(state: State, batch: Sequence[Edit | CompilerPass]) -> State:
        """Try a smaller batch, or give up on the edit if it was alone."""
        assert state.edits is not None
        if len(batch) > 1:
            return replace(
                state,
                batch=len(batch) // 2 if len(batch) > _MAX_BATCH_TO_TRY_SINGLY else 1,
                may_grow=False,
            )
        return replace(
            state,
            rejected=state.rejected | {batch[0].key},
            still_rejected=state.still_rejected | {batch[0].key},
            edits=state.edits[1:],
            batch=1,
            may_grow=False,
        )

"""Runs the policy's steps in parallel, by guessing the answers of those that are still running."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field

from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.search.policy import Policy, State, Step
from triage.reducers.edit import Batch
from triage.system.cancellation import Cancellation
from triage.system.pool import local_pool

Judge = Callable[[Candidate], bool]

# How many answered steps may wait behind a slow one, for each job.
_LOOKAHEAD = 6


@dataclass
class _Pending:
    """`accepted` is a guess until `running` is `None`."""

    step: Step
    accepted: bool
    running: Future[tuple[bool, float]] | None = None
    cancellation: Cancellation = field(default_factory=lambda: Cancellation.current().child())

    def abandon(self) -> None:
        self.cancellation.cancel()
        if self.running:
            self.running.cancel()


class Search:
    """Only answers on the policy's one true path change the result; a wrong guess costs time."""

    def __init__(self, policy: Policy, judge: Judge, jobs: int, progress: Progress) -> None:
        self._policy, self._judge, self._jobs, self._progress = policy, judge, jobs, progress
        self._answers: dict[bytes, bool] = {}
        self._odds: dict[object, float] = defaultdict(float)
        self._path: deque[_Pending] = deque()

    def run(self, start: Candidate, on_answer: Callable[[Step, bool], None]) -> Candidate:
        state = self._policy.start(start)
        with local_pool(self._jobs) as pool:
            try:
                while True:
                    state = self._commit(state, on_answer)
                    if self._extend(state, pool) and not self._path:
                        return state.best
                    self._collect()
            finally:
                self._abandon_from(0)

    def _commit(self, state: State, on_answer: Callable[[Step, bool], None]) -> State:
        while self._path and self._path[0].running is None:
            done = self._path.popleft()
            state = done.step.after(done.accepted)
            if done.accepted:
                self._progress.count_accepted(done.step.reducer.name)
            on_answer(done.step, done.accepted)
        return state

    def _extend(self, state: State, pool: Executor) -> bool:
        """Start trials until every job has one, and say whether the guessed path has ended."""
        while self._running() < self._jobs and len(self._path) < self._jobs * _LOOKAHEAD:
            tip = self._path[-1].step.after(self._path[-1].accepted) if self._path else state
            started = time.monotonic()
            step = self._policy.next_step(tip, self._progress.check_time)
            if step is None:
                return True
            self._progress.count_editing(step.reducer.name, time.monotonic() - started)
            self._begin(step, pool)
        return False

    def _begin(self, step: Step, pool: Executor) -> None:
        known = self._answers.get(step.candidate.digest)
        pending = _Pending(step, self._guess(step) if known is None else known)
        self._path.append(pending)  # first, so that Ctrl-C finds every trial on the path
        if known is None:
            pending.running = pool.submit(self._ask, step.candidate, pending.cancellation)

    def _ask(self, candidate: Candidate, cancellation: Cancellation) -> tuple[bool, float]:
        started = time.monotonic()
        cancellation.bind()
        return self._judge(candidate), time.monotonic() - started

    def _collect(self) -> None:
        running = [each.running for each in self._path if each.running]
        if self._path and self._path[0].running is None:
            return
        wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
        self._progress.check_time()
        for at, pending in enumerate(self._path):
            if pending.running and pending.running.done():
                guess = pending.accepted
                self._record(pending, *pending.running.result())
                if pending.accepted != guess:
                    self._abandon_from(at + 1)
                    return

    def _record(self, pending: _Pending, accepted: bool, seconds: float) -> None:
        step = pending.step
        pending.accepted, pending.running = accepted, None
        self._answers[step.candidate.digest] = accepted
        self._progress.count_trial(step.reducer.name, seconds)
        kind = _kind_of(step)
        self._odds[kind] = 0.6 * self._odds[kind] + (1 if accepted else -1)

    def _guess(self, step: Step) -> bool:
        """Most steps are rejected, so it takes two successes in a row to expect a third."""
        is_tidying = step.round == 0 and step.reducer.batch is Batch.ALL
        return self._odds[_kind_of(step)] > (-1 if is_tidying else 1)

    def _running(self) -> int:
        return sum(each.running is not None for each in self._path)

    def _abandon_from(self, at: int) -> None:
        while len(self._path) > at:
            self._path[-1].abandon()
            self._path.pop()


def _kind_of(step: Step) -> object:
    return step.reducer.name, step.round, len(step.edits) > 1

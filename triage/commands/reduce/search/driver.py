"""Runs the trials of a search in parallel, with the same result as running them one by one.

Each step of the policy depends on the answer to the one before. To use more than one core, the
driver guesses the answer of each running trial, and starts the step that would follow it. The steps
that have been started form a path, oldest first. The driver repeats three things:

1. Commit the steps at the front of the path whose answers are known. Only these change the state of
   the search, and only these are reported.
2. Extend the path at its end, until every job has a trial.
3. Collect the answers of finished trials. If one differs from its guess, cancel every step after
   it, since those were made from the wrong state.

So a wrong guess costs time, and never changes the result. Answers are kept by the candidate's text,
so a trial that has finished is never run again. A guess comes from the latest answers to steps of
the same kind.
"""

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

# Answered steps wait on the path behind a slow one. Each holds a copy of the program, and all are
# lost to one wrong guess, so their number is bounded. The bound is a judgement.
_MAX_STEPS_AHEAD_PER_JOB = 6
# Each answer adds 1 or -1 to a score, of which this share is kept, so that the latest two answers
# outweigh all those before them.
_SCORE_DECAY = 0.6
# How often the display and the time limit are attended to while trials run.
_POLL_SECONDS = 0.2


@dataclass
class _Pending:
    """A step on the path. `accepted` is a guess while it is `running`, and then the answer."""

    step: Step
    accepted: bool
    running: Future[tuple[bool, float]] | None = None
    cancellation: Cancellation = field(default_factory=lambda: Cancellation.current().child())

    def abandon(self) -> None:
        self.cancellation.cancel()
        if self.running:
            self.running.cancel()


class Search:
    """One search. `judge` says whether a candidate still fails, and is called from many threads."""

    def __init__(self, policy: Policy, judge: Judge, jobs: int, progress: Progress) -> None:
        self._policy, self._judge, self._jobs, self._progress = policy, judge, jobs, progress
        self._answers: dict[bytes, bool] = {}
        self._scores: dict[object, float] = defaultdict(float)
        self._path: deque[_Pending] = deque()

    def run(self, start: Candidate, on_answer: Callable[[Step, bool], None]) -> Candidate:
        """Search from `start` and return the best. `on_answer` gets each committed step."""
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
        """Take the answered steps off the front of the path, and return the state after them."""
        while self._path and self._path[0].running is None:
            done = self._path.popleft()
            state = done.step.after(done.accepted)
            if done.accepted:
                self._progress.count_accepted(done.step.reducer.name)
            on_answer(done.step, done.accepted)
        return state

    def _extend(self, state: State, pool: Executor) -> bool:
        """Start trials until every job has one, and say whether the guessed path has ended."""
        while (
            self._running() < self._jobs and len(self._path) < self._jobs * _MAX_STEPS_AHEAD_PER_JOB
        ):
            tip = state
            if self._path:
                last = self._path[-1]
                tip = last.step.after(last.accepted)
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
        """Wait briefly for a trial to finish, and cut the path after the first wrong guess."""
        running = [each.running for each in self._path if each.running]
        if self._path and self._path[0].running is None:
            return
        wait(running, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED)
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
        self._scores[kind] = _SCORE_DECAY * self._scores[kind] + (1 if accepted else -1)

    def _guess(self, step: Step) -> bool:
        """Whether to expect that the step is accepted.

        Most steps are rejected, so it takes two successes in a row to expect a third. The first
        round of a reducer that tries all its edits at once only tidies, and is expected to succeed.
        """
        is_tidying = step.round == 0 and step.reducer.batch is Batch.ALL
        return self._scores[_kind_of(step)] > (-1 if is_tidying else 1)

    def _running(self) -> int:
        return sum(each.running is not None for each in self._path)

    def _abandon_from(self, at: int) -> None:
        while len(self._path) > at:
            self._path[-1].abandon()
            self._path.pop()


def _kind_of(step: Step) -> object:
    """Steps of one kind tend to get the same answer, so they share a score."""
    return step.reducer.name, step.round, len(step.edits) > 1

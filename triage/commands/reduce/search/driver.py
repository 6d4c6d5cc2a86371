"""Runs the trials of a search in parallel, with the same result as running them one by one.

Each step of the policy depends on the answer to the one before, so the steps that may follow form a
binary tree. Its root is the step that a sequential search would be trying now. To use more than one
core, the driver also starts the steps below it that are likeliest to be reached. It repeats three
things:

1. Commit the root while its answer is known. Only these steps change the state of the search, and
   only these are reported.
2. Give each free job the likeliest step that is not yet in the tree. The chance of a step is the
   product of the chances of the unanswered steps above it.
3. Collect the answers of finished trials, and cancel the branches that they rule out.

So a wrong guess costs time, and never changes the result. Trials are kept by the candidate's text,
so two branches that reach the same candidate share its trial. The chance that a step is accepted
comes from the latest answers to steps of the same kind.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Generic, TypeVar

from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.search.policy import Policy, State, Step
from triage.system.cancellation import Cancellation
from triage.system.pool import local_pool

T = TypeVar("T")
Judge = Callable[[Candidate], bool]

# Answered steps wait in the tree below a slow one, and each holds a copy of the program. So their
# number is bounded. The bound is a judgement.
_MAX_STEPS_PER_JOB = 6
# Python runs one thread at a time, so a guess delays the steps that are needed. It is worth making
# if its chance exceeds that delay's share of a trial. Making a step is about half of the delay.
_DELAY_PER_MAKING = 2
_MIN_CHANCE_BOUNDS = (0.02, 0.25)
_TIMES_REMEMBERED = 15
# For the same reason, few steps are made at once. Those that wait are chosen with newer answers.
_MAX_MAKING = 2
# The chance of a reducer's first step, rounded from 869 steps in the searches of 28 real failures.
# Shares that are near the usual one are left out. Long shots, and the retries of a later round, are
# seldom accepted whatever their reducer.
_USUAL_CHANCE, _SMALL_CHANCE = 0.55, 0.08
_CHANCES = {
    **dict.fromkeys(["short-names", "tidy-interface", "drop-attributes"], 0.95),
    **dict.fromkeys(["drop-symbols", "merge-bindings", "merge-values", "named-ops"], 0.8),
    **dict.fromkeys(["replace-with-inputs", "target-options"], 0.8),
    **dict.fromkeys(["drop-axes", "push-constants", "simpler-ops", "static-sizes"], 0.33),
    **dict.fromkeys(["linalg-bodies", "linalg-operands", "slice-back"], 0.2),
}
# How far each answer moves the chance of its kind towards 0 or 1.
_LEARNING_RATE = 0.2
# How often the display and the time limit are attended to while trials run.
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class _Task(Generic[T]):
    """Work on the pool that can be given up, together with any process that it runs."""

    result: Future[T]
    cancellation: Cancellation

    def abandon(self) -> None:
        self.cancellation.cancel()
        self.result.cancel()


@dataclass(eq=False)
class _Node:
    """A place in the tree. Once `making` is over, it has its `step`, unless the search ends here.

    `children` has what follows each answer.
    """

    making: _Task[tuple[Step | None, float]] | None
    step: Step | None = None
    children: dict[bool, "_Node"] = field(default_factory=dict)


class Search:
    """One search. `judge` says whether a candidate still fails, and is called from many threads."""

    def __init__(self, policy: Policy, judge: Judge, jobs: int, progress: Progress) -> None:
        self._policy, self._judge, self._jobs, self._progress = policy, judge, jobs, progress
        self._answers: dict[bytes, bool] = {}
        self._trials: dict[bytes, tuple[Step, _Task[tuple[bool, float]]]] = {}
        self._making: set[_Node] = set()
        self._chances: dict[object, float] = {}
        self._making_seconds: deque[float] = deque(maxlen=_TIMES_REMEMBERED)
        self._trial_seconds: deque[float] = deque(maxlen=_TIMES_REMEMBERED)
        self._scope = Cancellation.current().child()

    def run(self, start: Candidate, on_answer: Callable[[Step, bool], None]) -> Candidate:
        """Search from `start` and return the best. `on_answer` gets each committed step."""
        state = self._policy.start(start)
        with local_pool(self._jobs) as self._pool:
            try:
                root = self._new_node(state)
                while root.making or root.step:
                    step = root.step
                    accepted = None if step is None else self._answers.get(step.candidate.digest)
                    if step is None or accepted is None:
                        self._grow(root)
                        self._collect(root)
                        continue
                    state = step.after(accepted)
                    root = root.children.get(accepted) or self._new_node(state)
                    if accepted:
                        self._progress.count_accepted(step.reducer.name)
                    on_answer(step, accepted)
            finally:
                self._scope.cancel()
        return state.best

    def _start(self, work: Callable[[], T]) -> _Task[tuple[T, float]]:
        """Run `work` on the pool. The task gives its result, and the seconds that it took."""
        cancellation = self._scope.child()

        def timed() -> tuple[T, float]:
            started = time.monotonic()
            cancellation.bind()
            return work(), time.monotonic() - started

        return _Task(self._pool.submit(timed), cancellation)

    def _new_node(self, state: State) -> _Node:
        """Start to make the step that follows `state`.

        That is a job like a trial, because it may run a compiler pass or copy a large program.
        """
        node = _Node(
            self._start(lambda: self._policy.next_step(state, Cancellation.current().check))
        )
        self._making.add(node)
        return node

    def _grow(self, root: _Node) -> None:
        """Give each free job the likeliest step that is not yet in the tree."""
        nodes, min_chance = list(self._reachable(root)), self._min_chance()
        open_ends = [
            (reached * chance, node, node.step, answer)
            for node, reached in nodes
            if node.step
            for answer, chance in self._outcomes(node.step)
            if answer not in node.children and reached * chance >= min_chance
        ]
        open_ends.sort(key=lambda end: end[0], reverse=True)
        free_jobs = self._jobs - len(self._trials) - len(self._making)
        room = min(self._jobs * _MAX_STEPS_PER_JOB - len(nodes), _MAX_MAKING - len(self._making))
        for _, node, step, answer in open_ends[: max(min(free_jobs, room), 0)]:
            node.children[answer] = self._new_node(step.after(answer))

    def _min_chance(self) -> float:
        """The chance below which a step is not started. It is lowest for a slow compiler."""
        lowest, highest = _MIN_CHANCE_BOUNDS
        if not self._trial_seconds:
            return highest / 2
        delay = _DELAY_PER_MAKING * median(self._making_seconds)
        return min(max(delay / (median(self._trial_seconds) + delay), lowest), highest)

    def _reachable(self, root: _Node) -> Iterator[tuple[_Node, float]]:
        """Each node that no answer has ruled out, with the chance that the search gets there."""
        pending = [(root, 1.0)]
        while pending:
            node, reached = pending.pop()
            yield node, reached
            for answer, chance in self._outcomes(node.step) if node.step else ():
                if child := node.children.get(answer):
                    pending.append((child, reached * chance))

    def _outcomes(self, step: Step) -> list[tuple[bool, float]]:
        """The answers that the step may still get, each with its chance."""
        known = self._answers.get(step.candidate.digest)
        if known is not None:
            return [(known, 1.0)]
        chance = self._chance_of(step)
        return [(False, 1 - chance), (True, chance)]

    def _chance_of(self, step: Step) -> float:
        usual = _CHANCES.get(step.reducer.name, _USUAL_CHANCE)
        first = _SMALL_CHANCE if step.round or step.is_a_long_shot else usual
        return self._chances.get(_kind_of(step), first)

    def _collect(self, root: _Node) -> None:
        """Wait briefly for a task to finish, and act on all that have."""
        tasks: list[_Task[Any]] = [task for _, task in self._trials.values()]
        tasks += [node.making for node in self._making if node.making]
        wait([task.result for task in tasks], timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED)
        for digest, (step, task) in list(self._trials.items()):
            if task.result.done():
                del self._trials[digest]
                self._record(step, *task.result.result())
        self._prune(root)
        for node in list(self._making):
            if node.making and node.making.result.done():
                self._try(node, *node.making.result.result())
        self._progress.check_time()

    def _try(self, node: _Node, step: Step | None, seconds: float) -> None:
        """Give a node the step that has been made for it, and start that step's trial."""
        self._making.remove(node)
        node.making, node.step = None, step
        if step is None:
            return
        self._making_seconds.append(seconds)
        self._progress.count_editing(step.reducer.name, seconds)
        digest = step.candidate.digest
        if digest not in self._answers and digest not in self._trials:
            self._trials[digest] = step, self._start(lambda: self._judge(step.candidate))

    def _prune(self, root: _Node) -> None:
        """Drop the branches that the answers rule out, and cancel the work that only they need."""
        reachable = {node for node, _ in self._reachable(root)}
        needed = {node.step.candidate.digest for node in reachable if node.step}
        for node in reachable:
            node.children = {on: child for on, child in node.children.items() if child in reachable}
        for digest in self._trials.keys() - needed:
            self._trials.pop(digest)[1].abandon()
        for node in self._making - reachable:
            self._making.remove(node)
            if node.making:
                node.making.abandon()

    def _record(self, step: Step, accepted: bool, seconds: float) -> None:
        self._answers[step.candidate.digest] = accepted
        self._trial_seconds.append(seconds)
        self._progress.count_trial(step.reducer.name, seconds)
        chance = self._chance_of(step)
        self._chances[_kind_of(step)] = chance + _LEARNING_RATE * (accepted - chance)


def _kind_of(step: Step) -> object:
    """Steps of one kind tend to get the same answer, so they share a chance."""
    return step.reducer.name, step.round, len(step.edits) > 1, step.is_a_long_shot

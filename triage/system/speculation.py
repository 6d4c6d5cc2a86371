"""Lets a sequential search, such as a bisection, use spare cores without changing its result.

The search is a function that asks one question at a time. To learn what it may ask next, it is
replayed from its start, with the answers so far and a guess for each open question. The nearest of
those questions are worked on while the search waits for its own. So the search needs no parallel
form, and sees the same answers in the same order with any number of jobs.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import Any, TypeVar

from triage.system.cancellation import Cancellation
from triage.system.pool import local_pool

Q = TypeVar("Q", bound=Hashable)
A = TypeVar("A")
R = TypeVar("R")

# Enough for four steps of a bisection at once. Each further step would double the wasted work.
_MAX_JOBS = 15
# Different guesses often lead to the same question, so the replays need a bound of their own.
_MAX_REPLAYS_PER_JOB = 4


class _Unanswered(Exception):
    """Ends a replay at the first question that has neither an answer nor a guess."""

    def __init__(self, question: Any) -> None:
        self.question = question


def speculate(
    search: Callable[[Callable[[Q], A]], R],
    ask: Callable[[Q], A],
    guesses: Sequence[A],
    *,
    prepare: Callable[[Q], object] | None = None,
) -> R:
    """Return `search(ask)`, sooner if the current scope allows several jobs.

    `search` must have no effects of its own. `guesses` are the usual answers, the likeliest first.

    `ask` is called on other threads, also for questions that the search never gets to. If it must
    not be, give `prepare`: that is called instead, to do the slow part and keep it for `ask`.
    """
    jobs = min(Cancellation.current().jobs, _MAX_JOBS)
    answers: dict[Q, A] = {}
    started: dict[Q, tuple[Future[Any], Cancellation]] = {}

    def work_on(question: Q, scope: Cancellation) -> object:
        with scope.bound():
            return (prepare or ask)(question)

    def answer(question: Q) -> A:
        if question in answers:
            return answers[question]
        if jobs == 1:
            return answers.setdefault(question, ask(question))
        wanted = list(islice(_next_questions(search, answers, guesses, jobs), jobs))
        for other, (result, scope) in list(started.items()):
            if other not in wanted and not result.done():
                scope.cancel()
                del started[other]
        for each in wanted:
            if each not in started:
                scope = everything.child()
                started[each] = pool.submit(work_on, each, scope), scope
        found = started[question][0].result()
        return answers.setdefault(question, ask(question) if prepare else found)

    everything = Cancellation.current().child()
    with local_pool(jobs) as pool:
        try:
            return search(answer)
        finally:
            everything.cancel()


def _next_questions(
    search: Callable[[Callable[[Q], A]], object],
    answers: Mapping[Q, A],
    guesses: Sequence[A],
    jobs: int,
) -> Iterator[Q]:
    """The questions that the search may ask from now on, those behind the fewest guesses first."""
    pending = deque([dict(answers)])
    seen: set[Q] = set()
    for _ in range(jobs * _MAX_REPLAYS_PER_JOB):
        if not pending:
            return
        assumed = pending.popleft()

        def recall(question: Q, assumed: Mapping[Q, A] = assumed) -> A:
            if question not in assumed:
                raise _Unanswered(question)
            return assumed[question]

        try:
            search(recall)
        except _Unanswered as end:
            pending += ({**assumed, end.question: guess} for guess in guesses)
            if end.question not in seen:
                seen.add(end.question)
                yield end.question

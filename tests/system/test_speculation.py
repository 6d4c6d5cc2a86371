import threading
import time
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage.commands.bisect.subsets import smallest_subset
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import Cancellation
from triage.system.speculation import speculate


def first_true(ask, count=8):
    low, high = -1, count - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if ask(middle) else (middle, high)
    return high


def with_jobs(jobs):
    return Cancellation().child(jobs).bound()


@settings(max_examples=40)
@given(st.sets(st.integers(0, 9), max_size=3), st.integers(0, 9), st.integers(2, 9))
def test_a_search_asks_the_same_questions_with_any_number_of_jobs(needed, spoiler, jobs):
    needed = frozenset(needed)
    search = partial(smallest_subset, [frozenset([at]) for at in range(10)], wanted=Verdict.SAME)

    def run(jobs):
        asked = []

        def ask(subset):
            asked.append(subset)
            if needed <= subset:
                return Verdict.SAME
            return Verdict.OTHER if spoiler in subset else Verdict.PASSES  # never guessed

        with with_jobs(jobs):
            found = speculate(search, ask, (Verdict.SAME, Verdict.PASSES), prepare=lambda _: None)
        return found, asked

    assert run(jobs) == run(1)
    assert run(jobs)[0] == needed


def test_seven_jobs_try_three_levels_of_a_bisection_at_once():
    everyone = threading.Barrier(7, timeout=30)

    def ask(at):
        everyone.wait()
        return at >= 5

    with with_jobs(7):
        assert speculate(first_true, ask, (True, False)) == 5


def test_a_wrong_guess_is_cancelled_and_its_error_is_ignored():
    has_begun, cancelled = threading.Event(), []

    def ask(at):
        if at == 1:  # the next question if the answer to 3 is true
            has_begun.set()
            while not Cancellation.current().requested:
                time.sleep(0.001)
            cancelled.append(at)
            raise RuntimeError
        has_begun.wait(30)
        return at >= 6

    with with_jobs(2):
        assert speculate(first_true, ask, (True, False)) == 6
    assert cancelled == [1]


def test_the_error_of_a_question_that_is_asked_reaches_the_caller():
    with with_jobs(4), pytest.raises(ZeroDivisionError):
        speculate(first_true, lambda at: 1 / (at - 3) > 0, (True, False))

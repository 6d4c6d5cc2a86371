"""The rule that compares two builds, on simulated timings. No clock is read."""

import random
from collections import Counter

import pytest

from triage.symptoms.timing.comparison import Comparison, Speed, compare
from triage.system.durations import duration

CHECKS = 300


def busy_machine(seed):
    """A clock that adds up to 15% to most times and far more to some, under a drifting load."""
    draw, load = random.Random(seed), [1.0]

    def measure(seconds):
        load[0] = min(max(load[0] + draw.uniform(-0.1, 0.1), 1.0), 1.6)
        burst = draw.uniform(1.3, 4) if draw.random() < 0.15 else 1.0
        return seconds * load[0] * burst * draw.uniform(1.0, 1.15)

    return measure


def compared(ratio, threshold, seed, good_seconds=0.01):
    measure = busy_machine(seed)
    return compare(
        lambda: measure(ratio * good_seconds), lambda: measure(good_seconds), threshold, lambda: 0
    )


def verdicts(ratio, threshold, **options):
    return Counter(compared(ratio, threshold, seed, **options).speed for seed in range(CHECKS))


@pytest.mark.parametrize("ratio", [0.9, 1.0, 1.1, 1.3])
def test_builds_of_like_speed_raise_no_alarm(ratio):
    assert verdicts(ratio, 2) == {Speed.NOT_SLOWER: CHECKS}


def test_a_low_threshold_raises_no_alarm_either():
    assert not verdicts(1.0, 1.1)[Speed.SLOWER]


@pytest.mark.parametrize("ratio", [3, 4.4, 24])
def test_a_slower_build_is_always_found_and_a_faster_one_too(ratio):
    assert verdicts(ratio, 2) == {Speed.SLOWER: CHECKS}
    assert verdicts(1 / ratio, 2)[Speed.FASTER] >= 0.97 * CHECKS


def test_a_ratio_at_the_threshold_is_mostly_too_close_to_call():
    assert verdicts(2, 2)[Speed.TOO_CLOSE] >= 0.9 * CHECKS


def test_a_clear_ratio_takes_few_rounds_and_a_close_one_more():
    far, near = (sum(len(compared(r, 2, s).rounds) for s in range(50)) / 50 for r in (24, 2.4))
    assert far < 3.5
    assert 10 <= near < 35


def test_the_sides_take_turns_to_go_first():
    order = []
    compare(lambda: order.append("own") or 90, lambda: order.append("good") or 1, 2, lambda: 0)
    assert order == ["own", "good", "good", "own", "own", "good"]


def test_a_long_call_is_given_up_on_after_the_fewest_rounds_that_give_a_bound():
    own = iter([1.9, 2.1] * 20)
    found = compare(lambda: next(own), lambda: 1.0, 2, lambda: 1000)
    assert (found.speed, len(found.rounds)) == (Speed.TOO_CLOSE, 10)


def test_one_quick_call_refutes_any_number_of_slow_ones():
    rounds = ((5.0, 1.0),) * 30
    assert Comparison(rounds, 2).speed is Speed.SLOWER
    assert Comparison((*rounds, (1.0, 1.0)), 2).speed is Speed.TOO_CLOSE


def test_microseconds_of_overhead_are_neither_a_loss_nor_a_gain():
    assert verdicts(5, 2, good_seconds=2e-6) == {Speed.TOO_SHORT: CHECKS}
    assert verdicts(0.2, 2, good_seconds=10e-6) == {Speed.NOT_SLOWER: CHECKS}


def test_durations():
    spelled = [duration(each) for each in (3.2e-8, 9.996e-4, 0.02996, -6.1e-5, 12.34, 4321.0)]
    assert spelled == ["0.03 us", "1 ms", "30 ms", "-61 us", "12.3 s", "4321 s"]

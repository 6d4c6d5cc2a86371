"""Decides whether one build is slower than another, from timings that a busy machine disturbs.

A *round* times each side once, in a process of its own, and the sides take turns to go first. So a
change in the machine's load falls on both alike, and each round gives a ratio that is as likely to
be too high as too low. The sign test turns those ratios into bounds on the true ratio, and assumes
nothing about the shape of the noise. Rounds are added until the bounds lie on one side of the
user's threshold, or until there have been so many that the ratio is too close to call.

Other work can only add to a time, so the figure that is reported for a side is its least. A verdict
must hold for the ratio of those figures too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

# The chance that a bound is wrong. Ten rounds that all fall on one side are just enough for it.
_ERROR_CHANCE = 2.0**-10
_ROUNDS_FOR_A_BOUND = 10
# Fewer rounds will do if every ratio is this many times beyond the threshold. Two builds of like
# speed were seen to differ by up to 1.5 times in one round, at a load of 7 on two cores.
_NOISE_FACTORS = {3: 3.0, 4: 2.0, **dict.fromkeys(range(5, _ROUNDS_FOR_A_BOUND), 1.5)}
# Past either limit a ratio is too close to call. Both are judgements of how long a user will wait.
_MOST_ROUNDS, _MOST_SECONDS = 60, 30.0
# A smaller difference may come from the runtime's cost for a call, and not from generated code.
MIN_DIFFERENCE_SECONDS = 50e-6


class Speed(Enum):
    """How a build compares with the good side, given a threshold for the ratio of their times."""

    SLOWER = "slower"
    FASTER = "faster"
    NOT_SLOWER = "not-slower"
    TOO_CLOSE = "too-close"
    TOO_SHORT = "too-short"


@dataclass(frozen=True)
class Comparison:
    """The `rounds` so far, each with the seconds of the tested side and then of the good one.

    Sides that have `is_same_code` are equally fast, whatever the clock says.
    """

    rounds: tuple[tuple[float, float], ...]
    threshold: float
    is_same_code: bool = False

    @property
    def seconds(self) -> float:
        return min(own for own, _ in self.rounds)

    @property
    def good_seconds(self) -> float:
        return min(good for _, good in self.rounds)

    @property
    def lost_seconds(self) -> float:
        return self.seconds - self.good_seconds

    @property
    def ratio(self) -> float:
        return self.seconds / self.good_seconds

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that the true ratio can be, as far as the rounds show."""
        ratios = sorted(own / good for own, good in self.rounds)
        if len(ratios) >= _ROUNDS_FOR_A_BOUND:
            outliers = _outliers_allowed(len(ratios))
            low, high = ratios[outliers], ratios[-1 - outliers]
        elif noise := _NOISE_FACTORS.get(len(ratios)):
            low, high = ratios[0] / noise, ratios[-1] * noise
        else:
            return 0.0, math.inf
        return min(low, self.ratio), max(high, self.ratio)

    @property
    def speed(self) -> Speed:
        if self.is_same_code:
            return Speed.NOT_SLOWER
        low, high = self.bounds
        matters = abs(self.lost_seconds) >= MIN_DIFFERENCE_SECONDS
        if low >= self.threshold:
            return Speed.SLOWER if matters else Speed.TOO_SHORT
        if high >= self.threshold:
            return Speed.TOO_CLOSE
        return Speed.FASTER if matters and high <= 1 / self.threshold else Speed.NOT_SLOWER

    @property
    def is_settled(self) -> bool:
        """Whether more rounds are unlikely to change the verdict."""
        gains = -self.lost_seconds >= MIN_DIFFERENCE_SECONDS and not self.is_same_code
        if self.speed is Speed.NOT_SLOWER and gains:  # it may yet turn out to be faster
            return self.ratio > 1 / self.threshold
        return self.speed is not Speed.TOO_CLOSE


def compare(
    time_own: Callable[[], float],
    time_good: Callable[[], float],
    threshold: float,
    elapsed_seconds: Callable[[], float],
) -> Comparison:
    """Time the two sides in turn until the verdict is settled, or is known to be too close."""
    rounds: list[tuple[float, float]] = []
    while True:
        if len(rounds) % 2:
            good, own = time_good(), time_own()
        else:
            own, good = time_own(), time_good()
        rounds.append((own, good))
        comparison = Comparison(tuple(rounds), threshold)
        is_late = len(rounds) >= _ROUNDS_FOR_A_BOUND and elapsed_seconds() > _MOST_SECONDS
        if comparison.is_settled or is_late or len(rounds) == _MOST_ROUNDS:
            return comparison


def _outliers_allowed(rounds: int) -> int:
    """How many of the most extreme ratios a bound may leave out, by the sign test."""
    count, chance = 0, 0.5**rounds
    while (chance := chance + math.comb(rounds, count + 1) * 0.5**rounds) <= _ERROR_CHANCE:
        count += 1
    return count

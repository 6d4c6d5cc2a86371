"""Runs the trials of a reduction: under limits, several at a time, and counted."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from triage.compiler.case import Case
from triage.compiler.trial import Trial
from triage.symptoms.symptom import Symptom
from triage.system.pool import local_pool
from triage.system.process import Limits

T = TypeVar("T")

# Each candidate that still hangs costs a whole time limit, so that limit follows the candidates
# that passed lately. The factor and the floor are judgements: room for a busy machine.
_HANG_TIMEOUT_FACTOR = 5
_MIN_HANG_TIMEOUT_SECONDS = 2.0
_PASSING_TRIALS_REMEMBERED = 8


@dataclass(frozen=True)
class TrialRunner:
    """What trials may use, and what they have cost. The `Oracle` says what their results mean.

    `count_compiles` is told of each compile. `passing_seconds` has the durations of the latest
    candidates that passed. Copies of a runner share both.
    """

    limits: Limits
    count_compiles: Callable[[int], None] = lambda count: None
    jobs: int = 1
    passing_seconds: deque[float] = field(
        default_factory=lambda: deque(maxlen=_PASSING_TRIALS_REMEMBERED)
    )

    def observe(
        self, symptom: Symptom, case: Case, workdir: Path | None, limits: Limits | None = None
    ) -> Trial:
        """Try the case for the symptom, and count the compiles that this took."""
        trial = symptom.observe(case, limits or self.limits, workdir)
        self.count_compiles(trial.compiles)
        return trial

    def map(self, ask: Callable[[T], bool], questions: Iterable[T]) -> list[bool]:
        """The answers in order, with `jobs` questions asked at once."""
        with local_pool(self.jobs) as pool:
            return list(pool.map(ask, questions))

    def limits_for_a_hang(self) -> Limits:
        """Limits past which a candidate counts as hanging, judged by those that have passed."""
        passing = list(self.passing_seconds)  # a copy, since other threads append to it
        if not passing:
            return self.limits
        seconds = max(_HANG_TIMEOUT_FACTOR * max(passing), _MIN_HANG_TIMEOUT_SECONDS)
        return self.limits.within(seconds)

"""Finds out whether a failure comes every time, or how often with and without threads."""

from dataclasses import dataclass, replace

from triage.commands.reduce.oracle import Oracle
from triage.compiler.case import Case
from triage.properties.trial import NO_THREADS
from triage.system.pool import local_pool

_RUNS_TO_MEASURE = 24


@dataclass(frozen=True)
class Flakiness:
    """The share of runs that fail, as given and with `NO_THREADS`."""

    rate: float
    rate_without_threads: float
    runs: int = _RUNS_TO_MEASURE

    @property
    def is_steady_without_threads(self) -> bool:
        return self.rate_without_threads == 1


def count_failures(case: Case, oracle: Oracle, runs: int, jobs: int) -> int:
    with local_pool(jobs) as pool:
        return sum(pool.map(replace(oracle, rate=None).reproduces, [case] * runs))


def measure(case: Case, oracle: Oracle, jobs: int) -> Flakiness:
    """Call this after the failure was seen once and missed once. Those two runs count."""
    runs = _RUNS_TO_MEASURE
    seen = 1 + count_failures(case, oracle, runs - 2, jobs)
    without_threads = count_failures(case.adding(NO_THREADS), oracle, runs, jobs)
    return Flakiness(seen / runs, without_threads / runs)

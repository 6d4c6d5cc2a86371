"""Finds out whether a failure comes every time, before a reduction and after it.

A read out of bounds finds other memory once the IR around it is gone, so a crash that was steady
can shrink into one that comes by the luck of address randomization.
"""

from dataclasses import dataclass, replace

from triage.classifiers import Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.printing import reprint
from triage.compiler.trial import NO_THREADS
from triage.formats.bundle.contents import Part
from triage.ir.parser import parse

_RUNS_TO_MEASURE = 24
_RUNS = 2
_RUNS_FOR_A_CRASH = 12
_MOST_CONFIRMATIONS = 48


@dataclass(frozen=True)
class Flakiness:
    """The share of runs that fail, as given and with `NO_THREADS`."""

    rate: float
    rate_without_threads: float
    runs: int = _RUNS_TO_MEASURE

    @property
    def is_steady_without_threads(self) -> bool:
        return self.rate_without_threads == 1

    def part(self, repro: Case) -> Part:
        is_tamed = self.is_steady_without_threads and NO_THREADS in repro.flags
        said = (
            f"The failure is flaky: the input failed in {self.rate:.0%} of {self.runs} runs, and "
            f"in {self.rate_without_threads:.0%} with `{NO_THREADS}`."
        )
        return Part(fields={"failure_rate": None if is_tamed else self.rate}, happened=(said,))


def count_failures(case: Case, oracle: Oracle, runs: int) -> int:
    return sum(oracle.map(replace(oracle, rate=None).reproduces, [case] * runs))


def measure(case: Case, oracle: Oracle) -> Flakiness:
    """Call this after the failure was seen once and missed once. Those two runs count."""
    runs = _RUNS_TO_MEASURE
    seen = 1 + count_failures(case, oracle, runs - 2)
    without_threads = count_failures(case.adding(NO_THREADS), oracle, runs)
    return Flakiness(seen / runs, without_threads / runs)


def is_steady(state: ReductionState, oracle: Oracle) -> bool:
    """Also true where repeats would tell nothing new, or would each wait out a limit."""
    is_exempt = oracle.kind in (None, Kind.SLOW_COMPILE, *STOPPED_KINDS) or oracle.rate is not None
    if is_exempt or state.blobs:
        return True
    runs = max(_RUNS_FOR_A_CRASH if oracle.kind is Kind.CRASH else _RUNS, oracle.confirmations)
    return _always_fails(plain_case(state, state.best.text), oracle, runs)


def with_confirmations(
    state: ReductionState, oracle: Oracle
) -> tuple[ReductionState, Oracle] | None:
    """The latest version that is steady and a stricter oracle, or `None` if it was always flaky."""
    confirmations = max(_RUNS_FOR_A_CRASH, 2 * oracle.confirmations)
    careful = replace(oracle, confirmations=confirmations)
    if careful.confirmations > _MOST_CONFIRMATIONS:
        return None
    # Steadiness comes and goes, and a miss is seen far sooner than a step is made again.
    for text in reversed(state.texts()[:-1]):
        if _always_fails(plain_case(state, text), oracle, 2 * careful.confirmations):
            return state.rewound_to(Candidate(parse(text))), careful
    return None


def plain_case(state: ReductionState, text: str) -> Case:
    """In the usual form, with threads and no added flags."""
    return state.case.with_ir(reprint(state.case.with_ir(text)) or text)


def _always_fails(case: Case, oracle: Oracle, runs: int) -> bool:
    rounds = (min(oracle.jobs, runs - done) for done in range(0, runs, oracle.jobs))
    return all(count_failures(case, oracle, count) == count for count in rounds)

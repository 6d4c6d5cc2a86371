"""Finds out whether a failure comes every time, before a reduction and after it.

A read out of bounds finds other memory once the IR around it is gone, so a crash that was steady
can shrink into one that comes by the luck of address randomization.
"""

from dataclasses import dataclass

from triage.bundle.contents import Part
from triage.classifiers import Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.printing import reprint
from triage.compiler.trial import NO_THREADS
from triage.ir.parser import parse

_RUNS_TO_MEASURE = 24
_RUNS = 2
_RUNS_FOR_A_CRASH = 12
_MOST_CONFIRMATIONS = 48
_RUNS_FOR_A_RATE = 20
# A tally ends once its runs have taken this long: while they all agree, and once they differ.
_AGREEING_SECONDS, _DIFFERING_SECONDS = 3.0, 30.0
_DEATHS = (Kind.CRASH, Kind.ASSERTION, Kind.LLVM_BACKEND)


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
            f"The failure is flaky. Before the reduction, it appeared in {self.rate:.0%} of "
            f"{self.runs} runs, and in {self.rate_without_threads:.0%} with `{NO_THREADS}`."
        )
        if is_tamed:
            said += " The command below has that flag."
        return Part(fields={"failure_rate": None if is_tamed else self.rate}, happened=(said,))


@dataclass
class Tally:
    """Counts the runs of a finished bundle's script, and says when there have been enough.

    One run will do for a diagnostic, and for a crash that `was_repeated` by the reduction. Any
    other crash may have come by luck, so it is run again, and the bundle says how often it came.
    """

    oracle: Oracle
    was_repeated: bool
    runs: int = 0
    failures: int = 0
    seconds: float = 0.0

    @property
    def _is_in_doubt(self) -> bool:
        is_untried = self.oracle.kind in _DEATHS and not self.was_repeated
        return self.oracle.traits.in_compiler and (is_untried or self.oracle.rate is not None)

    def add(self, has_failed: bool, seconds: float) -> None:
        self.runs += 1
        self.failures += has_failed
        self.seconds += seconds

    def needs_more(self) -> bool:
        if self.failures == 0 and self.runs < self.oracle.repeats:
            return True
        if not self._is_in_doubt:
            return False
        if 0 < self.failures < self.runs or self.oracle.rate is not None:
            return self.runs < _RUNS_FOR_A_RATE and self.seconds < _DIFFERING_SECONDS
        return self.runs < _RUNS_FOR_A_CRASH and self.seconds < _AGREEING_SECONDS

    def part(self) -> Part | None:
        if not self._is_in_doubt:
            return None
        count = f"{self.failures} of {self.runs} run{'' if self.runs == 1 else 's'}"
        has_missed = self.failures < self.runs
        return Part(
            fields={"failure_rate": self.failures / self.runs} if has_missed else {},
            happened=(f"`repro.sh` failed in this way in {count}.",),
            summary=(("flaky" if has_missed else "repeats", f"repro.sh failed in {count}"),),
        )


def measure(case: Case, oracle: Oracle) -> Flakiness:
    """Call this after the failure was seen once and missed once. Those two runs count."""
    runs = _RUNS_TO_MEASURE
    seen = 1 + oracle.count_failures(case, runs - 2)
    without_threads = oracle.count_failures(case.adding(NO_THREADS), runs)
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
    careful = oracle.with_confirmations(confirmations)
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
    rounds = (min(oracle.runner.jobs, runs - done) for done in range(0, runs, oracle.runner.jobs))
    return all(oracle.count_failures(case, count) == count for count in rounds)

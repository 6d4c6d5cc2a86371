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

# These counts are judgements that weigh certainty against compiles. Twelve runs that all fail leave
# a chance of 7% that the true rate is as low as 80%. Crashes get that many, as they are the
# failures that depend on the layout of memory.
_RUNS_FOR_A_CRASH = 12
_KINDS_THAT_KILL = (Kind.CRASH, Kind.ASSERTION, Kind.LLVM_BACKEND)
# An abort gets two runs. A diagnostic gets one, since `repro.sh` repeats it once more.
_RUNS_BY_KIND = {**dict.fromkeys(_KINDS_THAT_KILL, 2), Kind.CRASH: _RUNS_FOR_A_CRASH}
_RUNS_FOR_A_RESULT = 2  # of a program that is run
# Enough to give a rate to about 10 percentage points: for the search, and for the bundle.
_RUNS_TO_MEASURE = 24
_RUNS_FOR_A_RATE = 20
# Confirmations start at `_RUNS_FOR_A_CRASH`, and may double twice.
_MAX_CONFIRMATIONS = 48
# A tally ends once its runs have taken this long: while they all agree, and once they differ.
_AGREEING_SECONDS, _DIFFERING_SECONDS = 3.0, 30.0


@dataclass(frozen=True)
class Flakiness:
    """The share of runs that fail: with the user's flags, and with `NO_THREADS` added."""

    rate: float
    rate_without_threads: float
    runs: int = _RUNS_TO_MEASURE

    @property
    def is_steady_without_threads(self) -> bool:
        return self.rate_without_threads == 1

    def part(self, repro: Case) -> Part:
        """What the bundle says of the flakiness."""
        is_made_steady = self.is_steady_without_threads and NO_THREADS in repro.flags
        said = (
            f"The failure is flaky. Before the reduction, it appeared in {self.rate:.0%} of "
            f"{self.runs} runs, and in {self.rate_without_threads:.0%} with `{NO_THREADS}`."
        )
        if is_made_steady:
            said += " The command below has that flag."
        return Part(
            fields={"failure_rate": None if is_made_steady else self.rate}, happened=(said,)
        )


@dataclass
class Tally:
    """Counts the runs of a finished bundle's script, and says when there have been enough.

    One run is enough for a diagnostic, and for a crash that the reduction has already repeated
    (`was_repeated`). Any other crash may have come by luck. It is run again, as is a failure that
    is known to be flaky, and the bundle says how often it came.
    """

    oracle: Oracle
    was_repeated: bool
    runs: int = 0
    failures: int = 0
    seconds: float = 0.0

    @property
    def _is_in_doubt(self) -> bool:
        is_untried = self.oracle.kind in _KINDS_THAT_KILL and not self.was_repeated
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
        """What the bundle says of the runs, if one run was not enough."""
        if not self._is_in_doubt:
            return None
        noun = "run" if self.runs == 1 else "runs"
        count = f"{self.failures} of {self.runs} {noun}"
        has_missed = self.failures < self.runs
        return Part(
            fields={"failure_rate": self.failures / self.runs} if has_missed else {},
            happened=(f"`repro.sh` failed in this way in {count}.",),
            summary=(("flaky" if has_missed else "repeats", f"repro.sh failed in {count}"),),
        )


def measure(case: Case, oracle: Oracle) -> Flakiness:
    """Measure how often the case fails, with threads and without.

    Call this after the failure was seen once and missed once. Those two runs count.
    """
    runs = _RUNS_TO_MEASURE
    seen = 1 + oracle.count_failures(case, runs - 2)
    without_threads = oracle.count_failures(case.adding(NO_THREADS), runs)
    return Flakiness(seen / runs, without_threads / runs)


def is_steady(state: ReductionState, oracle: Oracle) -> bool:
    """Whether the state's IR fails in each of several runs, as a user would compile it.

    It is taken to, without a run, where repeats would tell nothing new or would take too long.
    """
    if oracle.kind is None or oracle.kind in (Kind.SLOW_COMPILE, *STOPPED_KINDS):
        return True
    if oracle.rate is not None or state.blobs:
        return True
    usual = 1 if oracle.traits.in_compiler else _RUNS_FOR_A_RESULT
    runs = max(_RUNS_BY_KIND.get(oracle.kind, usual), oracle.confirmations)
    return _always_fails(plain_case(state, state.best.text), oracle, runs)


def with_confirmations(
    state: ReductionState, oracle: Oracle
) -> tuple[ReductionState, Oracle] | None:
    """Go back to the latest version that fails every time, with a stricter oracle to go on from it.

    `None` if there is no such version, or if the oracle is as strict as it may get.
    """
    confirmations = max(_RUNS_FOR_A_CRASH, 2 * oracle.confirmations)
    stricter = oracle.with_confirmations(confirmations)
    if stricter.confirmations > _MAX_CONFIRMATIONS:
        return None
    # Not a binary search: steadiness comes and goes from version to version. An unsteady one is
    # soon found out, whereas each step that is given up must be made again with confirmations.
    for text in reversed(state.texts()[:-1]):
        if _always_fails(plain_case(state, text), oracle, 2 * stricter.confirmations):
            return state.rewound_to(Candidate(parse(text))), stricter
    return None


def plain_case(state: ReductionState, text: str) -> Case:
    """The IR as a user would compile it: in the usual form, and with no short cuts."""
    return state.case.with_ir(reprint(state.case.with_ir(text)) or text)


def _always_fails(case: Case, oracle: Oracle, runs: int) -> bool:
    """Whether all the runs fail. They go a batch at a time, to stop soon after one passes."""
    rounds = (min(oracle.runner.jobs, runs - done) for done in range(0, runs, oracle.runner.jobs))
    return all(oracle.count_failures(case, count) == count for count in rounds)

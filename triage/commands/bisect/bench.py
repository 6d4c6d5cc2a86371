"""Runs the compiles of one bisection: each at most once, counted, and kept in order."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import replace

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.properties.property import Property, Verdict
from triage.properties.trial import Trial
from triage.system.process import Limits

# Called with a label for the trial, the trial, and its verdict.
Listener = Callable[[str, Trial, Verdict], None]

_SHORTEST_TIMEOUT = 60.0
_TIMES_SLOWER = 10


class Bench:
    """`target` is set once the first trials have shown which failure is meant.

    With `adapt`, the time limit falls to a multiple of the slowest compile that has finished.
    """

    def __init__(
        self,
        pool: Executor,
        limits: Limits,
        symptom: Property,
        *,
        adapt: bool = False,
        listener: Listener | None = None,
    ) -> None:
        self.target = symptom
        self.compiles = 0
        self.seen: dict[Case, Trial] = {}
        self.labels: dict[Case, str] = {}
        self._pool, self._limits, self._adapt, self._listener = pool, limits, adapt, listener
        self._running: dict[Case, Future[Trial]] = {}
        self._diagnosed: set[Case] = set()
        self._slowest_pass = 0.0
        self._lock = threading.Lock()

    def start(self, cases: Iterable[Case], *, in_full: bool = False) -> None:
        """Begin trials that are sure to be needed. Guesses would cost compiles."""
        for case in cases:
            if case not in self._running:
                self._running[case] = self._pool.submit(self._run, case, in_full)

    def trial(self, case: Case, label: str) -> Trial:
        if case not in self.seen:
            self.start([case])
            trial = self.seen[case] = self._running[case].result()
            self.labels[case] = label
            if self._listener:
                self._listener(label, trial, self.judge(trial))
        return self.seen[case]

    def verdict(self, case: Case, label: str) -> Verdict:
        return self.judge(self.trial(case, label))

    def judge(self, trial: Trial) -> Verdict:
        return self.target.judge(trial)

    def aim_if_wanted(self, case: Case) -> bool:
        """Whether a case that was tried shows the target. With none yet, its failure becomes it.

        A rejected flag or input never does, nor a failure that `match` rules out.
        """
        trial = self.seen[case]
        if self.target.failure is None and trial.failure and self.judge(trial) is Verdict.SAME:
            if case not in self._diagnosed and not trial.outcome.exceeded:
                again = self._run(case, in_full=True)
                trial = self.seen[case] = again if again.failure else trial
            if _is_bug(trial.failure):
                self.target = self.target.aimed_at(trial.failure)
        return self.judge(trial) is Verdict.SAME

    def repeats(self, case: Case) -> bool:
        """Whether a case that showed the target does so again."""
        return self.judge(self._run(case, in_full=False)) is Verdict.SAME

    def _run(self, case: Case, in_full: bool) -> Trial:
        trial = (self.target.diagnose if in_full else self.target.observe)(case, self._limits_now())
        with self._lock:
            self.compiles += trial.compiles
            if in_full:
                self._diagnosed.add(case)
            if trial.failure is None:
                self._slowest_pass = max(self._slowest_pass, trial.outcome.seconds)
        return trial

    def _limits_now(self) -> Limits:
        # A failure can come at once, so only a whole compile says how long one takes.
        hunting_hang = self.target.failure is None or self.target.failure.kind is Kind.HANG
        if not self._adapt or not self._slowest_pass or hunting_hang:
            return self._limits
        seconds = max(_SHORTEST_TIMEOUT, _TIMES_SLOWER * self._slowest_pass)
        return replace(self._limits, seconds=min(self._limits.seconds, seconds))


def is_rejection(failure: Failure | None) -> bool:
    """A flag or an input that the compiler does not take, which is never a finding."""
    return failure is not None and failure.kind in (Kind.USAGE, Kind.INVALID_INPUT)


def _is_bug(failure: Failure | None) -> bool:
    return failure is not None and not is_rejection(failure)

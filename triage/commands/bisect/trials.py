"""Runs the trials of one bisection, each at most once, and counts their compiles."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor, Future
from typing import TypeVar

from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS
from triage.compiler.case import Case
from triage.compiler.trial import Trial, run_trial
from triage.symptoms.symptom import Symptom, Verdict
from triage.system.events import Status, emit, note
from triage.system.process import Limits
from triage.system.speculation import speculate

Q = TypeVar("Q", bound=Hashable)
R = TypeVar("R")

# An adapted time limit is this many times the slowest passing trial, and at least a minute. Both
# are generous, because a flag may slow a compile down a lot without making it hang.
_MIN_TIMEOUT_SECONDS = 60.0
_TIMEOUT_FACTOR = 10
# In place of that minute, for flags that have already run out of time on a part of the input.
_MIN_SUSPECT_SECONDS = 10.0


class TrialCache:
    """Lets a search ask about a case as often as it likes, for the price of one trial.

    At first `symptom` matches any failure. `select_bug` pins it to one bug, and from then on other
    failures are judged `OTHER`. With `adapt`, the time limit then falls to a multiple of the
    slowest trial that passed. With `quiet`, no verdict is printed.

    A trial `in_full` uses the symptom's `investigate` in place of `observe`. It is slower, but it
    names the failing pass and tells invalid input from a bug.
    """

    def __init__(
        self,
        pool: Executor,
        symptom: Symptom,
        limits: Limits,
        *,
        adapt: bool = False,
        quiet: bool = False,
    ) -> None:
        self.symptom = symptom
        self.compiles = 0
        self.seen: dict[Case, Trial] = {}
        self.labels: dict[Case, str] = {}
        self._pool = pool
        self.limits = limits
        self._adapt = adapt
        self._quiet = quiet
        self._running: dict[Case, Future[Trial]] = {}
        self._prepared: dict[tuple[Case, bool], Trial] = {}
        self._investigated: set[Case] = set()
        self._slowest_passing_seconds = 0.0
        self._min_seconds = _MIN_TIMEOUT_SECONDS
        self._lock = threading.Lock()

    def start(self, cases: Iterable[Case], *, in_full: bool = False) -> None:
        """Start trials in the background. Give only those that are sure to be needed."""
        if self._can_start_early:
            for case in cases:
                self._submit(case, in_full)

    @property
    def _can_start_early(self) -> bool:
        # The first failing run fixes the reference for all others, so they must wait for it.
        return self.symptom.failure is not None or not self.symptom.traits.runs_program

    def search(
        self,
        search: Callable[[Callable[[Q], Verdict]], R],
        ask: Callable[[Q], Verdict],
        prepare: Callable[[Q], object],
    ) -> R:
        """Return `search(ask)`. Spare cores `prepare` the trials that it may ask for next."""
        traits = self.symptom.traits
        is_timed = traits.waits_out_limit and not traits.in_compiler
        if is_timed or not self._can_start_early:
            return search(ask)
        guesses = (Verdict.PASSES, Verdict.SAME)
        return speculate(search, ask, guesses, prepare=prepare)

    def prepare(self, case: Case, *, in_full: bool = False) -> None:
        """Run the case's trial on this thread, and keep it in case it is asked for."""
        if case not in self._running:
            self._prepared[case, in_full] = self._observe(case, in_full)

    def trial(self, case: Case, label: str, *, in_full: bool = False) -> Trial:
        """Return the case's trial, and print its verdict under `label` the first time."""
        if case not in self.seen:
            self._submit(case, in_full)
            trial = self.seen[case] = self._running[case].result()
            self.labels[case] = label
            verdict = self.judge(trial)
            if trial.failure and verdict is Verdict.OTHER:
                label += f" ({trial.failure.kind.value})"
            if not self._quiet:
                note(label, self.word_for(verdict))
        return self.seen[case]

    def verdict(self, case: Case, label: str) -> Verdict:
        return self.judge(self.trial(case, label))

    def judge(self, trial: Trial) -> Verdict:
        return self.symptom.judge(trial)

    def passes_to_the_end(self, case: Case, label: str) -> bool:
        """Tell whether the case lacks the symptom, and also compiles."""
        if not self._quiet:
            emit(Status("try workarounds", running=((label, time.monotonic()),)))
        trial = self.trial(case, label)
        if not trial.outcome.succeeded or self.judge(trial) is not Verdict.PASSES:
            return False
        if self.symptom.traits.stops_early:
            trial = run_trial(case, self.limits)
            self.count_compiles(trial.compiles)
        return trial.outcome.succeeded

    def for_parts(self, symptom: Symptom, limits: Limits) -> "TrialCache":
        """A quiet cache for parts of the input, whose times must not lower this one's limit."""
        return TrialCache(self._pool, symptom, limits, adapt=self._adapt, quiet=True)

    def expect_hangs(self, failed: Trial) -> None:
        """Shorten the time limit of later trials. If none has passed, go by one that `failed`."""
        with self._lock:
            self._min_seconds = _MIN_SUSPECT_SECONDS
            if not self._slowest_passing_seconds:
                self._slowest_passing_seconds = failed.outcome.working_seconds

    def count_compiles(self, compiles: int) -> None:
        with self._lock:
            self.compiles += compiles

    def word_for(self, verdict: Verdict) -> str:
        if verdict is Verdict.PASSES:
            return "compiles" if self.symptom.traits.in_compiler else "passes"
        return "fails" if verdict is Verdict.SAME else "other"

    def select_bug(self, case: Case) -> bool:
        """Tell whether a case that was already tried shows the bug.

        If no bug is selected yet, this case's failure becomes the bug, unless it is only a rejected
        flag or input, or it lacks the symptom.
        """
        trial = self.seen[case]
        if self.symptom.failure is None and trial.failure and self.judge(trial) is Verdict.SAME:
            lacks_pass = self.symptom.traits.in_compiler and case not in self._investigated
            if lacks_pass and not trial.outcome.exceeded:
                again = self._run(case, in_full=True)
                trial = self.seen[case] = again if again.failure else trial
            if not is_rejection(trial.failure):
                self.symptom = self.symptom.pinned_to(trial)
                self._retry_doubtful()
        return self.judge(trial) is Verdict.SAME

    def repeats(self, case: Case) -> bool:
        """Run a case again, and tell whether it still shows the bug."""
        return self.judge(self._run(case, in_full=False)) is Verdict.SAME

    def _retry_doubtful(self) -> None:
        """Repeat the inconclusive runs, which can now be judged by the failing run's reference."""
        for case, trial in list(self.seen.items()):
            if trial.doubt:
                self.seen[case] = self._run(case, in_full=False)

    def _submit(self, case: Case, in_full: bool) -> None:
        if case not in self._running:
            self._running[case] = self._pool.submit(self._run, case, in_full)

    def _observe(self, case: Case, in_full: bool) -> Trial:
        run = self.symptom.investigate if in_full else self.symptom.observe
        return run(case, self._limits_now())

    def _run(self, case: Case, in_full: bool) -> Trial:
        """Run a trial that is needed. Only those count, so the count is the same for any `-j`."""
        trial = self._prepared.pop((case, in_full), None) or self._observe(case, in_full)
        with self._lock:
            self.compiles += trial.compiles
            if in_full:
                self._investigated.add(case)
            if trial.failure is None:
                self._slowest_passing_seconds = max(
                    self._slowest_passing_seconds, trial.outcome.seconds
                )
        return trial

    def _limits_now(self) -> Limits:
        # A failure can come at once, so only a compile that passed says how long one takes.
        traits = self.symptom.traits
        needs_full_limit = not self.symptom.failure or traits.waits_out_limit
        if (
            not (self._adapt and self._slowest_passing_seconds and traits.in_compiler)
            or needs_full_limit
        ):
            return self.limits
        return self.limits.within(
            max(self._min_seconds, _TIMEOUT_FACTOR * self._slowest_passing_seconds)
        )


def is_rejection(failure: Failure | None) -> bool:
    """Tell whether the compiler refused a flag or the input, which is never a finding."""
    return failure is not None and failure.kind in REJECTED_KINDS

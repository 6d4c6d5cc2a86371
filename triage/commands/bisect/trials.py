"""The trials of one bisection: each run at most once, counted, and kept in order."""

import threading
from collections.abc import Iterable
from concurrent.futures import Executor, Future

from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS
from triage.compiler.case import Case
from triage.compiler.trial import Trial
from triage.symptoms.symptom import Symptom, Verdict
from triage.system.events import note
from triage.system.process import Limits

_SHORTEST_TIMEOUT = 60.0
_TIMES_SLOWER = 10


class TrialCache:
    """Lets a search ask about a case as often as it likes, for the price of one trial.

    `symptom` is aimed at one bug once the first trials have shown which is meant. With `adapt`, the
    time limit falls to a multiple of the slowest trial that passed. `quiet` notes no verdicts.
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
        self._pool, self._limits, self._adapt, self._quiet = pool, limits, adapt, quiet
        self._running: dict[Case, Future[Trial]] = {}
        self._diagnosed: set[Case] = set()
        self._slowest_pass = 0.0
        self._lock = threading.Lock()

    def start(self, cases: Iterable[Case], *, in_full: bool = False) -> None:
        """Begin trials that are sure to be needed. Guesses would cost compiles."""
        # A run is judged by what the first failing one settles, so none may start before that.
        if self.symptom.failure or not self.symptom.traits.runs_program:
            for case in cases:
                self._submit(case, in_full)

    def trial(self, case: Case, label: str, *, in_full: bool = False) -> Trial:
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

    def word_for(self, verdict: Verdict) -> str:
        if verdict is Verdict.PASSES:
            return "compiles" if self.symptom.traits.in_compiler else "passes"
        return "fails" if verdict is Verdict.SAME else "other"

    def select_bug(self, case: Case) -> bool:
        """Whether a case that was tried shows the bug. With none yet, its failure becomes it.

        A rejected flag or input never does, nor a failure that lacks the symptom.
        """
        trial = self.seen[case]
        if self.symptom.failure is None and trial.failure and self.judge(trial) is Verdict.SAME:
            lacks_pass = self.symptom.traits.in_compiler and case not in self._diagnosed
            if lacks_pass and not trial.outcome.exceeded:
                again = self._run(case, in_full=True)
                trial = self.seen[case] = again if again.failure else trial
            if not is_rejection(trial.failure):
                self.symptom = self.symptom.pinned_to(trial)
                self._retry_doubtful()
        return self.judge(trial) is Verdict.SAME

    def repeats(self, case: Case) -> bool:
        """Whether a case that showed the bug does so again."""
        return self.judge(self._run(case, in_full=False)) is Verdict.SAME

    def _retry_doubtful(self) -> None:
        """A run that had no reference to be judged by has one now: that of the failing run."""
        for case, trial in list(self.seen.items()):
            if trial.doubt:
                self.seen[case] = self._run(case, in_full=False)

    def _submit(self, case: Case, in_full: bool) -> None:
        if case not in self._running:
            self._running[case] = self._pool.submit(self._run, case, in_full)

    def _run(self, case: Case, in_full: bool) -> Trial:
        run = self.symptom.investigate if in_full else self.symptom.observe
        trial = run(case, self._limits_now())
        with self._lock:
            self.compiles += trial.compiles
            if in_full:
                self._diagnosed.add(case)
            if trial.failure is None:
                self._slowest_pass = max(self._slowest_pass, trial.outcome.seconds)
        return trial

    def _limits_now(self) -> Limits:
        # A failure can come at once, so only a whole compile says how long one takes.
        traits = self.symptom.traits
        needs_full_limit = not self.symptom.failure or traits.waits_out_limit
        if not (self._adapt and self._slowest_pass and traits.in_compiler) or needs_full_limit:
            return self._limits
        return self._limits.within(max(_SHORTEST_TIMEOUT, _TIMES_SLOWER * self._slowest_pass))


def is_rejection(failure: Failure | None) -> bool:
    """A flag or an input that the compiler does not take, which is never a finding."""
    return failure is not None and failure.kind in REJECTED_KINDS

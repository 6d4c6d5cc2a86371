"""Puts a reduction's questions to its symptom."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.printing import as_posted, verify
from triage.compiler.trial import Trial
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.symptoms.wrappers import Repeated, WithControls, runs_to_see
from triage.system.pool import local_pool
from triage.system.process import Limits

T = TypeVar("T")

# A flaky failure is given enough runs that this share of its misses are wrong.
_MISSED = 0.02
_MOST_REPEATS = 60
# A candidate counts as hanging when it takes this many times as long as those that pass.
_PATIENCE = 5
_LEAST_PATIENCE = 2.0


@dataclass(frozen=True)
class Oracle:
    """Decides whether a smaller case may stand for the original, and counts what that costs.

    `rate` is how often a flaky failure shows. A candidate must pass the `controls`,
    and show the failure `confirmations` more times in a row.
    """

    symptom: Symptom
    limits: Limits
    count_compiles: Callable[[int], None] = lambda count: None
    jobs: int = 1
    rate: float | None = None
    confirmations: int = 0
    controls: tuple[Control, ...] = ()
    takes_marginal: bool = False
    passing_seconds: deque[float] = field(default_factory=lambda: deque(maxlen=8))

    @property
    def failure(self) -> Failure | None:
        return self.symptom.failure

    @property
    def kind(self) -> Kind | None:
        return self.failure.kind if self.failure else None

    @property
    def traits(self) -> Traits:
        return self.symptom.traits

    @property
    def repeats(self) -> int:
        # The measured rate may be well above the true one.
        if self.rate is None or self.rate >= 1:
            return 1
        return runs_to_see(self.rate * 0.7, _MISSED, _MOST_REPEATS)

    def aimed_at(self, failure: Failure | None) -> "Oracle":
        return replace(self, symptom=self.symptom.aimed_at(failure))

    def with_pass(self, pass_name: str | None) -> "Oracle":
        if self.failure is None or pass_name is None:
            return self
        return self.aimed_at(replace(self.failure, pass_name=pass_name))

    def within(self, seconds: float) -> "Oracle":
        return replace(self, limits=self.limits.within(seconds))

    def map(self, ask: Callable[[T], bool], questions: Iterable[T]) -> list[bool]:
        """The answers, with `jobs` questions asked at once."""
        with local_pool(self.jobs) as pool:
            return list(pool.map(ask, questions))

    def run(self, case: Case, workdir: Path | None = None) -> tuple[Verdict, Trial]:
        """Look for the symptom alone."""
        return self._ask(Repeated(self.symptom, self.repeats), case, self.limits, workdir)

    def reproduces(self, case: Case) -> bool:
        return self.run(case)[0] is Verdict.SAME

    def examine(self, case: Case, workdir: Path | None = None) -> tuple[Verdict, Trial]:
        """The same only if it is valid, shows the symptom steadily and passes the controls."""
        wanted = WithControls(Repeated(self.symptom, self.repeats), self.controls, self.limits)
        verdict, trial = self._ask(wanted, case, self._adaptive_limits(), workdir)
        if verdict is Verdict.PASSES:
            self.passing_seconds.append(trial.outcome.seconds)
        if verdict is not Verdict.SAME:
            return verdict, trial
        if trial.is_marginal and not self.takes_marginal:  # a search would end on the very edge
            return Verdict.OTHER, trial
        # The compiler verifies its input before it runs any pass.
        seen = trial.failure
        a_pass_ran = seen is not None and (bool(seen.pass_name) or seen.kind is Kind.LLVM_BACKEND)
        is_sound = (a_pass_ran or verify(case).succeeded) and self._is_confirmed(case)
        return Verdict.SAME if is_sound else Verdict.OTHER, trial

    def _is_confirmed(self, case: Case) -> bool:
        if not self.confirmations:
            return True
        with local_pool(self.jobs) as pool:
            return all(pool.map(self.reproduces, [as_posted(case) or case] * self.confirmations))

    def _ask(
        self, wanted: Symptom, case: Case, limits: Limits, workdir: Path | None
    ) -> tuple[Verdict, Trial]:
        trial = wanted.observe(case, limits, workdir)
        self.count_compiles(trial.compiles)
        return wanted.judge(trial), trial

    def _adaptive_limits(self) -> Limits:
        passing = list(self.passing_seconds)
        if self.kind is not Kind.HANG or not passing:
            return self.limits
        return self.limits.within(max(_PATIENCE * max(passing), _LEAST_PATIENCE))

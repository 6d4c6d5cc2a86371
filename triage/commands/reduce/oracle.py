"""The rules by which a reduction accepts a smaller case in the place of the user's."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.commands.explain.trials import Trials
from triage.commands.reduce.runner import TrialRunner
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.printing import as_posted, verify
from triage.compiler.trial import Trial
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.symptoms.wrappers import Repeated, WithControls, runs_to_see
from triage.system.pool import local_pool
from triage.system.process import Limits

# A flaky failure is tried so often that a candidate which has it is missed with this chance.
# A miss only costs size, so it need not be smaller. The bound keeps a rare failure affordable.
_MISS_CHANCE = 0.02
_MAX_REPEATS = 60
# The rate comes from two dozen runs and may be well above the true one, so only this share counts.
_TRUSTED_SHARE_OF_RATE = 0.7


@dataclass(frozen=True)
class EarlyRun:
    """A compile that was made before it was asked for, and the folder of what it dumped."""

    case: Case
    trial: Trial
    folder: Path


@dataclass(frozen=True)
class Oracle:
    """Decides whether a case still shows the user's bug.

    `run` looks for the symptom alone. `examine` is the test for a candidate of the search, which
    must also be valid IR, pass the `controls`, and fail `confirmations` more times in a row.
    `rate` is the share of runs in which a flaky failure shows, and is `None` for a steady one.
    `early` answers `run` for exactly its case, in the place of a compile.

    An oracle never changes. A step that needs other rules derives one with the methods below.
    """

    symptom: Symptom
    runner: TrialRunner
    rate: float | None = None
    confirmations: int = 0
    controls: tuple[Control, ...] = ()
    early: EarlyRun | None = None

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
        """How many times a case must pass before it counts as passing."""
        if self.rate is None or self.rate >= 1:
            return 1
        return runs_to_see(self.rate * _TRUSTED_SHARE_OF_RATE, _MISS_CHANCE, _MAX_REPEATS)

    @property
    def trials(self) -> Trials:
        """What `run` does, in the form that the search for a cause takes."""
        repeated = Repeated(self.symptom, self.repeats)
        return Trials(repeated, self.runner.limits, self.runner.count_compiles)

    def with_symptom(self, symptom: Symptom) -> "Oracle":
        """For the same bug, when more is known of how to look for it."""
        return replace(self, symptom=symptom)

    def with_pass(self, pass_name: str | None) -> "Oracle":
        """For the same bug, once the pass in which it arises is known."""
        if self.failure is None or pass_name is None:
            return self
        failure = replace(self.failure, pass_name=pass_name)
        return self.with_symptom(self.symptom.aimed_at(failure))

    def for_another_bug(self, failure: Failure) -> "Oracle":
        """For another compile failure, to which this one's rate and controls do not apply."""
        return Oracle(Fails(failure=failure), self.runner)

    def with_controls(self, controls: Iterable[Control]) -> "Oracle":
        """With these controls in the place of its own."""
        return replace(self, controls=tuple(controls))

    def as_flaky(self, rate: float) -> "Oracle":
        """For a failure that shows in that share of runs: one sighting is then enough."""
        return replace(self, rate=rate, confirmations=0, early=None)

    def with_confirmations(self, confirmations: int) -> "Oracle":
        """For a failure that can turn flaky: a candidate must show it so many more times."""
        return replace(self, confirmations=confirmations)

    def with_limits(self, limits: Limits) -> "Oracle":
        """The same rules, with trials that run under other limits."""
        return replace(self, runner=replace(self.runner, limits=limits))

    def within(self, seconds: float) -> "Oracle":
        """The same rules, with trials that take no longer than this."""
        return self.with_limits(self.runner.limits.within(seconds))

    def run(self, case: Case, workdir: Path | None = None) -> tuple[Verdict, Trial]:
        """Look for the symptom alone. What the compiler dumps is left in `workdir`."""
        if self.early is None or self.early.case != case:
            return self.trials.run(case, workdir)
        if workdir:
            shutil.copytree(self.early.folder, workdir, dirs_exist_ok=True)
        return self.symptom.judge(self.early.trial), self.early.trial

    def reproduces(self, case: Case) -> bool:
        return self.run(case)[0] is Verdict.SAME

    def count_failures(self, case: Case, runs: int) -> int:
        """In how many of so many single runs the case shows the symptom."""

        def fails(case: Case) -> bool:
            trial = self.runner.observe(self.symptom, case, None)
            return self.symptom.judge(trial) is Verdict.SAME

        return sum(self.runner.map(fails, [case] * runs))

    def examine(self, case: Case, *, allow_marginal: bool = False) -> tuple[Verdict, Trial]:
        """Judge a candidate. It is the same bug only if it meets every rule.

        A trial that only just shows the symptom is refused unless `allow_marginal` is set,
        because the search would otherwise end on the very edge, where a reader sees no failure.
        """
        runner = self.runner
        wanted = WithControls(Repeated(self.symptom, self.repeats), self.controls, runner.limits)
        limits = runner.limits_for_a_hang() if self.kind is Kind.HANG else runner.limits
        trial = runner.observe(wanted, case, None, limits)
        verdict = wanted.judge(trial)
        if verdict is Verdict.PASSES:
            runner.passing_seconds.append(trial.outcome.seconds)
        if verdict is not Verdict.SAME:
            return verdict, trial
        if trial.is_marginal and not allow_marginal:
            return Verdict.OTHER, trial
        if _is_valid(case, trial) and self._is_confirmed(case):
            return Verdict.SAME, trial
        return Verdict.OTHER, trial

    def _is_confirmed(self, case: Case) -> bool:
        """Whether the case, in the form that a user would post, fails in every confirmation."""
        if not self.confirmations:
            return True
        # Not `runner.map`, which would wait for the other runs after one has passed.
        with local_pool(self.runner.jobs) as pool:
            return all(pool.map(self.reproduces, [as_posted(case) or case] * self.confirmations))


def _is_valid(case: Case, trial: Trial) -> bool:
    """Whether the IR verifies. Invalid IR can print the same error as the user's bug."""
    failure = trial.failure
    if failure and (failure.pass_name or failure.kind is Kind.LLVM_BACKEND):
        return True  # the compiler verifies its input before it runs any pass
    return verify(case).succeeded

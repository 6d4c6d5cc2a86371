"""The `RUN` lines of a bundle fail, though no single compile among them does."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.compiler.case import Case
from triage.compiler.lit.script import LitTest
from triage.compiler.lit.trial import run_test
from triage.compiler.trial import Trial
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Symptom, Traits
from triage.system.process import Limits


@dataclass(frozen=True)
class FailingTest(Fails):
    """The case fails its test. A replay has that `test` apart, with the `files` that it reads."""

    test: LitTest | None = None
    files: Path | None = None

    name = "failing-test"
    when_absent = "passes"

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        return run_test(self._with_test(case), limits)

    def investigate(self, case: Case, limits: Limits) -> Trial:
        trial = run_test(self._with_test(case), limits, in_full=True)
        if trial.doubt:
            raise trial.doubt
        return trial

    @property
    def traits(self) -> Traits:
        return Traits(by_signature=True, uses_flags=False)

    def spec(self) -> dict[str, Any]:
        return Symptom.spec(self)

    def _with_test(self, case: Case) -> Case:
        if self.test is None or self.files is None:
            return case
        return replace(case, test=self.test, readable=(*case.readable, self.files))

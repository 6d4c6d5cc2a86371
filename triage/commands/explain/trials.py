"""Tries cases for the one bug that is being explained."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Kind
from triage.compiler.case import Case, run_case
from triage.compiler.trial import Trial
from triage.symptoms.symptom import Symptom, Verdict
from triage.system.process import Limits, Outcome


@dataclass(frozen=True)
class Trials:
    """A symptom that is aimed at a bug, and the limits under which it is looked for."""

    symptom: Symptom
    limits: Limits
    count_compiles: Callable[[int], None] = lambda count: None

    @property
    def kind(self) -> Kind | None:
        return self.symptom.failure.kind if self.symptom.failure else None

    def keeping_output(self, output_bytes: int) -> "Trials":
        """The same trials, with room for that much output, as dumps of IR need."""
        return replace(self, limits=replace(self.limits, output=output_bytes))

    def run(self, case: Case, workdir: Path | None = None) -> tuple[Verdict, Trial]:
        """Try the case once. What the compiler dumps is left in `workdir`."""
        trial = self.symptom.observe(case, self.limits, workdir)
        self.count_compiles(trial.compiles)
        return self.symptom.judge(trial), trial

    def compile(self, case: Case, workdir: Path | None = None) -> Outcome:
        """Run the compiler for what it prints or writes, without looking for the symptom."""
        self.count_compiles(1)
        return run_case(case, self.limits, workdir)

    def reproduces(self, case: Case) -> bool:
        return self.run(case)[0] is Verdict.SAME

"""The compile fails, or prints what the user's pattern matches."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Kind
from triage.classifiers.failure import REJECTED_KINDS, SIZE_KINDS, STOPPED_KINDS
from triage.compiler.case import Case
from triage.compiler.lit.trial import narrowed, run_test
from triage.compiler.trial import Trial, diagnose, run_trial
from triage.errors import NothingToDo
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.system.process import Limits

_VAGUE_KINDS = (Kind.DISTRIBUTION, Kind.LEGALIZATION, Kind.VERIFIER, Kind.UNKNOWN)
_PRECISE_KINDS = (Kind.CRASH, Kind.ASSERTION, Kind.LLVM_BACKEND, Kind.LINK)


@dataclass(frozen=True)
class Fails(Symptom):
    """The compile, or the file's test, fails with the same signature, in the same pass."""

    name = "compile-failure"

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        return run_test(case, limits) if case.test else run_trial(case, limits, workdir)

    def investigate(self, case: Case, limits: Limits) -> Trial:
        return run_test(case, limits, in_full=True) if case.test else diagnose(case, limits)

    def judge(self, trial: Trial) -> Verdict:
        if trial.failure is None:
            return Verdict.OTHER if trial.doubt else Verdict.PASSES
        if self._is_rejection(trial):
            return Verdict.OTHER
        is_same = self.failure is None or self.failure.bug.matches(trial.failure.bug)
        return Verdict.SAME if is_same else Verdict.OTHER

    @property
    def traits(self) -> Traits:
        kind = self.failure.kind if self.failure else None
        return Traits(
            by_signature=True,
            in_compiler=True,
            size_sensitive=kind in SIZE_KINDS,
            waits_out_limit=kind in STOPPED_KINDS,
            vague=kind in _VAGUE_KINDS,
            precise=kind in _PRECISE_KINDS,
        )

    def spec(self) -> dict[str, Any]:
        return {}

    def _is_rejection(self, trial: Trial) -> bool:
        """Whether the compiler refused the IR or a flag, which is not a bug.

        A pass can word an error as the parser would. The bug that we follow was seen on input that
        verifies, so its own signature is never a rejection.
        """
        seen = trial.failure
        if seen is None or seen.kind not in REJECTED_KINDS:
            return False
        return self.failure is None or seen.signature != self.failure.signature


@dataclass(frozen=True)
class Matches(Fails):
    """The compiler's output matches `pattern`, whether or not the compile fails."""

    pattern: str

    name = "output-match"

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        return run_trial(case, limits, workdir)

    def investigate(self, case: Case, limits: Limits) -> Trial:
        return diagnose(case, limits)

    def judge(self, trial: Trial) -> Verdict:
        is_found = re.search(self.pattern, trial.outcome.output, re.MULTILINE)
        if is_found and not self._is_rejection(trial):
            return Verdict.SAME
        return Verdict.OTHER if trial.failure else Verdict.PASSES

    @property
    def traits(self) -> Traits:
        return replace(super().traits, by_signature=False, vague=False, precise=False)

    def spec(self) -> dict[str, Any]:
        return {"match": self.pattern}

    def absent(self, name: str) -> NothingToDo:
        return NothingToDo(
            f"the compiler's output for {name} does not match {self.pattern!r}",
            "see what it prints with `triage check`",
        )


def compile_symptom(pattern: str | None) -> Fails:
    """What a command looks for, given its `--match`."""
    return Fails() if pattern is None else Matches(pattern)


def case_to_search(case: Case, symptom: Symptom, limits: Limits) -> Case:
    """The failing part of a test. A symptom that is no failure takes only its main command."""
    if case.test and symptom.traits.by_signature:
        return narrowed(case, limits)
    return replace(case, test=None)

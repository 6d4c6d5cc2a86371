"""The user's own script decides."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triage.compiler.case import Case
from triage.compiler.launch.trusted import run_trusted
from triage.compiler.printing import as_posted
from triage.compiler.trial import Trial
from triage.errors import NothingToDo
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

_INVALID = Trial(Outcome(1, "", 0.0), None, compiles=0)


@dataclass(frozen=True)
class Script(Symptom):
    """The script at `path` exits 0 for the case. It is given only valid IR, in the usual form."""

    path: Path

    name = "user-script"

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        posted = as_posted(case)
        if posted is None:
            return _INVALID
        with scratch_dir() as folder:
            argv = [str(self.path), str(posted.ir.file_in(folder))]
            return Trial(run_trusted(argv, folder, limits), None)

    def judge(self, trial: Trial) -> Verdict:
        if trial == _INVALID:
            return Verdict.OTHER
        return Verdict.SAME if trial.outcome.succeeded else Verdict.PASSES

    @property
    def traits(self) -> Traits:
        return Traits(uses_flags=False, vouches_for_rewrites=True, cacheable=False)

    def spec(self) -> dict[str, Any]:
        return {"test": True, "script": self.path.name}

    def absent(self, name: str) -> NothingToDo:
        return NothingToDo(
            f"{self.path.name} does not exit 0 for {name}, so there is no failure to reduce",
            "make it exit 0 while the symptom shows; it runs in an empty folder",
        )

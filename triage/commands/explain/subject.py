"""What every step of an explanation is given."""

from dataclasses import dataclass
from pathlib import Path

from triage.classifiers import Failure
from triage.commands.explain.shell import Shell
from triage.commands.explain.trials import Trials
from triage.compiler.case import Case
from triage.compiler.control import Control


@dataclass(frozen=True)
class Subject:
    """A small case that was seen to show `failure`, and the means to experiment on it.

    `output` is what it printed. `trials` judges any other case, a dump with `--compile-from` among
    them, by whether it has the same bug. `good` is a build or flags under which the case passes.
    `shell` spells the commands of the evidence.
    """

    case: Case
    failure: Failure
    output: str
    trials: Trials
    shell: Shell
    good: Control | None = None
    iree_source: Path | None = None
    llvm_bin: Path | None = None

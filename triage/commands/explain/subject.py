"""What every step of an explanation is given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from triage.classifiers import Failure
from triage.commands.explain.cause import Evidence
from triage.commands.explain.history import History
from triage.commands.explain.shell import Shell
from triage.commands.explain.trials import Trials
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.flag_names import translate_flags
from triage.symptoms.symptom import Verdict


class Running(Protocol):
    """How to call a program whose fault shows only when it runs. `running.py` has the class."""

    @property
    def files(self) -> Mapping[str, str | bytes | Path]:
        """`run.flags`, and the files that it names."""

    def command(self, shell: Shell, case: Case) -> str:
        """The command that reads the case's module from a pipe, and fails if it is wrong."""

    def evaluate(self, ir: str) -> Verdict:
        """Whether the IR itself computes the right result, the build's wrong one, or neither."""

    def evaluation_command(self, shell: Shell, file: str) -> str: ...


@dataclass(frozen=True)
class Subject:
    """A small case that was seen to show `failure`, and the means to experiment on it.

    `output` is what it printed. `trials` judges any other case, a dump with `--compile-from` among
    them, by whether it has the same bug. `good` is a build or flags under which the case passes.
    `shell` spells the commands of the evidence. A failure that is not `is_steady` shows only in
    some runs.
    """

    case: Case
    failure: Failure
    output: str
    trials: Trials
    shell: Shell
    good: Control | None = None
    iree_source: Path | None = None
    llvm_bin: Path | None = None
    run: Running | None = None
    is_steady: bool = True

    @cached_property
    def history(self) -> History:
        return History(self.case, self.trials)

    @cached_property
    def has_good_build(self) -> bool:
        """Whether the good side is another build with the same flags, and so has a fix."""
        good, flags = self.good, self.case.flags
        if good is None or good.toolchain == self.case.toolchain:
            return False
        return good.flags == flags or set(good.flags) == set(translate_flags(flags, good.toolchain))

    def on_good_side(self, case: Case) -> Case:
        """A case that starts from a dump, with the good build and the good flags."""
        assert self.good is not None
        start = [flag for flag in case.flags if flag.startswith("--compile-from=")]
        return replace(case, flags=self.good.flags.adding(*start), toolchain=self.good.toolchain)

    def command(self, case: Case, file: str) -> str:
        """The command that compiles `file` as the case says, and runs it if need be."""
        if self.run is None:
            return self.shell.command(case, file)
        return f"{self.shell.command(case, file, '-')} | {self.run.command(self.shell, case)}"

    def evidence(self, claim: str, command: str, dumps: Mapping[str, str]) -> Evidence:
        """An experiment whose command reads these dumps of IR, by the names of their files."""
        files = {name: self.history.with_resources(ir) for name, ir in dumps.items()}
        return Evidence(claim, command, files)

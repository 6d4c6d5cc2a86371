"""What `triage explain` finds out, and the experiments that show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from triage.compiler.case import Case

Owner = Literal["iree", "llvm", "mlir", "torch-mlir", "stablehlo"]


@dataclass(frozen=True)
class Evidence:
    """One experiment: what it showed, and a shell command that shows it again.

    The command runs in a folder that holds the `files`, which map each name to its text.
    """

    claim: str
    command: str
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Commit:
    commit: str
    subject: str


@dataclass(frozen=True)
class Cause:
    """Where a failure comes from. A field is `None` unless an experiment has established it.

    - `shows_in` is the pass in which the failure shows, and `made_by` the one after which the IR
      is first wrong. `pattern` is the rewrite pattern in that pass, and `phase` its phase.
    - `before_pass` is an `iree-opt` case that runs `made_by` alone, on the IR that it was given.
      It fails only if the failure shows in that very pass.
    - `ir_before` and `ir_after` are the IR on either side of `made_by`, for a diff.
    - `limits` are sentences that say why a field could not be established.
    """

    shows_in: str | None = None
    made_by: str | None = None
    pattern: str | None = None
    phase: str | None = None
    owner: Owner | None = None
    evidence: tuple[Evidence, ...] = ()
    commits: tuple[Commit, ...] | None = None
    before_pass: Case | None = None
    ir_before: str | None = None
    ir_after: str | None = None
    limits: tuple[str, ...] = ()

    def shown_by(self, *evidence: Evidence) -> "Cause":
        return replace(self, evidence=(*self.evidence, *evidence))

    def limited_by(self, reason: str) -> "Cause":
        return replace(self, limits=(*self.limits, reason))

    @property
    def files(self) -> dict[str, str]:
        """The files that the commands of the evidence read."""
        return {name: text for each in self.evidence for name, text in each.files.items()}

    def to_json(self) -> dict[str, Any]:
        commits = self.commits and [vars(each) for each in self.commits]
        return {
            "shows_in": self.shows_in,
            "made_by": self.made_by,
            "pattern": self.pattern,
            "phase": self.phase,
            "owner": self.owner,
            "evidence": [{"claim": each.claim, "command": each.command} for each in self.evidence],
            "commits": None if commits is None else list(commits),
            "limits": list(self.limits),
        }

"""What `triage explain` finds out, and the experiments that show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from triage.classifiers import Owner
from triage.compiler.case import Case
from triage.symptoms.symptom import Verdict


@dataclass(frozen=True)
class Evidence:
    """One experiment: what it showed, and a shell command that shows it again.

    The command runs in a folder that holds the `files`, which map each name to its text.
    """

    claim: str
    command: str
    files: Mapping[str, str] = field(default_factory=dict)


class Retest(Protocol):
    """The experiment that told the guilty pass's IR from sound IR, for use on other IR."""

    def judge(self, ir: str) -> Verdict: ...

    def evidence(self, claim: str, file: str, ir: str) -> Evidence:
        """The claim, with the command that judges `file`, which holds `ir`."""


@dataclass(frozen=True)
class Commit:
    commit: str
    subject: str


@dataclass(frozen=True)
class Cause:
    """Where a failure comes from. A field is `None` unless an experiment has established it.

    - `shows_in` is the pass in which the failure shows, and `made_by` the one after which the IR
      is first wrong. `pattern` is the rewrite pattern in that pass, and `phase` its phase.
    - `suspect` is a pass that an experiment points to, without showing that it is at fault.
    - `pass_class` is the C++ class of `made_by`, and `pattern_op` the op that `pattern` rewrote.
    - `retest` judges what `made_by` makes. There is none if the failure shows in that very pass.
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
    suspect: str | None = None
    pass_class: str | None = None
    pattern_op: str | None = None
    retest: Retest | None = None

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
            "owner": self.owner and self.owner.value,
            "evidence": [{"claim": each.claim, "command": each.command} for each in self.evidence],
            "commits": None if commits is None else list(commits),
            "suspect": self.suspect,
            "limits": list(self.limits),
        }

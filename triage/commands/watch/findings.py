"""What `triage watch` has found: a bug for each distinct failure, and remarks on other calls."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from triage.capture.records import Record
from triage.commands.reduce import Reduction


@dataclass(frozen=True)
class CallSite:
    """The test that made a call, and the user's line from which it was made, where known."""

    test: str | None
    file: str | None
    line: int | None

    @classmethod
    def of(cls, record: Record) -> "CallSite":
        return cls(record.fields["test"], *(record.fields["caller"] or (None, None)))

    def to_json(self) -> dict[str, Any]:
        return {"test": self.test, "file": self.file, "line": self.line}


class Outcome(Enum):
    """Why a call got no bundle, although it was not found to be right."""

    REFUSED = "refused"  # the script gave IREE invalid IR, flags or inputs
    INCONCLUSIVE = "inconclusive"
    NOT_EXAMINED = "not-examined"
    NOT_REDUCED = "not-reduced"  # it shows a fault, but no bundle could be made


@dataclass(frozen=True)
class Remark:
    """`call` names the call, as in "call 3 of main", and `reason` is a clause about it."""

    outcome: Outcome
    call: str
    reason: str
    site: CallSite

    def to_json(self) -> dict[str, Any]:
        fields = {"outcome": self.outcome.value, "call": self.call, "reason": self.reason}
        return {**fields, **self.site.to_json()}


@dataclass
class Bug:
    """A bundle, and the places from which calls that show its failure were made."""

    reduction: Reduction
    sites: list[CallSite]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(site.test for site in self.sites if site.test))


@dataclass
class Findings:
    """`references` names what the runs that were found to be right were compared with."""

    bugs: list[Bug] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    examined_runs: int = 0
    references: set[str] = field(default_factory=set)
    is_interrupted: bool = False

"""What goes into a bundle: the result of a reduction, and the parts that were added to it."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from triage.bundle import privacy
from triage.bundle.report import Report
from triage.bundle.side_files import Packed, SideFiles
from triage.classifiers import Failure, Kind, Owner, owner_of
from triage.compiler.case import Case
from triage.symptoms.symptom import Symptom
from triage.system.process import Limits

# This many of the user's numbers may stay in a bundle, if its failure needs them.
MOST_REAL_VALUES = 64


@dataclass(frozen=True)
class RealValues:
    """How many numbers come from the user's weights or inputs.

    They `are_needed` if the failure was seen to go when others took their place.
    """

    count: int = 0
    are_needed: bool = False

    @classmethod
    def many(cls, are_needed: bool = False) -> "RealValues":
        """A count that stands for more than could ever be posted."""
        return cls(sys.maxsize, are_needed)

    @property
    def may_be_posted(self) -> bool:
        return not self.count or (self.are_needed and self.count <= MOST_REAL_VALUES)

    def __add__(self, other: "RealValues") -> "RealValues":
        are_needed = all(each.are_needed or not each.count for each in (self, other))
        return RealValues(self.count + other.count, are_needed)


@dataclass(frozen=True)
class RunData:
    """The content of `run.flags`, or of a file that it names."""

    content: str | bytes | Path
    real: RealValues


@dataclass(frozen=True)
class BundleFile:
    """A file that a `Part` adds to the bundle. The type of its content says where that came from.

    A `Case` is the user's IR, and is written under its `RUN` line. `RunData` is the inputs or
    outputs of a run. A string is what a tool made from the reduced input, or a script of triage's
    own if the name ends in `.sh`. `description` is Markdown that replaces the file's entry in
    `files.py`.
    """

    name: str
    content: str | Case | RunData
    description: str = ""


@dataclass(frozen=True)
class Part:
    """One finding, in every form in which it is shown, so that the writers need not know about it.

    `fields` go into the JSON, and each must be declared in `Report`. `happened`, `steps` and
    `context` are Markdown paragraphs for those sections of the README. `summary` has a label and
    plain text for each line on the terminal. A file or a field replaces an earlier part's of the
    same name. A part that adds `run.flags` names the `runtime`, and `repro.sh` then runs the
    module.

    A part may bring its own `repro.sh`. It then gives the `commands` that a reader would type in
    its place, and the `tools` that the script needs, by the variables that name them.
    """

    files: tuple[BundleFile, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    happened: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    summary: tuple[tuple[str, str], ...] = ()
    pass_name: str | None = None
    runtime: Path | None = None
    commands: str | None = None
    tools: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        undeclared = self.fields.keys() - set(Report.__struct_encode_fields__)
        assert not undeclared, f"Report lacks {undeclared}"


@dataclass(frozen=True)
class ReductionResult:
    """All that a reduction found out, which the bundle, the JSON and the terminal show.

    - `source` is the case that the user gave, `repro` the reduced one, and `output` what it
      printed.
    - `origin` is a sentence that says from which form of the input the reduction started.
    - `op` is the op to name in the issue's title.
    - `doubt` says why the bundle is not confirmed, and is `None` once it is.
    - `stopped` is `interrupted` or `time-limit` for a reduction that did not run to its end.
    - `real` counts the user's numbers that are left in the repro; `None` if nobody has counted.
    - `has_data` is true unless the input is known to have no weights.
    - `includes_data` is the option `--include-data`.
    - `needs_side_comments` says that the failure goes away if the side files lose their comments.
    """

    symptom: Symptom
    failure: Failure | None
    repro: Case
    output: str
    origin: str
    source: Case
    ops_before: int
    ops_after: int
    limits: Limits
    op: str | None = None
    doubt: str | None = "the run was stopped first"
    stopped: str | None = None
    parts: tuple[Part, ...] = ()
    compiles: int = 0
    seconds: float = 0.0
    side_files: SideFiles = field(default_factory=SideFiles)
    real: RealValues | None = None
    has_data: bool = True
    includes_data: bool = False
    needs_side_comments: bool = False

    def __post_init__(self) -> None:
        self.pack(self.repro)  # first, so that its side files keep their own names

    @property
    def confirmed(self) -> bool:
        return self.doubt is None

    def adding(self, part: Part | None) -> "ReductionResult":
        """This result with one more part, which may also name the failing pass."""
        if part is None:
            return self
        failure = self.failure
        if failure and part.pass_name:
            failure = replace(failure, pass_name=part.pass_name)
        return replace(self, failure=failure, parts=(*self.parts, part))

    @property
    def files(self) -> dict[str, BundleFile]:
        return {file.name: file for part in self.parts for file in part.files}

    @property
    def fields(self) -> dict[str, Any]:
        return {name: value for part in self.parts for name, value in part.fields.items()}

    @property
    def runtime(self) -> Path | None:
        return next((part.runtime for part in self.parts if part.runtime), None)

    @property
    def made_by(self) -> str | None:
        """The pass that made the IR wrong, if the cause was looked for and found."""
        return (self.fields.get("cause") or {}).get("made_by")

    @property
    def owner(self) -> Owner:
        """The project to report to. That is IREE, unless something points to another."""
        fields, failure = self.fields, self.failure
        if failure is None or fields.get("advice"):  # advice blames the way of importing
            return Owner.IREE
        if established := (fields.get("cause") or {}).get("owner"):
            return Owner(established)
        in_llvm = bool(fields.get("llvm"))
        return owner_of(failure, self.made_by, in_llvm=in_llvm) or Owner.IREE

    def pack(self, case: Case) -> Packed:
        """The case's command as this bundle has it. The files that it reads join the bundle."""
        return self.side_files.pack(case)

    def scrub(self, text: str) -> str:
        """The text without local paths, including the relative path that names the input."""
        name = self.source.name
        return privacy.scrub(
            text.replace(name, privacy.private_name(name)) if "/" in name else text
        )

    def to_json(self) -> dict[str, Any]:
        kind, packed = self.failure.kind if self.failure else None, self.pack(self.repro)
        fields = {
            **json.loads(msgspec.json.encode(Report())),
            "failure": self.failure and self.failure.to_json(),
            "tool": packed.tool,
            "flags": list(packed.flags_in("")),
            "env": packed.env,
            "compiler": self.repro.toolchain.version,
            "timeout": self.limits.seconds if kind is Kind.HANG else None,
            "memory_limit": self.limits.memory if kind is Kind.OUT_OF_MEMORY else None,
            "ops": {"before": self.ops_before, "after": self.ops_after},
            "compiles": self.compiles,
            "seconds": round(self.seconds, 2),
            "confirmed": self.confirmed,
            "stopped": self.stopped,
            "finished": not self.stopped,
            "origin": self.origin,
            "owner": self.owner.value,
            **self.symptom.spec(),
            **self.fields,
        }
        del fields["bundle"], fields["files"]  # only the folder knows these
        return fields

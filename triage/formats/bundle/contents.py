"""What goes into a bundle: the result of a reduction, and the parts that were added to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.formats.bundle.scripts import environment
from triage.formats.bundle.side_files import pack
from triage.properties.property import Property
from triage.system.process import Limits

BUNDLE_FORMAT = 1


@dataclass(frozen=True)
class BundleFile:
    """A file besides the usual ones. A case is written as its IR, under its `RUN` line.

    `description` is Markdown, for the table of files.
    """

    name: str
    content: str | Case
    description: str


@dataclass(frozen=True)
class Part:
    """One finding, in every form in which it is shown, so that the writers need not know it.

    `fields` go into the JSON. `happened`, `steps` and `context` are Markdown paragraphs for
    those sections of the issue text. `summary` has a label and plain text for each line on the
    terminal. A file or a field replaces an earlier part's of the same name.
    """

    files: tuple[BundleFile, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    happened: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    summary: tuple[tuple[str, str], ...] = ()
    pass_name: str | None = None


@dataclass(frozen=True)
class ReductionResult:
    """All that a reduction found out, which the bundle, the JSON and the terminal show.

    `repro` is the reduced case and `output` what it printed. `source` is what the user gave.
    `stopped` is `interrupted` or `time-limit` for a reduction that did not run to its end.
    """

    symptom: Property
    failure: Failure | None
    repro: Case
    output: str
    origin: str
    source: Case
    original: Case | None
    ops_before: int
    ops_after: int
    limits: Limits
    confirmed: bool = False
    stopped: str | None = None
    parts: tuple[Part, ...] = ()
    compiles: int = 0
    seconds: float = 0.0

    def adding(self, part: Part | None) -> "ReductionResult":
        if part is None:
            return self
        failure = self.failure
        if failure and part.pass_name:
            failure = replace(failure, pass_name=part.pass_name)
        return replace(self, failure=failure, parts=(*self.parts, part))

    @property
    def files(self) -> dict[str, BundleFile]:
        return {file.name: file for part in self.parts for file in part.files}

    def to_json(self) -> dict[str, Any]:
        kind = self.failure.kind if self.failure else None
        fields = {
            "format": BUNDLE_FORMAT,
            "failure": self.failure and self.failure.to_json(),
            "tool": self.repro.tool,
            "flags": list(pack(self.repro).flags_in("")),
            "env": environment(self.repro),
            "ops": {"before": self.ops_before, "after": self.ops_after},
            "compiles": self.compiles,
            "seconds": round(self.seconds, 2),
            "confirmed": self.confirmed,
            "stopped": self.stopped,
            "no_pass_repro": "the run did not get that far",
            "origin": self.origin,
            "compiler": self.repro.toolchain.version,
            "match": None,
            "test": False,
            "timeout": self.limits.seconds if kind is Kind.HANG else None,
            "memory_limit": self.limits.memory if kind is Kind.OUT_OF_MEMORY else None,
            "failure_rate": None,
            "llvm": None,
            "groups": [],
            "other_failures": [],
            "workarounds": None,
            "controls": [],
            **self.symptom.spec(),
        }
        for part in self.parts:
            fields.update(part.fields)
        return fields

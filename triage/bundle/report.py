"""The schema of `report.json`, which `reduce --json` prints too. A new field is one line here."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from triage.classifiers import Failure, Kind
from triage.compiler.case import Tool
from triage.errors import TriageError
from triage.system.json_documents import JSON_SCHEMA

# A report has the lowest format that can replay it, so that an older triage asks for an upgrade
# instead of judging the compile alone. Format 1 is a failed compile. Format 2 adds runs, slow
# compiles and importer crashes. Format 3 adds `symptom`, which serves every later symptom.
NEWEST_FORMAT = 3

Positive = Annotated[float, Meta(gt=0, le=2.0**63)]


class FailureRecord(Struct, frozen=True):
    """A `Failure`, as its `to_json` writes it."""

    kind: Kind
    signature: str
    message: str
    pass_name: str | None = msgspec.field(default=None, name="pass")
    location: Annotated[str, Meta(pattern=r":[0-9]{1,20}:[0-9]{1,20}\Z")] | None = None
    frames: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    tentative: bool = True

    def to_failure(self) -> Failure:
        return Failure.from_json(msgspec.to_builtins(self))


class ControlRecord(Struct, frozen=True, omit_defaults=True):
    """All the flags, and the build's version, under which the input and the reduction both pass."""

    flags: tuple[str, ...]
    compiler: str
    label: str | None = None


class SymptomRecord(Struct, frozen=True):
    """The name of a symptom's entry in the table, and the symptom's `stored_settings`."""

    name: str
    settings: dict[str, Any]


class SourceOp(Struct, frozen=True):
    """One of the user's own ops that the failure traces to."""

    name: str | None
    op: str
    file: str | None
    line: int | None


class OpCounts(Struct, frozen=True):
    before: int
    after: int


class LLVMRecord(Struct, frozen=True):
    reproduces: bool
    status: str
    command: str | None = None
    pass_name: str | None = msgspec.field(default=None, name="pass")


class DispatchGroup(Struct, frozen=True):
    failure: FailureRecord | None
    dispatches: tuple[str, ...]


class OtherFailure(Struct, frozen=True):
    file: str
    failure: FailureRecord


class Smallest(Struct, frozen=True):
    file: str
    ops: int


class RegressionTest(Struct, frozen=True):
    """`starts_at` is the test's first pass, and `passes_on` a version on which it was run."""

    file: str
    starts_at: str | None
    passes_on: str | None


class Releases(Struct, frozen=True):
    status: str
    release: str | None


class _Versions(Struct, frozen=True):
    schema: int = JSON_SCHEMA
    format: int = 1


class Report(_Versions, frozen=True):
    """What a bundle says of itself. Each field has a default, as older bundles lack the newer."""

    failure: FailureRecord | None = None
    # The command
    tool: Tool = "iree-compile"
    flags: tuple[str, ...] = ()
    env: dict[str, str] = msgspec.field(default_factory=dict)
    compiler: str | None = None
    # How the symptom is looked for
    symptom: SymptomRecord | None = None
    match: str | None = None
    test: bool = False
    script: str | None = None
    slower: Positive | None = None
    timeout: Positive | None = None
    memory_limit: Annotated[int, Meta(gt=0)] | None = None
    failure_rate: Annotated[float, Meta(gt=0, le=1)] | None = None
    controls: tuple[ControlRecord, ...] = ()
    # The reduction
    ops: OpCounts | None = None
    dumped: str | None = None
    compiles: int = 0
    seconds: float = 0.0
    confirmed: bool = False
    stopped: str | None = None
    finished: bool = True  # false if it was stopped, and while files are still being added
    origin: str = ""
    reducer_errors: dict[str, int] = msgspec.field(default_factory=dict)
    # What else it found
    source: tuple[SourceOp, ...] = ()
    owner: str | None = None
    cause: dict[str, Any] | None = None
    model: dict[str, Any] | None = None
    details: tuple[dict[str, str], ...] = ()
    advice: tuple[str, ...] = ()
    coverage: dict[str, int] | None = None
    compiles_without: dict[str, str] = msgspec.field(default_factory=dict)
    smallest: Smallest | None = None
    regression_test: RegressionTest | None = None
    releases: Releases | None = None
    no_pass_repro: str | None = None
    llvm: LLVMRecord | None = None
    groups: tuple[DispatchGroup, ...] = ()
    other_failures: tuple[OtherFailure, ...] = ()
    workarounds: tuple[tuple[str, ...], ...] | None = None
    run: dict[str, Any] | None = None
    timing: dict[str, Any] | None = None
    # The folder
    include_data: bool = False
    real_values: tuple[str, ...] = ()
    private_files: tuple[str, ...] = ()
    bundle: str | None = None
    files: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            re.compile(self.match or "")
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"match is not a regular expression: {error}") from None


def to_report(document: Any, name: str) -> Report:
    """Check a parsed `report.json`. The versions come first: a newer one may change any field."""
    versions = msgspec.convert(document, _Versions)
    for key, newest in (("format", NEWEST_FORMAT), ("schema", JSON_SCHEMA)):
        if (found := getattr(versions, key)) > newest:
            raise TriageError(
                f"{name} has {key} {found}, and this triage reads up to {newest}", "upgrade triage"
            )
    return msgspec.convert(document, Report)

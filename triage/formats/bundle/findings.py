"""All that a reduction found out, which the bundle and the terminal both show."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, Kind
from triage.commands.bisect.workarounds import Workaround
from triage.commands.reduce.dispatches import Group
from triage.commands.reduce.flakiness import Flakiness
from triage.commands.reduce.llvm import LLVMRepro
from triage.commands.reduce.passes import FailingPass
from triage.compiler.case import Case
from triage.formats.bundle.scripts import environment
from triage.formats.bundle.side_files import pack
from triage.properties.controls import Control
from triage.properties.trial import NO_THREADS
from triage.system.process import Limits

BUNDLE_FORMAT = 1
_NOT_LOOKED_FOR = FailingPass(reason="the run did not get that far")


@dataclass(frozen=True)
class Variant:
    """Another file that was seen to fail: in the same way, or with its own `failure`."""

    name: str
    case: Case
    failure: Failure | None


@dataclass(frozen=True)
class Findings:
    """`repro` is the reduced case and `output` what it printed. `source` is what the user gave.

    `stopped` is `interrupted` or `time-limit` for a reduction that did not run to its end.
    """

    failure: Failure | None
    repro: Case
    output: str
    origin: str
    source: Case
    original: Case | None
    ops_before: int
    ops_after: int
    limits: Limits
    match: str | None = None
    test: Path | None = None
    controls: tuple[Control, ...] = ()
    flakiness: Flakiness | None = None
    confirmed: bool = False
    stopped: str | None = None
    groups: tuple[Group, ...] = ()
    failing_pass: FailingPass = _NOT_LOOKED_FOR
    llvm: LLVMRepro | None = None
    variants: tuple[Variant, ...] = ()
    workarounds: tuple[Workaround, ...] | None = None
    ir_dump: str | None = None
    compiles: int = 0
    seconds: float = 0.0

    @property
    def other_failures(self) -> list[tuple[str, Failure]]:
        return [(variant.name, variant.failure) for variant in self.variants if variant.failure]

    def to_json(self) -> dict[str, Any]:
        kind = self.failure.kind if self.failure else None
        is_flaky = self.flakiness and not (
            self.flakiness.is_steady_without_threads and NO_THREADS in self.repro.flags
        )
        tried = self.workarounds
        return {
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
            "no_pass_repro": self.failing_pass.reason,
            "origin": self.origin,
            "compiler": self.repro.toolchain.version,
            "match": self.match,
            "test": self.test is not None,
            "timeout": self.limits.seconds if kind is Kind.HANG else None,
            "memory_limit": self.limits.memory if kind is Kind.OUT_OF_MEMORY else None,
            "failure_rate": self.flakiness.rate if self.flakiness and is_flaky else None,
            "llvm": self.llvm and {"reproduces": self.llvm.reproduces, "status": self.llvm.status},
            "groups": [
                {"failure": group.failure and group.failure.to_json(), "dispatches": group.names}
                for group in self.groups
            ],
            "other_failures": [
                {"file": name, "failure": failure.to_json()}
                for name, failure in self.other_failures
            ],
            "workarounds": tried and [list(w.flags) for w in tried if not w.disables_check],
        }

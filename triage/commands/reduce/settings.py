"""What the user asks of a reduction."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from triage.compiler.flags import Flags
from triage.compiler.toolchain import Toolchain
from triage.properties.fails import Fails
from triage.properties.property import Property
from triage.system.pool import default_jobs
from triage.system.process import Limits

Level = Literal["auto", "program", "dispatch"]


@dataclass(frozen=True)
class Settings:
    """The options of `triage reduce`. `protected` are files that no bundle may replace."""

    output: Path | None = None
    jobs: int = field(default_factory=default_jobs)
    limits: Limits = field(default_factory=Limits)
    time_limit: float | None = None
    force: bool = False
    level: Level = "auto"
    all_failures: bool = False
    symptom: Property = field(default_factory=Fails)
    good_flags: Flags | None = None
    good_compiler: Toolchain | None = None
    attempts: int | None = None
    check_releases: bool = False
    workarounds: bool = False
    ir_dump: bool = False
    smallest: bool = True
    reducers: frozenset[str] | None = None
    llvm_bin: Path | None = None
    protected: tuple[Path, ...] = ()

"""What the user asks of a reduction."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from triage.properties.oracle import Control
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
    match: str | None = None
    test: Path | None = None
    control: Control | None = None
    attempts: int | None = None
    workarounds: bool = False
    ir_dump: bool = False
    llvm_bin: Path | None = None
    protected: tuple[Path, ...] = ()

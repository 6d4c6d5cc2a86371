"""The limits that hold for a whole process tree, and how a process ended."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from triage.system.meter import Limit as Limit


@dataclass(frozen=True)
class Limits:
    """What one process tree may use. No `memory` means most of what the machine has free.

    Its time is also up once all its threads have slept for `idle` seconds on end.
    """

    seconds: float = 600.0
    memory: int | None = None
    output: int = 1 << 20
    idle: float | None = None

    def within(self, seconds: float) -> "Limits":
        return replace(self, seconds=min(self.seconds, seconds))


@dataclass(frozen=True)
class Outcome:
    """How a process ended. `status` is negative for a signal; `output` is stdout and stderr.

    `processor_seconds` covers all its threads and children, and hardly grows on a busy machine.
    """

    status: int
    output: str
    seconds: float
    exceeded: Limit | None = None
    peak_memory: int = 0
    processor_seconds: float = 0.0

    @property
    def succeeded(self) -> bool:
        return self.status == 0 and self.exceeded is None


def is_program(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()

"""The limits that hold for a whole process tree, and how a process ended."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

# The limit that a process exceeded.
Limit = Literal["time", "memory"]


@dataclass(frozen=True)
class Limits:
    """What a process and its children may use together.

    `memory` is in bytes, and `None` means most of what the machine has free. `output` is how many
    bytes are kept of each part of the output (see `OutputBuffer`). With `idle`, the time limit also
    counts as exceeded once every thread has slept for that many seconds on end, as in a deadlock.
    `unbuffered` output goes to a pseudo-terminal, so that a crash loses none of it.
    """

    seconds: float = 600.0
    memory: int | None = None
    output: int = 1 << 20
    idle: float | None = None
    unbuffered: bool = False

    def within(self, seconds: float) -> "Limits":
        """Return these limits with the time limit lowered to `seconds`, if it is higher."""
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

    @property
    def working_seconds(self) -> float:
        """`seconds`, less any time in which it surely only waited, as on a busy machine."""
        return min(self.seconds, self.processor_seconds or self.seconds)


def is_program(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()

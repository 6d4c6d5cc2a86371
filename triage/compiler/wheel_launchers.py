"""Sees through the Python scripts that pip installs in place of a wheel's native programs.

Such a launcher is slow to start and hides the signal of a crash, so the binary is run instead.
"""

import re
from pathlib import Path

_START_BYTES = 2048  # a launcher is a few lines long


def start_of(program: Path) -> bytes:
    with program.open("rb") as file:
        return file.read(_START_BYTES)


def is_launcher(program: Path, mark: re.Pattern[bytes]) -> bool:
    """Whether the program is a script that holds `mark`, such as the module that it imports."""
    start = start_of(program)
    return start.startswith(b"#!") and mark.search(start) is not None


def binaries_beside(launcher: Path, in_wheel: str) -> list[Path]:
    """The programs at the path `in_wheel` in the launcher's environment, one for each Python."""
    return sorted(launcher.parent.parent.glob(f"lib/python*/site-packages/{in_wheel}"))

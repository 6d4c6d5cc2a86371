"""What is known about a case that `triage watch` captured from the user's own Python."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class UsersPython:
    """The Python that the script ran in. `env` has the variables with which it finds packages."""

    executable: str
    env: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Captured:
    """`ir` is the file that the script compiled. `located` is the same program with locations."""

    python: UsersPython
    ir: Path
    located: Path | None = None

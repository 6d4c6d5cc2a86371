"""What a failed compile is called, and what identifies it."""

from dataclasses import dataclass
from enum import Enum
from typing import Any


class Kind(str, Enum):
    """In order of precedence: where several fit one root cause, the first wins."""

    USAGE = "usage"
    INVALID_INPUT = "invalid-input"
    HANG = "hang"
    OUT_OF_MEMORY = "out-of-memory"
    RESOURCE_LIMIT = "resource-limit"
    LLVM_BACKEND = "llvm-backend"
    ASSERTION = "assertion"
    CRASH = "crash"
    DOMINANCE = "dominance"
    DISTRIBUTION = "distribution"
    LEGALIZATION = "legalization"
    LINK = "link"
    VERIFIER = "verifier"
    UNKNOWN = "unknown"


# A limit on time or memory ended the compile.
STOPPED_KINDS = (Kind.HANG, Kind.OUT_OF_MEMORY)
# Sizes alone can make or unmake these.
SIZE_KINDS = (*STOPPED_KINDS, Kind.RESOURCE_LIMIT)


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Failure:
    """`signature` stays the same while the IR shrinks, and differs between bugs.

    `pass_name` is the command-line name where the output gives it, else the C++ class.
    `frames` are the top meaningful function names of a stack, innermost first.
    """

    kind: Kind
    signature: str
    message: str
    pass_name: str | None = None
    location: Location | None = None
    frames: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "signature": self.signature,
            "message": self.message,
            "pass": self.pass_name,
            "location": str(self.location) if self.location else None,
            "frames": list(self.frames),
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Failure":
        location = None
        if fields.get("location"):
            file, line, column = fields["location"].rsplit(":", 2)
            location = Location(file, int(line), int(column))
        return cls(
            Kind(fields["kind"]),
            str(fields["signature"]),
            str(fields["message"]),
            fields.get("pass"),
            location,
            tuple(fields.get("frames", ())),
        )

"""What every source of right answers provides, and what the sources of one trial share."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from triage.compiler.program import Program
from triage.compiler.runtime import Execution
from triage.numerics.tensors import Tensor
from triage.numerics.verdict import Origin
from triage.system.process import Limits

T = TypeVar("T")

# The status with which a reference that is no build says that the inputs break an op's rules.
REJECTS_INPUTS = 65
_REMEMBERED = 24


class Runnable(Protocol):
    def run(self, inputs: Sequence[Tensor]) -> Execution: ...


@dataclass(frozen=True)
class Unsupported:
    """A reference cannot take a program. The `reason` is a sentence that starts with "it"."""

    reason: str


class Reference(ABC):
    """A way to compute what a program should give. `label` is what a user would call it."""

    label: str
    origin: ClassVar[Origin]

    @abstractmethod
    def prepare(self, program: Program, scope: "RunScope") -> Runnable | Unsupported: ...

    def known_fault(self, program: Program, scope: "RunScope") -> str | None:
        """Why it may be the wrong side if it dissents on this program."""
        return None

    def slack(self, program: Program, result: Tensor) -> Tensor:
        """How far one of its results may be off for other reasons than rounding."""
        return np.zeros(())


class RecentCompiles:
    """The latest few compiles, for trials that come back to the same text."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        found: T = self._known.get(key) or make()
        with self._lock:
            self._known.pop(key, None)
            self._known[key] = found
            for old in list(self._known)[:-_REMEMBERED]:
                del self._known[old]
        return found


@dataclass
class RunScope:
    """What the references of one trial share, and the count of their compiles.

    `limits` are for a compile, and `run_limits` for a run.
    """

    limits: Limits
    run_limits: Limits
    runtime_flags: tuple[str, ...] = ()
    recent: RecentCompiles = field(default_factory=RecentCompiles)
    compiles: int = 0

    def compiled(self, program: Program, compiler: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, which is asked once for each text. Its functions share the answer."""
        text = program.text if program.is_edited else program.case.ir
        return self.recent.get((compiler, text, program.blobs, program.case.env), make)

    def results(
        self, reference: Reference, program: Program, inputs: Sequence[Tensor]
    ) -> tuple[Tensor, ...] | None:
        """`None` if it cannot take the program, or does not return."""
        runnable = reference.prepare(program, self)
        return None if isinstance(runnable, Unsupported) else runnable.run(inputs).results

"""The interface of a reference, and the state that the references of one trial share.

A reference computes what a program should return, without the build under test. To add one that
stands for a framework, subclass `FrameworkReference` in a new file, and list it in `registry.py`.
"""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from triage.compiler.program import Program
from triage.compiler.program_data import ProgramData
from triage.compiler.runtime import Execution
from triage.dialects import label
from triage.numerics.bounds import largest_size
from triage.numerics.rounding import SINGLE
from triage.numerics.tensors import Tensor, is_inexact
from triage.numerics.verdict import Origin
from triage.system.process import Limits

T = TypeVar("T")

# The exit status with which a reference says that the inputs break an op's rules, as an index that
# is out of range does. It is EX_DATAERR of sysexits.h.
REJECTS_INPUTS = 65
# Each remembered compile keeps its module on disk, so only the latest are kept. This leaves room
# for the two or three compiles of each candidate that is being tried.
_MAX_REMEMBERED_COMPILES = 24
# A framework computes ops by formulas of its own, whose rounding the error bounds know nothing of.
# This share of a result's largest element covers that for ONNX Runtime in the conformance models.
_KERNEL_RELATIVE_ERROR = 32 * SINGLE.unit


class Runnable(Protocol):
    """A program that a reference has prepared, and that can be run on any number of inputs."""

    def run(self, inputs: Sequence[Tensor]) -> Execution: ...


@dataclass(frozen=True)
class Unsupported:
    """Says that a reference cannot take a program. `reason` is a clause that starts with "it"."""

    reason: str


class Reference(ABC):
    """A way to compute what a program should return.

    Subclasses are frozen dataclasses, because results are cached by reference. `label` is the name
    that users see, and no code may depend on it. `origin` says how accurate the results should be.

    A reduction needs right answers for programs that triage has edited. A reference that can run
    only the user's original, such as their own script, sets `runs_edited_programs` to false. It
    then still decides the verdict, and another reference that agrees with it guides the reduction.
    """

    label: str
    origin: ClassVar[Origin]
    runs_edited_programs: ClassVar[bool] = True

    @abstractmethod
    def prepare(self, program: Program, scope: "RunScope") -> Runnable | Unsupported:
        """Compile or load the program, or say why this reference cannot."""

    def known_fault(self, program: Program, scope: "RunScope") -> str | None:
        """Describe a bug of this reference that the program would hit, if there is one.

        Where there is, a difference from this reference is not held against the build under test.
        """
        return None

    def slack(self, program: Program, result: Tensor) -> Tensor:
        """Return how far one of its results may be off for other reasons than rounding."""
        return np.zeros(())


@dataclass(frozen=True)
class Conversion:
    """A step before IREE's front end that may have changed what the user's model computes.

    `converted` runs the model as it is after that step. `description` names the step, as in
    "raising the model from opset 10 to 17", and `remedy` tells the user how to avoid it.
    """

    converted: Reference
    description: str
    remedy: str


class FrameworkReference(Reference):
    """The framework that a program came from, which shares no code with IREE.

    It is the authority on its own ops. So it can show a fault of IREE's front end, and inputs that
    it answers with the status `REJECTS_INPUTS` count as invalid.
    """

    origin = Origin.FRAMEWORK

    @abstractmethod
    def applies_to(self, program: Program, data: ProgramData) -> bool:
        """Say whether the program came from this framework. If not, users never hear of it."""

    def conversion(self, program: Program) -> Conversion | None:
        """Return the step by which the user's model was converted before its import, if any."""
        return None


def kernel_slack(program: Program, result: Tensor, saturating: re.Pattern[str]) -> Tensor:
    """Return a framework's `slack`. The error of its `saturating` ops is relative to 1."""
    if not is_inexact(result.dtype):
        return np.zeros(())
    saturates = any(saturating.fullmatch(label(op)) for op in program.module.walk())
    return np.asarray(_KERNEL_RELATIVE_ERROR * max(largest_size(result), 1 if saturates else 0))


class RecentCompiles:
    """Caches the latest few compiles, for trials that come back to the same text."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        # `make` runs outside the lock, so that compiles run side by side.
        found: T = self._known.get(key) or make()
        with self._lock:
            self._known.pop(key, None)
            self._known[key] = found
            for old in list(self._known)[:-_MAX_REMEMBERED_COMPILES]:
                del self._known[old]
        return found


@dataclass
class RunScope:
    """What the references of one trial share, and the count of the compiles that they have made.

    `limits` hold for a compile, and `run_limits` for a run.
    """

    limits: Limits
    run_limits: Limits
    data: ProgramData = field(default_factory=ProgramData)
    other_runtime_flags: tuple[str, ...] = ()
    recent: RecentCompiles = field(default_factory=RecentCompiles)
    compiles: int = 0

    @property
    def runtime_flags(self) -> tuple[str, ...]:
        """The flags that every run of `iree-run-module` gets."""
        return (*self.other_runtime_flags, *self.data.parameter_flags)

    def compiled(self, program: Program, compiler: Hashable, make: Callable[[], T]) -> T:
        """Return what `make` makes of the program, calling it once for each text and `compiler`.

        The functions of one module have the same text, and so share one compile.
        """
        text = program.text if program.is_edited else program.case.ir
        return self.recent.get((compiler, text, program.blobs, program.case.env), make)

    def results(
        self, reference: Reference, program: Program, inputs: Sequence[Tensor]
    ) -> tuple[Tensor, ...] | None:
        """Run the program on a reference. Return `None` if it is unsupported or the run fails."""
        runnable = reference.prepare(program, self)
        return None if isinstance(runnable, Unsupported) else runnable.run(inputs).results

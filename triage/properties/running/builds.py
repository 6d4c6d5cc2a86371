"""The ways in which a program can be compiled and run, and one place that does so."""

import re
import shutil
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from triage.compiler.case import OUTPUT_NAME
from triage.compiler.flags import NO_FLAGS, Flags, flag_name, flag_value
from triage.compiler.program import Program
from triage.compiler.runtime import THREADED, Executable, Execution, find_runtime
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import Trial, run_trial
from triage.numerics.tensors import Tensor
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir, scratch_dir

TARGET_FLAGS = (
    "iree-hal-target-device",
    "iree-hal-target-backends",
    "iree-hal-local-target-device-backends",
)
# The status with which a reference that is no build says that the inputs break an op's rules.
REJECTS_INPUTS = 65
_DRIVERS = {
    "hip|rocm": "hip",
    "amdgpu": "amdgpu",
    "cuda": "cuda",
    "vulkan": "vulkan",
    "metal": "metal",
}
_REMEMBERED = 24
_EXPORTS_PARAMETERS = re.compile(r"parameter-export$|export-parameters$")


class Runnable(Protocol):
    def run(self, inputs: Sequence[Tensor]) -> Execution: ...


class Side(Protocol):
    """One side of a comparison. `label` is what a user would call it."""

    @property
    def label(self) -> str: ...

    def prepare(self, program: Program, scope: "RunScope") -> Runnable | None:
        """`None` if it cannot compile the program."""


class Compiled:
    """The latest few compiles, for trials that come back to the same text."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Trial, Executable | None]] = {}
        self._lock = threading.Lock()

    def get(
        self, key: Hashable, make: Callable[[], tuple[Trial, Executable | None]]
    ) -> tuple[Trial, Executable | None]:
        found = self._known.get(key) or make()
        with self._lock:
            self._known.pop(key, None)
            self._known[key] = found
            for old in list(self._known)[:-_REMEMBERED]:
                del self._known[old]
        return found


@dataclass
class RunScope:
    """What the builds of one trial share, and the count of their compiles."""

    limits: Limits
    run_limits: Limits
    runtime_flags: tuple[str, ...] = ()
    compiled: Compiled | None = None
    compiles: int = 0
    _prepared: dict[tuple[Side, Program], Runnable | None] = field(default_factory=dict)

    def prepared(self, side: Side, program: Program) -> Runnable | None:
        if (side, program) not in self._prepared:
            self._prepared[side, program] = side.prepare(program, self)
        return self._prepared[side, program]

    def results(
        self, side: Side, program: Program, inputs: Sequence[Tensor]
    ) -> tuple[Tensor, ...] | None:
        """Of a program that is run only once. `None` if it does not compile or return."""
        runnable = side.prepare(program, self)
        return runnable.run(inputs).results if runnable else None


@dataclass(frozen=True)
class Build:
    """A compiler with its flags, and the runtime and the device for what it makes."""

    label: str
    flags: Flags
    toolchain: Toolchain
    runtime: Path
    device: str

    def like(self, flags: Flags, toolchain: Toolchain | None = None, label: str = "") -> "Build":
        """Another build, which keeps this one's runtime and device if they suit it."""
        toolchain = toolchain or self.toolchain
        runtime = self.runtime if toolchain == self.toolchain else find_runtime(toolchain)
        is_alike = implied_device(flags) == implied_device(self.flags)
        device = self.device if is_alike else implied_device(flags)
        return Build(label or self.label, flags, toolchain, runtime, device)

    def prepare(self, program: Program, scope: RunScope) -> Executable | None:
        return self.compile(program, scope)[1]

    def compile(self, program: Program, scope: RunScope) -> tuple[Trial, Executable | None]:
        if scope.compiled is None or not program.is_edited:
            return self._compile(program, scope)
        key = (self, program.text, program.blobs, program.case.env)
        return scope.compiled.get(key, lambda: self._compile(program, scope))

    def _compile(self, program: Program, scope: RunScope) -> tuple[Trial, Executable | None]:
        folder = new_scratch_dir()
        with scratch_dir() as weights:
            case = program.case_in(weights)
            case = replace(case, flags=self.flags, toolchain=self.toolchain, shortcuts=NO_FLAGS)
            trial = run_trial(case, scope.limits, folder)
        scope.compiles += trial.compiles
        if not trial.outcome.succeeded:
            shutil.rmtree(folder, ignore_errors=True)
            return trial, None
        command = [str(self.runtime), f"--device={self.device}", f"--function={program.name}"]
        command += [*scope.runtime_flags, *self._exported_parameters(folder)]
        slots = program.arguments, program.results
        return trial, Executable(folder / OUTPUT_NAME, command, *slots, scope.run_limits)

    def _exported_parameters(self, folder: Path) -> list[str]:
        """The weights that the compile has just moved out of the module."""
        found = []
        for flag in self.flags:
            scope, equals, path = flag_value(flag).rpartition("=")
            file = folder / Path(path).name
            if _EXPORTS_PARAMETERS.search(flag_name(flag)) and file.is_file():
                found.append(f"--parameters={scope}{equals}{file}")
        return found


def target_of(flags: Flags) -> str:
    """The words that name the device and its back end."""
    return " ".join(flag_value(flag) for flag in flags if flag_name(flag) in TARGET_FLAGS)


def implied_device(flags: Flags) -> str:
    target = target_of(flags)
    drivers = (driver for pattern, driver in _DRIVERS.items() if re.search(pattern, target))
    return next(drivers, THREADED)

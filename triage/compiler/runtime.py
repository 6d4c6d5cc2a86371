"""Finds the `iree-run-module` that belongs to a compiler, and runs a compiled module with it."""

import copy
import filecmp
import functools
import os
import re
import shutil
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from triage.compiler.launch import Trust, run_on_input
from triage.compiler.launch.needs import runtime_needs
from triage.compiler.toolchain import Toolchain, query
from triage.compiler.wheel_launchers import binaries_beside, is_launcher
from triage.errors import TriageError
from triage.numerics import tensors
from triage.numerics.tensors import DType, Tensor, ValueType
from triage.system.process import Limits, Outcome, is_program
from triage.system.scratch import scratch_dir

# How the runtime starts a line about a result that is not the expected one.
MISMATCH = "[FAILED]"
COMPARISON_FLAG = r"expected_\w+_threshold|expected_rtol|equality_mode"
THREADED, UNTHREADED = "local-task", "local-sync"
# A threaded run that uses no processor time for this long is taken to be deadlocked.
_DEADLOCK_SECONDS = 0.5
_NAME = "iree-run-module"
_IN_WHEEL = f"_runtime_libs/{_NAME}"
_IN_FOLDER = (
    f"iree/{_IN_WHEEL}",
    f"lib/python*/site-packages/iree/{_IN_WHEEL}",
    _NAME,
    f"tools/{_NAME}",
    f"bin/{_NAME}",
)
_LAUNCHER = re.compile(rb"iree\._runtime")
_OTHER_TYPE = re.compile(r"element type mismatch; expected (\w+) .*? but have (\w+) ")
_LIST_TYPES = "--output_max_element_count=0"
_LISTED_RESULT = re.compile(r"^result\[(\d+)\]: (?:hal\.buffer_view\n)?(\w+)=", re.MULTILINE)


def find_runtime(toolchain: Toolchain) -> Path:
    """Find the runtime beside the compiler.

    A runtime of another release may load the compiler's modules, but nothing promises that.
    """
    beside = toolchain.tool(_NAME)
    if found := _first_program([beside] if beside else []):
        return found
    raise TriageError(
        f"there is no {_NAME} beside {toolchain.compile}",
        "install iree-base-runtime of the same release (the extra `[run]`), or pass --runtime",
    )


def named_runtime(given: str) -> Path:
    """Find the runtime for `--runtime`, which is a program or the folder of a build."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - never raises
    inside = [found for pattern in _IN_FOLDER for found in path.glob(pattern)]
    if found := _first_program([*inside, path, Path(shutil.which(path) or path)]):
        return found
    raise TriageError(
        f"no {_NAME} that can be run at {given}",
        f"give --runtime an {_NAME} or the folder of an IREE build",
    )


@functools.cache
def comparison_defaults(runtime: Path) -> dict[str, str]:
    """The flags with which that runtime compares results, and their defaults, by name."""
    printed = query(runtime, "--help", Limits())
    return dict(re.findall(rf'^--({COMPARISON_FLAG})="?([^"\n]*)', printed, re.MULTILINE))


def _first_program(paths: Sequence[Path]) -> Path | None:
    """The first of the paths that can be run, or the binary behind it if it is pip's launcher."""
    program = next((path.absolute() for path in paths if is_program(path)), None)
    if program is None or not is_launcher(program, _LAUNCHER):
        return program
    return next(iter(binaries_beside(program, f"iree/{_IN_WHEEL}")), program)


@dataclass(frozen=True)
class Execution:
    """One call of a function. `results` is `None` if it did not return."""

    outcome: Outcome
    results: tuple[Tensor, ...] | None = None


class ModuleFile:
    """A compiled module, whose scratch folder is deleted once nothing refers to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        weakref.finalize(self, shutil.rmtree, path.parent, ignore_errors=True)


class Executable:
    """A function of a compiled module.

    `command` is the runtime with every flag but those for the module, the inputs and the outputs.
    `trust` is that of the case which was compiled.
    """

    def __init__(
        self,
        module: ModuleFile,
        command: Sequence[str],
        arguments: Sequence[ValueType],
        results: Sequence[ValueType],
        limits: Limits,
        trust: Trust,
    ) -> None:
        self._trust = trust
        self._module, self._command = module, [*command, f"--module={module.path}"]
        self._arguments, self._results, self._limits = arguments, results, limits
        self._retyped: dict[DType, DType] = {}

    def is_same_as(self, other: "Executable") -> bool:
        """Whether both run the very same code in the same way."""
        is_same_module = filecmp.cmp(self._module.path, other._module.path, shallow=False)
        return is_same_module and self._command[:2] == other._command[:2]

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        """Call the function, converting any input whose element type the compiler has changed."""
        execution = self._call(inputs)
        # The compiler changes some types, as it does f64 by default. The runtime says to what.
        while found := _OTHER_TYPE.search(execution.outcome.output):
            expected, given = map(tensors.element_type, found.groups())
            declared = [
                value_type.dtype for value_type in self._arguments if value_type.dtype is not None
            ]
            if expected is None or given is None or given in self._retyped or given not in declared:
                break
            self._retyped[given] = expected
            execution = self._call(inputs)
        return execution

    def as_passed(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Convert the inputs to the element types that the function has turned out to take."""
        return [tensors.converted(t, self._retyped.get(t.dtype, t.dtype)) for t in inputs]

    def result_types(self, inputs: Sequence[Tensor]) -> dict[int, str]:
        """The results' types by position, as the runtime spells them: `2xsi32`."""
        with scratch_dir() as folder:
            flags = self.write_inputs(inputs, folder)
            output = self._run_in(folder, [*flags, _LIST_TYPES]).output
        return {int(at): type for at, type in _LISTED_RESULT.findall(output)}

    def run_flag_file(self, file: Path) -> Outcome:
        """Run the module with the flags in that file, and no others."""
        argv = [self._command[0], self._command[-1], f"--flagfile={file.name}"]
        linked = [each.resolve() for each in file.parent.iterdir() if each.is_symlink()]
        return self._launch(argv, file.parent, self._limits, linked)

    def run_tool(self, tool: Path, flags: Sequence[str], folder: Path) -> Outcome:
        """Give the call to another tool that takes the runtime's flags. It runs in `folder`."""
        argv = [str(tool), *self._command[1:], *flags]
        return self._launch(argv, folder, self._limits, [tool])

    def with_module(self, module: ModuleFile) -> "Executable":
        """The same call, of another compile of the same program."""
        other = copy.copy(self)
        other._module, other._command = module, [*self._command[:-1], f"--module={module.path}"]
        return other

    def _launch(
        self, argv: Sequence[str], folder: Path, limits: Limits, reads: Sequence[Path] = ()
    ) -> Outcome:
        runtime, *flags = self._command
        needs = runtime_needs(Path(runtime), flags, own_flags=flags).reading(*reads)
        return run_on_input(self._trust, argv, folder, limits, needs)

    def write_inputs(self, inputs: Sequence[Tensor], folder: Path) -> list[str]:
        """Write the tensors into `folder`, and return their `--input` flags."""
        flags = []
        for at, tensor in enumerate(self.as_passed(inputs)):
            if self._arguments[at].is_scalar:
                flags.append(f"--input={tensors.spell_number(tensor[()])}")
            elif self._arguments[at].is_storage:
                flags.append(f"--input=&{tensors.spell_type(tensor)}")
            else:
                (folder / f"in{at}.bin").write_bytes(tensors.to_bytes(tensor))
                flags.append(f"--input={tensors.spell_type(tensor)}=@in{at}.bin")
        return flags

    def _call(self, inputs: Sequence[Tensor]) -> Execution:
        with scratch_dir() as folder:
            flags = self.write_inputs(inputs, folder)
            files = [
                f"{at}.npy"
                if value_type.dtype is None or tensors.is_native(value_type.dtype)
                else f"{at}.bin"
                for at, value_type in enumerate(self._results)
            ]
            outcome = self._run_in(folder, [*flags, *(f"--output=@{file}" for file in files)])
            types: dict[str, str] = {}
            if outcome.succeeded and any(file.endswith(".bin") for file in files):
                # A raw file does not say what it holds, and no run both writes and lists it.
                outcome = self._run_in(folder, [*flags, _LIST_TYPES])
                types = dict(_LISTED_RESULT.findall(outcome.output))
            if not outcome.succeeded:
                return Execution(outcome)
            pairs = zip(files, self._results, strict=True)
            return Execution(
                outcome,
                tuple(_read_result(folder / f, value_type, types) for f, value_type in pairs),
            )

    def _run_in(self, folder: Path, flags: list[str]) -> Outcome:
        """Run with more flags. After a deadlock, run without threads to see the hidden error."""
        argv = [*self._command, *flags]
        # A script may be waiting for another machine, and a GPU's driver for the GPU.
        has_threads = f"--device={THREADED}" in argv and _is_native(Path(argv[0]))
        limits = replace(self._limits, idle=_DEADLOCK_SECONDS) if has_threads else self._limits
        outcome = self._launch(argv, folder, limits)
        if (
            has_threads
            and outcome.exceeded == "time"
            and outcome.processor_seconds < limits.seconds / 2
        ):
            # The threads can deadlock once a call has failed, before the error is printed.
            argv = [f"--device={UNTHREADED}" if w == f"--device={THREADED}" else w for w in argv]
            alone = self._launch(argv, folder, limits)
            outcome = alone if alone.status == 1 else outcome
        return replace(outcome, output=re.sub(r"\AEXEC @.*\n|EXEC @.*\n\Z", "", outcome.output))


def _is_native(program: Path) -> bool:
    with program.open("rb") as file:
        return file.read(2) != b"#!"


def _read_result(path: Path, value_type: ValueType, types: dict[str, str]) -> Tensor:
    """Read a result from its file. `types` has the types of raw files, by position."""
    if path.suffix == ".npy":
        tensor: Tensor = np.load(path)
    elif listed := tensors.read_type(types.get(path.stem, "")):
        tensor = tensors.from_bytes(path.read_bytes(), *listed)
    else:
        raise TriageError(
            f"{_NAME} does not say what a result of type {value_type.type} holds",
            "convert that result to a wider type in the function",
        )
    # The runtime keeps no sign, and returns a narrow scalar as an i32.
    is_integer = value_type.dtype is not None and not tensors.is_inexact(value_type.dtype)
    if is_integer and value_type.dtype is not None and not tensors.is_inexact(tensor.dtype):
        return tensors.converted(tensor, value_type.dtype)
    return tensor

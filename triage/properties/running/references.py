"""What a result can be compared with, when the user names nothing."""

import importlib.util
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage.compiler.flags import Flags, flag_name
from triage.compiler.program import Program
from triage.compiler.runtime import Execution
from triage.compiler.toolchain import Toolchain
from triage.dialects import label
from triage.numerics.tensors import Tensor
from triage.properties.running.builds import (
    TARGET_FLAGS,
    Build,
    Runnable,
    RunScope,
    Side,
    target_of,
)
from triage.properties.running.recording import recordable
from triage.reducers.rewrites.observing import return_values

VMVX = "vmvx"
_CPU = "iree-llvmcpu-target-cpu"
# These say what the program means or where it starts, so a reference must have them too.
_OF_PROGRAM = re.compile(
    r"iree-(input|torch|execution-model|plugin|load-plugin|util-zero-fill)"
    r"|.*(parameter-import|import-parameter)|compile-from|allow-unregistered"
)
_OF_TARGET = re.compile(r"iree-\w+-target(-cpu|-cpu-features|-triple|-abi|-features)?$")


@dataclass(frozen=True)
class Unfused:
    """A build that returns every value too, which keeps each op out of its neighbours' kernels."""

    build: Build
    label: str = "the same build with every value returned"

    def prepare(self, program: Program, scope: RunScope) -> Runnable | None:
        returned = [value.id for value in program.function.body.ops[-1].operands]
        ids = returned + [value.id for value in recordable(program) if value.id not in returned]
        showing = program.edited(lambda function: return_values(function, ids))
        executable = self.build.prepare(showing, scope)
        return executable and _FirstResults(executable, len(returned))


@dataclass(frozen=True)
class _FirstResults:
    inner: Runnable
    count: int

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        execution = self.inner.run(inputs)
        return replace(execution, results=execution.results and execution.results[: self.count])


def good_build(tested: Build, flags: Flags | None, toolchain: Toolchain | None) -> Build:
    """The one that the user named. What they leave out is as in the build under test."""
    name = "--good-compiler" if toolchain else "--good-flags"
    return tested.like(tested.flags if flags is None else flags, toolchain, name)


def panels(tested: Build, program: Program) -> list[list[Side]]:
    """Groups of references that are alike, those that share least with `tested` first.

    Two that share a fault agree, so a dissent outweighs the agreement of any later group.
    """
    target, found = target_of(tested.flags), []
    if onnx := onnx_reference(program):
        found.append([onnx])
    back_ends: list[Side] = [] if "llvm-cpu" in target else [_on_cpu(tested, "host")]
    found.append(back_ends if VMVX in target else [*back_ends, _on_back_end(tested, VMVX)])
    plain = Flags(flag for flag in tested.flags if _names_program_or_target(flag))
    if plain != tested.flags:
        found.append([tested.like(plain, label="the same target with no other flags")])
    if "llvm-cpu" in target:
        chips = ["host", "x86-64-v3", "generic"] if _is_x86() else ["host", "generic"]
        own = tested.flags.value(_CPU) or "generic"
        found.append([_on_cpu(tested, chip) for chip in chips if chip != own])
    if plain == tested.flags:
        # Without its assertions, a program would run to the end on inputs that it must refuse.
        optimized = plain.adding("--iree-opt-level=O2", "--iree-opt-strip-assertions=false")
        found.append([tested.like(optimized, label="O2")])
    return found


def onnx_reference(program: Program) -> Side | None:
    is_onnx = any(label(op).startswith("onnx.") for op in program.function.body.ops)
    if not is_onnx or importlib.util.find_spec("onnx") is None:
        return None
    from triage.properties.running.onnx_reference import OnnxReference

    return OnnxReference()


def _names_program_or_target(flag: str) -> bool:
    name = flag_name(flag)
    return name in TARGET_FLAGS or bool(_OF_PROGRAM.match(name) or _OF_TARGET.match(name))


def _on_cpu(tested: Build, chip: str) -> Build:
    return replace(
        _on_back_end(tested, "llvm-cpu", f"--{_CPU}={chip}"), label=f"llvm-cpu for {chip}"
    )


def _on_back_end(tested: Build, back_end: str, *more: str) -> Build:
    """Named in the one way that every release knows."""
    kept = [flag for flag in tested.flags if _OF_PROGRAM.match(flag_name(flag))]
    flags = Flags((f"--iree-hal-target-backends={back_end}", *more, *kept))
    return tested.like(flags, label=back_end)


def _is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")

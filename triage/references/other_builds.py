"""The builds that a result can be compared with, when the user names none."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage.compiler.flags import Flags, flag_name
from triage.compiler.program import Program
from triage.compiler.runtime import Execution
from triage.compiler.targets import CPU, VMVX, Target, backends_of, chip_of, describes_target
from triage.numerics.tensors import Tensor
from triage.numerics.verdict import Origin
from triage.reducers.rewrites.slicing import return_values
from triage.references.build import Build
from triage.references.lowering import OF_PROGRAM
from triage.references.recording import recordable
from triage.references.reference import Reference, Runnable, RunScope, Unsupported


@dataclass(frozen=True)
class Unfused(Reference):
    """The same build, made to return every value, which keeps it from fusing ops."""

    build: Build
    label: str = "the same build with every value returned"
    origin = Origin.BUILD

    def prepare(self, program: Program, scope: RunScope) -> Runnable | Unsupported:
        returned = [value.id for value in program.function.body.ops[-1].operands]
        ids = returned + [value.id for value in recordable(program) if value.id not in returned]
        if ids == returned or len(program.function.regions[0].blocks) > 1:
            return Unsupported("it has no other value to return")
        showing = program.edited(lambda function: return_values(function, ids))
        executable = self.build.prepare(showing, scope)
        if isinstance(executable, Unsupported):
            return executable
        return _FirstResults(executable, len(returned))


@dataclass(frozen=True)
class _FirstResults:
    """Runs a program that returns extra values, and drops all but the first `count`."""

    inner: Runnable
    count: int

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        execution = self.inner.run(inputs)
        return replace(execution, results=execution.results and execution.results[: self.count])


def build_groups(tested: Build, program: Program) -> list[list[Build]]:
    """List groups of builds to compare with, starting with those that share least with `tested`.

    The groups are other back ends, the same target with no other flags, other CPUs, and `O2`.
    """
    backends, found = backends_of(tested.flags), []
    # A dump names its own device, so other target flags would give the same build again.
    is_portable = not program.names_its_device
    if is_portable:
        back_ends = [] if CPU in backends else [_on_cpu(tested, "host")]
        found.append(back_ends if VMVX in backends else [*back_ends, _on(tested, Target(VMVX))])
    plain = Flags(flag for flag in tested.flags if _names_program_or_target(flag))
    if plain != tested.flags:
        found.append([tested.like(plain, label="the same target with no other flags")])
    if is_portable and CPU in backends:
        chips = ["host", "x86-64-v3", "generic"] if _is_x86() else ["host", "generic"]
        own = chip_of(tested.flags, CPU) or "generic"
        found.append([_on_cpu(tested, chip) for chip in chips if chip != own])
    if plain == tested.flags:
        # Without its assertions, a program would run to the end on inputs that it must refuse.
        optimized = plain.adding("--iree-opt-level=O2", "--iree-opt-strip-assertions=false")
        found.append([tested.like(optimized, label="O2")])
    return found


def _names_program_or_target(flag: str) -> bool:
    return describes_target(flag) or bool(OF_PROGRAM.match(flag_name(flag)))


def _on_cpu(tested: Build, chip: str) -> Build:
    return _on(tested, Target(CPU, chip))


def _on(tested: Build, target: Target) -> Build:
    """The same program for another target, without any flag that tunes the code."""
    kept = [flag for flag in tested.flags if OF_PROGRAM.match(flag_name(flag))]
    label = f"{target.backend} for {target.chip}" if target.chip else target.backend
    return tested.like(Flags((*target.portable_flags(), *kept)), label=label)


def _is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")

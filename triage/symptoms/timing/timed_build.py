"""One side of a timing: a function as one build has compiled it, with the inputs to call it on."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from triage.compiler.benchmark import WALL_CLOCK, Timer, benchmark_tool, clock_for
from triage.compiler.case import Case
from triage.compiler.program import Program
from triage.compiler.runtime import THREADED, UNTHREADED, Executable, find_runtime
from triage.compiler.targets import implied_device
from triage.numerics.tensors import Tensor
from triage.references.build import Build
from triage.symptoms.running.generated_inputs import (
    POSITIVE,
    generate,
    generated_inputs,
    integer_limits,
)
from triage.symptoms.running.settings import RunSettings
from triage.system.scratch import scratch_dir
from triage.system.timing_lock import timing_lock

# What a `?` becomes in a generated input: the first of these at which no input has more elements
# than the limit. The few elements that serve to check a result would leave nothing to time.
_DYNAMIC_SIZES = (256, 64, 16, 4)
_MAX_ELEMENTS = 1 << 20


@dataclass(frozen=True, eq=False)
class TimedBuild:
    build: Build
    program: Program
    executable: Executable
    inputs: tuple[Tensor, ...]

    @property
    def clock(self) -> str:
        return clock_for(self.build.device)

    @contextmanager
    def timer(self) -> Iterator[Timer]:
        """Write the inputs once for many timings, during which the caller holds `timing_lock`."""
        tool = benchmark_tool(self.build.runtime)
        with scratch_dir() as folder:
            flags = self.executable.write_inputs(self.inputs, folder)
            yield Timer(self.executable, tool, self.clock, folder, flags)


def build_to_time(case: Case, settings: RunSettings) -> Build:
    """The build under test. Unless the user names a device, CPU code is timed on one thread."""
    device = implied_device(case.flags)
    device = settings.device or (UNTHREADED if device == THREADED else device)
    runtime = settings.runtime or find_runtime(case.toolchain)
    return Build("the build under test", case.flags, case.toolchain, runtime, device)


def between_timings(build: Build) -> AbstractContextManager[None]:
    """Keep work on this build, such as a compile, out of timings that it would disturb."""
    return timing_lock(is_shared=True) if clock_for(build.device) == WALL_CLOCK else nullcontext()


def inputs_to_time(program: Program) -> Iterator[tuple[Tensor, ...]]:
    """Yield sets of generated inputs, of which the first that the program accepts is timed."""
    types = program.arguments
    for size in _DYNAMIC_SIZES:
        shapes = ([size if s is None else s for s in t.sizes or ()] for t in types)
        dynamic = (s for s, t in zip(shapes, types, strict=True) if None in (t.sizes or ()))
        if all(math.prod(shape) <= _MAX_ELEMENTS for shape in dynamic):
            break
    limits = integer_limits(program, size)
    # Positive numbers give no NaN in a logarithm or a root, and a NaN can take another time.
    yield tuple(generate(type, at, size, limits[at], POSITIVE) for at, type in enumerate(types))
    if types:
        yield from generated_inputs(program)

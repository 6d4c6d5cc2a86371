"""Evaluates a program in float64, and measures how far rounding can move a build from that.

A build's front end lowers the program to linalg, and the interpreter evaluates it in three ways. It
runs once without rounding, which gives the exact results. If the program did something undefined,
it runs a few more times with other values in that place, and the elements that change are
undefined. It then runs several times with random rounding. The spread of those samples gives each
element's error bound.
"""

import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import psutil

from triage.compiler.flags import Flags
from triage.compiler.loading import RESOURCE_HEADER_BYTES, read_blob
from triage.compiler.program import Program
from triage.compiler.runtime import Execution
from triage.compiler.toolchain import Toolchain
from triage.dialects import label
from triage.dialects.undefined import Hazard, leaves_open
from triage.interpreter import (
    VARIANTS,
    CannotEvaluate,
    EndlessLoop,
    LoadedProgram,
    Machine,
    ShapeMismatch,
)
from triage.ir.model import Op
from triage.ir.printer import traced_ids
from triage.ir.types import shaped
from triage.numerics.bounds import ErrorBounds, SampleSpread, typical_size
from triage.numerics.comparison import exceeding
from triage.numerics.rounding import Rounding
from triage.numerics.tensors import DType, Tensor, converted, element_type, is_inexact
from triage.numerics.verdict import Origin
from triage.references.lowering import Lowered, demotions, lower
from triage.references.parameters import Parameters
from triage.references.reference import REJECTS_INPUTS, Reference, RunScope, Unsupported
from triage.system.cancellation import Cancellation
from triage.system.process import Outcome

# The bounds are those of this many samples, after which a tie is missed once in a million times.
# A large program starts with as few as its work allows, which decide all but the close calls.
_MAX_SAMPLES, _MIN_SAMPLES = 32, 5
_WORK_OF_FIRST_SAMPLES = 40_000_000  # about half a second
# The evaluation runs in our own process, so it gives up before the machine runs out of memory.
_MIN_FREE_BYTES = 256 << 20
# What numpy raises for a program that is nonsense on these inputs, or too large.
_NUMPY_ERRORS = (ValueError, LookupError, TypeError, ArithmeticError, MemoryError, RecursionError)


@dataclass(frozen=True)
class HighPrecision(Reference):
    """The float64 evaluation of the program as this `toolchain` lowers it under these `flags`.

    `seconds` is the time limit for all evaluations on one set of inputs together.
    """

    flags: Flags
    toolchain: Toolchain
    seconds: float
    label: str = "a float64 evaluation"
    origin = Origin.EXACT

    def prepare(self, program: Program, scope: RunScope) -> "Evaluator | Unsupported":
        lowered = lower(program, self.flags, self.toolchain, scope)
        if isinstance(lowered, Unsupported):
            return lowered
        parameters = Parameters([*self.flags, *scope.runtime_flags], program.case.folder)
        return Evaluator(program, lowered, parameters, demotions(self.flags), self.seconds)


class Evaluator:
    """A lowered program, ready to be evaluated on any inputs."""

    def __init__(
        self,
        program: Program,
        lowered: Lowered,
        parameters: Parameters,
        demoted: dict[str, str],
        seconds: float,
    ) -> None:
        self.program, self.seconds = program, seconds
        self._lowered = lowered
        self._ops = {op.id: op for op in program.module.walk()}
        self.loaded = LoadedProgram(
            lowered.module, self._resource, parameters.read, demoted, self._leaves_open
        )

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        return Evaluation(self, inputs).execution

    def sources_of(self, lowered: Op) -> list[Op]:
        """List the ops of the user's program that a lowered op came from."""
        ids = next(filter(None, (traced_ids(op.location) for op in lowered.ancestors())), [])
        # A location also names the function round the op, and the calls that were inlined.
        ops = (self._ops[id] for id in ids if id in self._ops)
        return [op for op in ops if op.results and not op.get("callee")]

    def result_dtype(self, at: int, numbers: Tensor) -> DType:
        """Return the element type in which the build returns result `at`."""
        type = self.program.results[at].type
        element = shape.element if (shape := shaped(type)) else type
        demoted = element_type(self.loaded.demoted.get(element, ""))
        dtypes = demoted, self.program.results[at].dtype, numbers.dtype
        return next(dtype for dtype in dtypes if dtype is not None)

    def _leaves_open(self, lowered: Op, hazard: Hazard) -> bool:
        """Say whether the user's op is undefined here too, and not just its lowered form."""
        sources = self.sources_of(lowered)
        return not sources or any(leaves_open(op, hazard) for op in sources)

    def _resource(self, name: str) -> Tensor:
        inline = self._lowered.module.resources.get("dialect_resources", {}).get("builtin", {})
        if name not in inline and name not in self._lowered.weights:
            raise CannotEvaluate("weights that were left out of the file")
        text, header = self._lowered.weights.get(name) or (inline[name], RESOURCE_HEADER_BYTES)
        return np.frombuffer(read_blob(text, self.program.blobs), np.uint8)[header:]


class Evaluation:
    """All that the interpreter can say of a program on one set of inputs.

    `exact` has the results, or is `None` if the program could not be evaluated; `obstacle` then
    says why. `refusal` is set if the program itself rejects the inputs, by a failed assertion or by
    sizes that do not fit together. The program `may_not_end` if a `while` loop passed
    `most_iterations`.
    """

    def __init__(
        self, evaluator: Evaluator, inputs: Sequence[Tensor], most_iterations: float = math.inf
    ) -> None:
        self._evaluator, self._inputs = evaluator, inputs
        self._seconds_left = evaluator.seconds
        self._machine = Machine(
            evaluator.loaded, Rounding(), tick=self._check_limits, most_iterations=most_iterations
        )
        self._masks: dict[frozenset[Hazard], list[Tensor]] = {}
        self._samples = 0
        self._is_complete = self._has_flushed = self.may_not_end = False
        self.exact: tuple[Tensor, ...] | None = None
        self.obstacle = ""
        self.refusal: str | None = None
        try:
            self.exact = tuple(self._as_returned(self._evaluate(self._machine)))
        except CannotEvaluate as error:
            self.obstacle = f"it cannot evaluate {error}"
            self.may_not_end = isinstance(error, EndlessLoop)
            self.refusal = str(error) if isinstance(error, ShapeMismatch) else None
        self.refusal = self._machine.refusal or self.refusal

    @property
    def execution(self) -> Execution:
        if self.refusal:
            return Execution(Outcome(REJECTS_INPUTS, self.refusal, 0.0))
        return Execution(
            Outcome(0 if self.exact is not None else 1, self.obstacle, 0.0), self.exact
        )

    @property
    def has_discontinuities(self) -> bool:
        return self._machine.has_discontinuities

    def hazards(self) -> dict[Hazard, str]:
        """Map each kind of undefined behaviour that was met to a clause that can follow "it"."""
        found: dict[Hazard, str] = {}
        for each in self._machine.undefined:
            names = [label(op) for op in self._evaluator.sources_of(each.op)]
            place = f" in {names[0]}" if names and names[0] not in each.hazard.value else ""
            found.setdefault(each.hazard, each.hazard.value + place)
        return found

    def undefined(self, hazards: Collection[Hazard]) -> list[Tensor]:
        """Return a mask for each result, of the elements that these hazards leave undefined."""
        assert self.exact is not None
        met = frozenset(hazards).intersection(self.hazards())
        if met not in self._masks:
            masks = [np.zeros((), bool) for _ in self.exact]
            ignored = set(Hazard) - met
            for variant in range(1, VARIANTS if met else 0):
                machine = Machine(
                    self._evaluator.loaded, Rounding(), variant, ignored, self._check_limits
                )
                try:
                    results = self._as_returned(self._evaluate(machine))
                except CannotEvaluate:  # a size depends on what is undefined
                    masks = [np.ones((), bool) for _ in self.exact]
                    break
                for at, (result, exact) in enumerate(zip(results, self.exact, strict=True)):
                    if result.shape == exact.shape:
                        masks[at] = masks[at] | exceeding(result, exact, np.zeros(()))
                    else:
                        masks[at] = masks[at] | True
            self._masks[met] = list(map(np.asarray, masks))
        return self._masks[met]

    @cached_property
    def bounds(self) -> list[ErrorBounds] | None:
        """The error bounds of each result, or `None` if there was no time for enough samples."""
        affordable = _WORK_OF_FIRST_SAMPLES // max(self._machine.work, 1)
        return self._bounds_of(min(max(affordable, _MIN_SAMPLES), _MAX_SAMPLES))

    def refine(self) -> bool:
        """Draw the remaining samples and update `bounds`. Return whether there were any to draw."""
        if self.bounds is None or self._is_complete:
            return False
        self.bounds = self._bounds_of(_MAX_SAMPLES)
        self._is_complete = True
        return True

    @cached_property
    def _spreads(self) -> list[SampleSpread]:
        return [SampleSpread(result) for result in self.exact or ()]

    def _bounds_of(self, count: int) -> list[ErrorBounds] | None:
        """Draw samples until there are `count`, and return the bounds that they give."""
        try:
            while self._samples < count and not self._is_complete:
                rounding = Rounding(seed=self._samples + 1)
                self._add_sample(rounding, SampleSpread.add)
                if rounding.has_underflowed and not self._has_flushed:
                    self._add_sample(Rounding(seed=0, flushes=True), SampleSpread.add_flushed)
                    self._has_flushed = True
                self._samples += 1
                self._is_complete = self._samples == _MAX_SAMPLES or not rounding.has_disturbed
        except CannotEvaluate as error:
            if self._samples < _MIN_SAMPLES:
                self.obstacle = f"it cannot evaluate {error}"
                return None
        floats = (t for t in (*self._inputs, *(self.exact or ())) if is_inexact(t.dtype))
        usual = float(np.median([typical_size(tensor) for tensor in floats] or [0]))
        return [spread.bounds(usual) for spread in self._spreads]

    def _add_sample(self, rounding: Rounding, add: Callable[[SampleSpread, Tensor], None]) -> None:
        sample = self._evaluate(
            Machine(self._evaluator.loaded, rounding, 0, set(Hazard), self._check_limits)
        )
        for spread, result, exact in zip(self._spreads, sample, self.exact or (), strict=True):
            add(spread, result if is_inexact(exact.dtype) else converted(result, exact.dtype))

    def _evaluate(self, machine: Machine) -> list[Tensor]:
        self._deadline = time.monotonic() + self._seconds_left
        try:
            return machine.evaluate(self._evaluator.program.name, self._inputs)
        except _NUMPY_ERRORS as error:
            raise CannotEvaluate(f"this program: {type(error).__name__}: {error}") from error
        finally:
            self._seconds_left = self._deadline - time.monotonic()

    def _as_returned(self, results: Sequence[Tensor]) -> Iterator[Tensor]:
        for at, numbers in enumerate(results):
            yield converted(numbers, self._evaluator.result_dtype(at, numbers))

    def _check_limits(self) -> None:
        Cancellation.current().check()
        if time.monotonic() > self._deadline:
            raise CannotEvaluate(f"this program in {self._evaluator.seconds:.0f} s")
        if psutil.virtual_memory().available < _MIN_FREE_BYTES:
            raise CannotEvaluate("this program in the memory that is free")

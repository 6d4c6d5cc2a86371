"""Runs the blocks of a lowered program, and holds the state of one evaluation."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from triage.dialects.undefined import Hazard
from triage.interpreter.attributes import read_constant
from triage.interpreter.values import (
    CannotEvaluate,
    declared_dtype,
    element_of,
    to_internal,
    wide,
    width_of,
    wrapped,
)
from triage.ir.model import Block, Module, Op, Value
from triage.ir.structure import inputs_of, symbol_name
from triage.numerics.rounding import FloatFormat, Rounding
from triage.numerics.tensors import Tensor, converted
from triage.numerics.tolerance import as_short_decimals

# Takes the machine, the op and its operands. It returns the op's one result, or a list of them.
Semantics = Callable[..., Any]
S = TypeVar("S", bound=Semantics)
T = TypeVar("T")
Node = TypeVar("Node", Op, Block)
SEMANTICS: dict[str, Semantics] = {}

# What stands in for an undefined number, in each variant. Between them they flip any comparison,
# and NaN shows even through a product with zero.
_FLOAT_FILLERS = (0.0, 30011.5, -30011.5, np.nan)
_INTEGER_FILLERS = (0, 77, -77, 1)
VARIANTS = len(_FLOAT_FILLERS)
_MAX_TYPED_ELEMENTS = 1024  # nobody types a larger tensor by hand
# Calling numpy for an op takes as long as working on about this many elements.
_WORK_OF_AN_OP = 1500
# Limits are checked after this much work, which is a small fraction of a second.
_WORK_BETWEEN_TICKS = 3_000_000


def defines(*names: str) -> Callable[[S], S]:
    """Registers a function as the meaning of these ops."""

    def register(semantics: S) -> S:
        SEMANTICS.update(dict.fromkeys(names, semantics))
        return semantics

    return register


@dataclass(frozen=True)
class Undefined:
    """Records that an op has done something undefined."""

    hazard: Hazard
    op: Op


@dataclass(eq=False)
class LoadedProgram:
    """A lowered program, and all that its evaluations share.

    `resource` gives the bytes of a weight by its name, and `parameter` by its scope and key.
    `demoted` maps a float type to the one that the build computes it in. `leaves_open` says
    whether the user's own op, from which a lowered one came, leaves a hazard undefined.
    """

    module: Module
    resource: Callable[[str], Tensor]
    parameter: Callable[[str, str], Tensor]
    demoted: Mapping[str, str] = field(default_factory=dict)
    leaves_open: Callable[[Op, Hazard], bool] = lambda op, hazard: True
    _constants: dict[str, Tensor] = field(default_factory=dict)
    _typed: dict[object, Tensor | None] = field(default_factory=dict)
    _analyses: dict[tuple[Op | Block, object], Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.symbols = {symbol_name(op): op for op in self.module.root.body.ops}

    def constant(self, text: str) -> Tensor:
        if text not in self._constants:
            self._constants[text] = read_constant(text, self.resource)
        return self._constants[text]

    def as_short_decimals(self, tensor: Tensor) -> Tensor | None:
        key = tensor.dtype, tensor.shape, tensor.tobytes()
        if key not in self._typed:
            self._typed[key] = as_short_decimals(tensor)
        return self._typed[key]

    def analysis(self, node: Node, analyse: Callable[[Node], T]) -> T:
        """Return what `analyse` says of an op or a block, calling it only once for each."""
        if (node, analyse) not in self._analyses:
            self._analyses[node, analyse] = analyse(node)
        return cast(T, self._analyses[node, analyse])


def _dead_after(block: Block) -> dict[Op, list[Value]]:
    """Map each op of a block to the values that it is the last to use, so they can be freed."""
    last_user = {}
    for op in block.ops[:-1] if len(block.region.blocks) == 1 else ():
        last_user.update(dict.fromkeys([*inputs_of(op), *op.results], op))
    returned = set(block.ops[-1].operands)
    dead: dict[Op, list[Value]] = {}
    for value, op in last_user.items():
        if value.producer and value.producer.block is block and value not in returned:
            dead.setdefault(op, []).append(value)
    return dead


class Machine:
    """One evaluation of a program.

    Where the program does something undefined, the machine goes on with a filler value, which is
    another for each `variant`. Comparing variants shows which elements are undefined. The `ignored`
    hazards are treated as defined. `tick` is called now and then, and may raise to stop the
    evaluation. A `while` loop is given up after `most_iterations`.

    Afterwards, `undefined` lists the hazards that were met, `refusal` has the message of the first
    assertion that failed, and `work` is roughly the number of elements computed.
    `has_discontinuities` says that a small change in a float can make a result jump.
    """

    def __init__(
        self,
        program: LoadedProgram,
        rounding: Rounding,
        variant: int = 0,
        ignored: Collection[Hazard] = (),
        tick: Callable[[], None] = lambda: None,
        most_iterations: float = math.inf,
    ) -> None:
        self.program, self.rounding, self.variant = program, rounding, variant
        self.most_iterations = most_iterations
        self.undefined: dict[Undefined, None] = {}
        self.refusal: str | None = None
        self.work = 0
        self.has_discontinuities = False
        self.values: dict[Value, Any] = {}
        self.globals: dict[str, Any] = {}
        # Inside a loop nest: the index of each loop, and the points that a branch has selected.
        self.indices: Sequence[Tensor] = ()
        self.active: Tensor = np.asarray(True)
        self._ignored, self._tick = ignored, tick
        self._next_tick = 0

    def evaluate(self, name: str, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Initialize the module and call a function. Raises `CannotEvaluate`."""
        with np.errstate(all="ignore"):
            for op in self.program.module.root.body.ops:
                if op.name == "util.initializer":
                    self.call(op, [])
            arguments = [self.with_input_noise(to_internal(tensor)) for tensor in inputs]
            return self.call(self.program.symbols[name], arguments)

    def call(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        if not function.regions[0].blocks:
            raise CannotEvaluate(f"the external function {symbol_name(function)}")
        outer, self.values = self.values, {}
        block = function.body
        while True:
            arguments = self.run(block, arguments)
            end = block.ops[-1]
            if not end.successors:
                self.values = outer
                return arguments
            block, arguments = self.semantics(end)(self, end, *arguments)

    def run(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        """Run a block, and return the operands of its terminator."""
        values, dead_after = self.values, self.program.analysis(block, _dead_after)
        values.update(zip(block.arguments, arguments, strict=False))
        for op in block.ops[:-1]:
            self.execute(op)
            for value in dead_after.get(op, ()):
                del values[value]
        self.count_work(0)
        results = [values[value] for value in block.ops[-1].operands]
        if len(block.region.blocks) == 1:
            self.forget(block)
        return results

    def forget(self, block: Block) -> None:
        """Free the values of a block that has ended."""
        for value in (*block.arguments, *(result for op in block.ops for result in op.results)):
            self.values.pop(value, None)

    def execute(self, op: Op) -> None:
        values = self.values
        results = self.semantics(op)(self, op, *[values[value] for value in op.operands])
        if isinstance(results, list):
            values.update(zip(op.results, results, strict=True))
        elif op.results:
            results = values[op.results[0]] = np.asarray(results)
            self.count_work(0 if results.base is not None else results.size)

    def semantics(self, op: Op) -> Semantics:
        if op.name not in SEMANTICS:
            raise CannotEvaluate(op.name)
        return SEMANTICS[op.name]

    def count_work(self, elements: int) -> None:
        self.work += _WORK_OF_AN_OP + elements
        if self.work > self._next_tick:
            self._next_tick = self.work + _WORK_BETWEEN_TICKS
            self._tick()

    def format_of(self, type: str) -> FloatFormat:
        """Return the format in which the build computes elements of this type, or their parts."""
        element = element_of(type).removeprefix("complex<").removesuffix(">")
        return FloatFormat.of(declared_dtype(self.program.demoted.get(element, element)))

    def rounded(self, op: Op, numbers: Tensor, is_lost: Tensor | None = None) -> Tensor:
        """Apply this evaluation's rounding to the exact result of `op`."""
        return self.rounding.rounded(numbers, self.format_of(op.results[0].type), op, is_lost)

    def with_input_noise(self, tensor: Tensor) -> Tensor:
        """Move an input or a constant that a reference may know with other digits than a build."""
        if not self.rounding.is_sample:
            return tensor
        type = {"float64": "f64", "float32": "f32"}.get(tensor.dtype.name, "")
        if type in self.program.demoted:
            other: Tensor | None = converted(tensor, self.format_of(type).dtype)
        else:
            other = (
                self.program.as_short_decimals(tensor)
                if tensor.size <= _MAX_TYPED_ELEMENTS
                else None
            )
        return tensor if other is None else self.rounding.replaced(wide(tensor), wide(other))

    def note_hazard(self, op: Op, hazard: Hazard, where: Tensor) -> bool:
        """Record a hazard if it arises at any active point. Say whether the result is undefined."""
        if len(self._ignored) == len(Hazard) or not (where & self.active).any():
            return False
        if hazard in (Hazard.INDEX, Hazard.EMPTY) and not self.program.leaves_open(op, hazard):
            hazard = Hazard.STRAY_READ
        if hazard in self._ignored or not self.program.leaves_open(op, hazard):
            return False
        self.undefined[Undefined(hazard, op)] = None
        return True

    def undefined_where(self, op: Op, hazard: Hazard, where: Tensor, result: Tensor) -> Tensor:
        """Return `result`, with this variant's filler `where` the hazard leaves it undefined."""
        if not self.note_hazard(op, hazard, where) or not self.variant:
            return result
        return np.where(where, self.filler(op.results[0].type), result)

    def filler(self, type: str) -> Tensor:
        if width_of(type):
            return wrapped(np.asarray(_INTEGER_FILLERS[self.variant]), type)
        return np.asarray(_FLOAT_FILLERS[self.variant])

"""Runs the blocks of a lowered program, and keeps what one evaluation has to remember."""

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
    held,
    wide,
    width_of,
    wrapped,
)
from triage.ir.model import Block, Module, Op, Value
from triage.ir.structure import inputs_of, symbol_name
from triage.numerics.rounding import FloatFormat, Rounding
from triage.numerics.tensors import Tensor, converted
from triage.numerics.tolerance import as_typed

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
_MOST_TYPED = 1024  # elements that anyone types
# Calling numpy for an op takes as long as working on about this many elements.
_WORK_OF_AN_OP = 1500
_WORK_BETWEEN_TICKS = 3_000_000


def defines(*names: str) -> Callable[[S], S]:
    """Registers a function as the meaning of these ops."""

    def register(semantics: S) -> S:
        SEMANTICS.update(dict.fromkeys(names, semantics))
        return semantics

    return register


@dataclass(frozen=True)
class Undefined:
    """An op met something that the program leaves open."""

    hazard: Hazard
    op: Op


@dataclass(eq=False)
class Script:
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

    def as_typed(self, tensor: Tensor) -> Tensor | None:
        key = tensor.dtype, tensor.shape, tensor.tobytes()
        if key not in self._typed:
            self._typed[key] = as_typed(tensor)
        return self._typed[key]

    def analysis(self, node: Node, analyse: Callable[[Node], T]) -> T:
        """What `analyse` says of an op or a block, which is asked only once."""
        if (node, analyse) not in self._analyses:
            self._analyses[node, analyse] = analyse(node)
        return cast(T, self._analyses[node, analyse])


def _dead_after(block: Block) -> dict[Op, list[Value]]:
    """The values of a block that each of its ops is the last to use."""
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
    """One evaluation. Each `variant` gives other values to all that the program leaves undefined.

    It takes the `ignored` hazards for defined. It calls `tick` now and then, which may raise. It
    gives up on a `while` loop that is still going after `most_iterations`.
    Afterwards `undefined` has what it met of that, `refusal` the message of the first assertion
    that failed, and `work` roughly the number of elements computed. It `has_thresholds` if a small
    change in a float can make a result jump.
    """

    def __init__(
        self,
        script: Script,
        rounding: Rounding,
        variant: int = 0,
        ignored: Collection[Hazard] = (),
        tick: Callable[[], None] = lambda: None,
        most_iterations: float = math.inf,
    ) -> None:
        self.script, self.rounding, self.variant = script, rounding, variant
        self.most_iterations = most_iterations
        self.undefined: dict[Undefined, None] = {}
        self.refusal: str | None = None
        self.work = 0
        self.has_thresholds = False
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
            for op in self.script.module.root.body.ops:
                if op.name == "util.initializer":
                    self.call(op, [])
            arguments = [self.taken_in(held(tensor)) for tensor in inputs]
            return self.call(self.script.symbols[name], arguments)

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
        """The operands of its terminator."""
        values, dead_after = self.values, self.script.analysis(block, _dead_after)
        values.update(zip(block.arguments, arguments, strict=False))
        for op in block.ops[:-1]:
            self.execute(op)
            for value in dead_after.get(op, ()):
                del values[value]
        self.spend(0)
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
            self.spend(0 if results.base is not None else results.size)

    def semantics(self, op: Op) -> Semantics:
        if op.name not in SEMANTICS:
            raise CannotEvaluate(op.name)
        return SEMANTICS[op.name]

    def spend(self, elements: int) -> None:
        self.work += _WORK_OF_AN_OP + elements
        if self.work > self._next_tick:
            self._next_tick = self.work + _WORK_BETWEEN_TICKS
            self._tick()

    def format_of(self, type: str) -> FloatFormat:
        """The format in which the build computes the elements of that type, or their parts."""
        element = element_of(type).removeprefix("complex<").removesuffix(">")
        return FloatFormat.of(declared_dtype(self.script.demoted.get(element, element)))

    def rounded(self, op: Op, numbers: Tensor, is_lost: Tensor | None = None) -> Tensor:
        """The exact result of `op`, as a build may have it."""
        return self.rounding.rounded(numbers, self.format_of(op.results[0].type), op, is_lost)

    def taken_in(self, tensor: Tensor) -> Tensor:
        """An input or a constant, which a reference may know with other digits than a build."""
        if not self.rounding.is_sample:
            return tensor
        type = {"float64": "f64", "float32": "f32"}.get(tensor.dtype.name, "")
        if type in self.script.demoted:
            other: Tensor | None = converted(tensor, self.format_of(type).dtype)
        else:
            other = self.script.as_typed(tensor) if tensor.size <= _MOST_TYPED else None
        return tensor if other is None else self.rounding.replaced(wide(tensor), wide(other))

    def meets(self, op: Op, hazard: Hazard, where: Tensor) -> bool:
        """Note a hazard if it arises at any point. Says whether the result is then undefined."""
        if len(self._ignored) == len(Hazard) or not (where & self.active).any():
            return False
        if hazard in (Hazard.INDEX, Hazard.EMPTY) and not self.script.leaves_open(op, hazard):
            hazard = Hazard.STRAY_READ
        if hazard in self._ignored or not self.script.leaves_open(op, hazard):
            return False
        self.undefined[Undefined(hazard, op)] = None
        return True

    def unless(self, op: Op, hazard: Hazard, where: Tensor, result: Tensor) -> Tensor:
        """`result`, with this variant's filler `where` a hazard leaves it undefined."""
        if not self.meets(op, hazard, where) or not self.variant:
            return result
        return np.where(where, self.filler(op.results[0].type), result)

    def filler(self, type: str) -> Tensor:
        if width_of(type):
            return wrapped(np.asarray(_INTEGER_FILLERS[self.variant]), type)
        return np.asarray(_FLOAT_FILLERS[self.variant])

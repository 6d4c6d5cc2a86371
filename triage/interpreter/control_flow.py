"""Branches, loops, calls, globals and dispatches.

Inside a loop nest a condition is an array. Both sides of a branch are then evaluated, and a loop
goes on until it has ended at every point.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from triage.interpreter.machine import Machine, defines
from triage.interpreter.tensor_ops import extract_slice, inserted, shape_of, value_of, window_of
from triage.interpreter.values import CannotEvaluate, EndlessLoop, wide, working_dtype
from triage.ir.model import Block, Op
from triage.ir.structure import is_function, numbers, symbol_name
from triage.ir.syntax import unquote
from triage.ir.types import dynamic_axes
from triage.numerics.tensors import Tensor


@contextlib.contextmanager
def _only_at(machine: Machine, points: Tensor) -> Iterator[None]:
    """Restrict the active points of the loop nest, so that hazards elsewhere are not recorded."""
    outer, machine.active = machine.active, machine.active & points
    try:
        yield
    finally:
        machine.active = outer


def _merged(points: Tensor, chosen: Sequence[Tensor], others: Sequence[Tensor]) -> list[Tensor]:
    """Take each value from `chosen` at these points, and from `others` elsewhere."""
    if points.all():
        return list(chosen)
    return [np.where(points, wide(a), wide(b)) for a, b in zip(chosen, others, strict=True)]


@defines("cf.br")
def _branch(machine: Machine, op: Op, *operands: Any) -> tuple[Block, Sequence[Any]]:
    return op.successors[0], operands


@defines("cf.cond_br")
def _conditional_branch(
    machine: Machine, op: Op, condition: Tensor, *rest: Any
) -> tuple[Block, Sequence[Any]]:
    count = len(op.successors[0].arguments)
    return (op.successors[0], rest[:count]) if condition else (op.successors[1], rest[count:])


@defines("cf.assert")
def _assert(machine: Machine, op: Op, condition: Tensor) -> None:
    """Record a failed assertion and go on, as a build without assertions does."""
    if machine.refusal is None and (~condition & machine.active).any():
        machine.refusal = unquote(op.get("msg") or "")


@defines("scf.if")
def _if(machine: Machine, op: Op, condition: Tensor) -> list[Any]:
    sides = []
    for region, points in zip(op.regions, (condition, ~condition), strict=True):
        if points.any() or not points.size:
            with _only_at(machine, points):
                sides.append(machine.run(region.blocks[0], ()) if region.blocks else [])
    return _merged(condition, *sides) if len(sides) == 2 else sides[0]


@defines("scf.index_switch")
def _switch(machine: Machine, op: Op, index: Tensor) -> list[Any]:
    cases = numbers(op, "cases")
    number = cases.index(index.item()) + 1 if index.item() in cases else 0
    return machine.run(op.regions[number].blocks[0], ())


@defines("scf.for")
def _for(
    machine: Machine, op: Op, index: Tensor, end: Tensor, step: Tensor, *start: Any
) -> list[Any]:
    carried = list(start)
    while (points := np.asarray(index < end)).any():
        with _only_at(machine, points):
            carried = _merged(points, machine.run(op.body, [index, *carried]), carried)
        index = np.asarray(index + step)
    return carried


@defines("scf.while")
def _while(machine: Machine, op: Op, *start: Any) -> list[Any]:
    points, *results = machine.run(op.body, start)
    iterations = 0
    while (points & machine.active).any():
        iterations += 1
        if iterations > machine.most_iterations:
            raise EndlessLoop(f"a loop that has not ended after {iterations - 1:,} iterations")
        with _only_at(machine, points):
            goes_on, *later = machine.run(op.body, machine.run(op.regions[1].blocks[0], results))
        results, points = _merged(points, later, results), np.asarray(points & goes_on)
    return results


@defines("scf.execute_region", "flow.dispatch.region")
def _region(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    return machine.run(op.body, ())


@defines("util.call", "func.call")
def _call(machine: Machine, op: Op, *arguments: Any) -> list[Any]:
    return machine.call(machine.program.symbols[_symbol(op, "callee")], arguments)


@defines("util.global.load")
def _load_global(machine: Machine, op: Op) -> list[Any]:
    name, type = _symbol(op, "global"), op.results[0].type
    if name in machine.globals or type.startswith("!"):
        return [machine.globals.get(name)]
    initial = machine.program.symbols[name].get("initial_value")
    if initial and not initial.startswith("#util.uninitialized"):
        return [value_of(machine, initial)]
    if type.startswith("tensor"):
        raise CannotEvaluate(f"the global {name}, which has no value")
    return [np.zeros((), working_dtype(type))]


@defines("util.global.store")
def _store_global(machine: Machine, op: Op, value: Any) -> None:
    machine.globals[_symbol(op, "global")] = value


@defines(
    *("util.null", "hal.devices.get", "hal.device.resolve", "flow.tensor.trace"),
    *("hal.fence.create", "hal.fence.await", "hal.fence.signal", "hal.fence.join"),
)
def _no_op(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    """Skip an op about devices or fences, since the evaluation is sequential and has no device."""
    return [np.zeros((), np.int32) for _ in op.results]


@dataclass
class _Binding:
    """A tensor that a dispatch loads from or stores to."""

    tensor: Tensor


@defines("flow.dispatch")
def _dispatch(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    """Call a dispatch's function once. Before code generation it is not split into workgroups."""
    names = [unquote(name) for name in (op.get("entry_points") or "").strip("[]@").split("::@")]
    inside = list(machine.program.symbols[names[0]].walk())
    export = next(each for each in inside if symbol_name(each) == names[-1])
    name = _symbol(export, "function_ref")
    function = next((f for f in inside if is_function(f) and symbol_name(f) == name), None)
    if function is None:
        raise CannotEvaluate(f"the executable {names[0]}")
    workload, count, argument_sizes, _ = numbers(op, "operandSegmentSizes")
    arguments = [
        _Binding(value) if parameter.type.startswith("!") else value
        for parameter, value in zip(
            function.body.arguments, operands[workload:][:count], strict=False
        )
    ]
    sizes, results = iter(operands[workload + count + argument_sizes :]), []
    for result, tied in zip(op.results, numbers(op, "tied_operands"), strict=True):
        shape = shape_of(result.type, [next(sizes) for _ in dynamic_axes(result.type)])
        if tied < 0:
            arguments.append(_Binding(np.zeros(shape, working_dtype(result.type))))
        results.append(arguments[-1 if tied < 0 else tied])
    machine.call(function, arguments)
    return [binding.tensor for binding in results]


@defines("iree_tensor_ext.dispatch.tensor.load", "flow.dispatch.tensor.load")
def _load_binding(machine: Machine, op: Op, binding: _Binding, *operands: Tensor) -> Tensor:
    return extract_slice(machine, op, binding.tensor, *operands)


@defines("iree_tensor_ext.dispatch.tensor.store", "flow.dispatch.tensor.store")
def _store_binding(
    machine: Machine, op: Op, part: Tensor, binding: _Binding, *rest: Tensor
) -> None:
    binding.tensor = inserted(machine, op, part, binding.tensor, window_of(op, rest))


def _symbol(op: Op, attribute: str) -> str:
    return unquote((op.get(attribute) or "").removeprefix("@"))

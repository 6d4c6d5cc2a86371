"""`linalg.generic`, and the few ops of its dialect that cannot be generalized to it.

The body is evaluated once for a whole tile of the loops, on arrays. A reduction that only adds,
multiplies or takes an extreme is one call of numpy, and a sum of products is a matrix product.
Any other reduction goes through its loop in order.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from triage.interpreter.attributes import AffineMap, affine_maps
from triage.interpreter.loop_nest import (
    fold,
    from_loop_axes,
    loop_sizes,
    part_of,
    to_loop_axes,
    windows,
)
from triage.interpreter.machine import SEMANTICS, Machine, defines
from triage.interpreter.reductions import Combiner, combiners_of
from triage.interpreter.tensor_ops import grid
from triage.interpreter.values import CannotEvaluate, wide, working_dtype
from triage.ir.model import Op, Value
from triage.ir.structure import inputs_of, numbers
from triage.ir.types import DYNAMIC
from triage.numerics.summation import add_up
from triage.numerics.tensors import Tensor

# Elements in a tile: few enough for the cache, but a matrix product needs large operands.
_TILE_ELEMENTS, _PRODUCT_TILE_ELEMENTS = 1 << 15, 1 << 19


@dataclass(frozen=True)
class LoopNest:
    """What can be known of a `linalg.generic` without the values of its operands.

    `inputs` counts its `ins`. The `reduced` loops index no result. `widest` is the position of an
    `outs` operand that has all the other loops. `combiners` is `None` unless every result is a
    simple reduction. Each of the `spans` is the set of loops that some value in the body depends
    on, which decides how large that value is in a tile.
    """

    maps: Sequence[AffineMap]
    inputs: int
    widest: int
    reduced: list[int]
    combiners: Sequence[Combiner] | None
    spans: set[frozenset[int]]

    @classmethod
    def of(cls, op: Op) -> "LoopNest":
        maps = affine_maps(op.get("indexing_maps") or "")
        inputs = len(op.operands) - len(op.results)
        if not op.results:
            raise CannotEvaluate("a linalg.generic on buffers")
        widest = max(range(inputs, len(maps)), key=lambda at: len(maps[at].used))
        kept = maps[widest].used
        for map, start in zip(maps[inputs:], op.body.arguments[inputs:], strict=True):
            # A result with fewer loops is overwritten, as is the divisor of an adaptive pool.
            if map.used != kept and (start.users or not map.used <= kept):
                raise CannotEvaluate("a linalg.generic whose results sum over different loops")
        reduced = [loop for loop in range(len(maps[0].names)) if loop not in kept]
        combiners = combiners_of(op.body, op.body.arguments[inputs:]) if reduced else None
        loops: dict[Value, frozenset[int]] = {
            argument: frozenset(map.used)
            for argument, map in zip(op.body.arguments, maps, strict=True)
        }
        skipped = {each for combiner in combiners or () for each in combiner.ops}
        for inner in op.body.ops[:-1]:
            indexed = (
                numbers(each, "dim")[0] for each in inner.walk() if each.name == "linalg.index"
            )
            used = frozenset(indexed).union(*(loops.get(value, ()) for value in inputs_of(inner)))
            loops.update(dict.fromkeys(() if inner in skipped else inner.results, used))
        spans = set(loops.values())
        if reduced and combiners is None:  # which takes one position of those loops at a time
            spans = {frozenset(kept)}
        return cls(maps, inputs, widest, reduced, combiners, spans)


@defines("linalg.generic")
def _generic(machine: Machine, op: Op, *operands: Tensor) -> list[Tensor]:
    nest = machine.program.analysis(op, LoopNest.of)
    sizes = loop_sizes(nest.maps, operands)
    if 0 in sizes:
        return list(operands[nest.inputs :])
    views = [to_loop_axes(each, map, sizes) for each, map in zip(operands, nest.maps, strict=True)]
    views[nest.inputs :] = (
        np.broadcast_to(view, views[nest.widest].shape) for view in views[nest.inputs :]
    )
    only_moves = len(op.body.ops) == 1 and not nest.reduced
    has_product = any(len(combiner.factors) == 2 for combiner in nest.combiners or ())
    most = _PRODUCT_TILE_ELEMENTS if has_product else _TILE_ELEMENTS
    tiles = list(windows(sizes, nest.reduced, () if only_moves else nest.spans, most))
    outer, indices = machine.indices, grid(sizes)
    results: list[Tensor] = []
    for window in tiles:
        machine.indices = [part_of(index, window) for index in indices]
        parts = _evaluate(machine, op, nest, [part_of(view, window) for view in views])
        if len(tiles) == 1:
            results = parts
            break
        results = results or [
            np.empty(view.shape, working_dtype(result.type))
            for view, result in zip(views[nest.inputs :], op.results, strict=True)
        ]
        for result, part in zip(results, parts, strict=True):
            part_of(result, window)[...] = part
    machine.indices = outer
    places = zip(results, nest.maps[nest.inputs :], operands[nest.inputs :], strict=True)
    return [from_loop_axes(result, map, sizes, start.shape) for result, map, start in places]


def _evaluate(machine: Machine, op: Op, nest: LoopNest, parts: list[Tensor]) -> list[Tensor]:
    """Return the results for one tile, whose operands are `parts`."""
    if not nest.reduced:
        return machine.run(op.body, parts)
    starts = [wide(part) for part in parts[nest.inputs :]]
    if nest.combiners is None:
        return _in_order(machine, op, nest.reduced, parts[: nest.inputs], starts)
    skipped = {each for combiner in nest.combiners for each in combiner.ops}
    machine.values.update(zip(op.body.arguments, parts, strict=True))
    for inner in op.body.ops[:-1]:
        if inner not in skipped:
            machine.execute(inner)
    sizes = [index.size for index in machine.indices]
    pairs = zip(nest.combiners, starts, strict=True)
    results = [combiner.reduce(machine, start, nest.reduced, sizes) for combiner, start in pairs]
    machine.forget(op.body)
    return results


def _in_order(
    machine: Machine, op: Op, reduced: list[int], inputs: list[Tensor], carried: list[Tensor]
) -> list[Tensor]:
    """Evaluate a reduction whose result depends on the order of its points, such as an argmax."""
    indices = machine.indices
    *outer_loops, inner_loop = reduced
    window = [slice(None)] * len(indices)

    def step(positions: slice, accumulators: list[Tensor]) -> list[Tensor]:
        window[inner_loop] = positions
        machine.indices = [part_of(index, tuple(window)) for index in indices]
        parts = [part_of(each, tuple(window)) for each in inputs]
        return list(map(wide, machine.run(op.body, parts + accumulators)))

    for point in itertools.product(*(range(indices[loop].size) for loop in outer_loops)):
        for loop, position in zip(outer_loops, point, strict=True):
            window[loop] = slice(position, position + 1)
        carried = fold(step, carried, inner_loop, indices[inner_loop].size)
    return carried


@defines("linalg.index")
def _index(machine: Machine, op: Op) -> Tensor:
    return machine.indices[numbers(op, "dim")[0]]


@defines("linalg.softmax")
def _softmax(machine: Machine, op: Op, scores: Tensor, start: Tensor) -> Tensor:
    (axis,), scores = numbers(op, "dimension"), wide(scores)
    shifted = machine.rounded(op, scores - scores.max(axis, keepdims=True, initial=-np.inf))
    powers = np.moveaxis(exponential(machine, op, shifted), axis, -1)
    format = machine.format_of(op.results[0].type)
    totals = add_up(powers, np.zeros(()), format, machine.rounding, op)
    machine.count_work(8 * scores.size)
    return np.moveaxis(machine.rounded(op, powers / totals[..., None]), -1, axis)


def exponential(machine: Machine, op: Op, exponents: Tensor) -> Any:
    """Evaluate `math.exp` as one step of `op`, in the type of that op's result."""
    return SEMANTICS["math.exp"](machine, op, exponents)


def _tiling(op: Op, rank: int) -> tuple[list[int], list[int]]:
    """Return the tiled axes of a pack, and the order of its axes once each of those is split."""
    tiled = numbers(op, "inner_dims_pos")
    outer = [axis + sum(each < axis for each in tiled) for axis in range(rank)]
    order = [outer[axis] for axis in numbers(op, "outer_dims_perm") or range(rank)]
    return tiled, order + [outer[axis] + 1 for axis in tiled]


@defines("linalg.pack", "tensor.pack")
def _pack(machine: Machine, op: Op, tensor: Tensor, start: Tensor, *rest: Tensor) -> Tensor:
    tiled, order = _tiling(op, tensor.ndim)
    split = [start.shape[order.index(axis)] for axis in range(start.ndim)]
    has_padding = len(rest) > numbers(op, "static_inner_tiles").count(DYNAMIC)
    padded = np.full(_joined(split, tiled), wide(rest[0]) if has_padding else 0, wide(tensor).dtype)
    padded[tuple(map(slice, tensor.shape))] = wide(tensor)
    return padded.reshape(split).transpose(order)


@defines("linalg.unpack", "tensor.unpack")
def _unpack(machine: Machine, op: Op, tensor: Tensor, start: Tensor, *rest: Tensor) -> Tensor:
    tiled, order = _tiling(op, start.ndim)
    split = tensor.transpose(np.argsort(order))
    return split.reshape(_joined(split.shape, tiled))[tuple(map(slice, start.shape))]


def _joined(split: Sequence[int], tiled: Sequence[int]) -> list[int]:
    """Return the shape in which each tiled axis and its inner tile are one axis again."""
    sizes = iter(split)
    axes = range(len(split) - len(tiled))
    return [next(sizes) * (next(sizes) if axis in tiled else 1) for axis in axes]

"""The iteration space of a structured op, in which every operand has one axis for each loop.

An operand's axis has the size 1 where its map does not use that loop, so numpy's broadcasting
does the rest, and a value in the body is only as large as the loops that it depends on.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from triage.interpreter.attributes import AffineMap
from triage.interpreter.tensor_ops import grid
from triage.interpreter.values import CannotEvaluate, ShapeMismatch, wide
from triage.numerics.tensors import Tensor

Window = tuple[slice, ...]
# How far `fold` looks ahead, in elements of all its lanes together.
_MAX_LOOKAHEAD_ELEMENTS = 1 << 16


def loop_sizes(maps: Sequence[AffineMap], operands: Sequence[Tensor]) -> list[int]:
    """Derive the size of each loop from the shapes of the operands."""
    sizes: dict[int, int] = {}
    for map, operand in zip(maps, operands, strict=True):
        for loop, size in zip(map.plain, operand.shape, strict=False):
            if loop is not None and sizes.setdefault(loop, size) != size:
                raise ShapeMismatch(f"an op whose operands have the sizes {sizes[loop]} and {size}")
    if len(sizes) < len(maps[0].names):
        raise CannotEvaluate("a loop whose size no operand gives")
    return [sizes[loop] for loop in range(len(sizes))]


def to_loop_axes(operand: Tensor, map: AffineMap, sizes: Sequence[int]) -> Tensor:
    """Return the operand with one axis for each loop. This copies nothing if the map is linear.

    A permutation is a transpose. Any other linear map, such as a convolution's window, becomes a
    strided view, whose strides are found by stepping each loop once. The rest are gathered.
    """
    shape = [size if loop in map.used else 1 for loop, size in enumerate(sizes)]
    if not map.texts:
        return operand.reshape(shape)
    if 0 in shape:
        return np.zeros(shape, operand.dtype)
    if map.order is not None:
        return operand.transpose(map.order).reshape(shape)
    if None in map.plain:
        if math.prod(shape) > operand.size:
            operand = wide(operand)  # before a window repeats its elements
        positions = map(grid(shape))
        for position, size in zip(positions, operand.shape, strict=True):
            if np.min(position) < 0 or np.max(position) >= size:
                raise ShapeMismatch(f"a window that does not fit an axis of size {size}")
        if not map.is_linear:
            return np.broadcast_to(operand[tuple(positions)], shape)
    origin = map([0] * len(sizes))
    strides = []
    for loop in range(len(sizes)):
        moved = map([int(each == loop) for each in range(len(sizes))])
        steps = zip(moved, origin, operand.strides, strict=True)
        strides.append(sum((to - start) * stride for to, start, stride in steps))
    # numpy strides only its own types.
    plain = operand if operand.dtype.isbuiltin == 1 else operand.view(f"u{operand.dtype.itemsize}")
    corner = plain[tuple(slice(start, None) for start in origin)]
    return as_strided(corner, shape, strides, writeable=False).view(operand.dtype)


def from_loop_axes(
    result: Tensor, map: AffineMap, sizes: Sequence[int], shape: Sequence[int]
) -> Tensor:
    """Undo `to_loop_axes` for a result of this `shape`. Of several writes, the last stays."""
    order = [loop for loop in map.plain if loop is not None]
    full = [size if loop in order else 1 for loop, size in enumerate(sizes)]
    if (
        len(set(order)) < len(order)
        or set(order) != map.used
        or math.prod(full) != math.prod(shape)
    ):
        raise CannotEvaluate(f"a result that is indexed by ({', '.join(map.texts)})")
    others = [loop for loop in range(len(sizes)) if loop not in order]
    result = part_of(result, tuple(slice(-n, None) for n in full))
    return np.broadcast_to(result, full).transpose(others + order).reshape(shape)


def windows(
    sizes: Sequence[int], whole: Collection[int], spans: Collection[Collection[int]], most: int
) -> Iterator[Window]:
    """Yield the tiles of a loop nest, which keep values small enough for the cache.

    Loops that need not stay `whole` are halved, until a value that depends on the loops in any of
    the `spans` has at most `most` elements.
    """
    tile = list(sizes)

    def elements(span: Collection[int]) -> int:
        return math.prod(tile[loop] for loop in span)

    while True:
        too_large = sorted((span for span in spans if elements(span) > most), key=elements)
        loops = (
            loop
            for span in reversed(too_large)
            for loop in sorted(span)
            if loop not in whole and tile[loop] > 1
        )
        if (loop := next(loops, None)) is None:
            break
        tile[loop] = (tile[loop] + 1) // 2
    tiles = (
        [slice(start, start + step) for start in range(0, size, step)] if size else [slice(0)]
        for size, step in zip(sizes, tile, strict=True)
    )
    return itertools.product(*tiles)


def part_of(tensor: Tensor, window: Window) -> Tensor:
    """Return a tensor's part of a tile. Its axes of size 1 are broadcast, and so stay whole."""
    if not tensor.ndim:
        return tensor
    return tensor[
        tuple(slice(None) if n == 1 else s for n, s in zip(tensor.shape, window, strict=True))
    ]


def fold(
    step: Callable[[slice, list[Tensor]], list[Tensor]], start: list[Tensor], axis: int, length: int
) -> list[Tensor]:
    """Carries accumulators along an axis in order. They have the size 1 on that axis.

    `step` gives, for each of some positions, what the accumulators would become if that position
    came next. Most positions of a search such as argmax change nothing, so many are tried at once,
    and only the first that makes a change is applied.
    """
    carried, position, count = start, 0, 1
    most = max(_MAX_LOOKAHEAD_ELEMENTS // max(start[0].size, 1), 1)
    while position < length:
        count = min(count, most, length - position)
        shape = [count if each == axis else n for each, n in enumerate(start[0].shape)]
        tried = [
            np.broadcast_to(t, shape) for t in step(slice(position, position + count), carried)
        ]
        first = 0
        if count > 1 or most > 1:
            changes = np.zeros(count, bool)
            for new, old in zip(tried, carried, strict=True):
                differs = (new != old) & ((new == new) | (old == old))
                changes |= np.moveaxis(differs, axis, 0).reshape(count, -1).any(axis=1)
            first = int(changes.argmax()) if changes.any() else count
        applied = min(first, count - 1)
        carried = [each.take([applied], axis) for each in tried]
        position, count = position + applied + 1, 2 * first + 1
    return carried

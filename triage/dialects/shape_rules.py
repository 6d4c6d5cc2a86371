"""Shape rules that several dialects share. See `ir/shape_ties.py` for what a rule records.

A function that takes only an op is a whole rule. One that takes axes is a building block, for a
dialect's rule to call once it has read the op's attributes. The building blocks forbid dropping
most axes, because their ops name axes by number or by position.
"""

import math
import re
from collections.abc import Collection, Sequence

from triage.ir.model import Inapplicable, Op
from triage.ir.shape_ties import Axis, Relation, ShapeChange, Ties, axes
from triage.ir.types import Size, shaped

Axes = Sequence[Axis]

_SPLAT = re.compile(r'(?P<value>dense<[^\["]*>) : (?P<type>.*)')


def require(condition: object) -> None:
    """Give up on a form of an op that its rule was not written for. Its shapes then stay fixed."""
    if not condition:
        raise Inapplicable


def axes_of(op: Op, count: int) -> list[list[Axis]]:
    """Return the axes of the op's first `count` operands, and then those of its first result."""
    require(len(op.operands) >= count and op.results)
    return [axes(value) for value in [*op.operands[:count], op.results[0]]]


def pick(among: Axes, numbers: Sequence[int]) -> list[Axis]:
    """Return the axes with these numbers. Negative numbers count from the end."""
    require(all(-len(among) <= number < len(among) for number in numbers))
    return [among[number] for number in numbers]


def without(among: Axes, gone: Collection[Axis]) -> list[Axis]:
    return [axis for axis in among if axis not in gone]


def elementwise(ties: Ties, op: Op) -> None:
    ties.same_shape(*op.operands, *op.results)


def broadcasting(ties: Ties, op: Op) -> None:
    """The rule for an elementwise op with NumPy's broadcasting."""
    (result,) = axes_of(op, 0)
    for operand in op.operands:
        broadcast(ties, axes(operand), result)


def along_an_axis(ties: Ties, op: Op) -> None:
    """The rule for a softmax, scan or sort, whose results have the first operand's shape."""
    source, _ = axes_of(op, 1)
    for result in op.results:
        pairwise(ties, source, axes(result))


def carried_values(ties: Ties, op: Op) -> None:
    """The rule for loops and conditionals: a value keeps its shape all the way through.

    Carried values come last among operands, block arguments and yielded values, so these lists are
    lined up at their ends.
    """
    sides = [op.results, op.operands]
    for block in op.blocks():
        sides += [block.arguments, block.ops[-1].operands]
    for back in range(1, max(map(len, sides)) + 1):
        ties.same_shape(*(side[-back] for side in sides if len(side) >= back))


def literal(ties: Ties, op: Op) -> None:
    """The rule for a constant. Only a splat can take another shape."""
    splats = [(name, found) for name, text in op.entries() if (found := _SPLAT.fullmatch(text))]
    require(len(splats) == 1 and len(op.results) == 1)
    name, splat = splats[0]
    shape, result = shaped(splat["type"]), op.results[0]
    if shape is None:
        raise Inapplicable
    require(shape.sizes == tuple(axis.size for axis in axes(result)))

    def update(change: ShapeChange) -> None:
        op.set(name, f"{splat['value']} : {shape.resized(change.sizes(result))}")

    ties.on_change(update)


def broadcast(ties: Ties, source: Axes, result: Axes) -> None:
    """Tie `source` to the last axes of `result`. An axis stretched from size 1 must stay."""
    require(len(source) <= len(result))
    for small, large in zip(reversed(source), reversed(result), strict=False):
        if small.size == 1 and large.size != 1:
            ties.freeze([small])
            ties.keep_rank([large])
        else:
            ties.equal(small, large)


def pairwise(ties: Ties, *sides: Axes) -> None:
    """Tie the first axes of all sides, then the second ones, and so on. None may be dropped."""
    require(len(set(map(len, sides))) == 1)
    for tied in zip(*sides, strict=True):
        ties.equal(*tied)
        ties.keep_rank(tied)


def matmul(ties: Ties, left: Axes, right: Axes, result: Axes) -> None:
    """Tie a matrix product, in which the last two axes multiply and the others broadcast."""
    (rows, depth), (also_depth, columns) = pick(left, (-2, -1)), pick(right, (-2, -1))
    pairwise(ties, [rows, columns, depth], [*pick(result, (-2, -1)), also_depth])
    broadcast(ties, left[:-2], result[:-2])
    broadcast(ties, right[:-2], result[:-2])
    ties.keep_rank(result)


def reduction(ties: Ties, source: Axes, result: Axes, numbers: Sequence[int]) -> None:
    """Tie a reduction over the axes `numbers`, which the result lacks or has with size 1."""
    reduced = pick(source, numbers)
    ones = pick(result, numbers) if len(result) == len(source) else []
    require(all(axis.size == 1 for axis in ones))
    pairwise(ties, without(source, reduced), without(result, ones))
    ties.freeze(ones)
    ties.keep_above_one(reduced)


def same_except(ties: Ties, source: Axes, result: Axes, numbers: Sequence[int]) -> None:
    """Tie `source` to `result`, but freeze the axes `numbers`, whose sizes a setting decides."""
    fixed = [*pick(source, numbers), *pick(result, numbers)]
    pairwise(ties, without(source, fixed), without(result, fixed))
    ties.freeze(fixed)


def concatenation(ties: Ties, parts: Sequence[Axes], result: Axes, number: int) -> None:
    """Tie parts that are joined along axis `number`.

    This lets axes be dropped, so the caller must either forbid that or renumber the op's axis.
    """
    require(all(len(part) == len(result) for part in parts))
    (joined,) = pick(result, [number])
    for whole, *pieces in zip(result, *parts, strict=True):
        if whole == joined:
            ties.relate(Relation(whole, tuple(pieces), (1,) * len(pieces)))
        else:
            ties.equal(whole, *pieces)


def regrouping(ties: Ties, op: Op) -> None:
    """The rule for a reshape whose sizes are written only in its types.

    Both shapes are split into groups with equally many elements: `6x4` to `2x3x4` has the groups 6
    = 2x3 and 4 = 4. A group with one axis on either side can be resized. Any other is frozen.
    """
    source, result = axes_of(op, 1)
    ties.keep_rank([*source, *result])
    ones = [axis for axis in [*source, *result] if axis.size == 1]
    ties.freeze(ones)
    source, result = without(source, ones), without(result, ones)
    if [axis.size for axis in source] == [axis.size for axis in result]:
        pairwise(ties, source, result)
        return
    require(all(axis.size for axis in [*source, *result]))
    while source or result:
        before, after = _next_groups(source, result)
        few, many = sorted((before, after), key=len)
        if len(many) == 1:
            ties.equal(*few, *many)
        elif len(few) == 1:
            ties.relate(Relation(few[0], tuple(many)))
        else:
            ties.freeze([*few, *many])


def _next_groups(source: list[Axis], result: list[Axis]) -> tuple[list[Axis], list[Axis]]:
    """Remove and return the fewest leading axes of each list that hold equally many elements."""
    before: list[Axis] = []
    after: list[Axis] = []
    while not before or _elements(before) != _elements(after):
        group, rest = (before, source) if _elements(before) <= _elements(after) else (after, result)
        require(rest)
        group.append(rest.pop(0))
    return before, after


def _elements(group: Axes) -> int:
    return math.prod(axis.size or 1 for axis in group)


def windows(ties: Ties, image: Axes, result: Axes, strides: Sequence[int]) -> None:
    """Tie a sliding window's input to its output.

    Each further output takes one stride more of the image, whatever the window and the padding are.
    """
    require(len(image) == len(result) == len(strides))
    ties.keep_rank([*image, *result])
    for whole, part, stride in zip(image, result, strides, strict=True):
        if whole.size is None or part.size is None:
            ties.freeze([whole, part])
        elif stride == 1 and whole.size == part.size:
            ties.equal(whole, part)
        else:
            ties.relate(Relation(whole, (part,), (stride,), whole.size - stride * part.size))


def hold_window(ties: Ties, image: Axes, window: Sequence[Size], dilations: Sequence[int]) -> None:
    """Keep the image from shrinking below its window, even where padding would allow that."""
    dilations = dilations or [1] * len(image)
    require(len(image) == len(window) == len(dilations))
    for axis, size, dilation in zip(image, window, dilations, strict=True):
        if axis.size is None or size is None:
            ties.keep_size([axis])
        else:
            ties.at_least(axis, min(axis.size, (size - 1) * dilation + 1))


def pooling(
    ties: Ties,
    image: Axes,
    result: Axes,
    strides: Sequence[int],
    window: Sequence[int],
    dilations: Sequence[int] = (),
) -> None:
    """Tie a pooling over the last axes, which have one stride and one window size each."""
    require(0 < len(strides) <= len(image))
    pairwise(ties, image[: -len(strides)], result[: -len(strides)])
    windows(ties, image[-len(strides) :], result[-len(strides) :], strides)
    hold_window(ties, image[-len(strides) :], window, dilations)


def convolution(
    ties: Ties,
    image: Axes,
    kernel: Axes,
    result: Axes,
    strides: Sequence[int],
    dilations: Sequence[int],
) -> None:
    """Tie a convolution.

    The axes of `image` and `result` are batch, channels, then space. Those of `kernel` are output
    channels, input channels, then space.
    """
    require(len(image) == len(kernel) == len(result) > 2)
    pairwise(ties, [image[0], kernel[0]], result[:2])
    windows(ties, image[2:], result[2:], strides)
    hold_window(ties, image[2:], [axis.size for axis in kernel[2:]], dilations)
    ties.freeze(kernel[2:])
    if image[1].size is not None and image[1].size == kernel[1].size:
        pairwise(ties, [image[1]], [kernel[1]])
    else:  # in groups, whose number must go on dividing the channels
        ties.freeze([image[1], *kernel[:2]])


def per_channel(ties: Ties, op: Op, channel: Axis) -> None:
    """Tie each operand of rank 1, such as a bias, to `channel`, unless it is broadcast."""
    for operand in op.operands[1:]:
        if len(axes(operand)) == 1:
            broadcast(ties, axes(operand), [channel])


def batch_norm(ties: Ties, op: Op) -> None:
    require(len(op.results) == 1)
    image, result = axes_of(op, 1)
    pairwise(ties, image, result)
    per_channel(ties, op, *pick(image, [1]))

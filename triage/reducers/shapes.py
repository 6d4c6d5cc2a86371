"""Drops axes, makes dynamic sizes static, makes shapes square and shrinks sizes."""

import contextlib
from collections.abc import Iterator

from triage.dialects import holds_no_data, ties_of
from triage.dialects.iree import SUBSPAN
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.shape_ties import DROPPED, Axis, Ties
from triage.ir.structure import functions
from triage.ir.types import is_tensor
from triage.reducers.bindings import merge_binding
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.merge_values import merge_with_earlier
from triage.reducers.rewrites.dispatch_io import is_dispatch, ops_named
from triage.reducers.rewrites.draft import Draft

# What a `?` may become: a unit, a tile, a size that no tile divides, and one past 32-bit indices.
_TILE = 16
_STATIC_SIZES = (1, _TILE, 1021, 1 << 32)
# Above this, the exact threshold tells a reader no more than a round number near it.
_FINE_STEPS_UP_TO = 1 << 16


def _ties(draft: Draft, function: Op) -> Ties:
    return ties_of(function, draft.is_called(function))


def _resizable(module: Module) -> Iterator[tuple[Op, Axis]]:
    draft = Draft(module)
    for function in functions(module):
        yield from ((function, axis) for axis in _ties(draft, function).resizable())


def _resize(draft: Draft, function: Op, value: Value, number: int, size: int) -> None:
    _ties(draft, function).change({Axis(value, number): size})


def _propose_drops(module: Module, context: Context) -> Iterator[Edit]:
    draft = Draft(module)
    for function in functions(module):
        for axis in _ties(draft, function).droppable():
            yield edit(_resize, function, axis.value, axis.number, DROPPED)


def _propose_static(module: Module, context: Context) -> Iterator[Edit]:
    # A large size would manufacture an exceeded limit, and a huge one many a diagnostic.
    sizes = _STATIC_SIZES[: 2 if context.depends_on_size else 3 if context.is_vague else 4]
    if not context.may_rewire:
        return
    dynamic = [(function, axis) for function, axis in _resizable(module) if axis.size is None]
    if not context.may_rewrite:  # a unit axis is folded away, which changes an op's rank
        for function in filter(is_dispatch, dict.fromkeys(function for function, _ in dynamic)):
            yield edit(_resize_all, function, _TILE, True)
        return
    for size in sizes:
        for function in dict.fromkeys(function for function, _ in dynamic):
            yield edit(_resize_all, function, size, True)
    for size in sizes if len(dynamic) > 1 else ():
        yield from (edit(_resize, function, a.value, a.number, size) for function, a in dynamic)


def _resize_all(draft: Draft, function: Op, size: int, dynamic: bool) -> None:
    ties = _ties(draft, function)
    ties.change({axis: size for axis in ties.resizable() if (axis.size is None) == dynamic})


def _propose_squares(module: Module, context: Context) -> Iterator[Edit]:
    sizes: dict[Op, set[int]] = {}
    for function, axis in _resizable(module):
        sizes.setdefault(function, set()).update([axis.size] if axis.size else [])
    for function, present in sizes.items():
        choices = sorted({_ties(Draft(module), function).smallest_common_size(), *present})
        if context.depends_on_size:  # growing any size could manufacture the failure
            choices = (
                [] if context.is_slow else [s for s in choices if s <= min(present, default=0)]
            )
        yield from (edit(_square, function, size) for size in choices if present - {size})


def _square(draft: Draft, function: Op, size: int) -> None:
    """With all sizes equal, one input can feed every operand of the same rank."""
    _resize_all(draft, function, size, False)
    for subspan in ops_named(function, SUBSPAN):
        merge_binding(draft, function, subspan)
    loads = [op.results[0] for op in ops_named(function, "dispatch.tensor.load")]
    empties = [r for op in function.body.ops for r in op.results if holds_no_data(r)]
    for value in [*function.body.arguments, *loads, *empties]:
        if is_tensor(value.type):
            with contextlib.suppress(Inapplicable):
                merge_with_earlier(draft, value)


def _propose_smaller(module: Module, context: Context) -> Iterator[Edit]:
    # A hang would shrink to something that is merely a little slower than the time-out.
    for function, axis in [] if context.is_slow else _resizable(module):
        for size in smaller_sizes(axis.size or 0):
            yield edit(_resize, function, axis.value, axis.number, size)


def smaller_sizes(size: int) -> list[int]:
    """Rising guesses, which end at the smallest failing size after a few successes.

    Tiling cares about thresholds and about divisibility, so the steps down are powers of two.
    """
    if size <= 1:
        return []
    quarter = 1 << max(size.bit_length() - 3, 0)
    steps = [quarter >> shift for shift in range(0, quarter.bit_length(), 2)]
    parity = size % 2
    guesses = {1, 2 + parity, size // 8 | parity, size // 2 | parity}
    steps = [*steps, 1] if size <= _FINE_STEPS_UP_TO else steps[:1]
    return sorted(s for s in {*guesses, *(size - step for step in steps)} if 0 < s < size)


DROP_AXES = Reducer("drop-axes", _propose_drops, Batch.ALTERNATIVES)
MAKE_STATIC = Reducer("static-sizes", _propose_static, Batch.ALTERNATIVES)
MAKE_SQUARE = Reducer("square-shapes", _propose_squares, Batch.ALTERNATIVES)
SHRINK = Reducer("shrink-sizes", _propose_smaller, Batch.ALTERNATIVES)

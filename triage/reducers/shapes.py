"""Drops axes, makes dynamic sizes static, makes shapes square and shrinks sizes.

A size occurs in many types and attributes at once. These reducers choose one axis and its new size,
and `ir/shape_ties.py` changes everything that must change with it.
"""

import contextlib
from collections.abc import Iterator

from triage.dialects import holds_no_data
from triage.dialects.iree import SUBSPAN
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.shape_ties import DROPPED, Axis
from triage.ir.structure import functions
from triage.ir.types import is_tensor
from triage.reducers.bindings import merge_binding
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.merge_values import merge_with_earlier
from triage.reducers.rewrites.dispatch_io import is_dispatch, ops_named
from triage.reducers.rewrites.draft import Draft

# The sizes that a `?` may become, besides 1. Each takes another path through code generation.
_TILE_SIZE = 16  # a whole number of the usual tiles
_PRIME_SIZE = 1021  # no tile divides it
_HUGE_SIZE = 1 << 32  # too large for a 32-bit index
# Above this size, the exact threshold tells a reader no more than a round number near it.
_MAX_EXACT_SIZE = 1 << 16


def _resizable(module: Module) -> Iterator[tuple[Op, Axis]]:
    draft = Draft(module)
    for function in functions(module):
        yield from ((function, axis) for axis in draft.ties(function).resizable())


def _resize(draft: Draft, function: Op, value: Value, number: int, size: int) -> None:
    draft.ties(function).change({Axis(value, number): size})


def _propose_drops(module: Module, context: Context) -> Iterator[Edit]:
    draft = Draft(module)
    for function in functions(module):
        for axis in draft.ties(function).droppable():
            yield edit(_resize, function, axis.value, axis.number, DROPPED)


def _propose_static(module: Module, context: Context) -> Iterator[Edit]:
    """Propose one static size for all dynamic axes of a function, and then for each axis alone."""
    if not context.may_rewire:
        return
    dynamic = [(function, axis) for function, axis in _resizable(module) if axis.size is None]
    dynamic_functions = dict.fromkeys(function for function, _ in dynamic)
    if not context.may_rewrite:  # size 1 is not tried: the compiler would fold the axis away
        for function in filter(is_dispatch, dynamic_functions):
            yield edit(_make_all_static, function, _TILE_SIZE)
        return
    sizes = _static_sizes(context)
    for size in sizes:
        for function in dynamic_functions:
            yield edit(_make_all_static, function, size)
    if len(dynamic) > 1:
        for size in sizes:
            for function, axis in dynamic:
                yield edit(_resize, function, axis.value, axis.number, size)


def _static_sizes(context: Context) -> list[int]:
    """Return the sizes to try, without those that could cause a similar failure by themselves."""
    if context.depends_on_size:  # a large size could exceed a limit
        return [1, _TILE_SIZE]
    if context.is_vague:  # a huge size gives many common diagnostics
        return [1, _TILE_SIZE, _PRIME_SIZE]
    return [1, _TILE_SIZE, _PRIME_SIZE, _HUGE_SIZE]


def _make_all_static(draft: Draft, function: Op, size: int) -> None:
    ties = draft.ties(function)
    ties.change({axis: size for axis in ties.resizable() if axis.size is None})


def _propose_squares(module: Module, context: Context) -> Iterator[Edit]:
    """Propose to give all static axes of a function one size: a present one, or the smallest."""
    draft = Draft(module)
    for function in functions(module):
        ties = draft.ties(function)
        present = {axis.size for axis in ties.resizable() if axis.size}
        if not present or (context.depends_on_size and context.is_slow):
            continue
        for size in sorted({ties.smallest_common_size(), *present}):
            if context.depends_on_size and size > min(present):
                break  # growing any axis could cause the failure by itself
            if present != {size}:
                yield edit(_square, function, size)


def _square(draft: Draft, function: Op, size: int) -> None:
    """Give all static axes one size, so that one input can feed all operands of a rank."""
    ties = draft.ties(function)
    ties.change({axis: size for axis in ties.resizable() if axis.size is not None})
    for subspan in ops_named(function, SUBSPAN):
        merge_binding(draft, function, subspan)
    loads = [op.results[0] for op in ops_named(function, "dispatch.tensor.load")]
    empties = [r for op in function.body.ops for r in op.results if holds_no_data(r)]
    for value in [*function.body.arguments, *loads, *empties]:
        if is_tensor(value.type):
            with contextlib.suppress(Inapplicable):
                merge_with_earlier(draft, value)


def _propose_smaller(module: Module, context: Context) -> Iterator[Edit]:
    if context.is_slow:  # a hang would shrink until it merely takes a little over the time-out
        return
    for function, axis in _resizable(module):
        for size in smaller_sizes(axis.size or 0):
            yield edit(_resize, function, axis.value, axis.number, size)


def smaller_sizes(size: int) -> list[int]:
    """Return the sizes to try in place of `size`, smallest first.

    The search takes the first that still fails and then asks again, so a few rounds end at the
    smallest failing size. There are two kinds of guess, because tiling cares about divisibility and
    about thresholds. The bold ones are 1, 2 or 3, an eighth and a half, and an odd size keeps them
    odd. The careful ones subtract a power of two: about a quarter of the size, then a quarter of
    that, and so on down to 1.
    """
    if size <= 1:
        return []
    parity = size % 2
    guesses = {1, 2 + parity, (size // 8) | parity, (size // 2) | parity}
    step = 1 << max(size.bit_length() - 3, 0)
    guesses.add(size - step)
    while size <= _MAX_EXACT_SIZE and step > 1:
        step = max(step // 4, 1)
        guesses.add(size - step)
    return sorted(guess for guess in guesses if 0 < guess < size)


DROP_AXES = Reducer("drop-axes", _propose_drops, Batch.ALTERNATIVES)
MAKE_STATIC = Reducer("static-sizes", _propose_static, Batch.ALTERNATIVES)
MAKE_SQUARE = Reducer("square-shapes", _propose_squares, Batch.ALTERNATIVES)
SHRINK = Reducer("shrink-sizes", _propose_smaller, Batch.ALTERNATIVES)

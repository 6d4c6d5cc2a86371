"""Reducers for a program that is run on recorded values.

Each trial of such a program takes two compiles and two runs, so these reducers change many sizes in
one edit, where those in `shapes.py` change one.
"""

from collections.abc import Iterator

from triage.dialects import KnownSettings, is_computation, is_setting
from triage.ir.model import Module, Op, Value
from triage.ir.shape_ties import DROPPED
from triage.ir.structure import functions
from triage.ir.types import is_tensor
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.boundary import new_input
from triage.reducers.rewrites.draft import Draft
from triage.reducers.rewrites.tags import tag_of

# Limits to try on every size at once: one element, the fewest whose order can matter, and then
# enough to fill a vector or a tile.
_SIZE_CAPS = (1, 2, 4, 16, 64)


def _propose_inputs(module: Module, context: Context) -> Iterator[Edit]:
    """Propose to turn each recorded constant or loaded tensor into an argument.

    An argument can shrink, and its numbers can be simplified without a compile. Neither is true of
    a constant.
    """
    known: KnownSettings = {}
    for function in functions(module):
        for op in function.body.ops:
            if is_computation(op, known):
                continue
            for value in op.results:
                if tag_of(value) and is_tensor(value.type) and not is_setting(value, known):
                    yield edit(_take_as_input, op, value)


def _take_as_input(draft: Draft, op: Op, value: Value) -> None:
    value.replace_uses(new_input(draft, op, value))


def _propose_caps(module: Module, context: Context) -> Iterator[Edit]:
    for cap in _SIZE_CAPS:
        yield from (edit(_cap_sizes, function, cap) for function in functions(module))


def _cap_sizes(draft: Draft, function: Op, cap: int) -> None:
    ties = draft.ties(function)
    cap = max(cap, ties.smallest_common_size())
    ties.change({axis: cap for axis in ties.resizable() if (axis.size or 0) > cap})


def _propose_unit_axes(module: Module, context: Context) -> Iterator[Edit]:
    yield from (edit(_drop_unit_axes, function) for function in functions(module))


def _drop_unit_axes(draft: Draft, function: Op) -> None:
    ties = draft.ties(function)
    droppable = ties.droppable()
    units = [axis for axis in droppable if axis.size == 1]
    if len(units) == len(droppable):
        units = units[:-1]  # a tensor of rank 0 takes another path through the compiler
    ties.change(dict.fromkeys(units, DROPPED))


AS_INPUTS = Reducer("constants-to-inputs", _propose_inputs, Batch.ALL)
CAP_SIZES = Reducer("cap-sizes", _propose_caps, Batch.ALTERNATIVES)
UNIT_AXES = Reducer("drop-unit-axes", _propose_unit_axes, Batch.ALTERNATIVES)

"""Edits for a program whose arguments take recorded values, where each trial is two compiles."""

from collections.abc import Iterator

from triage.dialects import KnownSettings, is_computation, is_setting, ties_of
from triage.ir.model import Module, Op, Value
from triage.ir.shape_ties import DROPPED
from triage.ir.structure import functions
from triage.ir.types import is_tensor
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.boundary import new_input
from triage.reducers.rewrites.draft import Draft
from triage.reducers.rewrites.tags import tag_of

# One element, the fewest that have an order, and enough to fill vectors and tiles.
_CAPS = (1, 2, 4, 16, 64)


def _propose_inputs(module: Module, context: Context) -> Iterator[Edit]:
    """A constant's shape is fixed, and its numbers cannot be simplified without a compile."""
    known: KnownSettings = {}
    for function in functions(module):
        for op in function.body.ops:
            for value in () if is_computation(op, known) else op.results:
                if tag_of(value) and is_tensor(value.type) and not is_setting(value, known):
                    yield edit(_take_as_input, op, value)


def _take_as_input(draft: Draft, op: Op, value: Value) -> None:
    value.replace_uses(new_input(draft, op, value))


def _propose_caps(module: Module, context: Context) -> Iterator[Edit]:
    for cap in _CAPS:
        yield from (edit(_cap_sizes, function, cap) for function in functions(module))


def _cap_sizes(draft: Draft, function: Op, cap: int) -> None:
    ties = ties_of(function, draft.is_called(function))
    cap = max(cap, ties.smallest_common_size())
    ties.change({axis: cap for axis in ties.resizable() if (axis.size or 0) > cap})


def _propose_unit_axes(module: Module, context: Context) -> Iterator[Edit]:
    yield from (edit(_drop_unit_axes, function) for function in functions(module))


def _drop_unit_axes(draft: Draft, function: Op) -> None:
    ties = ties_of(function, draft.is_called(function))
    droppable = ties.droppable()
    units = [axis for axis in droppable if axis.size == 1]
    # A tensor of rank 0 is compiled in a way of its own, and reads worse.
    keeps_one = units and len(units) == len(droppable)
    ties.change(dict.fromkeys(units[:-1] if keeps_one else units, DROPPED))


AS_INPUTS = Reducer("constants-to-inputs", _propose_inputs, Batch.ALL)
CAP_SIZES = Reducer("cap-sizes", _propose_caps, Batch.ALTERNATIVES)
UNIT_AXES = Reducer("drop-unit-axes", _propose_unit_axes, Batch.ALTERNATIVES)

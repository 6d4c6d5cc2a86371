"""Keeps an op's attributes and operands in step with its shapes.

A shape is written in more places than types: in operands for dynamic sizes, in lists of offsets, in
axis numbers. Each function here is for one such place. A shape rule calls it with `among`, the axes
that the place describes, and it registers the update to make when those axes change.
"""

from collections.abc import Sequence

from triage.ir.constants import constant_integer
from triage.ir.model import Op
from triage.ir.shape_ties import Axis, ShapeChange, Ties, axes
from triage.ir.syntax import integers, with_integers
from triage.ir.types import DYNAMIC


def dynamic_sizes(ties: Ties, op: Op, start: int, among: Sequence[Axis]) -> None:
    """Declare that, from operand `start` on, `op` has one operand per dynamic axis.

    The operand is removed when its axis becomes static or is dropped.
    """
    dynamic = list(enumerate((axis for axis in among if axis.size is None), start))
    for at, axis in dynamic:
        _tie_to_measured_axis(ties, op, at, axis)

    def update(change: ShapeChange) -> None:
        change.removed_operands[op] |= {at for at, a in dynamic if change.size(a) is not None}

    ties.on_change(update)


def entry_per_axis(
    ties: Ties,
    op: Op,
    name: str,
    start: int,
    among: Sequence[Axis],
    sized_by: Sequence[Axis | None] = (),
) -> None:
    """Declare that attribute `name` has one entry per axis, as `static_offsets` does.

    Its dynamic entries are the operands from `start` on. An entry is removed with its axis. Where
    `sized_by` has an axis for an entry, the entry is that axis's size and changes with it.
    """
    attribute = op.get(name) or ""
    entries = integers(attribute)
    sources = sized_by or [None] * len(entries)
    positions = iter(range(start, start + len(entries)))
    operands = [next(positions) if entry == DYNAMIC else None for entry in entries]
    for at, source in zip(operands, sources, strict=True):
        if at is not None and source:
            _tie_to_measured_axis(ties, op, at, source)

    def update(change: ShapeChange) -> None:
        kept = []
        for entry, at, axis, source in zip(entries, operands, among, sources, strict=True):
            new = (change.size(source) or entry) if source else entry
            if not change.drops(axis):
                kept.append(new)
            if at is not None and (change.drops(axis) or new != DYNAMIC):
                change.removed_operands[op].add(at)
        op.set(name, with_integers(attribute, kept))

    ties.on_change(update)


def index_per_axis(ties: Ties, op: Op, start: int, among: Sequence[Axis]) -> None:
    """Declare that, from operand `start` on, `op` has one index per axis.

    An axis may not shrink so far that a constant index is out of bounds.
    """
    for at, axis in enumerate(among, start):
        ties.at_least(axis, (constant_integer(op.operands[at]) or 0) + 1)

    def update(change: ShapeChange) -> None:
        change.removed_operands[op] |= {at for at, a in enumerate(among, start) if change.drops(a)}

    ties.on_change(update)


def axis_numbers(ties: Ties, op: Op, name: str, among: Sequence[Axis]) -> None:
    """Declare that attribute `name` holds axis numbers, which shift when an axis is dropped.

    A list loses the number of a dropped axis. A single number cannot, so its axis must stay.
    """
    attribute = op.get(name) or ""
    numbers = integers(attribute)
    if not attribute.startswith(("array", "[")):
        ties.keep_rank(among[number] for number in numbers)

    def update(change: ShapeChange) -> None:
        kept = (change.renumber(among, n) for n in numbers if not change.drops(among[n]))
        op.set(name, with_integers(attribute, kept))

    ties.on_change(update)


def _tie_to_measured_axis(ties: Ties, op: Op, at: int, axis: Axis) -> None:
    """If operand `at` is a `tensor.dim`, tie `axis` to the axis that it measures."""
    producer = op.operands[at].producer
    if producer and producer.name == "tensor.dim":
        number = constant_integer(producer.operands[1])
        for measured in axes(producer.operands[0]):
            if measured.number == number and measured.size is None:
                ties.equal(axis, measured)

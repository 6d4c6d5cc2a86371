"""The places in an op, other than its types, that repeat a shape."""

from collections.abc import Sequence

from triage.ir.constants import constant_integer
from triage.ir.model import Op
from triage.ir.shape_ties import Axis, ShapeChange, Ties, axes
from triage.ir.syntax import integers, with_integers
from triage.ir.types import DYNAMIC


def dynamic_sizes(ties: Ties, op: Op, start: int, among: Sequence[Axis]) -> None:
    """From operand `start` on, there is one operand for each dynamic axis."""
    dynamic = list(enumerate((axis for axis in among if axis.size is None), start))
    for at, axis in dynamic:
        _tie_to_measured_axis(ties, op, at, axis)

    def follow(change: ShapeChange) -> None:
        change.removed_operands[op] |= {at for at, a in dynamic if change.size(a) is not None}

    ties.on_change(follow)


def entry_per_axis(
    ties: Ties,
    op: Op,
    name: str,
    start: int,
    among: Sequence[Axis],
    sized_by: Sequence[Axis | None] = (),
) -> None:
    """Attribute `name` has an entry for each axis; dynamic ones are operands from `start` on.

    Where `sized_by` has an axis, the entry is that axis's size.
    """
    attribute = op.get(name) or ""
    entries = integers(attribute)
    sources = sized_by or [None] * len(entries)
    positions = iter(range(start, start + len(entries)))
    operands = [next(positions) if entry == DYNAMIC else None for entry in entries]
    for at, source in zip(operands, sources, strict=True):
        if at is not None and source:
            _tie_to_measured_axis(ties, op, at, source)

    def follow(change: ShapeChange) -> None:
        kept = []
        for entry, at, axis, source in zip(entries, operands, among, sources, strict=True):
            new = (change.size(source) or entry) if source else entry
            if not change.drops(axis):
                kept.append(new)
            if at is not None and (change.drops(axis) or new != DYNAMIC):
                change.removed_operands[op].add(at)
        op.set(name, with_integers(attribute, kept))

    ties.on_change(follow)


def index_per_axis(ties: Ties, op: Op, start: int, among: Sequence[Axis]) -> None:
    """From operand `start` on, there is one index for each axis."""
    for at, axis in enumerate(among, start):
        ties.at_least(axis, (constant_integer(op.operands[at]) or 0) + 1)

    def follow(change: ShapeChange) -> None:
        change.removed_operands[op] |= {at for at, a in enumerate(among, start) if change.drops(a)}

    ties.on_change(follow)


def axis_numbers(ties: Ties, op: Op, name: str, among: Sequence[Axis]) -> None:
    """Attribute `name` holds numbers of axes. A single number keeps its axis."""
    attribute = op.get(name) or ""
    numbers = integers(attribute)
    if not attribute.startswith(("array", "[")):
        ties.keep_rank(among[number] for number in numbers)

    def follow(change: ShapeChange) -> None:
        kept = (change.renumber(among, n) for n in numbers if not change.drops(among[n]))
        op.set(name, with_integers(attribute, kept))

    ties.on_change(follow)


def _tie_to_measured_axis(ties: Ties, op: Op, at: int, axis: Axis) -> None:
    producer = op.operands[at].producer
    if producer and producer.name == "tensor.dim":
        number = constant_integer(producer.operands[1])
        for measured in axes(producer.operands[0]):
            if measured.number == number and measured.size is None:
                ties.equal(axis, measured)

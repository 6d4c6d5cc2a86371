"""tensor: slices, reshapes, pads and element accesses."""

from dataclasses import replace

from triage.dialects.dialect import Dialect, Meaning, Role, operands, second_operand
from triage.dialects.shape_rules import concatenation, elementwise, require
from triage.ir.constants import constant_before, constant_integer
from triage.ir.model import Op, Value
from triage.ir.shape_ties import Axis, Relation, ShapeChange, Ties, axes
from triage.ir.shape_updates import axis_numbers, dynamic_sizes, entry_per_axis, index_per_axis
from triage.ir.structure import numbers, segment_start, segments
from triage.ir.syntax import integers, items_of
from triage.ir.types import DYNAMIC


def allocation(ties: Ties, op: Op) -> None:
    """The rule for any op whose last operands are its result's dynamic sizes."""
    result = axes(op.results[0])
    dynamic = sum(axis.size is None for axis in result)
    dynamic_sizes(ties, op, len(op.operands) - dynamic, result)


def read_slice(ties: Ties, op: Op) -> None:
    _slice(ties, op, op.operands[0], op.results[0])


def write_slice(ties: Ties, op: Op) -> None:
    _slice(ties, op, op.operands[1], op.operands[0])
    ties.same_shape(op.operands[1], *op.results)


def _slice(ties: Ties, op: Op, whole: Value, part: Value) -> None:
    """Tie the axes of a slice, `part`, to those of the tensor that it is taken from or put in.

    An axis that the slice covers fully changes with it. Otherwise the elements that the slice
    leaves out stay as many as they are.
    """
    names = ("static_offsets", "static_sizes", "static_strides")
    offsets, sizes, strides = (numbers(op, name) for name in names)
    require(len(offsets) == len(axes(whole)) and len(segments(op)) > 3)
    remaining = axes(part)
    sized_by: list[Axis | None] = []
    for axis, offset, size, stride in zip(axes(whole), offsets, sizes, strides, strict=True):
        # A slice may leave out axes of size 1.
        is_kept = remaining and (remaining[0].size or DYNAMIC) == size
        piece = remaining.pop(0) if is_kept else None
        sized_by.append(piece)
        if DYNAMIC in (offset, stride) or (piece and axis.size is None and offset):
            ties.freeze(filter(None, [axis, piece]))
        elif piece is None:
            ties.at_least(axis, offset + 1)
        elif (offset, stride, piece.size) == (0, 1, axis.size):
            ties.equal(axis, piece)
        else:
            spare = (axis.size or 0) - stride * (piece.size or 0)
            ties.relate(Relation(axis, (piece,), (stride,), spare))
    ties.freeze(remaining)
    for name, segment in zip(names, (-3, -2, -1), strict=True):
        start = segment_start(op, segment)
        entry_per_axis(ties, op, name, start, axes(whole), sized_by if segment == -2 else ())


def reshape(ties: Ties, op: Op) -> None:
    """The rule for `expand_shape` and `collapse_shape`: an axis is the product of its group."""
    expands = op.name.endswith("expand_shape")
    source, result = axes(op.operands[0]), axes(op.results[0])
    few, many = (source, result) if expands else (result, source)
    groups = [integers(group) for group in items_of(op.get("reassociation") or "[]")]
    if not groups:
        ties.keep_size(many)
    for whole, group in zip(few, groups, strict=True):
        if len(group) == 1:
            ties.equal(whole, many[group[0]])
        else:
            ties.relate(Relation(whole, tuple(many[number] for number in group)))
    if op.get("static_output_shape"):
        entry_per_axis(ties, op, "static_output_shape", 1, many, many)

    def update(change: ShapeChange) -> None:
        kept = ([change.renumber(many, n) for n in g if not change.drops(many[n])] for g in groups)
        op.set("reassociation", str([group for group in kept if group]))

    ties.on_change(update)


def pad(ties: Ties, op: Op) -> None:
    source, padded = axes(op.operands[0]), axes(op.results[0])
    low, high = (numbers(op, name) for name in ("static_low", "static_high"))
    for before, after, *padding in zip(source, padded, low, high, strict=True):
        if DYNAMIC in padding:
            ties.freeze([before, after])
        elif any(padding):
            ties.relate(Relation(after, (before,), (1,), sum(padding)))
        else:
            ties.equal(before, after)
    entry_per_axis(ties, op, "static_low", segment_start(op, 1), source)
    entry_per_axis(ties, op, "static_high", segment_start(op, 2), source)
    indices = list(zip(op.body.arguments, source, strict=True))
    ties.keep_rank(axis for index, axis in indices if index.users)

    def update(change: ShapeChange) -> None:
        for index, axis in indices:
            if change.drops(axis):
                op.body.remove_argument(index)

    ties.on_change(update)


def pack(ties: Ties, op: Op) -> None:
    """The rule for `pack` and `unpack`: a tiled axis has as many tiles as it takes to cover it."""
    plain, packed = sorted((axes(op.operands[0]), axes(op.operands[1])), key=len)
    ties.same_shape(op.operands[1], *op.results)
    order = numbers(op, "outer_dims_perm") or range(len(plain))
    inner = packed[len(plain) :]
    tiles = dict(zip(numbers(op, "inner_dims_pos"), inner, strict=True))
    ties.freeze(inner)
    ties.keep_rank([*plain, *packed])
    for outer, number in zip(packed, order, strict=False):
        axis = plain[number]
        if number not in tiles:
            ties.equal(axis, outer)
        elif tile := tiles[number].size:
            short_by = tile * (outer.size or 0) - (axis.size or 0)
            ties.relate(Relation(axis, (outer,), (tile,), -short_by))
        else:
            ties.freeze([axis, outer])


def concatenate(ties: Ties, op: Op) -> None:
    name, result = "dim" if op.get("dim") else "dimension", axes(op.results[0])
    concatenation(ties, list(map(axes, op.operands)), result, *numbers(op, name))
    axis_numbers(ties, op, name, result)


def dim(ties: Ties, op: Op) -> None:
    """The rule for `tensor.dim`. Its axis is renumbered, or its result becomes 1 if that is
    dropped.
    """
    source, number = axes(op.operands[0]), constant_integer(op.operands[1])
    if number is None or not 0 <= number < len(source):
        ties.keep_rank(source)
        return

    def update(change: ShapeChange) -> None:
        if change.drops(source[number]):
            op.results[0].replace_uses(constant_before(op, "index", 1))
        elif (new := change.renumber(source, number)) != number:
            op.set_operands([op.operands[0], constant_before(op, "index", new)])

    ties.on_change(update)


def element_access(ties: Ties, op: Op) -> None:
    """The rule for a read or write of a scalar or a vector, at one index for each axis."""
    at = _container_position(op)
    container = axes(op.operands[at])
    index_per_axis(ties, op, at + 1, container)
    if op.name == "tensor.insert":
        ties.same_shape(op.operands[1], op.results[0])
    if op.operands[at].type.startswith("memref"):  # index arithmetic has the sizes built in
        ties.keep_size(container)
    accessed = axes(op.operands[0] if at else op.results[0])
    ties.freeze(accessed)
    if op.name.startswith("vector."):
        ties.keep_rank(container[len(container) - len(accessed) :])


def _container_position(op: Op) -> int:
    """Return which operand is the tensor or memref. A write has the written value before it."""
    return 1 if op.name.endswith((".store", ".insert")) else 0


def slice_sizes(op: Op) -> list[Value]:
    """Return a slice's dynamic sizes. Its last three segments are offsets, sizes and strides."""
    return segments(op)[-2] if len(segments(op)) > 3 else []


def slice_strides(op: Op) -> list[Value]:
    return segments(op)[-1] if len(segments(op)) > 3 else []


def _names_no_axis(op: Op) -> bool:
    return constant_integer(op.operands[1]) not in range(len(axes(op.operands[0])))


def _out_of_bounds(op: Op) -> bool:
    container, *indices = op.operands[_container_position(op) :]
    pairs = zip(axes(container), map(constant_integer, indices), strict=False)
    return any(
        index is not None and (index < 0 or (axis.size is not None and index >= axis.size))
        for axis, index in pairs
    )


DIM = Meaning(dim, unread=operands(0, 1), retypable=True, flaws=_names_no_axis)
ELEMENT_ACCESS = Meaning(element_access, retypable=True, flaws=_out_of_bounds)
PACK = Meaning(
    pack,
    constant_settings=operands(3),
    destinations=second_operand,
    unread=second_operand,
    retypable=True,
)

DIALECT = Dialect(
    ops={
        r"tensor\.empty": Meaning(allocation, Role.UNDEFINED, sizes=operands(0), retypable=True),
        r"tensor\.splat": Meaning(
            allocation, sizes=operands(1), repeats_operand=True, retypable=True
        ),
        r"tensor\.extract_slice": Meaning(
            read_slice,
            nonzero=slice_strides,
            sizes=slice_sizes,
            repeats_operand=True,
            retypable=True,
        ),
        r"tensor\.(parallel_)?insert_slice": Meaning(
            write_slice,
            nonzero=slice_strides,
            sizes=slice_sizes,
            destinations=second_operand,
            unread=second_operand,
            retypable=True,
        ),
        r"tensor\.(expand|collapse)_shape": Meaning(
            reshape, sizes=operands(1), repeats_operand=True, retypable=True
        ),
        r"tensor\.cast": Meaning(elementwise, repeats_operand=True, retypable=True),
        r"tensor\.bitcast": Meaning(elementwise),
        r"tensor\.reshape": Meaning(settings=second_operand, repeats_operand=True),
        r"tensor\.pad": Meaning(pad, retypable=True),
        r"tensor\.(un)?pack": PACK,
        r"tensor\.concat": Meaning(concatenate, retypable=True),
        r"tensor\.dim": DIM,
        r"tensor\.extract": ELEMENT_ACCESS,
        r"tensor\.insert": replace(
            ELEMENT_ACCESS, destinations=second_operand, unread=second_operand
        ),
        r"tensor\.from_elements": Meaning(retypable=True),
        r"tensor\.generate": Meaning(sizes=operands(0), retypable=True),
    },
    hints=("nofold",),
)

"""New loads and stores in a dispatch, whose data comes and goes through bindings."""

from collections.abc import Sequence
from dataclasses import replace

from triage.dialects.iree import BINDING_TYPE, SUBSPAN
from triage.ir.constants import constant_before
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.structure import follow_dialect, segment_sizes, segments
from triage.ir.syntax import with_integers
from triage.ir.types import DYNAMIC, Size, dynamic_axes, shaped
from triage.reducers.rewrites.layout import PLAIN_BINDING, layout_of, set_layout


def is_dispatch(function: Op) -> bool:
    in_executable = any("executable" in op.name for op in function.ancestors())
    return in_executable or any(op.name == SUBSPAN for op in function.body.ops)


def load_before(op: Op, function: Op, like: Value) -> Value:
    """A tensor of `like`'s type and sizes, from a new binding."""
    dialect, sizes = _dialect(function), _dynamic_sizes(like)
    binding = _bind(op, function, f"!{dialect}.dispatch.tensor<readonly:{like.type}>", sizes)
    whole = _whole(like.type) | segment_sizes([binding], sizes, [], sizes, [])
    load = Op(f"{dialect}.dispatch.tensor.load", [binding, *sizes, *sizes], [like.type], whole)
    follow_dialect(load, function)
    op.insert_before(load)
    return load.results[0]


def store_before(op: Op, function: Op, value: Value) -> None:
    """Keep a tensor, a vector or a scalar alive by storing it to a new binding."""
    if not value.type.startswith("tensor<"):
        cell = _bind(op, function, f"memref<{value.type}>", [])
        op.insert_before(Op("memref.store", [value, cell]))
        return
    dialect, sizes = _dialect(function), _dynamic_sizes(value)
    binding = _bind(op, function, f"!{dialect}.dispatch.tensor<writeonly:{value.type}>", sizes)
    whole = _whole(value.type) | segment_sizes([value], [binding], sizes, [], sizes, [])
    store = Op(f"{dialect}.dispatch.tensor.store", [value, binding, *sizes, *sizes], [], whole)
    follow_dialect(store, function)
    op.insert_before(store)


def _dialect(function: Op) -> str:
    """`flow` or `iree_tensor_ext`, whichever this release uses."""
    for op in function.walk():
        for value in [*op.operands, *op.results]:
            if found := BINDING_TYPE.match(value.type):
                return found[1]
    raise Inapplicable


def _bind(op: Op, function: Op, type: str, sizes: list[Value]) -> Value:
    if layout := layout_of(function):
        properties = {"binding": f"{len(layout.bindings)} : index", "layout": str(layout)}
        subspan = Op(SUBSPAN, sizes, [type], properties | segment_sizes([], sizes))
        follow_dialect(subspan, function)
        op.insert_before(subspan)
        set_layout(function, replace(layout, bindings=(*layout.bindings, PLAIN_BINDING)))
        return subspan.results[0]
    bindings = [each for each in function.body.arguments if each.type == "!stream.binding"]
    if not bindings:
        raise Inapplicable
    offset = constant_before(op, "index", 0)
    subspan = Op("stream.binding.subspan", [bindings[-1], offset, *sizes], [type])
    op.insert_before(subspan)
    return subspan.results[0]


def _whole(type: str) -> dict[str, str]:
    shape = shaped(type)
    assert shape is not None
    return slice_attributes(shape.sizes)


def slice_attributes(sizes: Sequence[Size]) -> dict[str, str]:
    """For a slice of these sizes that starts at the origin."""
    lists = {
        "static_offsets": [0] * len(sizes),
        "static_sizes": [DYNAMIC if size is None else size for size in sizes],
        "static_strides": [1] * len(sizes),
    }
    return {name: with_integers("array<i64>", numbers) for name, numbers in lists.items()}


def _dynamic_sizes(value: Value) -> list[Value]:
    """The index values that hold a tensor's dynamic sizes, found by going back to its source."""
    if not value.type.startswith("tensor<") or shaped(value.type) is None:
        raise Inapplicable
    count = len(dynamic_axes(value.type))
    while count and (op := value.producer):
        if op.name.endswith(("dispatch.tensor.load", "tensor.extract_slice")):
            return segments(op)[-2]
        if op.name in ("tensor.empty", "tensor.expand_shape"):
            return op.operands[-count:]
        # The last operands are the destinations, which have the results' sizes.
        alike = [each for each in op.operands if len(dynamic_axes(each.type)) == count]
        same = [each for each in alike if each.type == value.type] or alike
        if not same:
            break
        value = same[-1]
    if count:
        raise Inapplicable
    return []

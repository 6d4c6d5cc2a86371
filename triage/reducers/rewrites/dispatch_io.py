"""Keeps a dispatch's bindings, pipeline layout and workload in step with its loads and stores.

The layout lists the bindings and counts the push constants. It is repeated on the export and on
each op that uses one of them. The verifier accepts a binding that the layout lacks, so nothing else
would notice if an edit left them out of step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage.dialects.iree import BINDING_TYPE, ORDINAL, PUSH_CONSTANT, SUBSPAN
from triage.ir.constants import constant_before
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.structure import (
    match_property_style,
    remove_operands,
    segment_sizes,
    segments,
    symbol_name,
)
from triage.ir.syntax import entries_of, integers, items_of, join_entries, with_integers
from triage.ir.types import DYNAMIC, Size, dynamic_axes, shaped

PLAIN_BINDING = "#hal.pipeline.binding<storage_buffer>"


@dataclass(frozen=True)
class Layout:
    """The parts of a `#hal.pipeline.layout` attribute. `constants` counts push constants."""

    constants: int
    bindings: tuple[str, ...]
    flags: str = ""

    def __str__(self) -> str:
        entries = [
            ("constants", str(self.constants or "")),
            ("bindings", f"[{', '.join(self.bindings)}]"),
            ("flags", self.flags),
        ]
        return f"#hal.pipeline.layout<{join_entries(entry for entry in entries if entry[1])}>"


def export_of(function: Op) -> Op | None:
    """Return the export op of a dispatch function, which stands beside its module."""
    container = function.parent and function.parent.parent
    for op in container.body.ops if container else []:
        exported = (op.get("function_ref") or "").strip('@"') or symbol_name(op)
        if op.name.endswith("executable.export") and exported == symbol_name(function):
            return op
    return None


def layout_of(function: Op) -> Layout | None:
    """Return the function's pipeline layout, or `None` if it has none."""
    for op in _layout_holders(function):
        entries = entries_of(items_of(op.get("layout") or "<>"))
        if "bindings" in entries:
            bindings = tuple(items_of(entries["bindings"]))
            return Layout(int(entries.get("constants", 0)), bindings, entries.get("flags", ""))
    return None


def set_layout(function: Op, layout: Layout) -> None:
    for op in _layout_holders(function):
        op.set("layout", str(layout))


def ops_named(function: Op, suffix: str) -> list[Op]:
    return [op for op in function.walk() if op.name.endswith(suffix)]


def integer_attribute(op: Op, attribute: str) -> int:
    return integers(op.get(attribute) or "0")[0]


def has_spare_entries(function: Op) -> bool:
    """Whether any binding, push constant or workload value is unused."""
    layout = layout_of(function)
    if layout is None:
        return False
    count = _workgroup_count_op(function)
    return (
        len(_used_numbers(function, SUBSPAN, "binding")) < len(layout.bindings)
        or len(_used_numbers(function, PUSH_CONSTANT, "ordinal")) < layout.constants
        or len(_used_numbers(function, ORDINAL, "ordinal")) < (len(count.operands) if count else 0)
    )


def drop_spare_entries(function: Op) -> None:
    """Drop the bindings, push constants and workload values that nothing uses."""
    layout = layout_of(function)
    if layout is None or any(
        binding >= len(layout.bindings) for binding in _used_numbers(function, SUBSPAN, "binding")
    ):
        return
    bindings = tuple(layout.bindings[old] for old in _renumber(function, SUBSPAN, "binding"))
    constants = len(_renumber(function, PUSH_CONSTANT, "ordinal"))
    bindings = bindings or layout.bindings[:1]  # an empty list does not parse
    set_layout(function, replace(layout, constants=constants, bindings=bindings))
    if (count := _workgroup_count_op(function)) and count.block:
        kept = _renumber(function, ORDINAL, "ordinal")
        remove_operands(count, set(range(len(count.operands))) - set(kept))
        for argument in count.block.arguments[1:]:
            if not argument.users:
                count.block.remove_argument(argument)


def _workgroup_count_op(function: Op) -> Op | None:
    """Return the op in the export whose operands the workload ordinals number."""
    export = export_of(function)
    return next(iter(ops_named(export, "workgroup_count_from_slice")), None) if export else None


def _layout_holders(function: Op) -> list[Op]:
    users = [op for op in function.walk() if op.name in (SUBSPAN, PUSH_CONSTANT)]
    return [op for op in [export_of(function), *users] if op and op.get("layout")]


def _used_numbers(function: Op, name: str, attribute: str) -> list[int]:
    return sorted({integer_attribute(op, attribute) for op in ops_named(function, name)})


def _renumber(function: Op, name: str, attribute: str) -> list[int]:
    """Number the ops' bindings or ordinals from 0 without gaps. Return the old numbers."""
    numbers = {op: integer_attribute(op, attribute) for op in ops_named(function, name)}
    used = sorted(set(numbers.values()))
    for op, number in numbers.items():
        op.set(attribute, f"{used.index(number)} : index")
    return used


def is_dispatch(function: Op) -> bool:
    """Whether the function gets its data through bindings, and not through arguments."""
    in_executable = any("executable" in op.name for op in function.ancestors())
    return in_executable or any(op.name == SUBSPAN for op in function.body.ops)


def load_before(op: Op, function: Op, like: Value) -> Value:
    """Insert a load from a new binding before `op`, with `like`'s type and sizes."""
    dialect, sizes = _binding_dialect(function), _dynamic_sizes(like)
    binding = _new_binding(op, function, f"!{dialect}.dispatch.tensor<readonly:{like.type}>", sizes)
    whole = _whole_slice(like.type) | segment_sizes([binding], sizes, [], sizes, [])
    load = Op(f"{dialect}.dispatch.tensor.load", [binding, *sizes, *sizes], [like.type], whole)
    match_property_style(load, function)
    op.insert_before(load)
    return load.results[0]


def store_before(op: Op, function: Op, value: Value) -> None:
    """Keep a tensor, a vector or a scalar alive by storing it to a new binding."""
    if not value.type.startswith("tensor<"):
        cell = _new_binding(op, function, f"memref<{value.type}>", [])
        op.insert_before(Op("memref.store", [value, cell]))
        return
    dialect, sizes = _binding_dialect(function), _dynamic_sizes(value)
    binding = _new_binding(
        op, function, f"!{dialect}.dispatch.tensor<writeonly:{value.type}>", sizes
    )
    whole = _whole_slice(value.type) | segment_sizes([value], [binding], sizes, [], sizes, [])
    store = Op(f"{dialect}.dispatch.tensor.store", [value, binding, *sizes, *sizes], [], whole)
    match_property_style(store, function)
    op.insert_before(store)


def _binding_dialect(function: Op) -> str:
    """Return `flow` or `iree_tensor_ext`, whichever this release's bindings use."""
    for op in function.walk():
        for value in [*op.operands, *op.results]:
            if found := BINDING_TYPE.match(value.type):
                return found["dialect"]
    raise Inapplicable


def _new_binding(op: Op, function: Op, type: str, sizes: list[Value]) -> Value:
    """Insert a subspan of this type before `op`, and return its result.

    A HAL dispatch gains a binding in its layout. A stream dispatch has no layout yet, and gets
    another view of its last binding.
    """
    if layout := layout_of(function):
        properties = {"binding": f"{len(layout.bindings)} : index", "layout": str(layout)}
        subspan = Op(SUBSPAN, sizes, [type], properties | segment_sizes([], sizes))
        match_property_style(subspan, function)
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


def _whole_slice(type: str) -> dict[str, str]:
    shape = shaped(type)
    assert shape is not None
    return slice_attributes(shape.sizes)


def slice_attributes(sizes: Sequence[Size]) -> dict[str, str]:
    """Return the attributes of a slice of these sizes that starts at the origin."""
    lists = {
        "static_offsets": [0] * len(sizes),
        "static_sizes": [DYNAMIC if size is None else size for size in sizes],
        "static_strides": [1] * len(sizes),
    }
    return {name: with_integers("array<i64>", numbers) for name, numbers in lists.items()}


def _dynamic_sizes(value: Value) -> list[Value]:
    """Return the index values that hold a tensor's dynamic sizes.

    They are found by following the tensor back to an op that has its sizes as operands.
    """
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

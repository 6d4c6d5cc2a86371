"""A dispatch's pipeline layout and workload, kept in step with the ops that use them.

The verifier accepts a binding that the layout lacks, so nothing else would notice.
"""

from dataclasses import dataclass, replace

from triage.dialects.iree import ORDINAL, PUSH_CONSTANT, SUBSPAN
from triage.ir.model import Op
from triage.ir.structure import remove_operands, symbol_name
from triage.ir.syntax import entries_of, integers, items_of, join_entries

PLAIN_BINDING = "#hal.pipeline.binding<storage_buffer>"


@dataclass(frozen=True)
class Layout:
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
    container = function.parent and function.parent.parent
    for op in container.body.ops if container else []:
        exported = (op.get("function_ref") or "").strip('@"') or symbol_name(op)
        if op.name.endswith("executable.export") and exported == symbol_name(function):
            return op
    return None


def layout_of(function: Op) -> Layout | None:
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


def number(op: Op, attribute: str) -> int:
    return integers(op.get(attribute) or "0")[0]


def has_spare_entries(function: Op) -> bool:
    layout = layout_of(function)
    if layout is None:
        return False
    count = _count_op(function)
    return (
        len(_numbers(function, SUBSPAN, "binding")) < len(layout.bindings)
        or len(_numbers(function, PUSH_CONSTANT, "ordinal")) < layout.constants
        or len(_numbers(function, ORDINAL, "ordinal")) < (len(count.operands) if count else 0)
    )


def drop_spare_entries(function: Op) -> None:
    """Drop the bindings, push constants and workload values that nothing uses."""
    layout = layout_of(function)
    if layout is None or any(
        binding >= len(layout.bindings) for binding in _numbers(function, SUBSPAN, "binding")
    ):
        return
    bindings = tuple(layout.bindings[old] for old in _renumber(function, SUBSPAN, "binding"))
    constants = len(_renumber(function, PUSH_CONSTANT, "ordinal"))
    bindings = bindings or layout.bindings[:1]  # an empty list does not parse
    set_layout(function, replace(layout, constants=constants, bindings=bindings))
    if (count := _count_op(function)) and count.block:
        kept = _renumber(function, ORDINAL, "ordinal")
        remove_operands(count, set(range(len(count.operands))) - set(kept))
        for argument in count.block.arguments[1:]:
            if not argument.users:
                count.block.remove_argument(argument)


def _count_op(function: Op) -> Op | None:
    """The op in the export whose operands the workload ordinals stand for."""
    export = export_of(function)
    return next(iter(ops_named(export, "workgroup_count_from_slice")), None) if export else None


def _layout_holders(function: Op) -> list[Op]:
    users = [op for op in function.walk() if op.name in (SUBSPAN, PUSH_CONSTANT)]
    return [op for op in [export_of(function), *users] if op and op.get("layout")]


def _numbers(function: Op, name: str, attribute: str) -> list[int]:
    return sorted({number(op, attribute) for op in ops_named(function, name)})


def _renumber(function: Op, name: str, attribute: str) -> list[int]:
    """Close the gaps, and return the old numbers."""
    used = _numbers(function, name, attribute)
    for op in ops_named(function, name):
        op.set(attribute, f"{used.index(number(op, attribute))} : index")
    return used

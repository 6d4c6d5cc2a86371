"""Which ops, attributes and element types an edit may touch."""

from triage.dialects.registry import DIALECTS, UNKNOWN, meaning
from triage.dialects.roles import is_setting
from triage.ir.model import Op
from triage.ir.structure import is_terminator, symbol_name

_HINTS = frozenset(name for dialect in DIALECTS for name in dialect.hints)
_ESSENTIAL = ("triage.", *(start for dialect in DIALECTS for start in dialect.essential))


def editable_ops(root: Op) -> list[Op]:
    """The ops that compute something and may be changed or replaced, in order."""
    found: list[Op] = []
    for block in root.blocks():
        for op in block.ops:
            if "workgroup_count_from" in op.name:
                continue
            is_structure = symbol_name(op) or op.name == "builtin.module" or is_terminator(op)
            if not is_structure and not any(map(is_setting, op.results)):
                found.append(op)
            if op.regions and not meaning(op).has_fixed_body(op):
                found += editable_ops(op)
    return found


def optional_attributes(op: Op) -> list[str]:
    """The names of those without which the op is valid and computes the same."""
    if meaning(op) is UNKNOWN:
        return []
    # By MLIR's convention, an attribute with a dialect's prefix is not the op's own.
    return [
        name
        for name, _ in op.entries()
        if name in _HINTS or ("." in name and not name.startswith(_ESSENTIAL))
    ]


def is_retypable(op: Op) -> bool:
    return meaning(op).retypable

"""What part an op plays in a program."""

import re

from triage.dialects.iree import is_configured
from triage.ir.model import Op, Value
from triage.ir.structure import is_terminator, symbol_name
from triage.ir.types import is_tensor

# A named linalg op's body is implied by its name; an edit there would vanish when it is printed.
_EXPLICIT_BODIES = ("linalg.generic", "linalg.map", "linalg.reduce")
_NO_DATA = ("tensor.empty", "ub.poison", "llvm.mlir.undef", "llvm.mlir.poison", "flow.tensor.empty")
_SOURCE = re.compile(r"constant|literal|\.load$|\.import$|subspan$|\.empty$|\.alloca?$")


def editable_ops(root: Op) -> list[Op]:
    """The ops that compute something and may be changed, in order."""
    found: list[Op] = []
    for block in root.blocks():
        for op in block.ops:
            if "workgroup_count_from" in op.name:
                continue
            if not (symbol_name(op) or op.name == "builtin.module" or is_terminator(op)):
                found.append(op)
            if op.regions and not _has_fixed_body(op):
                found += editable_ops(op)
    return found


def _has_fixed_body(op: Op) -> bool:
    is_linalg = op.name.startswith("linalg.")
    return is_linalg and (op.name not in _EXPLICIT_BODIES or is_configured(op))


def has_side_effects(op: Op) -> bool:
    """Whether it is, or holds, an op such as a store, which is there for no result."""
    return any(not inner.results and not is_terminator(inner) for inner in op.walk()) and (
        op.name != "scf.forall" or not op.results or _stores_in_loop(op)
    )


def _stores_in_loop(loop: Op) -> bool:
    return any(has_side_effects(op) for op in loop.body.ops[:-1])


def holds_no_data(value: Value) -> bool:
    return value.producer is not None and value.producer.name in _NO_DATA


def is_computation(op: Op) -> bool:
    """An op that makes tensors from others, unlike a load, a constant or index arithmetic."""
    makes_tensor = any(is_tensor(result.type) for result in op.results)
    return makes_tensor and bool(op.operands) and not _SOURCE.search(op.name)


def is_constant(value: Value) -> bool:
    return value.producer is not None and "constant" in value.producer.name.split(".")[1:2]

"""Ops that take indices as data, and leave it undefined what one out of range does.

StableHLO's are not among them: it clamps the index of a read, and skips such a write.
"""

import re
from dataclasses import dataclass

from triage.dialects.registry import label
from triage.ir.model import Op, Value
from triage.ir.structure import numbers


@dataclass(frozen=True)
class Lookup:
    """`indices` choose along one `axis` of `table`. If they `wrap`, -1 is the last position.

    Where it `overwrites`, the order of two writes to one element is undefined too.
    """

    table: Value
    axis: int
    indices: Value
    wraps: bool = False
    overwrites: bool = False


def lookups(op: Op) -> list[Lookup]:
    name, operands = label(op), op.operands
    if re.fullmatch(r"onnx\.(Gather(Elements)?|Scatter(Elements)?)", name):
        axis = (numbers(op, "torch.onnx.axis") or [0])[0]
        overwrites = "Scatter" in name and op.get("torch.onnx.reduction") in (None, '"none"')
        return [Lookup(operands[0], axis, operands[1], True, overwrites)]
    if name == "torch.aten.embedding":
        return [Lookup(operands[0], 0, operands[1])]
    if re.fullmatch(r"torch\.aten\.(index_select|gather|scatter[\w.]*)", name):
        axes = numbers(operands[1].producer, "value") if operands[1].producer else []
        overwrites = name.endswith((".src", ".value"))
        return [Lookup(operands[0], axis, operands[2], False, overwrites) for axis in axes]
    if re.fullmatch(r"torch\.aten\.(index\.Tensor\w*|_?index_put[\w.]*)", name):
        listed = operands[1].producer.operands if operands[1].producer else []
        return [Lookup(operands[0], axis, each, True) for axis, each in enumerate(listed)]
    if name in ("tosa.gather", "tosa.scatter"):
        return [Lookup(operands[0], 1, operands[1], overwrites=name == "tosa.scatter")]
    axes = numbers(op, "dimension_map")
    if name == "iree_linalg_ext.scatter" and len(axes) == 1:
        return [
            Lookup(operands[-1], axes[0], operands[1], False, op.get("unique_indices") == "true")
        ]
    if name == "iree_linalg_ext.gather" and len(axes) == 1:
        return [Lookup(operands[0], axes[0], operands[1])]
    return []

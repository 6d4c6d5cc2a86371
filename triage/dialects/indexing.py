"""The integers that an op takes as indices or as shifts, and the range in which those are valid."""

import re
from dataclasses import dataclass

from triage.dialects.registry import label
from triage.ir.model import Op, Value
from triage.ir.structure import numbers
from triage.ir.syntax import integers
from triage.ir.types import Size, element_type, shaped

_SHIFTS = re.compile(r"arith\.sh(l|rs|ru)i|onnx\.BitShift|.*(_shift|shift_|[lr]shift__).*")


@dataclass(frozen=True)
class Limit:
    """Every element of `value` must be below `size`, which is `None` if that is dynamic."""

    value: Value
    size: Size


def limits_of(op: Op) -> list[Limit]:
    """Return the bounds on the op's indices or shift amounts. Most ops have none."""
    if _SHIFTS.fullmatch(label(op)) and len(op.operands) == 2:
        widths = re.findall(r"\d+", element_type(op.operands[0].type))
        return [Limit(op.operands[1], int(width)) for width in widths]
    limits = []
    for table, axes, indices in _lookups(op):
        sizes = shape.sizes if (shape := shaped(table.type)) else ()
        limits += [Limit(indices, sizes[a]) for a in axes if -len(sizes) <= a < len(sizes)]
    return limits


def _lookups(op: Op) -> list[tuple[Value, list[int], Value]]:
    """Return each tensor that the op indexes, with the indexed axes and the indices."""
    name, operands = label(op), op.operands
    if re.fullmatch(r"onnx\.(Gather(Elements)?|Scatter(Elements)?)", name):
        return [(operands[0], numbers(op, "torch.onnx.axis") or [0], operands[1])]
    if name in ("onnx.GatherND", "onnx.ScatterND"):
        (first,) = numbers(op, "torch.onnx.batch_dims") or [0]
        # The last axis of the indices has one coordinate for each indexed axis.
        shape = shaped(operands[1].type)
        depth = (shape.sizes[-1] if shape and shape.sizes else None) or 1
        return [(operands[0], list(range(first, first + depth)), operands[1])]
    if re.fullmatch(
        r"onnx\.\w+(Likelihood|Entropy)Loss|torch\.aten\.(nll|cross_entropy)_loss.*", name
    ):
        # The labels index the class axis of the scores. A backward op takes a gradient first.
        at = 1 if "backward" in name else 0
        shape = shaped(operands[at].type)
        return [(operands[at], [1 if shape and len(shape.sizes) > 1 else 0], operands[at + 1])]
    if name == "torch.aten.embedding":
        return [(operands[0], [0], operands[1])]
    if re.fullmatch(r"torch\.aten\.(index_select|gather|scatter[\w.]*)", name):
        axis = operands[1].producer
        return [(operands[0], numbers(axis, "value") if axis else [], operands[2])]
    if re.fullmatch(r"torch\.aten\.(index\.Tensor\w*|_?index_put[\w.]*)", name):
        listed = operands[1].producer.operands if operands[1].producer else []
        return [(operands[0], [axis], each) for axis, each in enumerate(listed)]
    if name in ("tosa.gather", "tosa.scatter"):
        return [(operands[0], [1], operands[1])]
    if name in ("stablehlo.gather", "stablehlo.scatter"):
        text = op.get("dimension_numbers") or op.get("scatter_dimension_numbers") or ""
        found = re.search(r"(start_index_map|to_operand_dims) = (\[.*?\])", text)
        return [(operands[0], integers(found[2]) if found else [], operands[len(op.results)])]
    if name == "iree_linalg_ext.scatter":
        return [(operands[-1], numbers(op, "dimension_map"), operands[1])]
    if name == "iree_linalg_ext.gather":
        return [(operands[0], numbers(op, "dimension_map"), operands[1])]
    if name == "tensor.extract":
        return [(operands[0], [axis], index) for axis, index in enumerate(operands[1:])]
    return []

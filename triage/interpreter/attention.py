"""Evaluates `iree_linalg_ext.attention`."""

import math

import numpy as np

from triage.interpreter.attributes import affine_maps
from triage.interpreter.linalg_ext import require_known_attributes
from triage.interpreter.loop_nest import from_loop_axes, loop_sizes, part_of, to_loop_axes, windows
from triage.interpreter.machine import Machine, defines
from triage.interpreter.reductions import product_in_loops
from triage.interpreter.tensor_ops import grid
from triage.interpreter.values import CannotEvaluate, wide
from triage.ir.model import Op
from triage.numerics.rounding import SINGLE
from triage.numerics.tensors import Tensor

_TILE_ELEMENTS = 1 << 18


@defines("iree_linalg_ext.attention")
def _attention(machine: Machine, op: Op, *operands: Tensor) -> Tensor:
    """Compute `softmax(scale * query @ key) @ value`, a tile of rows at a time.

    It rounds where IREE does: the scaled query and the softmax weights in the operands' type, and
    the sums in f32. The loops that the two products sum over are found from the indexing maps.
    """
    require_known_attributes(op, "indexing_maps", "decomposition_config")
    maps = affine_maps(op.get("indexing_maps") or "")
    format = machine.format_of(op.operands[0].type)
    if format.is_quantized or len(maps) != len(operands):
        raise CannotEvaluate(f"this form of {op.name}")
    sizes, rounding = loop_sizes(maps, operands), machine.rounding
    views = [to_loop_axes(wide(each), map, sizes) for each, map in zip(operands, maps, strict=True)]
    of_query, of_key, of_value, *_, of_result = (map.used for map in maps)
    head = sorted((of_query & of_key) - of_result - of_value)
    keys = sorted((of_key & of_value) - of_result)
    of_scores = (of_query | of_key) - set(head)
    result, zero, in_f32 = np.zeros(views[-1].shape), np.zeros(()), (SINGLE, SINGLE)
    for window in windows(sizes, head + keys, [of_scores], _TILE_ELEMENTS) if all(sizes) else ():
        query, key, value, scale, *masks, _ = (part_of(view, window) for view in views)
        machine.indices = [part_of(index, window) for index in grid(sizes)]
        # The scale also earlier the powers of e into powers of 2, and is rounded once for all.
        scale = rounding.rounded(scale / math.log(2), format, (op, "scale"))
        query = rounding.rounded(query * scale, format, (op, "query")) * math.log(2)
        scores = product_in_loops(machine, query, key, zero, head, in_f32, (op, "scores"))
        scores = wide(machine.run(op.body, [scores])[0])
        for mask in masks:
            is_added = mask.dtype.kind == "f"
            scores = scores + mask if is_added else np.where(mask, scores, -np.inf)
            scores = rounding.rounded(scores, SINGLE, (op, "mask"))
        largest = scores.max(tuple(keys), keepdims=True)
        # A row that is all masked gives zeros, as it does in PyTorch.
        weights = np.exp(scores - np.where(largest == -np.inf, 0, largest))
        total = weights.sum(tuple(keys), keepdims=True)
        if rounding.is_sample:
            error = SINGLE.unit * math.sqrt(weights.size / total.size + 4) * total
            total = rounding.approximated(total, error, op)
        weights = rounding.rounded(weights, format, (op, "weights"))
        machine.count_work(6 * weights.size)
        mixed = product_in_loops(machine, weights, value, zero, keys, in_f32, (op, "values"))
        part_of(result, window)[...] = machine.rounded(op, mixed / np.where(total == 0, 1, total))
    return from_loop_axes(result, maps[-1], sizes, operands[-1].shape)

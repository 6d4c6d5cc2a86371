"""The ops of `iree_linalg_ext` that quantize and dequantize with a scale and a zero point."""

from collections.abc import Callable, Sequence

import numpy as np

from triage.interpreter.attributes import affine_maps
from triage.interpreter.linalg_ext import require_known_attributes
from triage.interpreter.loop_nest import from_loop_axes, loop_sizes, to_loop_axes
from triage.interpreter.machine import Machine, defines
from triage.interpreter.values import unsigned, wide, wrapped
from triage.ir.model import Op
from triage.ir.structure import numbers
from triage.numerics.tensors import Tensor


def _elementwise(
    machine: Machine, op: Op, operands: Sequence[Tensor], compute: Callable[..., Tensor]
) -> Tensor:
    """Apply `compute` to the input, the scale and the zero point, which it gets as floats."""
    signs = "input_unsigned", "storage_unsigned", "zp_unsigned"
    require_known_attributes(op, "indexing_maps", "quant_min", "quant_max", *signs)
    maps = affine_maps(op.get("indexing_maps") or "")
    sizes = loop_sizes(maps, operands)
    floats = []
    for operand, value, map, sign in zip(
        operands[:-1], op.operands, maps, ("input_unsigned", "", "zp_unsigned"), strict=False
    ):
        numbers = unsigned(operand, value.type) if op.get(sign) is not None else wide(operand)
        floats.append(to_loop_axes(np.asarray(numbers), map, sizes).astype(np.float64))
    source, scale, *zero_point = floats
    machine.count_work(4 * source.size)
    result = compute(source, scale, zero_point[0] if zero_point else 0)
    return from_loop_axes(result, maps[-1], sizes, operands[-1].shape)


@defines("iree_linalg_ext.quantize_affine")
def _quantize(machine: Machine, op: Op, *operands: Tensor) -> Tensor:
    machine.has_discontinuities = True
    format = machine.format_of(op.operands[0].type)
    (lowest,), (highest,) = numbers(op, "quant_min"), numbers(op, "quant_max")

    def compute(source: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
        steps = np.rint(machine.rounding.rounded(source / scale, format, op)) + zero_point
        return wrapped(
            np.nan_to_num(steps).clip(lowest, highest).astype(np.int64), op.results[0].type
        )

    return _elementwise(machine, op, operands, compute)


@defines("iree_linalg_ext.dequantize_affine")
def _dequantize(machine: Machine, op: Op, *operands: Tensor) -> Tensor:
    def compute(source: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
        return machine.rounded(op, (source - zero_point) * scale)

    return _elementwise(machine, op, operands, compute)

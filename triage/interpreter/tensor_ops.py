"""Ops that make, reshape, slice and join tensors. None of them rounds."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from triage.dialects.undefined import Hazard, may_be_read
from triage.interpreter.attributes import tensor_in
from triage.interpreter.machine import Machine, defines
from triage.interpreter.values import (
    CannotEvaluate,
    ShapeMismatch,
    from_bits,
    to_bits,
    wide,
    working_dtype,
)
from triage.ir.model import Op
from triage.ir.structure import numbers
from triage.ir.syntax import STRING, integers, items_of, unquote
from triage.ir.types import DYNAMIC, shaped
from triage.numerics.tensors import Tensor, ValueType

PARAMETER = re.compile(rf"#\w+\.parameter\.named<(?:({STRING})::)?({STRING}).*> : (.*)")


def mixed_values(op: Op, name: str, dynamic: Iterator[Tensor]) -> list[int]:
    """Return the numbers in a static attribute, with the next operand for each dynamic one."""
    return [_number(next(dynamic)) if n == DYNAMIC else n for n in numbers(op, name)]


def shape_of(type: str, dynamic: Sequence[Tensor]) -> list[int]:
    """Return the shape of a type, with the `dynamic` sizes in place of each `?`."""
    shape, sizes = shaped(type), iter(dynamic)
    if shape is None:
        raise CannotEvaluate(f"the type {type}")
    return [_number(next(sizes)) if size is None else size for size in shape.sizes]


def value_of(machine: Machine, attribute: str) -> Tensor:
    """Evaluate the attribute of a constant, or a global's initial value."""
    if found := PARAMETER.fullmatch(attribute):
        raw = machine.program.parameter(unquote(found[1] or ""), unquote(found[2]))
        return machine.with_input_noise(tensor_in(raw, found[3]))
    return machine.with_input_noise(machine.program.constant(attribute))


def grid(sizes: Sequence[int]) -> list[Tensor]:
    """Return the indices along each axis of this shape, as arrays that broadcast together."""
    return list(np.indices(sizes, np.int64, sparse=True))


def _number(scalar: Tensor) -> int:
    if scalar.size != 1:
        raise CannotEvaluate("a size or an offset that changes inside a loop nest")
    return int(scalar.item())


@defines(
    "arith.constant",
    "util.unfoldable_constant",
    "flow.tensor.constant",
    "flow.tensor.dynamic_constant",
)
def _constant(machine: Machine, op: Op) -> Tensor:
    return value_of(machine, op.get("value") or "")


@defines(
    *("util.optimization_barrier", "util.assume.int", "util.cast"),
    *("hal.tensor.import", "hal.tensor.export", "hal.tensor.alias", "hal.tensor.barrier"),
    *("flow.tensor.tie_shape", "flow.tensor.clone", "flow.tensor.transfer", "flow.tensor.barrier"),
    *("iree_encoding.set_encoding", "iree_encoding.unset_encoding", "flow.tensor.encode"),
    *("iree_tensor_ext.dispatch.workload.ordinal", "flow.dispatch.workload.ordinal"),
    *("flow.dispatch.tie_shape", "iree_tensor_ext.compute_barrier", "hal.tensor.transients"),
    *("iree_tensor_ext.compute_barrier.start", "iree_tensor_ext.compute_barrier.end"),
)
def _forward(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    return list(operands[: len(op.results)])


@defines("tensor.cast")
def _cast(machine: Machine, op: Op, tensor: Tensor) -> Tensor:
    if not ValueType.of(op.results[0].type).has_room_for(tensor.shape):
        raise ShapeMismatch(f"a cast of {list(tensor.shape)} to {op.results[0].type}")
    return tensor


@defines("tensor.empty", "flow.tensor.empty", "flow.tensor.alloca")
def _empty(machine: Machine, op: Op, *sizes: Tensor) -> Tensor:
    type = op.results[0].type
    is_read = np.asarray(may_be_read(op.results[0]))
    content = machine.undefined_where(op, Hazard.EMPTY, is_read, np.zeros((), working_dtype(type)))
    return np.broadcast_to(content, shape_of(type, sizes))


@defines("tensor.splat", "flow.tensor.splat")
def _splat(machine: Machine, op: Op, value: Tensor, *sizes: Tensor) -> Tensor:
    return np.broadcast_to(value, shape_of(op.results[0].type, sizes))


@defines("tensor.from_elements")
def _from_elements(machine: Machine, op: Op, *elements: Tensor) -> Tensor:
    type = op.results[0].type
    return np.array(list(map(wide, elements)), working_dtype(type)).reshape(shape_of(type, ()))


@defines("tensor.generate")
def _generate(machine: Machine, op: Op, *sizes: Tensor) -> Tensor:
    shape = shape_of(op.results[0].type, sizes)
    return np.broadcast_to(machine.run(op.body, grid(shape))[0], shape)


@defines("tensor.dim")
def _dim(machine: Machine, op: Op, tensor: Tensor, axis: Tensor) -> Tensor:
    return np.asarray(np.array(tensor.shape, np.int64)[axis])


@defines("hal.buffer_view.dim")
def _buffer_dim(machine: Machine, op: Op, tensor: Tensor) -> Tensor:
    return np.asarray(tensor.shape[numbers(op, "index")[0]], np.int64)


@defines("tensor.extract")
def _extract(machine: Machine, op: Op, tensor: Tensor, *indices: Tensor) -> Tensor:
    """Read elements. An index out of range is clamped, as in a front end that defines it."""
    if not tensor.size:
        tensor = np.zeros([size or 1 for size in tensor.shape], tensor.dtype)
    clamped = [
        np.clip(index, 0, size - 1) for index, size in zip(indices, tensor.shape, strict=True)
    ]
    is_outside = np.asarray(False)
    for index, inside in zip(indices, clamped, strict=True):
        is_outside = is_outside | (index != inside)
    return machine.undefined_where(
        op, Hazard.INDEX, is_outside, wide(np.asarray(tensor[tuple(clamped)]))
    )


@defines("flow.tensor.load")
def _load(machine: Machine, op: Op, tensor: Tensor, *operands: Tensor) -> Tensor:
    return _extract(machine, op, tensor, *operands[len(operands) - tensor.ndim :])


@defines("tensor.insert")
def _insert(machine: Machine, op: Op, element: Tensor, tensor: Tensor, *at: Tensor) -> Tensor:
    window = tuple(slice(_number(index), _number(index) + 1) for index in at)
    return inserted(machine, op, element, tensor, window)


def window_of(op: Op, operands: Sequence[Tensor]) -> tuple[slice, ...]:
    """Return an op's slices. Its dynamic offsets, sizes and strides are the last `operands`."""
    names = ("static_offsets", "static_sizes", "static_strides")
    count = sum(numbers(op, name).count(DYNAMIC) for name in names)
    dynamic = iter(operands[len(operands) - count :])
    offsets, sizes, strides = (mixed_values(op, name, dynamic) for name in names)
    return tuple(
        slice(offset, offset + size * stride, stride)
        for offset, size, stride in zip(offsets, sizes, strides, strict=True)
    )


def _index_ranges(tensor: Tensor, window: tuple[slice, ...]) -> tuple[list[range], bool]:
    """Return the indices along each axis, and whether any of them is out of range."""
    ranges = [range(part.start, part.stop, part.step or 1) for part in window]
    fits = (
        0 <= min(r[0], r[-1]) <= max(r[0], r[-1]) < n
        for r, n in zip(ranges, tensor.shape, strict=True)
    )
    return ranges, all(ranges) and not all(fits)


def _slices(ranges: Sequence[range]) -> tuple[slice, ...]:
    return tuple(
        slice(r.start, r.stop if r.stop >= 0 else None, r.step) if r else slice(0) for r in ranges
    )


@defines("tensor.extract_slice")
def extract_slice(machine: Machine, op: Op, tensor: Tensor, *operands: Tensor) -> Tensor:
    ranges, is_outside = _index_ranges(tensor, window_of(op, operands))
    if is_outside:
        part = _extract(machine, op, tensor, *np.ix_(*map(np.array, ranges)))
    else:
        part = np.asarray(tensor[_slices(ranges)])
    # The result may drop axes of size 1. Which ones does not matter, but a dynamic one stays.
    result = shaped(op.results[0].type)
    assert result is not None
    pairs = zip(map(len, ranges), numbers(op, "static_sizes"), strict=True)
    dynamic = [np.asarray(size) for size, static in pairs if static == DYNAMIC]
    return part.reshape(shape_of(op.results[0].type, dynamic))


@defines("tensor.insert_slice")
def _insert_slice(machine: Machine, op: Op, part: Tensor, tensor: Tensor, *rest: Tensor) -> Tensor:
    return inserted(machine, op, part, tensor, window_of(op, rest))


def inserted(
    machine: Machine, op: Op, part: Tensor, tensor: Tensor, window: tuple[slice, ...]
) -> Tensor:
    """Return a copy of `tensor` with `part` written to the window."""
    ranges, is_outside = _index_ranges(tensor, window)
    if is_outside:
        return machine.undefined_where(op, Hazard.INDEX, np.asarray(True), tensor) + np.zeros_like(
            tensor
        )
    result = np.array(wide(tensor))
    result[_slices(ranges)] = wide(part).reshape(list(map(len, ranges)))
    return result


@defines("flow.tensor.slice")
def _flow_slice(machine: Machine, op: Op, tensor: Tensor, *operands: Tensor) -> Tensor:
    rest = list(map(_number, operands[numbers(op, "operandSegmentSizes")[1] :]))
    starts, lengths = rest[: tensor.ndim], rest[tensor.ndim :]
    return tensor[tuple(slice(a, a + n) for a, n in zip(starts, lengths, strict=False))]


@defines("flow.tensor.update")
def _flow_update(machine: Machine, op: Op, tensor: Tensor, *operands: Tensor) -> Tensor:
    *starts, part = operands[numbers(op, "operandSegmentSizes")[1] :][: tensor.ndim + 1]
    pairs = zip(map(_number, starts), part.shape, strict=True)
    return inserted(machine, op, part, tensor, tuple(slice(a, a + n) for a, n in pairs))


def _reshaped(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    if math.prod(shape) != tensor.size:
        raise ShapeMismatch(f"a reshape of {list(tensor.shape)} to {list(shape)}")
    return tensor.reshape(shape)


@defines("tensor.collapse_shape")
def _collapse(machine: Machine, op: Op, tensor: Tensor) -> Tensor:
    groups = map(integers, items_of(op.get("reassociation") or "[]"))
    return tensor.reshape([math.prod(tensor.shape[axis] for axis in group) for group in groups])


@defines("tensor.expand_shape")
def _expand(machine: Machine, op: Op, tensor: Tensor, *sizes: Tensor) -> Tensor:
    return _reshaped(tensor, mixed_values(op, "static_output_shape", iter(sizes)))


@defines("tensor.reshape")
def _reshape(machine: Machine, op: Op, tensor: Tensor, shape: Tensor) -> Tensor:
    sizes = shape.tolist()
    return tensor.reshape(sizes) if -1 in sizes else _reshaped(tensor, sizes)


@defines("flow.tensor.reshape", "flow.tensor.bitcast", "iree_tensor_ext.bitcast")
def _flow_reshape(machine: Machine, op: Op, tensor: Tensor, *sizes: Tensor) -> Tensor:
    source, type = op.operands[0].type, op.results[0].type
    shape = shape_of(type, sizes[numbers(op, "operandSegmentSizes")[1] :])
    if op.name.endswith("bitcast"):
        tensor = from_bits(to_bits(tensor, source), type, math.prod(shape))
    return _reshaped(tensor, shape)


@defines("tensor.concat")
def _concat(machine: Machine, op: Op, *parts: Tensor) -> Tensor:
    return np.concatenate(list(map(wide, parts)), axis=numbers(op, "dim")[0])


@defines("tensor.pad")
def _pad(machine: Machine, op: Op, tensor: Tensor, *amounts: Tensor) -> Tensor:
    dynamic = iter(amounts)
    lows, highs = mixed_values(op, "static_low", dynamic), mixed_values(op, "static_high", dynamic)
    sides = list(zip(lows, tensor.shape, highs, strict=True))
    shape = list(map(sum, sides))
    result = np.array(np.broadcast_to(wide(machine.run(op.body, grid(shape))[0]), shape))
    # A negative amount cuts elements off.
    kept = tuple(slice(max(-low, 0), size + min(high, 0)) for low, size, high in sides)
    place = tuple(slice(max(low, 0), low + size + min(high, 0)) for low, size, high in sides)
    result[place] = wide(tensor[kept])
    return result

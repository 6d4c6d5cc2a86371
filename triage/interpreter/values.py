"""How the interpreter holds numbers.

A float is a float64, but for inputs and weights, which stay narrow until an op needs them. An
integer is signed and as wide as its type, or sign-extended to the next width that numpy has. An
`i1` is a bool. A scalar in the body of a loop nest is an array, with one element for each point.
"""

import functools
import re

import numpy as np

from triage.ir.types import shaped
from triage.numerics.tensors import DType, Tensor, dtype_named, element_type

_INTEGER = re.compile(r"[su]?i(\d+)")
# These occur inside programs, but the runtime neither takes nor returns them.
_OTHER_FLOATS = {
    "f4E2M1FN": "float4_e2m1fn",
    "f6E2M3FN": "float6_e2m3fn",
    "f6E3M2FN": "float6_e3m2fn",
}
# numpy converts f16 one number at a time, and a table is three times as fast.
_ALL_HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float64)


class CannotEvaluate(Exception):
    """The interpreter cannot evaluate this program. The message finishes "It cannot evaluate"."""


class ShapeMismatch(CannotEvaluate):
    """Dynamic sizes do not fit together, as an op requires."""


class EndlessLoop(CannotEvaluate):
    """A `while` loop has gone on for so long that it may never end on these inputs."""


@functools.cache
def element_of(type: str) -> str:
    shape = shaped(type)
    return shape.element if shape else type


@functools.cache
def width_of(type: str) -> int | None:
    """Return the bits in an integer type or in its elements, or `None` for any other type."""
    element = element_of(type)
    found = _INTEGER.fullmatch(element)
    if found:
        return int(found[1])
    return 64 if element == "index" else None


@functools.cache
def declared_dtype(type: str) -> DType:
    """Return the narrowest numpy type that holds the elements of this type without loss."""
    element, width = element_of(type), width_of(type)
    if width == 1:
        return np.dtype(bool)
    if width and width <= 64:
        return np.dtype(f"int{max(8, 1 << (width - 1).bit_length())}")
    dtype = (
        dtype_named(_OTHER_FLOATS[element]) if element in _OTHER_FLOATS else element_type(element)
    )
    if dtype is None:
        raise CannotEvaluate(f"the type {element}")
    return dtype


@functools.cache
def working_dtype(type: str) -> DType:
    """Return the numpy type in which an op computes elements of this type."""
    dtype = declared_dtype(type)
    if width_of(type):
        return dtype
    return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)


def wide(numbers: Tensor) -> Tensor:
    """Convert floats to the type that they are calculated in. Integers stay as they are."""
    if numbers.dtype == np.float64 or numbers.dtype.kind in "biu":
        return numbers
    if 0 in numbers.strides:
        distinct = numbers[tuple(slice(None if step else 1) for step in numbers.strides)]
        if distinct.size < numbers.size:  # a splat stays small
            return np.broadcast_to(wide(distinct), numbers.shape)
    if numbers.dtype == np.float16 and numbers.ndim:
        order = np.argsort(numbers.strides, kind="stable")[::-1]  # that of its memory
        return _ALL_HALVES.take(numbers.transpose(order).view(np.uint16)).transpose(order.argsort())
    return numbers.astype(np.complex128 if numbers.dtype.kind == "c" else np.float64, copy=False)


def signed(integers: Tensor) -> Tensor:
    """Read integers as signed, for which a true `i1` is -1."""
    return -integers.astype(np.int8) if integers.dtype.kind == "b" else integers


def unsigned(integers: Tensor, type: str) -> Tensor:
    """Read the bits of integers of this type as unsigned."""
    bits, width = np.asarray(integers).view(f"u{integers.dtype.itemsize}"), width_of(type) or 64
    return bits if width == 8 * bits.dtype.itemsize else bits & ((1 << width) - 1)


def wrapped(integers: Tensor, type: str) -> Tensor:
    """Truncate integers of any width to the bits of this type."""
    integers, dtype, width = np.asarray(integers), declared_dtype(type), width_of(type) or 64
    if width == 1:
        return integers if integers.dtype.kind == "b" else np.asarray(integers & 1 != 0)
    spare = 8 * dtype.itemsize - width
    integers = integers.astype(dtype, copy=False)
    return np.asarray(integers << spare >> spare) if spare else integers


def to_internal(tensor: Tensor) -> Tensor:
    """Convert an input to the form in which the interpreter holds numbers."""
    if tensor.dtype.name in ("int4", "uint4"):
        return wrapped(tensor.astype(np.int8), "i4")
    return tensor.view(f"i{tensor.dtype.itemsize}") if tensor.dtype.kind == "u" else tensor


def from_bits(raw: Tensor, type: str, count: int) -> Tensor:
    """Decode the first `count` elements from bytes, in which narrow integers are packed densely."""
    width = width_of(type)
    if width is None or width % 8 == 0:
        dtype = declared_dtype(type)
        return raw[: count * dtype.itemsize].view(dtype)
    if width == 1:
        return np.asarray(raw[:count] != 0)
    if 8 % width:
        raise CannotEvaluate(f"packed elements of type {element_of(type)}")
    fields = raw[:, None] >> np.arange(0, 8, width, dtype=np.uint8)
    return wrapped(fields.reshape(-1)[:count], type)


def to_bits(tensor: Tensor, type: str) -> Tensor:
    """Encode a tensor as the bytes that `from_bits` reads."""
    flat, width = tensor.astype(declared_dtype(type)).reshape(-1), width_of(type)
    if width in (2, 4):
        fields = unsigned(np.pad(flat, (0, -flat.size % (8 // width))), type).reshape(
            -1, 8 // width
        )
        return np.asarray((fields << np.arange(0, 8, width, dtype=np.uint8)).sum(1, np.uint8))
    return np.asarray(flat.view(np.uint8))

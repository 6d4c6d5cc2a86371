"""The values that a program takes and returns, as numpy holds them and as IREE spells them."""

import functools
import hashlib
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triage.ir.types import Size, shaped

Tensor = NDArray[Any]
DType = np.dtype[Any]

_EIGHT_BIT_FORMS = ("E5M2", "E4M3FN", "E5M2FNUZ", "E4M3FNUZ", "E8M0FNU")
# numpy's or ml_dtypes' name for each of the runtime's. Of two for one type, the first is written.
_ELEMENTS = {
    "i1": "bool",
    **{f"{s}{n}": f"int{n}" for s in ("i", "si") for n in (4, 8, 16, 32, 64)},
    **{f"ui{n}": f"uint{n}" for n in (4, 8, 16, 32, 64)},
    **{f"f{n}": f"float{n}" for n in (16, 32, 64)},
    "bf16": "bfloat16",
    **{f"f8{form}": f"float8_{form.lower()}" for form in _EIGHT_BIT_FORMS},
    "cf64": "complex64",
    "cf128": "complex128",
}
_NAMES = {numpy_name: name for name, numpy_name in reversed(_ELEMENTS.items())}
_IR_NAMES = {
    "index": "i64",
    "complex<f32>": "cf64",
    "complex<f64>": "cf128",
    "!torch.int": "i64",
    "!torch.float": "f64",
    "!torch.bool": "i1",
}
_SPELLED = re.compile(r"((?:\d+x)*)([a-z]\w*)")


@dataclass(frozen=True)
class ValueType:
    """The type of an argument or a result. `None` stands for whatever the type leaves open."""

    type: str
    sizes: tuple[Size, ...] | None
    dtype: DType | None
    is_scalar: bool = False

    @classmethod
    def of(cls, type: str) -> "ValueType":
        shape = shaped(type)
        if shape and shape.is_tensor:
            return cls(type, shape.sizes, element_type(shape.element))
        dtype = element_type(type)
        return cls(type, None, None) if dtype is None else cls(type, (), dtype, is_scalar=True)

    @property
    def is_storage(self) -> bool:
        """Whether it is a buffer for a result, whose contents do not matter."""
        return self.type == "!hal.buffer"

    def has_room_for(self, shape: tuple[int, ...]) -> bool:
        if self.sizes is None:
            return True
        sizes_fit = all(size in (None, n) for size, n in zip(self.sizes, shape, strict=False))
        return len(self.sizes) == len(shape) and sizes_fit


def element_type(name: str) -> DType | None:
    """Return numpy's type for an element type as IR or the runtime spells it, if there is one."""
    numpy_name = _ELEMENTS.get(_IR_NAMES.get(name, name))
    return None if numpy_name is None else dtype_named(numpy_name)


@functools.cache
def dtype_named(name: str) -> DType:
    """Look up a type by numpy's name. ml_dtypes is slow to import, so it is loaded on demand."""
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    dtype: DType = np.dtype(getattr(ml_dtypes, name))
    return dtype


def is_supported(dtype: DType) -> bool:
    return dtype.isnative and dtype.name in _NAMES


def is_inexact(dtype: DType) -> bool:
    """Say whether the type is floating point, real or complex."""
    return "f" in element_name(dtype)


def is_native(dtype: DType) -> bool:
    """Say whether numpy itself has the type, so that an `.npy` file can name it."""
    return dtype.type.__module__ == "numpy"


def widened(tensor: Tensor) -> Tensor:
    """Convert to float64 or complex128, in which numpy can calculate with any type's values."""
    with np.errstate(all="ignore"):
        return tensor.astype(np.complex128 if tensor.dtype.kind == "c" else np.float64, copy=False)


def converted(tensor: Any, dtype: DType) -> Tensor:
    """Convert to `dtype`. Numbers that it cannot hold overflow silently, as in a program."""
    with np.errstate(all="ignore"):
        return np.asarray(tensor).astype(dtype, order="C", copy=False)


@functools.cache
def element_name(dtype: DType) -> str:
    """Return the element type as the runtime spells it."""
    return _NAMES[dtype.name]


def spell_type(tensor: Tensor) -> str:
    """Return the tensor's type as the runtime spells it, such as `2x3xf32`."""
    return "".join(f"{size}x" for size in tensor.shape) + element_name(tensor.dtype)


def read_type(text: str) -> tuple[tuple[int, ...], DType] | None:
    """Parse a type such as `2x3xf32` into a shape and an element type, or return `None`."""
    found = _SPELLED.fullmatch(text)
    if not found or found[2] not in _ELEMENTS:
        return None
    return tuple(map(int, found[1].split("x")[:-1])), dtype_named(_ELEMENTS[found[2]])


def spell_number(number: Any) -> str:
    """Return the shortest text that reads back as the same number."""
    dtype = np.asarray(number).dtype
    if not is_inexact(dtype):
        return str(int(number))
    if dtype.kind == "c":
        return str(number)
    return str(number if dtype.itemsize >= 4 else np.float32(number)).removesuffix(".0")


def byte_length(shape: tuple[int, ...], dtype: DType) -> int:
    count = math.prod(shape)
    return (count + 1) // 2 if is_packed(dtype) else count * dtype.itemsize


def to_bytes(tensor: Tensor) -> bytes:
    """Return the contents of a raw file, which is the one form that takes every element type."""
    if not is_packed(tensor.dtype):
        return tensor.tobytes()
    nibbles = np.frombuffer(tensor.tobytes() + bytes(tensor.size % 2), np.uint8) & 15
    return (nibbles[::2] | nibbles[1::2] << 4).tobytes()


def from_bytes(raw: bytes, shape: tuple[int, ...], dtype: DType) -> Tensor:
    octets = np.frombuffer(raw, np.uint8, byte_length(shape, dtype))
    if is_packed(dtype):
        octets = np.stack([octets & 15, octets >> 4], axis=1).ravel()[: math.prod(shape)]
    return (octets != 0 if dtype.kind == "b" else octets.view(dtype)).reshape(shape)


def digest(tensor: Tensor) -> str:
    return hashlib.blake2b(
        spell_type(tensor).encode() + tensor.tobytes(), digest_size=8
    ).hexdigest()


def is_packed(dtype: DType) -> bool:
    """Say whether the runtime stores two elements of this type in each byte."""
    return element_name(dtype) in ("i4", "ui4")

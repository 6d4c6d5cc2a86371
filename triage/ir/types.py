"""The shape and element type in the text of a tensor, vector, memref or Torch type."""

import functools
import math
import re
from dataclasses import dataclass, replace

from triage.ir.syntax import item_end

# `None` is a dynamic size.
Size = int | None
# MLIR's `ShapedType::kDynamic`, which marks a dynamic entry in attributes such as `static_sizes`.
DYNAMIC = -(1 << 63)

_BUILTIN = re.compile(r"((?:!\w+\.dispatch\.tensor<\w+:)?(?:tensor|vector|memref)<)((?:[\d?]+x)*)")
_TORCH = re.compile(r"(!torch\.v?tensor<)\[([\d?,]*)\],")
_INTEGER = re.compile(r"i\d+|index")
_FLOAT = re.compile(r"b?f\d+\w*|tf32")


@dataclass(frozen=True)
class Shaped:
    """A shaped type, split into the parts that edits change and the text around them.

    In `tensor<4x?xf32, #encoding>`, `prefix` is `tensor<`, `sizes` is `(4, None)`, `element` is
    `f32` and `suffix` is `, #encoding>`.
    """

    prefix: str
    sizes: tuple[Size, ...]
    element: str
    suffix: str

    def __str__(self) -> str:
        sizes = ["?" if size is None else str(size) for size in self.sizes]
        shape = f"[{','.join(sizes)}]," if self.is_torch else "".join(f"{s}x" for s in sizes)
        return f"{self.prefix}{shape}{self.element}{self.suffix}"

    @property
    def is_torch(self) -> bool:
        return self.prefix.startswith("!torch")

    @property
    def is_tensor(self) -> bool:
        return self.prefix == "tensor<" or self.is_torch

    @property
    def elements(self) -> int:
        """The number of elements, with each dynamic size counted as 1."""
        return math.prod(1 if size is None else size for size in self.sizes)

    @property
    def layout_names_sizes(self) -> bool:
        """Whether it has an encoding or layout that a new shape would make stale."""
        return "strided" in self.suffix or "affine_map" in self.suffix or "encoding" in self.suffix

    def with_element(self, element: str) -> "Shaped":
        return replace(self, element=element)

    def resized(self, sizes: tuple[Size, ...]) -> "Shaped":
        return replace(self, sizes=sizes)


@functools.lru_cache(maxsize=4096)
def shaped(type: str) -> Shaped | None:
    """Parse a shaped type. Return `None` for a scalar, and for an unranked or scalable shape."""
    found = _BUILTIN.match(type) or _TORCH.match(type)
    if not found or type[found.end() : found.end() + 1] in "*[":
        return None
    sizes = tuple(None if size == "?" else int(size) for size in re.findall(r"[\d?]+", found[2]))
    end = item_end(type, found.end())
    return Shaped(found[1], sizes, type[found.end() : end], type[end:])


def element_type(type: str) -> str:
    """Return the element type of a shaped type, or a scalar type itself."""
    shape = shaped(type)
    return shape.element if shape else type


def has_unreadable_shape(type: str) -> bool:
    """Whether the type has a shape that `shaped` cannot read, such as `tensor<*xf32>`."""
    kinds = ("tensor<", "vector<", "memref<", "!torch.vtensor", "!torch.tensor")
    return type.startswith(kinds) and shaped(type) is None


def is_tensor(type: str) -> bool:
    return type.startswith(("tensor<", "!torch.vtensor"))


def is_integer(type: str) -> bool:
    return _INTEGER.fullmatch(type) is not None


def is_float(type: str) -> bool:
    return _FLOAT.fullmatch(type) is not None


def dynamic_axes(type: str) -> list[int]:
    shape = shaped(type)
    return [axis for axis, size in enumerate(shape.sizes) if size is None] if shape else []

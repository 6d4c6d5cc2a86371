"""Measures how far two tensors are apart, and describes where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from triage.numerics.tensors import Tensor, is_inexact, spell_number, spell_type, widened

_MAP_ROWS, _MAP_COLUMNS = 8, 48
# Large tensors are worked on in pieces of this many elements, so that no copy in float64 is made.
_PIECE_ELEMENTS = 1 << 16


@dataclass(frozen=True, eq=False)
class Difference:
    """How one result differs. `wrong` masks its wrong elements: all of them if its shape is."""

    result: int
    got: Tensor
    expected: Tensor
    wrong: Tensor

    @cached_property
    def count(self) -> int:
        return max(int(np.count_nonzero(self.wrong)), 1)

    @property
    def is_of_shape(self) -> bool:
        return self.got.shape != self.expected.shape

    @cached_property
    def worst(self) -> tuple[int, ...]:
        """The index of the wrong element with the largest error."""
        largest, at = -1.0, 0
        for piece, (got, expected, wrong) in pieces(self.got, self.expected, self.wrong):
            errors = np.where(wrong, distance(got, expected), -1)
            if errors.max() > largest:
                largest, at = errors.max(), piece.start + int(errors.argmax())
        return tuple(map(int, np.unravel_index(at, self.got.shape)))

    @property
    def largest_error(self) -> float:
        return float(distance(self.got[self.worst], self.expected[self.worst]))

    def describe(self) -> str:
        if self.is_of_shape:
            return f"it is {spell_type(self.got)}, not {spell_type(self.expected)}"
        at, error = self.worst, self.largest_error
        how_much = f", by up to {error:.3g}" if np.isfinite(error) else ""
        return (
            f"{self.count} of {self.got.size} elements differ{how_much}: at {list(at)}, "
            f"expected {spell_number(self.expected[at])} and got {spell_number(self.got[at])}"
        )

    def map(self) -> list[str]:
        """Draw where the wrong elements are, with the last axis running across.

        Each character is a block of elements: `#` if all are wrong, `+` if some, `.` if none.
        """
        if self.is_of_shape or self.wrong.size < 2:
            return []
        plane = self.wrong.squeeze()
        plane = plane.reshape(-1, plane.shape[-1])
        lines = []
        for band in np.array_split(plane, min(len(plane), _MAP_ROWS)):
            blocks = np.array_split(band, min(plane.shape[1], _MAP_COLUMNS), axis=1)
            lines.append("".join("#" if b.all() else "+" if b.any() else "." for b in blocks))
        return lines

    def to_json(self) -> dict[str, Any]:
        fields = {"result": self.result, "type": spell_type(self.got), "summary": self.describe()}
        if self.is_of_shape:
            return fields
        return {**fields, "wrong": self.count, "worst": list(self.worst), "map": self.map()}


def pieces(*tensors: Tensor) -> Iterator[tuple[slice, list[Tensor]]]:
    """Yield matching flat pieces of tensors that broadcast to the first, each with its slice.

    The pieces of a contiguous tensor are views, so writing to them changes it.
    """
    shape = tensors[0].shape
    flat = [(t if t.shape == shape else np.broadcast_to(t, shape)).reshape(-1) for t in tensors]
    for start in range(0, tensors[0].size, _PIECE_ELEMENTS):
        piece = slice(start, start + _PIECE_ELEMENTS)
        yield piece, [each[piece] for each in flat]


def distance(one: Tensor, other: Tensor) -> Tensor:
    """Return the absolute difference of each element.

    It is zero where both are NaN or the same infinity, and infinite where only one is.
    """
    left, right = widened(np.asarray(one)), widened(np.asarray(other))
    with np.errstate(all="ignore"):
        gap = np.abs(left - right)
    if not is_inexact(one.dtype) and not is_inexact(other.dtype):
        return np.where(one == other, 0.0, np.maximum(gap, 1))  # a double cannot hold every i64
    if np.isfinite(gap).all():
        return np.asarray(gap)
    is_same = (left == right) | (np.isnan(left) & np.isnan(right))
    return np.where(is_same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def exceeding(got: Tensor, expected: Tensor, allowed: Tensor) -> Tensor:
    """Return the mask of the elements that are further apart than is `allowed`."""
    wrong = np.empty(got.shape, bool)
    for _, (found, ours, theirs, most) in pieces(wrong, got, expected, allowed):
        found[:] = distance(ours, theirs) > most
    return wrong


def differences(
    got: Sequence[Tensor], expected: Sequence[Tensor], allowed: Sequence[Tensor]
) -> list[Difference]:
    """Compare results pair by pair, and return a `Difference` for each that is wrong."""
    found = []
    for at, (ours, theirs, most) in enumerate(zip(got, expected, allowed, strict=True)):
        if ours.shape != theirs.shape:
            found.append(Difference(at, ours, theirs, np.ones(ours.shape, bool)))
        elif (wrong := exceeding(ours, theirs, most)).any():
            found.append(Difference(at, ours, theirs, wrong))
    return found


def are_equal(got: Sequence[Tensor], expected: Sequence[Tensor]) -> bool:
    return not differences(got, expected, [np.zeros(())] * len(got))


def has_nan(tensor: Tensor) -> bool:
    return is_inexact(tensor.dtype) and bool(np.isnan(tensor).any())

"""Compares results element by element, within an allowance for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from triage.numerics.tensors import Tensor, is_inexact, spell_number, spell_type, widened

_MAP_ROWS, _MAP_COLUMNS = 8, 48


@dataclass(frozen=True, eq=False)
class Difference:
    """The elements of one result that are `wrong`. With another shape, all are."""

    result: int
    got: Tensor
    expected: Tensor
    wrong: Tensor

    @property
    def count(self) -> int:
        return max(int(self.wrong.sum()), 1)

    @property
    def is_of_shape(self) -> bool:
        return self.got.shape != self.expected.shape

    @property
    def worst(self) -> tuple[int, ...]:
        errors = np.where(self.wrong, distance(self.got, self.expected), -1)
        return tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))

    def describe(self) -> str:
        if self.is_of_shape:
            return f"it is {spell_type(self.got)}, not {spell_type(self.expected)}"
        at = self.worst
        error = distance(self.got[at], self.expected[at])
        how_much = f", by up to {error:.3g}" if np.isfinite(error) else ""
        return (
            f"{self.count} of {self.got.size} elements differ{how_much}: at {list(at)}, "
            f"expected {spell_number(self.expected[at])} and got {spell_number(self.got[at])}"
        )

    def map(self) -> list[str]:
        """The last axis runs across. Each mark is a block: all wrong `#`, some `+`, none `.`."""
        if self.is_of_shape or self.wrong.size < 2:
            return []
        plane = self.wrong.squeeze()
        plane = plane.reshape(-1, plane.shape[-1])
        return [
            "".join(
                "#" if block.all() else "+" if block.any() else "."
                for block in np.array_split(band, min(plane.shape[1], _MAP_COLUMNS), axis=1)
            )
            for band in np.array_split(plane, min(len(plane), _MAP_ROWS))
        ]

    def to_json(self) -> dict[str, Any]:
        fields = {"result": self.result, "type": spell_type(self.got), "summary": self.describe()}
        if self.is_of_shape:
            return fields
        return {**fields, "wrong": self.count, "worst": list(self.worst), "map": self.map()}


def distance(one: Tensor, other: Tensor) -> Tensor:
    """Zero where both are NaN or the same infinity, and infinite where only one is."""
    left, right = widened(np.asarray(one)), widened(np.asarray(other))
    with np.errstate(all="ignore"):
        gap = np.abs(left - right)
    if not is_inexact(one.dtype) and not is_inexact(other.dtype):
        return np.where(one == other, 0.0, np.maximum(gap, 1))  # a double cannot hold every i64
    is_same = (left == right) | (np.isnan(left) & np.isnan(right))
    return np.where(is_same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def differences(
    got: Sequence[Tensor], expected: Sequence[Tensor], allowances: Sequence[Tensor | float]
) -> list[Difference]:
    found = []
    for at, (ours, theirs, allowed) in enumerate(zip(got, expected, allowances, strict=True)):
        if ours.shape != theirs.shape:
            found.append(Difference(at, ours, theirs, np.ones(ours.shape, bool)))
        elif (wrong := np.asarray(distance(ours, theirs) > allowed)).any():
            found.append(Difference(at, ours, theirs, wrong))
    return found


def are_equal(got: Sequence[Tensor], expected: Sequence[Tensor]) -> bool:
    return not differences(got, expected, [0.0] * len(got))


def has_nan(tensor: Tensor) -> bool:
    return is_inexact(tensor.dtype) and bool(np.isnan(widened(tensor)).any())

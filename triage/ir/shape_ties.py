"""Which axes must keep the same size, and which follow from others."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from triage.ir.model import Inapplicable, Op, Value
from triage.ir.structure import remove_operands
from triage.ir.types import Size, shaped

# As a new size: the axis goes away.
DROPPED = -1


class Axis(NamedTuple):
    value: Value
    number: int

    @property
    def size(self) -> Size:
        shape = shaped(self.value.type)
        assert shape is not None
        return shape.sizes[self.number]


def axes(value: Value) -> list[Axis]:
    shape = shaped(value.type)
    return [Axis(value, number) for number in range(len(shape.sizes))] if shape else []


@dataclass(frozen=True)
class Relation:
    """`whole` is the product of `parts` (a reshape), or with `weights`, a sum (a window, a pad)."""

    whole: Axis
    parts: tuple[Axis, ...]
    weights: tuple[int, ...] | None = None
    constant: int = 0

    def evaluate(self, sizes: Sequence[Size]) -> Size:
        known = [size for size in sizes if size is not None]
        if len(known) < len(sizes):
            return None
        if self.weights is None:
            return math.prod(known)
        return self.constant + sum(w * size for w, size in zip(self.weights, known, strict=True))


class ShapeChange:
    """A solved change, as the ops that must follow it see it."""

    def __init__(self, size_of: Callable[[Axis], Size]) -> None:
        self.size = size_of
        self.removed_operands: dict[Op, set[int]] = defaultdict(set)

    def drops(self, axis: Axis) -> bool:
        return self.size(axis) == DROPPED

    def sizes(self, value: Value) -> tuple[Size, ...]:
        return tuple(self.size(axis) for axis in axes(value) if not self.drops(axis))

    def renumber(self, among: Sequence[Axis], number: int) -> int:
        return number - sum(map(self.drops, among[:number]))


class Ties:
    """Axes of equal size form a class, which its first axis stands for."""

    def __init__(self, values: Iterable[Value]) -> None:
        self._order = {a: i for i, a in enumerate(a for value in values for a in axes(value))}
        self._parent: dict[Axis, Axis] = {}
        self._relations: list[Relation] = []
        self._fixed_size: list[Axis] = []
        self._fixed_rank: list[Axis] = []
        self._floors: list[tuple[Axis, int]] = []
        self._followers: list[Callable[[ShapeChange], None]] = []

    def equal(self, *tied: Axis) -> None:
        if len({axis.size for axis in tied}) > 1:  # static on one side and dynamic on the other
            self.freeze(tied)
            return
        roots = sorted({self._find(axis) for axis in tied}, key=lambda a: self._order.get(a, -1))
        self._parent.update(dict.fromkeys(roots[1:], roots[0]) if roots else {})

    def same_shape(self, *values: Value) -> None:
        shapes = [axes(value) for value in values if axes(value)]
        if len(set(map(len, shapes))) > 1:
            self.freeze(axis for shape in shapes for axis in shape)
            return
        for tied in zip(*shapes, strict=True):
            self.equal(*tied)

    def relate(self, relation: Relation) -> None:
        if relation.evaluate([part.size for part in relation.parts]) == relation.whole.size:
            self._relations.append(relation)
        else:
            self.freeze([relation.whole, *relation.parts])

    def keep_size(self, fixed: Iterable[Axis]) -> None:
        self._fixed_size += fixed

    def keep_rank(self, fixed: Iterable[Axis]) -> None:
        self._fixed_rank += fixed

    def freeze(self, fixed: Iterable[Axis]) -> None:
        fixed = list(fixed)
        self.keep_size(fixed)
        self.keep_rank(fixed)

    def freeze_shapes(self, *values: Value) -> None:
        self.freeze(axis for value in values for axis in axes(value))

    def keep_above_one(self, fixed: Iterable[Axis]) -> None:
        """The compiler folds an axis of size 1 away, so that would be as good as dropping it."""
        for axis in fixed:
            self.keep_rank([axis])
            if axis.size != 1:
                self.at_least(axis, 2)

    def at_least(self, axis: Axis, size: int) -> None:
        self._floors.append((axis, size))

    def on_change(self, follower: Callable[[ShapeChange], None]) -> None:
        """`follower` updates an op's attributes and operands, before the types change."""
        self._followers.append(follower)

    def resizable(self) -> list[Axis]:
        """One axis of each class whose size is free to choose."""
        bound = {self._find(a) for a in [*self._fixed_size, *(r.whole for r in self._relations)]}
        return [axis for axis in self._classes() if axis not in bound]

    def smallest_common_size(self) -> int:
        return max((floor for _, floor in self._floors), default=1)

    def droppable(self) -> list[Axis]:
        bound = set(map(self._find, self._fixed_rank))
        return [axis for axis in self._classes() if axis not in bound]

    def change(self, wanted: Mapping[Axis, int]) -> None:
        """Give these axes new sizes, or `DROPPED`, and bring all that is tied to them in step."""
        sizes = self._solve({self._find(axis): size for axis, size in wanted.items()})
        change = ShapeChange(lambda axis: sizes.get(self._find(axis), axis.size))
        for follower in self._followers:
            follower(change)
        for op, positions in change.removed_operands.items():
            remove_operands(op, positions)
        for value in {axis.value for axis in self._order}:
            if shape := shaped(value.type):
                value.type = str(shape.resized(change.sizes(value)))

    def _classes(self) -> list[Axis]:
        return [axis for axis in self._order if self._find(axis) == axis]

    def _find(self, axis: Axis) -> Axis:
        root = axis
        while root in self._parent:
            root = self._parent[root]
        if root != axis:
            self._parent[axis] = root
        return root

    def _solve(self, sizes: dict[Axis, int]) -> dict[Axis, int]:
        fixed = set(map(self._find, self._fixed_size))
        settled = -1
        while settled < len(sizes):
            settled = len(sizes)
            for relation in self._relations:
                self._propagate(relation, sizes, fixed)
        pinned = set(map(self._find, self._fixed_rank))
        for axis, size in sizes.items():
            forbidden = pinned if size == DROPPED else fixed
            if size != axis.size and (axis in forbidden or axis not in self._order):
                raise Inapplicable
        if any(0 < sizes.get(self._find(axis), floor) < floor for axis, floor in self._floors):
            raise Inapplicable
        return sizes

    def _propagate(self, relation: Relation, sizes: dict[Axis, int], fixed: set[Axis]) -> None:
        whole, *parts = members = [self._find(a) for a in (relation.whole, *relation.parts)]
        dropped = [sizes.get(axis) == DROPPED for axis in members]
        if dropped[0] or all(dropped[1:]) or (any(dropped) and relation.weights):
            if any(sizes.setdefault(axis, DROPPED) != DROPPED for axis in members):
                raise Inapplicable
            return

        def evaluate(trying: Mapping[Axis, int]) -> Size:
            found = (trying.get(part, sizes.get(part, part.size)) for part in parts)
            return relation.evaluate([1 if size == DROPPED else size for size in found])

        result = evaluate({})
        if result == sizes.get(whole, whole.size):
            return
        if whole not in sizes and result is not None and result > 0:
            sizes[whole] = result
            return
        # Solve for one free part, with the others as they are or else at 1.
        free = [part for part in parts if part not in sizes and part not in fixed]
        for others in ({}, dict.fromkeys(free, 1)):
            for part in free:
                at_one, at_two = evaluate({**others, part: 1}), evaluate({**others, part: 2})
                if whole in sizes and at_one is not None and at_two is not None:
                    size = 1 + (sizes[whole] - at_one) // max(at_two - at_one, 1)
                    if size > 0 and evaluate({**others, part: size}) == sizes[whole]:
                        sizes.update({**others, part: size})
                        return
        raise Inapplicable

"""Changes the size of an axis, or drops it, together with everything that depends on it.

Two axes are *tied* if an op requires their sizes to agree, as a matmul does for the columns of its
left side and the rows of its right side. Each op's shape rule (see `dialects/`) records its ties in
a `Ties` object, which then solves a change in four steps:

- Axes of equal size are merged into classes, by union-find. A class changes as one.
- Other dependencies are `Relation`s between classes. New sizes are propagated through them until
  nothing more changes. A class gets its new size once, so there is no backtracking.
- The solution is checked against the axes whose size or presence is fixed, and against lower
  bounds. Any conflict raises `Inapplicable`, before the IR is touched.
- The callbacks that the rules registered update attributes and operands, and the types are
  rewritten.
"""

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
    """One dimension of a shaped value."""

    value: Value
    number: int

    @property
    def size(self) -> Size:
        shape = shaped(self.value.type)
        assert shape is not None
        return shape.sizes[self.number]


def axes(value: Value) -> list[Axis]:
    """Return the value's axes. A scalar or a value of unknown rank has none."""
    shape = shaped(value.type)
    return [Axis(value, number) for number in range(len(shape.sizes))] if shape else []


@dataclass(frozen=True)
class Relation:
    """Says how the size of `whole` follows from those of `parts`.

    Without `weights` it is their product, as in a reshape. With them it is their weighted sum plus
    `constant`, as in a pad, a concatenation or a strided window.
    """

    whole: Axis
    parts: tuple[Axis, ...]
    weights: tuple[int, ...] | None = None
    constant: int = 0

    def evaluate(self, sizes: Sequence[Size]) -> Size:
        """Return the size of `whole` for these sizes of the parts."""
        known = [size for size in sizes if size is not None]
        if len(known) < len(sizes):
            return None
        if self.weights is None:
            return math.prod(known)
        return self.constant + sum(w * size for w, size in zip(self.weights, known, strict=True))


class ShapeChange:
    """A solved change, as the `on_change` callbacks see it.

    `size` gives an axis's new size. A callback adds operand positions to `removed_operands`, and
    they are removed after all callbacks have run, so that positions stay valid until then.
    """

    def __init__(self, size_of: Callable[[Axis], Size]) -> None:
        self.size = size_of
        self.removed_operands: dict[Op, set[int]] = defaultdict(set)

    def drops(self, axis: Axis) -> bool:
        return self.size(axis) == DROPPED

    def sizes(self, value: Value) -> tuple[Size, ...]:
        """Return the value's new shape."""
        return tuple(self.size(axis) for axis in axes(value) if not self.drops(axis))

    def renumber(self, among: Sequence[Axis], number: int) -> int:
        """Return the position that axis `number` has once the dropped axes are gone."""
        return number - sum(map(self.drops, among[:number]))


class Ties:
    """The constraints on the shapes of some values. The first axis of a class stands for it."""

    def __init__(self, values: Iterable[Value]) -> None:
        self._order = {a: i for i, a in enumerate(a for value in values for a in axes(value))}
        self._parent: dict[Axis, Axis] = {}
        self._relations: list[Relation] = []
        self._fixed_size: list[Axis] = []
        self._fixed_rank: list[Axis] = []
        self._lower_bounds: list[tuple[Axis, int]] = []
        self._callbacks: list[Callable[[ShapeChange], None]] = []

    def equal(self, *tied: Axis) -> None:
        """Require these axes to have one size."""
        if len({axis.size for axis in tied}) > 1:  # static on one side and dynamic on the other
            self.freeze(tied)
            return
        roots = sorted({self._find(axis) for axis in tied}, key=lambda a: self._order.get(a, -1))
        for root in roots[1:]:
            self._parent[root] = roots[0]

    def same_shape(self, *values: Value) -> None:
        """Require these values to have one shape. Scalars among them are ignored."""
        shapes = [axes(value) for value in values if axes(value)]
        if len(set(map(len, shapes))) > 1:
            self.freeze(axis for shape in shapes for axis in shape)
            return
        for tied in zip(*shapes, strict=True):
            self.equal(*tied)

    def relate(self, relation: Relation) -> None:
        """Require a relation. If it does not hold for today's sizes, freeze its axes instead."""
        if relation.evaluate([part.size for part in relation.parts]) == relation.whole.size:
            self._relations.append(relation)
        else:
            self.freeze([relation.whole, *relation.parts])

    def keep_size(self, fixed: Iterable[Axis]) -> None:
        """Forbid resizing these axes. They may still be dropped."""
        self._fixed_size += fixed

    def keep_rank(self, fixed: Iterable[Axis]) -> None:
        """Forbid dropping these axes. They may still be resized."""
        self._fixed_rank += fixed

    def freeze(self, fixed: Iterable[Axis]) -> None:
        """Forbid both resizing and dropping these axes."""
        fixed = list(fixed)
        self.keep_size(fixed)
        self.keep_rank(fixed)

    def freeze_shapes(self, *values: Value) -> None:
        self.freeze(axis for value in values for axis in axes(value))

    def keep_above_one(self, fixed: Iterable[Axis]) -> None:
        """Forbid dropping these axes, or shrinking them to 1, which the compiler folds away."""
        for axis in fixed:
            self.keep_rank([axis])
            if axis.size != 1:
                self.at_least(axis, 2)

    def at_least(self, axis: Axis, size: int) -> None:
        self._lower_bounds.append((axis, size))

    def on_change(self, callback: Callable[[ShapeChange], None]) -> None:
        """Register a callback that updates an op. It runs before the types change."""
        self._callbacks.append(callback)

    def resizable(self) -> list[Axis]:
        """Return one axis of each class whose size is free to choose."""
        bound = {self._find(a) for a in [*self._fixed_size, *(r.whole for r in self._relations)]}
        return [axis for axis in self._classes() if axis not in bound]

    def smallest_common_size(self) -> int:
        """Return the smallest size that satisfies every lower bound."""
        return max((bound for _, bound in self._lower_bounds), default=1)

    def droppable(self) -> list[Axis]:
        """Return one axis of each class that may be dropped."""
        bound = set(map(self._find, self._fixed_rank))
        return [axis for axis in self._classes() if axis not in bound]

    def change(self, new_sizes: Mapping[Axis, int]) -> None:
        """Give these axes new sizes, or `DROPPED`, and bring all that is tied to them in step."""
        sizes = self._solve({self._find(axis): size for axis, size in new_sizes.items()})
        change = ShapeChange(lambda axis: sizes.get(self._find(axis), axis.size))
        for callback in self._callbacks:
            callback(change)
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
        """Extend `sizes`, which maps classes to new sizes, until every relation holds."""
        fixed_size = set(map(self._find, self._fixed_size))
        fixed_rank = set(map(self._find, self._fixed_rank))
        solved_before = -1
        while solved_before < len(sizes):
            solved_before = len(sizes)
            for relation in self._relations:
                self._propagate(relation, sizes, fixed_size)
        for axis, size in sizes.items():
            forbidden = fixed_rank if size == DROPPED else fixed_size
            is_outside = axis not in self._order  # its type would not be rewritten
            if size != axis.size and (axis in forbidden or is_outside):
                raise Inapplicable
        for axis, bound in self._lower_bounds:
            if 0 < sizes.get(self._find(axis), bound) < bound:
                raise Inapplicable
        return sizes

    def _propagate(self, relation: Relation, sizes: dict[Axis, int], fixed: set[Axis]) -> None:
        """Add to `sizes` what one relation implies, or raise `Inapplicable`."""
        whole, *parts = members = [self._find(a) for a in (relation.whole, *relation.parts)]
        dropped = [sizes.get(axis) == DROPPED for axis in members]
        # A product can lose some of its factors. Otherwise a relation's axes all go, or none.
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
        # The whole is given, so solve for one free part, with the others as they are or else at 1.
        # A relation is linear in each part, so its values at 1 and 2 give the slope.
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

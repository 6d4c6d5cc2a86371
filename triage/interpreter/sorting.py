"""The ops of `iree_linalg_ext` that order elements by a comparator of their own."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from triage.dialects.undefined import Hazard
from triage.interpreter.linalg_ext import require_known_attributes
from triage.interpreter.loop_nest import fold
from triage.interpreter.machine import Machine, defines
from triage.interpreter.values import CannotEvaluate, wide, wrapped
from triage.ir.model import Op
from triage.ir.structure import numbers
from triage.numerics.tensors import Tensor


def _order(machine: Machine, op: Op, keys: Sequence[Tensor]) -> Tensor:
    """Return the positions along the last axis, sorted by the op's comparator.

    The comparator is a region, so numpy's own sort cannot use it. A sorting network can, as each of
    its rounds compares whole arrays at once. Ties keep their order. Where the program leaves that
    order open, the other variants rotate each run of ties.
    """

    def compared(left: Tensor, right: Tensor, counted: int = len(keys)) -> tuple[Tensor, Tensor]:
        """Whether the elements at `left` come first, and whether the two are tied.

        Only the first `counted` keys tell them apart.
        """
        sides = [(left, right if number < counted else left) for number in range(len(keys))]
        pairs = [
            [np.take_along_axis(key, at, -1) for at in both]
            for key, both in zip(keys, sides, strict=True)
        ]
        (forwards,) = machine.run(op.body, [side for pair in pairs for side in pair])
        (backwards,) = machine.run(op.body, [side for pair in pairs for side in pair[::-1]])
        return forwards, np.broadcast_to(forwards == backwards, left.shape)

    length = keys[0].shape[-1]
    order = np.broadcast_to(np.arange(length), keys[0].shape).copy()
    for lower, upper in _bitonic_network(length):
        left, right = order[..., lower], order[..., upper]
        comes_first, is_tied = compared(left, right)
        stays = np.where(is_tied, left < right, comes_first)
        order[..., lower], order[..., upper] = (
            np.where(stays, left, right),
            np.where(stays, right, left),
        )
        machine.count_work(6 * order.size)
    for hazard, counted in ((Hazard.SORT_ORDER, len(keys)), (Hazard.TIE_BREAK, 1)):
        is_tied = compared(order[..., :-1], order[..., 1:], counted)[1]
        if machine.note_hazard(op, hazard, is_tied):
            return (
                np.take_along_axis(order, _rotated_ties(is_tied), -1) if machine.variant else order
            )
    return order


def _bitonic_network(length: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the rounds of a bitonic sort, each as the lower and upper positions of its pairs."""
    positions = np.arange(length)
    for stage in range((length - 1).bit_length() if length else 0):
        for pattern in ((2 << stage) - 1, *(1 << bit for bit in reversed(range(stage)))):
            partners = positions ^ pattern
            is_lower = (positions < partners) & (partners < length)
            yield positions[is_lower], partners[is_lower]


def _rotated_ties(is_tied: Tensor) -> Tensor:
    """Return a permutation that moves every element of a run of ties by one."""
    edge = np.zeros((*is_tied.shape[:-1], 1), bool)
    positions = np.arange(is_tied.shape[-1] + 1)
    follows_tie = np.concatenate([edge, is_tied], axis=-1)
    run_starts = np.maximum.accumulate(np.where(follows_tie, 0, positions), axis=-1)
    return np.where(np.concatenate([is_tied, edge], axis=-1), positions + 1, run_starts)


def _along_last(op: Op) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]:
    """Return two functions, which move the op's axis to the end and back."""
    (axis,) = numbers(op, "dimension")
    return lambda t: np.moveaxis(wide(t), axis, -1), lambda t: np.moveaxis(t, -1, axis)


@defines("iree_linalg_ext.sort")
def _sort(machine: Machine, op: Op, *operands: Tensor) -> list[Tensor]:
    require_known_attributes(op, "dimension", "is_stable")
    there, back = _along_last(op)
    keys = [there(operand) for operand in operands[: len(op.results)]]
    order = _order(machine, op, keys)
    return [back(np.take_along_axis(key, order, -1)) for key in keys]


@defines("iree_linalg_ext.topk", "iree_linalg_ext.topk_v2")
def _top(machine: Machine, op: Op, *operands: Tensor) -> list[Tensor]:
    require_known_attributes(op, "dimension", "is_sorted")
    if op.name.endswith("v2") and op.get("is_sorted") is None:
        raise CannotEvaluate(f"{op.name} in no particular order")
    there, back = _along_last(op)
    values, *given = map(there, operands[: -len(op.results)])
    starts = list(map(there, operands[-len(op.results) :]))
    positions = np.broadcast_to(np.arange(values.shape[-1]), values.shape)
    columns = [values, given[0] if given else positions][: len(op.results)]
    if op.name.endswith("topk"):  # which starts from what its outputs hold
        columns = [np.concatenate(pair, axis=-1) for pair in zip(starts, columns, strict=True)]
    order = _order(machine, op, columns[:1])[..., : starts[0].shape[-1]]
    chosen, *indices = (back(np.take_along_axis(column, order, -1)) for column in columns)
    return [chosen, *(wrapped(each, op.results[1].type) for each in indices)]


@defines("iree_linalg_ext.arg_compare")
def _arg_compare(machine: Machine, op: Op, *operands: Tensor) -> list[Tensor]:
    require_known_attributes(op, "dimension")
    there, _ = _along_last(op)
    has_indices = (numbers(op, "operandSegmentSizes") or [1, 0])[1:-1][:1] == [1]
    values, best, index, *base = operands[0], *operands[1 + has_indices :]
    values = there(values)
    positions = there(operands[1]) if has_indices else np.arange(values.shape[-1]) + sum(base)
    positions = wrapped(positions, op.results[1].type)

    def step(window: slice, carried: list[Tensor]) -> list[Tensor]:
        (is_better,) = machine.run(op.body, [values[..., window], carried[0]])
        candidates = (values[..., window], positions[..., window])
        return [np.where(is_better, new, old) for new, old in zip(candidates, carried, strict=True)]

    start = [wide(best)[..., None], index[..., None]]
    return [each[..., 0] for each in fold(step, start, values.ndim - 1, values.shape[-1])]

"""The ops of `iree_linalg_ext` that scatter, gather, scan and transform."""

import math
from collections.abc import Sequence

import numpy as np

from triage.dialects.undefined import Hazard
from triage.interpreter.machine import Machine, defines
from triage.interpreter.reductions import COMBINING
from triage.interpreter.tensor_ops import grid
from triage.interpreter.values import CannotEvaluate, wide
from triage.ir.model import Op
from triage.ir.structure import numbers
from triage.numerics.summation import running_sums
from triage.numerics.tensors import Tensor


def require_known_attributes(op: Op, *known: str) -> None:
    """Refuse an op with an unknown attribute, which in a newer release may change its result."""
    for name, _ in op.entries():
        if name not in (*known, "operandSegmentSizes", "lowering_config") and "." not in name:
            raise CannotEvaluate(f"{op.name} with the attribute {name}")


def _places(
    op: Op, slices: Sequence[int], indices: Tensor, whole: Sequence[int]
) -> tuple[Tensor, Tensor, int]:
    """Return the flat index, in a tensor of the shape `whole`, of each element of the `slices`.

    Also return the mask of the elements that lie outside it, and the number of batch axes.
    """
    axes = numbers(op, "dimension_map")
    batch_rank = len(slices) - (len(whole) - len(axes))
    if batch_rank > indices.ndim or (batch_rank == indices.ndim and len(axes) > 1):
        batch_rank = indices.ndim - 1  # the slices keep axes that the indices choose along too
    columns = indices.reshape(
        *indices.shape[:batch_rank], *[1] * (len(slices) - batch_rank), len(axes)
    )
    inside = grid(slices)[batch_rank:]
    positions = [np.zeros((), np.int64)] * (len(whole) - len(inside)) + inside
    for column, axis in enumerate(axes):
        positions[axis] = positions[axis] + columns[..., column]
    flat, is_outside = np.zeros(slices, np.int64), np.zeros(slices, bool)
    for position, size in zip(positions, whole, strict=True):
        flat = flat * size + np.clip(position, 0, size - 1)
        is_outside |= (position < 0) | (position >= size)
    return np.asarray(flat), is_outside, batch_rank


def _is_enabled(masks: Sequence[Tensor], shape: Sequence[int], batch_rank: int) -> Tensor:
    mask = masks[0] != 0 if masks else np.asarray(True)
    return np.broadcast_to(mask.reshape(mask.shape + (1,) * (len(shape) - mask.ndim)), shape)


@defines("iree_linalg_ext.gather")
def _gather(machine: Machine, op: Op, source: Tensor, indices: Tensor, *rest: Tensor) -> Tensor:
    require_known_attributes(op, "dimension_map")
    *masks, start = rest
    places, is_outside, batch_rank = _places(op, start.shape, indices, source.shape)
    gathered = machine.undefined_where(
        op, Hazard.INDEX, is_outside, wide(np.asarray(source.take(places)))
    )
    return np.where(_is_enabled(masks, start.shape, batch_rank), gathered, wide(start))


@defines("iree_linalg_ext.scatter")
def _scatter(machine: Machine, op: Op, updates: Tensor, indices: Tensor, *rest: Tensor) -> Tensor:
    """Apply the updates in rounds, in each of which no two go to the same place.

    Variants and samples rotate the order of the writes to one place, to show whether it matters. A
    write out of range is skipped, as in a front end such as StableHLO that defines it.
    """
    require_known_attributes(op, "dimension_map", "unique_indices")
    *masks, start = rest
    places, is_outside, batch_rank = _places(op, updates.shape, indices, start.shape)
    is_enabled = _is_enabled(masks, updates.shape, batch_rank)
    is_written = is_enabled & ~is_outside
    places, updates = places[is_written], wide(updates)[is_written]
    earlier = _earlier_writes(places)
    commutes = len(op.body.ops) == 2 and op.body.ops[0].name in COMBINING
    is_open = not commutes and machine.note_hazard(op, Hazard.WRITE_ORDER, earlier > 0)
    if (is_open and machine.variant) or (commutes and machine.rounding.is_sample):
        counts = np.bincount(places)[places] if places.size else 1
        earlier = (
            earlier + (machine.variant or machine.rounding.random.integers(1 << 16))
        ) % counts
    result, order = np.array(wide(start)).reshape(-1), np.argsort(earlier, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(earlier[order])) + 1):
        result[places[group]] = machine.run(op.body, [updates[group], result[places[group]]])[0]
    machine.count_work(8 * places.size)
    # A stray write may land anywhere.
    has_strayed = np.asarray((is_outside & is_enabled).any())
    return machine.undefined_where(op, Hazard.INDEX, has_strayed, result).reshape(start.shape)


def _earlier_writes(places: Tensor) -> Tensor:
    """Count, for each write, the earlier ones that go to the same place."""
    order = np.argsort(places, kind="stable")
    earlier = np.empty_like(order)
    earlier[order] = np.arange(places.size) - np.searchsorted(places[order], places[order])
    return earlier


@defines("iree_linalg_ext.scan")
def _scan(machine: Machine, op: Op, terms: Tensor, output: Tensor, start: Tensor) -> list[Tensor]:
    require_known_attributes(op, "dimension", "inclusive")
    (axis,), body = numbers(op, "dimension"), op.body.ops
    terms = np.moveaxis(wide(terms), axis, -1)
    if op.get("inclusive") != "true":
        terms = np.concatenate([wide(start)[..., None], terms], axis=-1)[..., :-1]
    if len(body) == 2 and body[0].name == "arith.addf":
        totals = running_sums(terms, machine.format_of(op.results[0].type), machine.rounding, op)
    else:
        totals = np.array(terms)
        for at in range(1, terms.shape[-1]):
            totals[..., at] = machine.run(op.body, [totals[..., at - 1], terms[..., at]])[0]
    machine.count_work(totals.size)
    return [np.moveaxis(totals, -1, axis), totals[..., -1] if totals.shape[-1] > 1 else start]


@defines("iree_linalg_ext.fft")
def _fft(machine: Machine, op: Op, stage: Tensor, *operands: Tensor) -> list[Tensor]:
    """Evaluate one stage of butterflies."""
    require_known_attributes(op)
    *coefficients, real, imaginary = map(wide, operands)
    half = 1 << (int(stage) - 1)
    twiddles = np.exp(-1j * math.pi * np.arange(half) / half)
    if coefficients:
        twiddles = coefficients[0] + 1j * coefficients[1]
    pairs = (real + 1j * imaginary).reshape(-1, 2, half)
    turned = pairs[:, 1] * twiddles
    result = np.stack([pairs[:, 0] + turned, pairs[:, 0] - turned], axis=1).reshape(real.shape)
    machine.count_work(8 * result.size)
    if not machine.rounding.is_sample:
        return [result.real, result.imag]
    sizes = np.broadcast_to(np.abs(pairs).sum(axis=1, keepdims=True), pairs.shape)
    error = machine.format_of(op.results[0].type).unit * sizes.reshape(real.shape)
    # The noise goes by value, and many parts are exactly zero, so it is drawn from the error too.
    parts = {"real": result.real, "imaginary": result.imag}
    return [
        part + error * machine.rounding.noise(part + error, (op, name), 1)
        for name, part in parts.items()
    ]


@defines("iree_linalg_ext.map_store", "iree_linalg_ext.map_scatter")
def _map_store(machine: Machine, op: Op, source: Tensor, start: Tensor) -> Tensor:
    yielded = machine.run(op.body, grid(source.shape))
    *positions, is_written = (np.broadcast_to(each, source.shape) for each in yielded)
    result = np.array(wide(start))
    result[tuple(position[is_written] for position in positions)] = wide(source)[is_written]
    return result


@defines("iree_linalg_ext.map_load", "iree_linalg_ext.map_gather")
def _map_load(machine: Machine, op: Op, source: Tensor, start: Tensor) -> Tensor:
    *positions, padding = machine.run(op.body, grid(start.shape))
    pairs = list(zip(positions, source.shape, strict=True))
    loaded = wide(source[tuple(np.clip(position, 0, size - 1) for position, size in pairs)])
    for position, size in pairs:
        loaded = np.where((position >= 0) & (position < size), loaded, wide(padding))
    return np.broadcast_to(loaded, start.shape)

"""Inputs for the candidates of a reduction, cut from the values that were recorded."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from triage.compiler.program import Program
from triage.numerics.comparison import Difference
from triage.numerics.tensors import Tensor, ValueType, converted
from triage.symptoms.running.generated_inputs import (
    BOTH_SIGNS,
    DYNAMIC_SIZE,
    POSITIVE,
    generate,
    integer_limits,
)

Shape = tuple[int, ...]


def candidate_inputs(
    program: Program, recorded: Sequence[Tensor | None], wrong: Difference | None
) -> Iterator[tuple[Tensor, ...]]:
    """Endless choices of inputs, since a fault may need particular elements.

    A smaller argument takes a window on its recording: at the element that was most `wrong`, then
    at others that were, or anywhere. One with no recording is generated.
    """
    limits = integer_limits(program)
    for number in itertools.count():
        random = np.random.default_rng(number)
        anchor = _anchor(wrong, number, random)
        inputs, numbers = [], POSITIVE if number % 2 else BOTH_SIGNS
        for at, (value_type, tensor) in enumerate(zip(program.arguments, recorded, strict=True)):
            if (
                tensor is None
                or not tensor.size
                or value_type.sizes is None
                or value_type.dtype is None
            ):
                inputs.append(
                    generate(value_type, at + 99 * number, DYNAMIC_SIZE, limits[at], numbers)
                )
                continue
            fitted = converted(_window(tensor, value_type, anchor, random), value_type.dtype)
            may_be_indices = value_type.dtype.kind in "iu" and number % 2 == 1
            inputs.append(
                converted(fitted % limits[at], value_type.dtype) if may_be_indices else fitted
            )
        yield tuple(inputs)


def window_at(tensor: Tensor, shape: Shape, starts: Sequence[int]) -> Tensor:
    """It wraps around at the ends."""
    for axis, (size, start) in enumerate(zip(shape, starts, strict=True)):
        if size != tensor.shape[axis]:
            tensor = tensor.take(range(start, start + size), axis, mode="wrap")
    return tensor


def _anchor(wrong: Difference | None, number: int, random: np.random.Generator) -> Shape | None:
    if wrong is None or wrong.is_of_shape or number % 4 == 3:
        return None
    if number == 0:
        return wrong.worst
    chosen = random.choice(np.flatnonzero(wrong.wrong))
    return tuple(map(int, np.unravel_index(chosen, wrong.wrong.shape)))


def _window(
    tensor: Tensor, value_type: ValueType, anchor: Shape | None, random: np.random.Generator
) -> Tensor:
    sizes = value_type.sizes or ()
    if len(sizes) > tensor.ndim:
        tensor = tensor.reshape((1,) * (len(sizes) - tensor.ndim) + tensor.shape)
    # Nothing says which axes were dropped, so any that leave room will do.
    choices = list(itertools.combinations(range(tensor.ndim), len(sizes)))
    roomy = [
        kept
        for kept in choices
        if all(tensor.shape[axis] >= (size or 1) for axis, size in zip(kept, sizes, strict=True))
    ]
    kept = (roomy or choices)[random.integers(len(roomy or choices))]
    shape = [1] * tensor.ndim
    for axis, size in zip(kept, sizes, strict=True):
        shape[axis] = tensor.shape[axis] if size is None else size
    starts = [int(random.integers(size)) for size in tensor.shape]
    for back in range(1, min(len(anchor or ()), tensor.ndim) + 1):  # aligned as in broadcasting
        starts[-back] = (anchor or ())[-back]
    return window_at(tensor, tuple(shape), starts).reshape([shape[axis] for axis in kept])

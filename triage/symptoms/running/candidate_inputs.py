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
    """Yield sets of inputs without end, since a fault may need particular elements.

    An argument that has become smaller gets a window on its `recorded` tensor. The first windows
    start at the element that was most `wrong`, and later ones at other wrong elements or anywhere.
    An argument with no recording is generated. Every second set is the safe kind: its generated
    floats are positive, and its integers are small enough to be indices.
    """
    limits = integer_limits(program)
    for attempt in itertools.count():
        random = np.random.default_rng(attempt)
        anchor = _anchor(wrong, attempt, random)
        is_safe = attempt % 2 == 1
        inputs = []
        for at, (type, tensor) in enumerate(zip(program.arguments, recorded, strict=True)):
            if tensor is None or not tensor.size or type.sizes is None or type.dtype is None:
                seed = at + 99 * attempt  # another for each argument and attempt
                numbers = POSITIVE if is_safe else BOTH_SIGNS
                inputs.append(generate(type, seed, DYNAMIC_SIZE, limits[at], numbers))
                continue
            fitted = converted(_window(tensor, type, anchor, random), type.dtype)
            if is_safe and type.dtype.kind in "iu":
                fitted = converted(fitted % limits[at], type.dtype)
            inputs.append(fitted)
        yield tuple(inputs)


def window_at(tensor: Tensor, shape: Shape, starts: Sequence[int]) -> Tensor:
    """Cut a window of `shape` from the tensor. It wraps around at the end of an axis."""
    for axis, (size, start) in enumerate(zip(shape, starts, strict=True)):
        if size != tensor.shape[axis]:
            tensor = tensor.take(range(start, start + size), axis, mode="wrap")
    return tensor


def _anchor(wrong: Difference | None, attempt: int, random: np.random.Generator) -> Shape | None:
    """Choose the index at which windows start. Every fourth attempt gets `None`: anywhere."""
    if wrong is None or wrong.is_of_shape or attempt % 4 == 3:
        return None
    if attempt == 0:
        return wrong.worst
    chosen = random.choice(np.flatnonzero(wrong.wrong))
    return tuple(map(int, np.unravel_index(chosen, wrong.wrong.shape)))


def _window(
    tensor: Tensor, value_type: ValueType, anchor: Shape | None, random: np.random.Generator
) -> Tensor:
    """Cut a tensor of this type out of a recording, which may have another rank."""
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
    if anchor:  # its axes are aligned from the last, as in broadcasting
        for back in range(1, min(len(anchor), tensor.ndim) + 1):
            starts[-back] = anchor[-back]
    return window_at(tensor, tuple(shape), starts).reshape([shape[axis] for axis in kept])

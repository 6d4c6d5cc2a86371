"""Fits inputs to a function: the user's, recorded ones, or ones that are made up."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from triage.compiler.program import Program
from triage.dialects.indexing import lookups
from triage.errors import TriageError
from triage.ir.model import Module
from triage.numerics import tensors
from triage.numerics.comparison import Difference
from triage.numerics.tensors import DType, Tensor, ValueType, converted

# Every `?` gets the same size, which suits ops that need two to be equal. The later ones are for
# programs that the first does not suit: those with windows, and those that broadcast.
DYNAMIC_SIZE = 4
_DYNAMIC_SIZES = (DYNAMIC_SIZE, 32, 1)
_LARGEST_INTEGER = 100
_MOST_ELEMENTS = 1 << 28
Shape = tuple[int, ...]


class UnfitData(TriageError):
    """Inputs or expected outputs do not fit the function."""


def fit_inputs(program: Program, given: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """In the function's own element types."""
    _require_count(program, "--input", len(given), program.arguments, "takes")
    may_be_narrower = {"float64": "float32"}  # the compiler demotes these
    if program.case.flags.value("iree-input-demote-i64-to-i32") in ("", "true", "1"):
        may_be_narrower["int64"] = "int32"
    fitted = []
    for at, (slot, tensor) in enumerate(zip(program.arguments, given, strict=True)):
        tensor = _reinterpreted(tensor, slot.dtype)
        dtype = tensor.dtype if slot.dtype is None else slot.dtype
        is_number = slot.is_scalar and (tensors.is_inexact(dtype) or tensor.dtype.kind in "iub")
        is_alike = tensor.dtype.name in (dtype.name, may_be_narrower.get(dtype.name))
        _require_fit(f"input {at}", tensor, slot, is_number or is_alike)
        fitted.append(tensors.converted(tensor, dtype))
    return tuple(fitted)


def fit_expected(program: Program, given: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
    """They may have been computed in a wider type than the results have."""
    _require_count(program, "--expected-output", len(given), program.results, "returns")
    fitted: list[Tensor | None] = []
    for at, (slot, tensor) in enumerate(zip(program.results, given, strict=True)):
        if tensor is not None:
            tensor = _reinterpreted(tensor, slot.dtype)
            dtype = tensor.dtype if slot.dtype is None else slot.dtype
            loses_nothing = tensors.is_inexact(dtype) or tensor.dtype.kind not in "fc"
            _require_fit(f"expected output {at}", tensor, slot, loses_nothing)
            tensor = tensors.converted(tensor, dtype)
        fitted.append(tensor)
    return tuple(fitted)


def made_up_inputs(program: Program) -> Iterator[list[tuple[Tensor, ...]]]:
    """For each choice of dynamic sizes, a set with both signs, and one for logs and roots."""
    slots, bound = program.arguments, index_bound(program.module)
    is_dynamic = any(None in (slot.sizes or ()) for slot in slots)
    for size in _DYNAMIC_SIZES if is_dynamic else _DYNAMIC_SIZES[:1]:
        yield [
            tuple(make_up(slot, at, size, bound, positive) for at, slot in enumerate(slots))
            for positive in ((False, True) if slots else (False,))
        ]


def make_up(slot: ValueType, seed: int, dynamic_size: int, bound: int, positive: bool) -> Tensor:
    """Integers are below `bound` and repeat as little as they can, so they serve as indices."""
    if slot.sizes is None or slot.dtype is None:
        raise UnfitData(f"cannot make up an input of type {slot.type}", "give each with --input")
    shape = tuple(dynamic_size if size is None else size for size in slot.sizes)
    if math.prod(shape) > _MOST_ELEMENTS:
        raise UnfitData(f"{slot.type} is too large to make up", "give each input with --input")
    random = np.random.default_rng([seed, positive])
    if slot.dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if not tensors.is_inexact(slot.dtype):
        bound = min(
            bound, dynamic_size if slot.type == "index" else 8 if slot.dtype.kind == "V" else bound
        )
        choices = random.permutation(np.arange(positive and bound > 1, bound))
        return tensors.converted(np.resize(choices, shape), slot.dtype)
    parts = random.uniform(0.1 if positive else -2, 0.9 if positive else 2, (2, *shape))
    return tensors.converted(
        parts[0] + 1j * parts[1] if slot.dtype.kind == "c" else parts[0], slot.dtype
    )


def index_bound(module: Module) -> int:
    """The size of the shortest axis that anything looks up in."""
    sizes: list[int | None] = [_LARGEST_INTEGER]
    for op in module.walk():
        for lookup in lookups(op):
            sizes += list(ValueType.of(lookup.table.type).sizes or ())[lookup.axis :][:1]
        if op.name == "tensor.extract":
            pairs = zip(
                op.operands[1:], ValueType.of(op.operands[0].type).sizes or (), strict=False
            )
            sizes += [n for v, n in pairs if not v.producer or "cast" in v.producer.name]
    return max(min(DYNAMIC_SIZE if size is None else size for size in sizes), 1)


def _reinterpreted(tensor: Tensor, dtype: DType | None) -> Tensor:
    """The runtime ignores signs, and an `.npy` file keeps only the width of a type such as bf16."""
    if dtype is None or dtype.itemsize != tensor.dtype.itemsize:
        return tensor
    is_opaque = not tensors.is_supported(tensor.dtype) and not tensors.is_native(dtype)
    return (
        tensor.view(dtype) if is_opaque or {tensor.dtype.kind, dtype.kind} == {"i", "u"} else tensor
    )


def _require_count(
    program: Program, option: str, count: int, slots: list[ValueType], verb: str
) -> None:
    if count != len(slots):
        types = ", ".join(slot.type for slot in slots[:8]) + (", …" if len(slots) > 8 else "")
        raise UnfitData(
            f"{program.name} {verb} {len(slots)} value{'s' * (len(slots) != 1)}, not {count}",
            f"give one {option} for each of: {types}" if slots else f"leave out {option}",
        )


def _require_fit(name: str, tensor: Tensor, slot: ValueType, is_right_type: bool) -> None:
    is_known = tensors.is_supported(tensor.dtype)
    if not (is_known and is_right_type and slot.has_room_for(tensor.shape)):
        found = tensors.spell_type(tensor) if is_known else f"an array of {tensor.dtype}"
        raise UnfitData(
            f"{name} is {found}, which does not fit {slot.type}",
            "give values of the function's shapes and element types, in its order",
        )


def fits(program: Program, inputs: Sequence[Tensor | None]) -> bool:
    """Whether its arguments take these as they are."""
    return len(inputs) == len(program.arguments) and all(
        tensor is not None and slot.has_room_for(tensor.shape) and slot.dtype == tensor.dtype
        for slot, tensor in zip(program.arguments, inputs, strict=True)
    )


def feeds(
    program: Program, recorded: Sequence[Tensor | None], wrong: Difference | None
) -> Iterator[tuple[Tensor, ...]]:
    """Endless choices of inputs, since a fault may need particular elements.

    A smaller argument takes a window on its recording: at the element that was most `wrong`, then
    at others that were, or anywhere. One with no recording is made up.
    """
    bound = index_bound(program.module)
    for number in itertools.count():
        random = np.random.default_rng(number)
        anchor = _anchor(wrong, number, random)
        inputs = []
        for at, (slot, tensor) in enumerate(zip(program.arguments, recorded, strict=True)):
            if tensor is None or not tensor.size or slot.sizes is None or slot.dtype is None:
                inputs.append(make_up(slot, at + 99 * number, DYNAMIC_SIZE, bound, number % 2 == 1))
                continue
            fitted = converted(_window(tensor, slot, anchor, random), slot.dtype)
            may_be_indices = slot.dtype.kind in "iu" and number % 2 == 1
            inputs.append(converted(fitted % bound, slot.dtype) if may_be_indices else fitted)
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
    tensor: Tensor, slot: ValueType, anchor: Shape | None, random: np.random.Generator
) -> Tensor:
    sizes = slot.sizes or ()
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

"""Turns the inputs of a reduced program into a few small numbers that can be checked by hand.

This try_input only runs, which cost about a hundredth of a compile.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from triage.bundle.contents import MOST_REAL_VALUES
from triage.numerics.tensors import Tensor, ValueType, converted, is_inexact, widened
from triage.symptoms.running.candidate_inputs import window_at

Inputs = tuple[Tensor, ...]

# This many runs cost about as much as three compiles.
_MAX_RUNS = 300
# Up to this many elements, or ranges of elements, are worked on one by one.
_FEW = 8
# A counting pattern starts again after this number, since bf16 holds every integer up to it.
_MAX_COUNT = 256
_PLAIN_NUMBERS = (1, 0, -1, 2, -2, 0.5, -0.5)


class _Search:
    """Keeps the `best` inputs so far, and a budget of runs for trying others."""

    def __init__(self, inputs: Inputs, shows: Callable[[Inputs], bool]) -> None:
        self.best, self._shows, self._runs_left = inputs, shows, _MAX_RUNS

    def try_inputs(self, inputs: Inputs) -> bool:
        pairs = zip(inputs, self.best, strict=True)
        if all(new.shape == old.shape and new.tobytes() == old.tobytes() for new, old in pairs):
            return True
        self._runs_left -= 1
        if self._runs_left < 0 or not self._shows(inputs):
            return False
        self.best = inputs
        return True

    def try_input(self, at: int, numbers: Tensor) -> bool:
        tensor = converted(numbers, self.best[at].dtype)
        return self.try_inputs((*self.best[:at], tensor, *self.best[at + 1 :]))

    def try_each(self, at: int, choices: Iterator[Tensor]) -> bool:
        """Take the first choice for input `at` on which the fault shows. Say if there was one."""
        return any(self.try_input(at, each) for each in choices)


def simplify(
    inputs: Inputs,
    types: Sequence[ValueType],
    shows: Callable[[Inputs], bool],
    are_private: bool = False,
) -> tuple[Inputs, frozenset[int]]:
    """Search for the simplest inputs on which the fault still `shows`.

    Dynamic sizes shrink first. Then each input, the largest first, is replaced by a plain pattern.
    Where no pattern will do and the inputs `are_private`, random numbers are tried, so that the
    user's own are kept only if the fault needs them. What remains is rounded, zeroed in ever
    smaller ranges, and at last simplified element by element.

    Return the inputs, and the positions of those that hold no private numbers.
    """
    search = _Search(inputs, shows)
    _shrink_dynamic_sizes(search, types)
    remaining = []
    for at in sorted(range(len(inputs)), key=lambda at: -inputs[at].size):
        if not search.try_each(at, _patterns(search.best[at])):
            remaining.append(at)
    private = []
    for at in remaining:
        if are_private and not search.try_each(at, _random_like(search.best[at])):
            private.append(at)
    for at in remaining:
        search.try_each(at, _roundings(search.best[at]))
    for at in remaining:
        _zero_ranges(search, at, MOST_REAL_VALUES if at in private else 0)
    for at in remaining:
        _simplify_elements(search, at)
    return search.best, frozenset(range(len(inputs))) - frozenset(private)


def count_real_numbers(tensor: Tensor) -> int:
    """Count the numbers that may still reveal something of the user's data.

    A splat counts as one number, and a few plain numbers such as 0 and 1 count as none.
    """
    numbers = widened(tensor).reshape(-1)
    if (numbers == numbers[:1]).all():
        numbers = numbers[:1]
    count = int(np.count_nonzero(numbers))
    if count > MOST_REAL_VALUES:  # so many plain numbers can still be a picture, or a mask
        return count
    return int((~np.isin(numbers, _PLAIN_NUMBERS)).sum())


def _shrink_dynamic_sizes(search: _Search, types: Sequence[ValueType]) -> None:
    """Shrink the dynamic axes. Those of one size shrink together, as they may have to be equal."""
    axes: dict[int, list[tuple[int, int]]] = {}
    for at, value_type in enumerate(types):
        for axis, size in enumerate(value_type.sizes or ()):
            if size is None:
                axes.setdefault(search.best[at].shape[axis], []).append((at, axis))
    for size, tied in sorted(axes.items(), reverse=True):
        for smaller in sorted({n for n in (1, 2, 3, 4, size // 8, size // 2) if 0 < n < size}):
            shapes = [list(tensor.shape) for tensor in search.best]
            for at, axis in tied:
                shapes[at][axis] = smaller
            pairs = zip(search.best, shapes, strict=True)
            if search.try_inputs(tuple(window_at(t, tuple(s), [0] * t.ndim) for t, s in pairs)):
                break


def _patterns(tensor: Tensor) -> Iterator[Tensor]:
    """Yield splats and 1, 2, 3, …, which shows what went where and so is first if short."""
    counting = np.arange(tensor.size).reshape(tensor.shape) % _MAX_COUNT + 1
    splats = [np.ones(tensor.shape), np.zeros(tensor.shape)]
    for numbers in [counting, *splats] if tensor.size <= 4 * _FEW else [*splats, counting]:
        yield converted(numbers, tensor.dtype)


def _random_like(tensor: Tensor) -> Iterator[Tensor]:
    """Yield random tensors that share only signs and a rough magnitude with this one."""
    numbers = widened(tensor).real
    sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    if not sizes.size:
        return
    scale, is_signed = 2.0 ** np.floor(np.log2(np.median(sizes))), (numbers < 0).any()
    for seed in range(2):
        random = np.random.default_rng(seed)
        made = random.uniform(-2 * scale if is_signed else 0, 2 * scale, tensor.shape)
        if is_inexact(tensor.dtype):
            yield made
        else:  # which may be indices
            yield np.minimum(np.round(made), numbers.max())


def _roundings(tensor: Tensor) -> Iterator[Tensor]:
    """Yield a float tensor rounded to integers, and then to one, two and three digits."""
    if not is_inexact(tensor.dtype):
        return
    numbers = widened(tensor)
    yield np.round(numbers) + 0.0  # which turns -0 into 0
    with np.errstate(all="ignore"):
        scales = 10 ** np.floor(np.log10(np.abs(numbers)))
    scales = np.where(np.isfinite(scales) & (scales > 0), scales, 1)
    for digits in range(3):
        with np.errstate(all="ignore"):
            yield np.round(numbers / scales, digits) * scales


def _zero_ranges(search: _Search, at: int, few: int) -> None:
    """Zero halves of an input, then quarters and so on, until too many ranges have to stay.

    Once no more than `few` numbers are left, the search goes on down to single elements.
    """
    size = search.best[at].size
    pending = [(0, size)] if size > _FEW else []
    while pending and (len(pending) <= _FEW or np.count_nonzero(widened(search.best[at])) <= few):
        start, end = pending.pop(0)
        for part in ((start, (start + end) // 2), ((start + end) // 2, end)):
            numbers = search.best[at].copy().reshape(-1)
            numbers[slice(*part)] = 0
            is_zeroed = search.try_input(at, numbers.reshape(search.best[at].shape))
            if not is_zeroed and part[1] - part[0] > 1:
                pending.append(part)


def _simplify_elements(search: _Search, at: int) -> None:
    """Replace each of a few non-zero elements by a plain or a rounded number."""
    places = np.flatnonzero(widened(search.best[at]))
    for place in places if len(places) <= _FEW else ():
        tensor = search.best[at]
        plain = [n for n in _PLAIN_NUMBERS if is_inexact(tensor.dtype) or n in (0, 1, 2)]
        for number in [*plain, *_roundings(tensor.reshape(-1)[place : place + 1].reshape(()))]:
            numbers = tensor.copy().reshape(-1)
            numbers[place] = converted(number, tensor.dtype)
            if search.try_input(at, numbers.reshape(tensor.shape)):
                break

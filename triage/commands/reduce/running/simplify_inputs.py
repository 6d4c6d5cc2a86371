"""Turns the inputs of a reduced program into a few small numbers that can be checked by hand.

This takes only runs, which cost about a hundredth of a compile.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from triage.bundle.contents import MOST_REAL_VALUES
from triage.numerics.tensors import Tensor, ValueType, converted, is_inexact, widened
from triage.symptoms.running.candidate_inputs import window_at

Inputs = tuple[Tensor, ...]

_MOST_TRIES = 300
# So few elements are simplified one by one, and so many can still be told apart by counting.
_FEW, _COUNTABLE = 8, 256
_PLAIN_NUMBERS = (1, 0, -1, 2, -2, 0.5, -0.5)


class _Search:
    def __init__(self, inputs: Inputs, shows: Callable[[Inputs], bool]) -> None:
        self.best, self._shows, self._left = inputs, shows, _MOST_TRIES

    def accepts(self, inputs: Inputs) -> bool:
        pairs = zip(inputs, self.best, strict=True)
        if all(new.shape == old.shape and new.tobytes() == old.tobytes() for new, old in pairs):
            return True
        self._left -= 1
        if self._left < 0 or not self._shows(inputs):
            return False
        self.best = inputs
        return True

    def takes(self, at: int, numbers: Tensor) -> bool:
        tensor = converted(numbers, self.best[at].dtype)
        return self.accepts((*self.best[:at], tensor, *self.best[at + 1 :]))


def simplify(
    inputs: Inputs,
    types: Sequence[ValueType],
    shows: Callable[[Inputs], bool],
    are_private: bool = False,
) -> tuple[Inputs, frozenset[int]]:
    """The simplest that were found for which the fault still `shows`, and the made-up ones' places.

    If they `are_private`, random numbers are tried before any of theirs are kept.
    """
    search = _Search(inputs, shows)
    _shrink_dynamic_sizes(search, types)
    left = []
    for at in sorted(range(len(inputs)), key=lambda at: -inputs[at].size):
        if not any(search.takes(at, each) for each in _patterns(search.best[at])):
            left.append(at)
    real = [
        at
        for at in (left if are_private else ())
        if not any(search.takes(at, each) for each in _random_like(search.best[at]))
    ]
    for at in left:
        any(search.takes(at, each) for each in _roundings(search.best[at]))
    for at in left:
        _zero_stretches(search, at, MOST_REAL_VALUES if at in real else 0)
    for at in left:
        _simplify_elements(search, at)
    return search.best, frozenset(range(len(inputs))) - frozenset(real)


def count_real_numbers(tensor: Tensor) -> int:
    """Those that still say something of the values that they were taken from."""
    numbers = widened(tensor).reshape(-1)
    if (numbers == numbers[:1]).all():
        numbers = numbers[:1]
    if (
        count := int(np.count_nonzero(numbers))
    ) > MOST_REAL_VALUES:  # many plain ones are a picture
        return count
    return int((~np.isin(numbers, _PLAIN_NUMBERS)).sum())


def _shrink_dynamic_sizes(search: _Search, types: Sequence[ValueType]) -> None:
    """Axes of one size shrink together, as the program may need them to be equal."""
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
            if search.accepts(tuple(window_at(t, tuple(s), [0] * t.ndim) for t, s in pairs)):
                break


def _patterns(tensor: Tensor) -> Iterator[Tensor]:
    """Counting comes first where it is short, as it shows which element went where."""
    counting = np.arange(tensor.size).reshape(tensor.shape) % _COUNTABLE + 1
    splats = [np.ones(tensor.shape), np.zeros(tensor.shape)]
    for numbers in [counting, *splats] if tensor.size <= 4 * _FEW else [*splats, counting]:
        yield converted(numbers, tensor.dtype)


def _random_like(tensor: Tensor) -> Iterator[Tensor]:
    """They tell nothing of the tensor but its signs, and its size to a power of two."""
    numbers = widened(tensor).real
    sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    if not sizes.size:
        return
    scale, is_signed = 2.0 ** np.floor(np.log2(np.median(sizes))), (numbers < 0).any()
    for seed in range(2):
        random = np.random.default_rng(seed)
        made = random.uniform(-2 * scale * is_signed, 2 * scale, tensor.shape)
        if is_inexact(tensor.dtype):
            yield made
        else:  # which may be indices
            yield np.minimum(np.round(made), numbers.max())


def _roundings(tensor: Tensor) -> Iterator[Tensor]:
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


def _zero_stretches(search: _Search, at: int, few: int) -> None:
    """Halves, then quarters, and so on, until too many have to stay. A `few` are all tried."""
    size = search.best[at].size
    pending = [(0, size)] if size > _FEW else []
    while pending and (len(pending) <= _FEW or np.count_nonzero(widened(search.best[at])) <= few):
        start, end = pending.pop(0)
        for part in ((start, (start + end) // 2), ((start + end) // 2, end)):
            numbers = search.best[at].copy().reshape(-1)
            numbers[slice(*part)] = 0
            is_zeroed = search.takes(at, numbers.reshape(search.best[at].shape))
            if not is_zeroed and part[1] - part[0] > 1:
                pending.append(part)


def _simplify_elements(search: _Search, at: int) -> None:
    places = np.flatnonzero(widened(search.best[at]))
    for place in places if len(places) <= _FEW else ():
        tensor = search.best[at]
        plain = [n for n in _PLAIN_NUMBERS if is_inexact(tensor.dtype) or n in (0, 1, 2)]
        for number in [*plain, *_roundings(tensor.reshape(-1)[place : place + 1].reshape(()))]:
            numbers = tensor.copy().reshape(-1)
            numbers[place] = converted(number, tensor.dtype)
            if search.takes(at, numbers.reshape(tensor.shape)):
                break

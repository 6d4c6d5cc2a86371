"""Measures how much of a difference rounding explains, for this program on these inputs.

The program is run again with its numbers disturbed by as much as rounding disturbs them. Each
element of a result is allowed a few times as much as it then moves. A tie that flips moves far.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import ml_dtypes
import numpy as np

from triage.compiler.program import Program
from triage.dialects import is_computation
from triage.numerics import tensors
from triage.numerics.comparison import Difference, differences, distance
from triage.numerics.tensors import Tensor, epsilon, is_inexact, widened
from triage.properties.running.builds import Runnable, RunScope, Side
from triage.properties.running.precision import SINGLE_SLACK, Precision, summing_error
from triage.reducers.rewrites.observing import add_noise, values_of

_MARGIN = 4
# Probes that explain nothing new, before the rest is taken to be a fault. Once they have explained
# most of it, the rest is likely to be ties that have not happened to flip.
_PATIENCE, _PATIENCE_WITH_TIES = 8, 40
_MOST_NOISY_VALUES = 96
_NOISE_BYTES = 256 << 20
_SMALLEST_NORMAL = float(np.finfo(np.float32).tiny)  # the runtime's threads flush what is below

Probe = tuple[Sequence[Tensor], Sequence[Tensor]]  # results before and after a disturbance


class Allowance:
    """How far each element of `got` may be from `expected`. Each measurement can only widen it."""

    def __init__(
        self, got: Sequence[Tensor], expected: Sequence[Tensor], precision: Precision
    ) -> None:
        self.got, self.expected, self._precision = got, expected, precision
        self.allowed = [_least_allowance(tensor, precision) for tensor in expected]
        self._floors = list(self.allowed)
        self._fixed: set[int] = set()
        self._random = np.random.default_rng(0)

    def exceeded(self) -> list[Difference]:
        return differences(self.got, self.expected, self.allowed)

    def _could_widen(self) -> bool:
        return any(difference.result not in self._fixed for difference in self.exceeded())

    def ignore(self, masks: Sequence[Tensor]) -> None:
        for at, mask in enumerate(masks):
            if mask.shape == self.allowed[at].shape:
                self.allowed[at] = np.where(mask, np.inf, self.allowed[at])

    def tolerate(self, relative: float, absolute: float) -> None:
        """The user's tolerance stands in for measuring. Integers are still probed, for ties."""
        for at, tensor in enumerate(self.expected):
            self.allowed[at] = absolute + relative * _finite(np.abs(widened(tensor)))
            if is_inexact(tensor.dtype):
                self._fixed.add(at)

    def describe(self) -> str:
        """Of a difference that it covers."""
        pairs = [(a, b) for a, b in zip(self.got, self.expected, strict=True) if a.shape == b.shape]
        largest = max((distance(a, b).max(initial=0) for a, b in pairs), default=0)
        cause = "the given tolerance allows" if self._fixed else "rounding alone can move them"
        text = f"elements differ by up to {largest:.3g}, which is no more than {cause}"
        has_tie = any(not is_inexact(b.dtype) and (a != b).any() for a, b in pairs)
        return text + ("; a tie falls the other way" if has_tie else "")

    def probe_inputs(
        self, inputs: Sequence[Tensor], reference: Runnable, tested: Runnable | None
    ) -> None:
        """Disturb the inputs. Without a `tested` to compare with, every disturbance counts.

        Round numbers such as 2.0 or 0.5 may be meant exactly. If both sides agree as soon as those
        are disturbed, the difference lies at that very point, as with a wrong rule for halves.
        """
        before = reference.run(inputs).results if self._could_widen() else None
        floats = [at for at, tensor in enumerate(inputs) if is_inexact(tensor.dtype)]
        rounded = [at for at in floats if not _is_round(inputs[at])]

        def probes(moved: list[int], witness: Runnable | None) -> Iterator[Probe | None]:
            for number in itertools.count():
                nudged = [
                    self._nudged(t, number) if at in moved else t for at, t in enumerate(inputs)
                ]
                after = reference.run(nudged).results
                other = after and witness and witness.run(nudged).results
                agree = after and other and not differences(other, after, self._floors_of(after))
                yield (before, after) if before and after and not agree else None

        if before and rounded:
            self._widen(probes(rounded, None))
        if before and rounded != floats and tested is not reference:
            self._widen(probes(floats, tested))

    def probe_values(
        self, program: Program, recorded: Mapping[int, Tensor], side: Side, scope: RunScope
    ) -> None:
        """Disturb what the ops compute, which reaches where the inputs do not: past an embedding,
        a saturation or a normalization, and into long sums.
        """
        errors = _noisy_values(program, recorded) if self._could_widen() else {}
        noisy = program.edited(lambda function: add_noise(function, list(errors)))
        runnable = side.prepare(noisy, scope) if errors else None
        inputs = [recorded[argument.id] for argument in program.function.body.arguments]
        silence = [np.zeros_like(recorded[id]) for id in errors]
        before = runnable and runnable.run([*inputs, *silence]).results

        def probes(runnable: Runnable, before: Sequence[Tensor]) -> Iterator[Probe | None]:
            while True:
                noise = [self._noise(recorded[id], *error) for id, error in errors.items()]
                after = runnable.run([*inputs, *noise]).results
                yield (before, after) if after else None

        if runnable and before:
            self._widen(probes(runnable, before))

    def _widen(self, probes: Iterator[Probe | None]) -> None:
        at_first = left = self._count_exceeded()
        idle = 0
        while left and idle < (_PATIENCE if 2 * left > at_first else _PATIENCE_WITH_TIES):
            for at, (before, after) in enumerate(zip(*next(probes) or ((), ()), strict=True)):
                if at in self._fixed:
                    continue
                if before.shape == after.shape == self.got[at].shape == self.allowed[at].shape:
                    moved = self._floors[at] + _MARGIN * distance(before, after)
                    self.allowed[at] = np.maximum(self.allowed[at], moved)
                elif self.got[at].shape != self.expected[at].shape and before.shape != after.shape:
                    self._accept_shape(at)
            now = self._count_exceeded()
            idle, left = (0 if now < 0.95 * left else idle + 1), now

    def _accept_shape(self, at: int) -> None:
        """Rounding decides how many elements it has, as with those above a threshold."""
        self.got = [self.expected[n] if n == at else t for n, t in enumerate(self.got)]

    def _count_exceeded(self) -> int:
        return sum(difference.count for difference in self.exceeded())

    def _floors_of(self, results: Sequence[Tensor]) -> list[Tensor]:
        return [_least_allowance(tensor, self._precision) for tensor in results]

    def _nudged(self, tensor: Tensor, number: int) -> Tensor:
        """The first two move every element the same way, which a sum does not average out."""
        step = max(self._precision.reads, epsilon(tensor.dtype))
        signs = (1, -1)[number] if number < 2 else self._scatter(tensor)
        nudged = tensors.converted(widened(tensor) * (1 + step * signs), tensor.dtype)
        return np.where(np.isfinite(widened(nudged)), nudged, tensor)

    def _noise(self, tensor: Tensor, scatter: float, drift: float) -> Tensor:
        numbers = _finite(widened(tensor))
        step = max(SINGLE_SLACK, epsilon(tensor.dtype))
        relative = step * self._scatter(tensor) + drift * self._random.choice((-1, 1))
        noise = numbers * relative + scatter * _typical(numbers) * self._scatter(tensor)
        return tensors.converted(noise, tensor.dtype)

    def _scatter(self, like: Tensor) -> Tensor:
        sizes = self._random.uniform(0.5, 1.5, like.shape)
        return np.asarray(sizes * self._random.choice((-1, 1), like.shape))


def _is_round(tensor: Tensor) -> bool:
    """Whether every element leaves the lower half of its digits unused."""
    fraction = np.frexp(_finite(widened(tensor)).real)[0]
    digits = min(int(ml_dtypes.finfo(tensor.dtype).nmant), 23) // 2 + 1
    return not np.any(np.ldexp(fraction, digits) % 1)


def has_long_sums(program: Program) -> bool:
    """Whether the order of additions alone may move a result more than a disturbed input does."""
    return any(max(summing_error(op, {})) > 4 * SINGLE_SLACK for op in program.function.body.ops)


def _noisy_values(
    program: Program, recorded: Mapping[int, Tensor]
) -> dict[int, tuple[float, float]]:
    """The values to disturb, each with its `summing_error`. The longest sums are chosen first."""
    errors = {}
    for id, value in values_of(program.function).items():
        op, tensor = value.producer, recorded.get(id)
        if op and tensor is not None and is_computation(op) and _takes_noise(value.type, tensor):
            error = summing_error(op, recorded)
            if max(error) > SINGLE_SLACK or not _is_round(tensor):
                errors[id] = error
    stride = 2 * len(errors) // _MOST_NOISY_VALUES + 1
    longest = sorted(errors, key=lambda id: -max(errors[id]))[: _MOST_NOISY_VALUES // 2]
    chosen, size = {}, 0
    for id in dict.fromkeys([*longest, *list(errors)[::stride]]):
        if size + recorded[id].nbytes <= _NOISE_BYTES:
            chosen[id], size = errors[id], size + recorded[id].nbytes
    return chosen


def _takes_noise(type: str, tensor: Tensor) -> bool:
    """Back ends can add these."""
    is_real = is_inexact(tensor.dtype) and tensor.dtype.kind != "c" and tensor.dtype.itemsize > 1
    return is_real and bool(tensor.size) and not tensors.ValueType.of(type).is_scalar


def _least_allowance(expected: Tensor, precision: Precision) -> Tensor:
    """For the last few steps. A small element can be what is left of two of the usual size."""
    if not is_inexact(expected.dtype):
        return np.zeros(expected.shape)
    sizes = _finite(np.abs(widened(expected)))
    underflow = _SMALLEST_NORMAL
    if precision.reads > SINGLE_SLACK:
        underflow = max(underflow, float(ml_dtypes.finfo(expected.dtype).smallest_subnormal))
    return np.asarray(
        2 * (precision.reads * sizes + precision.calculates * _typical(sizes)) + underflow
    )


def _typical(numbers: Tensor) -> float:
    nonzero = np.abs(numbers[numbers != 0])
    return float(np.median(nonzero)) if nonzero.size else 0.0


def _finite(numbers: Tensor) -> Tensor:
    return np.asarray(np.nan_to_num(numbers, posinf=0, neginf=0))

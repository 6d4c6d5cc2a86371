"""Tolerances that come with a reference, instead of being measured."""

from dataclasses import dataclass

import numpy as np

from triage.numerics.tensors import Tensor, converted, widened

# `iree-run-module` prints this many digits. Other tools print as few as the least decimals.
_PRINTED_DIGITS, _LEAST_DECIMALS = 6, 4
_SURVEYED_ELEMENTS = 256
# With more digits than these, every number of the type would pass for one that was typed.
_TYPED_DIGITS = {"float32": 6, "float16": 3, "bfloat16": 2}


@dataclass(frozen=True)
class Tolerance:
    """An element may differ by `absolute + relative * |expected|`.

    One that `is_strict` comes from another judge, such as a check op. Like that judge, it
    excuses no tie and nothing undefined. With `tells_zeros_apart`, -0 is not 0.
    """

    relative: float = 0.0
    absolute: float = 0.0
    is_strict: bool = False
    tells_zeros_apart: bool = False

    def allowed(self, expected: Tensor) -> Tensor:
        if not self.relative:
            return np.asarray(self.absolute)
        sizes = np.nan_to_num(np.abs(widened(expected)), posinf=0)
        return np.asarray(self.absolute + self.relative * sizes)


def printing_error(expected: Tensor) -> Tensor:
    """Return what each number may have lost, if all look as if they were printed and read back.

    0.333333 stands for a third, and so does 0.3333 among other numbers with four decimals. But 49.1
    does not stand for 49.14.
    """
    if expected.dtype.name not in ("float32", "float64"):
        return np.zeros(())
    at = np.linspace(0, expected.size - 1, min(expected.size, _SURVEYED_ELEMENTS), dtype=int)
    surveyed = expected.flat[at].astype(np.float32)
    digits, decimals = [0], [0]
    for number in surveyed[np.isfinite(surveyed) & (surveyed != 0)]:
        mantissa, exponent = np.format_float_scientific(abs(number), trim="-").split("e")
        digits.append(len(mantissa.replace(".", "")))
        decimals.append(digits[-1] - 1 - int(exponent))
    if max(digits) > _PRINTED_DIGITS:
        return np.zeros(())
    error = np.nan_to_num(np.abs(widened(expected)), posinf=0) * (5 * 10.0**-_PRINTED_DIGITS)
    if _LEAST_DECIMALS <= max(decimals) <= _PRINTED_DIGITS and digits.count(max(digits)) > 1:
        error = np.maximum(error, 0.5 * 10.0 ** -max(decimals))
    return np.asarray(error)


def as_short_decimals(tensor: Tensor) -> Tensor | None:
    """Recover the short decimals, such as 1.1, that a person typed for a tensor's elements.

    Return `None` if some element is no such number, or if the tensor holds them all exactly.
    """
    digits = _TYPED_DIGITS.get(tensor.dtype.name)
    if digits is None:
        return None
    for part in (tensor.flat[:16], tensor):  # most tensors fail at once
        numbers = widened(part)
        with np.errstate(all="ignore"):
            scales = 10 ** (digits - 1 - np.floor(np.log10(np.abs(numbers))))
            typed = np.where(
                np.isfinite(scales * numbers), np.rint(numbers * scales) / scales, numbers
            )
        if not np.array_equal(converted(typed, tensor.dtype), part):
            return None
    # A number of few binary digits, such as 1024, is meant as it is.
    is_round = np.ldexp(np.frexp(numbers)[0], 2 * digits) % 1 == 0
    return None if is_round.all() else np.where(is_round, numbers, typed)

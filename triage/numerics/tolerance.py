"""Tolerances that come with a reference, instead of being measured."""

from dataclasses import dataclass

import numpy as np

from triage.numerics.tensors import Tensor, widened

# `iree-run-module` prints this many digits. Numbers with fewer than the least are meant exactly.
_PRINTED_DIGITS, _LEAST_DIGITS = 6, 4
_SURVEYED_ELEMENTS = 256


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
    """What each number may have lost, if they all look as if they had been printed and read back.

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
    sizes = (
        np.nan_to_num(np.abs(widened(expected)), posinf=0)
        if max(digits) <= _PRINTED_DIGITS
        else None
    )
    if sizes is None or max(digits) < _LEAST_DIGITS:
        return np.zeros(())
    error = sizes * (5 * 10.0**-_PRINTED_DIGITS)
    if _LEAST_DIGITS <= max(decimals) <= _PRINTED_DIGITS and digits.count(max(digits)) > 1:
        error = np.maximum(error, 0.5 * 10.0 ** -max(decimals))
    return np.asarray(error)

"""Turns a bound for each element into the few thresholds that `iree-run-module` compares with.

The runtime has one absolute threshold for each float type, and later releases a relative one too.
The thresholds must accept a right build and reject the faulty one. A right element of the faulty
build that they would reject is covered by the relative threshold, or else by writing its actual
value as the expected one, so that the runtime's message is about an element that is truly wrong.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from triage.numerics.comparison import distance, exceeding
from triage.numerics.tensors import Tensor, element_name, is_inexact, widened
from triage.symptoms.running.report import RunReport

# The runtime's defaults. Only later releases have one for bf16; earlier ones compare it exactly.
_DEFAULT_THRESHOLDS = {"f16": 1e-3, "f32": 1e-4, "f64": 1e-4, "bf16": 1e-2}
_RELATIVE = "expected_rtol"

# The results to compare, with `None` for those to ignore, and the flags' values by their names.
Comparison = tuple[list[Tensor | None], dict[str, float]]


def comparisons(
    report: RunReport, expected: Sequence[Tensor], known: Collection[str], is_steady: bool
) -> Iterator[Comparison]:
    """Yield ways to tell the faulty build from a right one, the plainest first.

    `known` names the flags that the runtime has. Later ways use fewer flags, for the case that the
    right build is an older release.
    """
    wrong = {each.result for each in report.differences}
    checked = [
        tensor if at in wrong or _is_exact_enough(tensor, report.allowed[at]) else None
        for at, tensor in enumerate(expected)
    ]
    absolute = _absolute_thresholds(report, checked, is_steady)
    ways = [(_with_right_elements(report, checked, absolute), absolute)]
    if _RELATIVE in known:
        relative = _relative_threshold(report, checked, absolute)
        ways.insert(0 if relative else 1, (checked, {**absolute, _RELATIVE: relative}))
    for values, flags in ways:
        yield values, {name: limit for name, limit in flags.items() if name in known}
    if _flag("bf16") in absolute:
        yield checked, {name: limit for name, limit in absolute.items() if name != _flag("bf16")}


def _flag(element: str) -> str:
    return f"expected_{element}_threshold"


def _is_exact_enough(tensor: Tensor, allowed: Tensor) -> bool:
    """Say whether a threshold can cover the result. None covers undefined elements or ties."""
    return bool(np.isfinite(allowed).all() if is_inexact(tensor.dtype) else not np.any(allowed))


def _absolute_thresholds(
    report: RunReport, expected: Sequence[Tensor | None], is_steady: bool
) -> dict[str, float]:
    """Give each type as much as rounding needs, but at most half of the fault's largest error.

    A result that changes from run to run may come close next time, so its threshold is not raised
    to the runtime's default.
    """
    needed: dict[str, float] = {}
    errors: dict[str, float] = {}
    for at, tensor in enumerate(expected):
        name = "" if tensor is None else element_name(tensor.dtype)
        if name in _DEFAULT_THRESHOLDS:
            allowed = np.asarray(report.allowed[at])
            most = float(allowed[np.isfinite(allowed)].max(initial=0))
            needed[name] = max(
                needed.get(name, _DEFAULT_THRESHOLDS[name] if is_steady else 0), most
            )
        for each in report.differences:
            if each.result == at and not each.is_of_shape:
                errors[name] = max(errors.get(name, 0), each.largest_error)
    return {_flag(name): min(most, errors.get(name, np.inf) / 2) for name, most in needed.items()}


def _right_but_rejected(
    report: RunReport, expected: Sequence[Tensor | None], absolute: dict[str, float]
) -> Iterator[tuple[int, Tensor, Tensor]]:
    """Yield each wrong result's position, a mask of right elements that fail, and its values."""
    for each in report.differences:
        tensor = expected[each.result]
        limit = None if tensor is None else absolute.get(_flag(element_name(tensor.dtype)))
        if limit is not None and not each.is_of_shape:
            rejected = exceeding(each.got, each.expected, np.asarray(limit)) & ~each.wrong
            yield each.result, rejected, each.got


def _relative_threshold(
    report: RunReport, expected: Sequence[Tensor | None], absolute: dict[str, float]
) -> float:
    """Return twice the relative error of the right elements that fail, or 0 if there are none."""
    needed = 0.0
    for at, rejected, got in _right_but_rejected(report, expected, absolute):
        right = report.expected[at][rejected]
        with np.errstate(all="ignore"):
            shares = distance(got[rejected], right) / np.abs(widened(right))
        needed = max(needed, 2 * float(shares[np.isfinite(shares)].max(initial=0)))
    return needed


def _with_right_elements(
    report: RunReport, expected: Sequence[Tensor | None], absolute: dict[str, float]
) -> list[Tensor | None]:
    """Return the expected values, with the build's own in place of right elements that fail."""
    values = list(expected)
    for at, rejected, got in _right_but_rejected(report, expected, absolute):
        values[at] = np.where(rejected, got, np.asarray(values[at]))
    return values

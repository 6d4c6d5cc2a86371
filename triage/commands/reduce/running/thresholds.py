"""Turns a bound for each element into the few thresholds that `iree-run-module` compares with."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from triage.numerics.comparison import distance, exceeding
from triage.numerics.tensors import Tensor, element_name, is_inexact, widened
from triage.symptoms.running.report import RunReport

# The runtime's own. Only the later releases have one for bf16, and the earlier compare exactly.
_DEFAULTS = {"f16": 1e-3, "f32": 1e-4, "f64": 1e-4, "bf16": 1e-2}
_RELATIVE = "expected_rtol"

# The results to compare, with `None` for those to ignore, and the flags' values by their names.
Comparison = tuple[list[Tensor | None], dict[str, float]]


def comparisons(
    report: RunReport, expected: Sequence[Tensor], known: Collection[str], is_steady: bool
) -> Iterator[Comparison]:
    """Ways to tell the faulty build from a right one, the plainest first.

    `known` are the flags that the runtime has. Later ways use fewer, for an older right build.
    """
    wrong = {each.result for each in report.differences}
    checked = [
        tensor if at in wrong or _is_exact_enough(tensor, report.allowed[at]) else None
        for at, tensor in enumerate(expected)
    ]
    absolute = _absolute(report, checked, is_steady)
    ways = [(_with_right_elements(report, checked, absolute), absolute)]
    if _RELATIVE in known:
        relative = _relative(report, checked, absolute)
        ways.insert(0 if relative else 1, (checked, {**absolute, _RELATIVE: relative}))
    for values, flags in ways:
        yield values, {name: limit for name, limit in flags.items() if name in known}
    if _flag("bf16") in absolute:
        yield checked, {name: limit for name, limit in absolute.items() if name != _flag("bf16")}


def _flag(element: str) -> str:
    return f"expected_{element}_threshold"


def _is_exact_enough(tensor: Tensor, allowed: Tensor) -> bool:
    """No threshold covers an undefined element, or a tie between integers."""
    return bool(np.isfinite(allowed).all() if is_inexact(tensor.dtype) else not np.any(allowed))


def _absolute(
    report: RunReport, expected: Sequence[Tensor | None], is_steady: bool
) -> dict[str, float]:
    """As much as rounding needs, but at most half of the fault's largest error.

    A result that changes from run to run may come close next time, so it gets nothing to spare.
    """
    needed: dict[str, float] = {}
    errors: dict[str, float] = {}
    for at, tensor in enumerate(expected):
        name = "" if tensor is None else element_name(tensor.dtype)
        if name in _DEFAULTS:
            allowed = np.asarray(report.allowed[at])
            most = float(allowed[np.isfinite(allowed)].max(initial=0))
            needed[name] = max(needed.get(name, _DEFAULTS[name] if is_steady else 0), most)
        for each in report.differences:
            if each.result == at and not each.is_of_shape:
                errors[name] = max(errors.get(name, 0), each.largest_error)
    return {_flag(name): min(most, errors.get(name, np.inf) / 2) for name, most in needed.items()}


def _beyond(
    report: RunReport, expected: Sequence[Tensor | None], absolute: dict[str, float]
) -> Iterator[tuple[int, Tensor, Tensor]]:
    """For each wrong result: its right elements that the thresholds reject, and its values."""
    for each in report.differences:
        tensor = expected[each.result]
        limit = None if tensor is None else absolute.get(_flag(element_name(tensor.dtype)))
        if limit is not None and not each.is_of_shape:
            rejected = exceeding(each.got, each.expected, np.asarray(limit)) & ~each.wrong
            yield each.result, rejected, each.got


def _relative(
    report: RunReport, expected: Sequence[Tensor | None], absolute: dict[str, float]
) -> float:
    """What those elements need on top, as under the user's own --rtol. Otherwise 0."""
    needed = 0.0
    for at, rejected, got in _beyond(report, expected, absolute):
        right = report.expected[at][rejected]
        with np.errstate(all="ignore"):
            shares = distance(got[rejected], right) / np.abs(widened(right))
        needed = max(needed, 2 * float(shares[np.isfinite(shares)].max(initial=0)))
    return needed


def _with_right_elements(
    report: RunReport, expected: Sequence[Tensor | None], absolute: dict[str, float]
) -> list[Tensor | None]:
    """Without a relative threshold, such an element is expected to stay as it is."""
    values = list(expected)
    for at, rejected, got in _beyond(report, expected, absolute):
        values[at] = np.where(rejected, got, np.asarray(values[at]))
    return values

"""Decides what each result must meet: a tolerance or error bounds, outside undefined elements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from triage.compiler.program import Program
from triage.dialects.undefined import Hazard, random_results
from triage.numerics.bounds import ErrorBounds, coarse_bounds
from triage.numerics.comparison import has_nan
from triage.numerics.rounding import SINGLE, FloatFormat
from triage.numerics.tensors import Tensor, ValueType, is_inexact
from triage.numerics.tolerance import Tolerance, printing_error
from triage.numerics.verdict import Criteria, Judgement, Origin, RunVerdict, judge
from triage.references.high_precision import Evaluation
from triage.references.reference import Reference

# A tie that no sample has flipped yet can spoil many elements. In a result of more than this many,
# it is unlikely to spoil most of them, so more samples would be wasted.
_MANY_ELEMENTS = 64

Judgements = list[Judgement | None]  # for each result, or `None` if it is ignored


@dataclass(frozen=True)
class Expected:
    """The values that results are compared with. A `None` among them is a result to ignore.

    A NaN counts as the right answer only if the values are `trusted`, because the user vouches for
    them. Otherwise it is taken as a sign that the inputs are outside some op's domain. `tolerances`
    and `places` are as in `Expectation`.
    """

    values: Sequence[Tensor | None]
    origin: Origin
    trusted: bool = False
    reference: Reference | None = None
    tolerances: Sequence[Tolerance | None] = ()
    places: Sequence[str] = ()


@dataclass(frozen=True)
class CallCriteria:
    """Builds the `Criteria` for each result of one call, and applies them.

    `evaluated` returns the call's float64 evaluation. That is slow, so it is called only where it
    is needed. `tolerance` is the user's own, from `--rtol` and `--atol`.
    """

    program: Program
    evaluated: Callable[[], Evaluation | None]
    tolerance: Tolerance | None
    has_generated_inputs: bool

    def within_tolerance(
        self, got: Sequence[Tensor], expected: Expected, default: Tolerance | None
    ) -> Judgements | None:
        """Try to accept every result by its tolerance alone, which needs no evaluation.

        Return `None` if some result has no tolerance, not even a `default`, or is outside it.
        """
        judgements: Judgements = []
        for at, (ours, theirs) in enumerate(zip(got, expected.values, strict=True)):
            tolerance = self._tolerance_of(at, expected) or default
            if theirs is None:
                judgements.append(None)
                continue
            if tolerance is None or (has_nan(theirs) and not expected.trusted):
                return None
            judgements.append(judge(at, ours, Criteria(theirs, expected.origin, None, tolerance)))
        return judgements if all(each.verdict.is_sound for each in judgements if each) else None

    def judge(self, got: Sequence[Tensor], expected: Expected) -> tuple[Judgements, str]:
        """Judge each result by its error bounds, which are refined if it is a close call.

        The string says what the program leaves undefined, as a clause that can follow "it".
        """
        masks, undefined = self._undefined(expected)
        judgements = self._judge_each(got, expected, masks)
        evaluation = self.evaluated()
        if evaluation and _is_close_call(judgements, evaluation) and evaluation.refine():
            judgements = self._judge_each(got, expected, masks)
        return judgements, undefined

    def _judge_each(
        self, got: Sequence[Tensor], expected: Expected, masks: Sequence[Tensor]
    ) -> Judgements:
        judgements: Judgements = []
        for at, (ours, theirs) in enumerate(zip(got, expected.values, strict=True)):
            if theirs is None:
                judgements.append(None)
            else:
                criteria = self._result_criteria(at, theirs, expected, masks[at])
                judgements.append(judge(at, ours, criteria))
        return judgements

    def _tolerance_of(self, at: int, expected: Expected) -> Tolerance | None:
        return (expected.tolerances[at] if expected.tolerances else None) or self.tolerance

    def _result_criteria(
        self, at: int, values: Tensor, expected: Expected, undefined: Tensor
    ) -> Criteria:
        """Choose between a tolerance and error bounds for result `at`, which should be `values`."""
        tolerance = self._tolerance_of(at, expected)
        if tolerance and tolerance.is_strict:
            return Criteria(values, expected.origin, tolerance=tolerance)
        criteria = Criteria(values, expected.origin, undefined=undefined)
        if tolerance and is_inexact(values.dtype):
            return replace(criteria, tolerance=tolerance)
        if tolerance:  # integers keep their bounds too, for ties
            slack = tolerance.allowed(values)
        elif expected.reference:
            slack = expected.reference.slack(self.program, values)
        else:
            slack = printing_error(values) if expected.origin is Origin.FRAMEWORK else np.zeros(())
        if not is_inexact(values.dtype) and (narrowest := self._narrowest_float(values)):
            criteria = replace(criteria, has_narrow_floats=narrowest.unit > SINGLE.unit)
        return replace(criteria, bounds=self._bounds_of(at, values), slack=slack)

    def _bounds_of(self, at: int, values: Tensor) -> ErrorBounds:
        """Return the measured bounds of result `at`, or coarse ones if none could be measured."""
        evaluation = self.evaluated()
        if evaluation and evaluation.bounds:
            bounds = evaluation.bounds[at]
            if bounds.allowed.shape == values.shape:
                return bounds
            has_steady_shape = bounds.has_steady_shape
        else:
            has_steady_shape = True
        bounds = coarse_bounds(values, self._narrowest_float(values))
        return replace(bounds, has_steady_shape=has_steady_shape)

    def _narrowest_float(self, values: Tensor) -> FloatFormat | None:
        """Return the least precise float type in the program, leaving out the 8-bit ones."""
        types = {value.type for op in self.program.module.walk() for value in op.results}
        dtypes = [values.dtype, *(ValueType.of(type).dtype for type in types)]
        formats = [FloatFormat.of(each) for each in dtypes if each is not None and is_inexact(each)]
        rounded = [format for format in formats if not format.is_quantized]
        return max(rounded, key=lambda format: format.unit, default=None)

    def _undefined(self, expected: Expected) -> tuple[list[Tensor], str]:
        """Return a mask of the undefined elements of each result, and a clause that says why."""
        masks = [np.zeros((), bool) for _ in expected.values]
        reasons: list[str] = []
        doubts_nan = self.has_generated_inputs or not expected.trusted
        if evaluation := self.evaluated():
            hazards = evaluation.hazards()
            hazards.pop(Hazard.STRAY_READ, None)
            if not doubts_nan:
                hazards.pop(Hazard.DOMAIN, None)
            pairs = zip(evaluation.undefined(hazards), expected.values, strict=False)
            for at, (mask, values) in enumerate(pairs):
                if values is not None and mask.any():
                    masks[at] = mask if mask.shape == values.shape else np.ones((), bool)
                    reasons += hazards.values()
        for at, values in enumerate(expected.values):
            if doubts_nan and values is not None and has_nan(values):
                masks[at] = masks[at] | np.isnan(values)
                reasons = reasons or [Hazard.DOMAIN.value]
        for at, name in random_results(self.program.function).items():
            masks[at] = np.ones((), bool)
            reasons.append(f"draws random numbers in {name}")
        words = ", or ".join(dict.fromkeys(reasons))
        return masks, f"{words}, on generated inputs" if self.has_generated_inputs else words


def _is_close_call(judgements: Judgements, evaluation: Evaluation) -> bool:
    """Say whether bounds from more samples could change a bad verdict."""
    bad = [j for j in judgements if j and j.verdict.rank >= RunVerdict.INCONCLUSIVE.rank]
    for each in bad:
        wrong = each.difference.count if each.difference else 0
        is_mostly_wrong = each.total > _MANY_ELEMENTS and 2 * wrong > each.total
        may_be_a_tie = evaluation.has_discontinuities and not is_mostly_wrong
        if each.is_clear and not may_be_a_tie:
            return False
    return bool(bad)

"""Gathers what each result is held to: a tolerance or its bounds, and its undefined elements."""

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

# A tie that no sample has flipped yet can spoil many elements, but hardly most of so many.
_MANY_ELEMENTS = 64

Judgements = list[Judgement | None]  # for each result, or `None` if it is ignored


@dataclass(frozen=True)
class Expected:
    """What the results are compared with. `None` among the `values` is a result to be ignored.

    Only the NaN of a `trusted` one counts as the right answer.
    """

    values: Sequence[Tensor | None]
    origin: Origin
    trusted: bool = False
    reference: Reference | None = None
    tolerances: Sequence[Tolerance | None] = ()
    places: Sequence[str] = ()


@dataclass(frozen=True)
class CallCriteria:
    """Those of one call. `evaluated` gives its evaluation, and is asked only where that is needed.

    `tolerance` is the user's own.
    """

    program: Program
    evaluated: Callable[[], Evaluation | None]
    tolerance: Tolerance | None
    has_generated_inputs: bool

    def within_tolerance(
        self, got: Sequence[Tensor], expected: Expected, default: Tolerance | None
    ) -> Judgements | None:
        """The judgements if every result is within a tolerance, which takes no evaluation."""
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
        """The judgements, and the words for what is undefined: "It …"."""
        masks, words = self._undefined(expected)

        def judgements() -> Judgements:
            return [
                None
                if theirs is None
                else judge(at, ours, self._result_criteria(at, theirs, expected, masks[at]))
                for at, (ours, theirs) in enumerate(zip(got, expected.values, strict=True))
            ]

        first, evaluation = judgements(), self.evaluated()
        if evaluation and _is_close_call(first, evaluation) and evaluation.refine():
            return judgements(), words
        return first, words

    def _tolerance_of(self, at: int, expected: Expected) -> Tolerance | None:
        return (expected.tolerances[at] if expected.tolerances else None) or self.tolerance

    def _result_criteria(
        self, at: int, values: Tensor, expected: Expected, undefined: Tensor
    ) -> Criteria:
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
        if not is_inexact(values.dtype) and (narrowest := self._narrowest(values)):
            criteria = replace(criteria, has_narrow_floats=narrowest.unit > SINGLE.unit)
        return replace(criteria, bounds=self._bounds_of(at, values), slack=slack)

    def _bounds_of(self, at: int, values: Tensor) -> ErrorBounds:
        evaluation = self.evaluated()
        if evaluation and evaluation.bounds:
            bounds = evaluation.bounds[at]
            if bounds.allowed.shape == values.shape:
                return bounds
            has_steady_shape = bounds.has_steady_shape
        else:
            has_steady_shape = True
        bounds = coarse_bounds(values, self._narrowest(values))
        return replace(bounds, has_steady_shape=has_steady_shape)

    def _narrowest(self, values: Tensor) -> FloatFormat | None:
        types = {value.type for op in self.program.module.walk() for value in op.results}
        dtypes = [values.dtype, *(ValueType.of(type).dtype for type in types)]
        formats = [FloatFormat.of(each) for each in dtypes if each is not None and is_inexact(each)]
        rounded = [format for format in formats if not format.is_quantized]
        return max(rounded, key=lambda format: format.unit, default=None)

    def _undefined(self, expected: Expected) -> tuple[list[Tensor], str]:
        """The elements of each result that the program leaves open, and the words for why."""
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
    """Whether the bounds of more samples could change the verdict."""
    bad = [j for j in judgements if j and j.verdict.rank >= RunVerdict.INCONCLUSIVE.rank]
    for each in bad:
        wrong = each.difference.count if each.difference else 0
        may_be_a_tie = evaluation.has_thresholds and not 2 * wrong > each.total > _MANY_ELEMENTS
        if each.is_clear and not may_be_a_tie:
            return False
    return bool(bad)

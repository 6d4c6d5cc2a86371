"""Replaces the inputs of a slow program by ones that tell nothing about the user's data."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from triage.bundle.contents import RealValues
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.running.simplify_inputs import count_real_numbers
from triage.commands.reduce.state import ReductionState
from triage.numerics.tensors import Tensor, converted
from triage.symptoms.running.generated_inputs import POSITIVE, generate, integer_limits
from triage.symptoms.symptom import Verdict
from triage.symptoms.timing.report import timing_of
from triage.symptoms.timing.sides import Inputs
from triage.symptoms.timing.slow_candidates import SlowCandidates
from triage.system.scratch import scratch_dir


@dataclass(frozen=True)
class WithFinalInputs(SlowCandidates):
    """`real` counts the numbers in `inputs` that come from the user's own inputs or weights."""

    real: RealValues = RealValues()  # noqa: RUF009 - it is frozen


def with_plain_inputs(
    state: ReductionState, oracle: Oracle, is_late: Callable[[], bool], is_private: bool
) -> WithFinalInputs | None:
    """The symptom with the plainest inputs on which the best IR is still slow, if it is at all.

    The time of most code does not depend on its data, so all ones nearly always do. Otherwise each
    input in turn is tried as ones, and then as generated numbers.
    """
    symptom = oracle.symptom
    assert isinstance(symptom, SlowCandidates)
    with scratch_dir() as folder:
        case = state.case_with(state.best.text, folder)
        _, trial = oracle.run(case)
        timing = timing_of(trial)
        if timing is None:
            return None

        def is_slow_on(inputs: Inputs) -> bool:
            verdict, seen = oracle.with_symptom(replace(symptom, inputs=inputs)).run(case)
            return verdict is Verdict.SAME and (trial.is_marginal or not seen.is_marginal)

        inputs, program = timing.own.inputs, timing.own.program
        real = dict(enumerate(inputs))
        if is_slow_on(ones := tuple(map(_ones_like, inputs))):
            inputs, real = ones, {}
        limits = integer_limits(program)
        for at in list(real):
            type = replace(program.arguments[at], sizes=inputs[at].shape)
            for plain in (ones[at], generate(type, at, limits[at], limits[at], POSITIVE)):
                changed = (*inputs[:at], plain, *inputs[at + 1 :])
                if not is_late() and is_slow_on(changed):
                    inputs = changed
                    del real[at]
                    break
    count = sum(map(count_real_numbers, real.values())) if is_private else 0
    kept = {each.name: getattr(symptom, each.name) for each in fields(SlowCandidates)}
    final = WithFinalInputs(**kept, real=RealValues(count, are_needed=not is_late()))
    return replace(final, inputs=inputs)


def _ones_like(tensor: Tensor) -> Tensor:
    return converted(np.ones(tensor.shape, np.int8), tensor.dtype)

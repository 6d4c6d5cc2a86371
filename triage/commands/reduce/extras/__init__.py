"""Extras are what a bundle holds besides the reduced input."""

import itertools
from collections.abc import Generator, Sequence
from dataclasses import replace

from triage.bundle.contents import ReductionResult
from triage.commands.reduce.extras import (
    cause,
    controls,
    details,
    failing_pass,
    ir_dump,
    llvm,
    onnx_text,
    original,
    other_cases,
    pytorch_script,
    regression_test,
    smallest,
    source,
    symptom,
    workarounds,
)
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.system.pool import local_pool

# In the order of their text in the bundle. A time limit cuts off those at the end.
EXTRAS = (
    symptom.EXTRA,
    original.EXTRA,
    source.EXTRA,
    regression_test.EXTRA,
    details.EXTRA,
    onnx_text.EXTRA,
    pytorch_script.EXTRA,
    controls.RELEASES,
    controls.EXTRA,
    failing_pass.EXTRA,
    other_cases.LEVELS,
    other_cases.FAILURES,
    llvm.STOPPED_HANG,
    llvm.EXTRA,
    cause.EXTRA,
    smallest.EXTRA,
    ir_dump.EXTRA,
    workarounds.EXTRA,
)


def add_extras(reduced: Reduced, extras: Sequence[Extra]) -> Generator[ReductionResult, None, None]:
    """Make the extras, and yield the result after each, so that an interruption loses none.

    Neighbours run side by side, but their parts are added in the order of the list.
    """
    for alone, neighbours in itertools.groupby(extras, lambda extra: extra.alone):
        batch = list(neighbours)
        with local_pool(len(batch)) as pool:
            started = [] if alone else [pool.submit(extra.make, reduced) for extra in batch]
            for at, extra in enumerate(batch):
                if alone or not started[at].done():
                    reduced.shrinker.progress.begin(extra.stage, quietly=True)
                part = extra.make(reduced) if alone else started[at].result()
                reduced = replace(reduced, result=reduced.result.adding(part))
                yield reduced.result

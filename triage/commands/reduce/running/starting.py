"""Chooses the program that a reduction starts from, and the values that feed its cuts."""

import bisect
from dataclasses import replace

from triage.compiler.program import Program
from triage.compiler.runtime import THREADED, UNTHREADED
from triage.dialects import is_computation, is_setting
from triage.ir.types import is_tensor
from triage.properties.running.builds import Bench
from triage.properties.running.recording import Recording, arguments_of, record, recordable
from triage.properties.running.report import RunReport, RunVerdict
from triage.properties.running.runs import failure_of
from triage.reducers.rewrites.observing import is_pure, keep_slice


def without_threads(first: RunReport, bench: Bench) -> RunReport:
    """An error that needs no threads is shown without: with them, the runtime may deadlock."""
    if first.verdict is not RunVerdict.FAILS or first.outcome.status != 1:
        return first
    if first.tested.device != THREADED or not first.is_steady:
        return first
    tested = replace(first.tested, device=UNTHREADED)
    executable = tested.prepare(first.program, bench)
    alone = executable and replace(
        first, tested=tested, outcome=executable.run(first.inputs).outcome
    )
    return alone if alone and failure_of(alone) == failure_of(first) else first


def starting_point(first: RunReport, bench: Bench) -> tuple[Program, Recording]:
    """Values come from the reference, as returning them changes what the faulty build fuses."""
    program, recorded = first.program, first.recorded
    if first.verdict is RunVerdict.FAILS and first.reference:
        recorded = record(program, first.inputs, first.reference, bench)
    elif first.verdict is RunVerdict.FAILS:
        recorded = _recorded_up_to_failure(first, bench)
    recorded = recorded or arguments_of(program, first.inputs)
    if first.first_wrong and first.reference:
        program = first.first_wrong.cut
        inputs = [recorded[argument.id] for argument in program.function.body.arguments]
        weights = [
            value
            for op in program.function.body.ops
            for value in ([] if is_computation(op) else op.results)
            if value.id not in recorded and is_tensor(value.type) and not is_setting(value)
        ]
        recorded = {**recorded, **record(program, inputs, first.reference, bench, weights)}
    return program, recorded


def _recorded_up_to_failure(first: RunReport, bench: Bench) -> Recording:
    """The values of the longest start of the program that the faulty build gets through."""
    program, found = first.program, arguments_of(first.program, first.inputs)
    values = recordable(program) if is_pure(program.function) else []

    def fails(count: int) -> bool:
        ids = {value.id for value in values[:count]}
        ops = {value.producer.id for value in values[:count] if value.producer}
        start = program.edited(lambda function: keep_slice(function, ops, ids))
        inputs = [found[argument.id] for argument in start.function.body.arguments]
        wanted = [value for value in recordable(start) if value.id in ids]
        recorded = record(start, inputs, first.tested, bench, wanted)
        found.update(recorded)
        return len(recorded) == len(inputs)

    bisect.bisect_left(range(1, len(values)), True, key=fails)
    return found

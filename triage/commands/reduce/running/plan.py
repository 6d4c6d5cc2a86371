"""Reduces a program that goes wrong when it is run.

The steps are: record the program's values on the reference; start from the cut around the first
wrong value, if one was found; reduce ops and shapes, running each candidate on the recorded values;
drop flags; and simplify the inputs.
"""

import bisect
from dataclasses import replace
from functools import partial

from triage.bundle.privacy_filter import may_have_data
from triage.commands.reduce.flags import drop_flags
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.running.simplify_inputs import simplify
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.state import ReductionState
from triage.compiler.loading import points_to_blobs
from triage.compiler.program import Program
from triage.compiler.runtime import THREADED, UNTHREADED
from triage.dialects import is_computation, is_setting
from triage.errors import TriageError
from triage.ir.structure import functions, symbol_name
from triage.ir.types import is_tensor
from triage.numerics.tensors import Tensor, digest
from triage.numerics.verdict import RunVerdict
from triage.reducers import RUN_REDUCERS, names
from triage.reducers.rewrites.slicing import is_pure, keep_slice, values_of
from triage.reducers.rewrites.tags import add_tags, remove_tags
from triage.references.recording import Recording, arguments_of, record, recordable
from triage.references.reference import RunScope, Unsupported
from triage.symptoms.running.recorded_runs import RecordedRuns
from triage.symptoms.running.report import RunReport
from triage.symptoms.running.runs import RunSymptom, failure_of, report_of
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.events import note
from triage.system.scratch import scratch_dir

# A reducer is set aside after this many rejected edits. That is few, because each trial
# here costs two compiles: one for the faulty build, and one for the reference.
_MAX_MISSES = 6


def plan(start: Start) -> Plan:
    if start.level == "dispatch":
        raise TriageError("a dispatch cannot be run by itself", "leave out --level")
    first = report_of(start.initial.first)
    assert first is not None
    if first.verdict is RunVerdict.DIFFERS and first.reference is None:
        note(
            "no available reference gives the expected outputs, so the right result of a smaller "
            "program is unknown; name a correct build with --good-flags or --good-compiler",
            "not reduced",
        )
    whole = replace(_state(first.program, start.initial), may_have_unrelated_ops=True)
    return Plan(whole, partial(_carry_out, first, start.initial))


def _carry_out(first: RunReport, initial: InitialRun, shrinker: Shrinker) -> None:
    symptom = initial.oracle.symptom
    assert isinstance(symptom, RunSymptom)
    scope = symptom.scope_for(initial.limits)
    first = without_threads(first, scope)
    store: dict[str, Tensor] = {}
    recorded = RecordedRuns(symptom.settings, first, store, failure=symptom.failure)
    shrinker.oracle = shrinker.oracle.with_symptom(recorded)
    if first.verdict is RunVerdict.DIFFERS and first.reference is None:
        shrinker.offer(replace(_state(first.program, initial), may_have_unrelated_ops=True))
        return
    shrinker.progress.begin("record its values")
    program, values = starting_point(first, scope)
    shrinker.progress.count_compiles(scope.compiles)
    tags = {id: digest(values[id]) for id in values_of(program.function) if id in values}
    store.update({tag: values[id] for id, tag in tags.items()})
    state = _state(program.edited(lambda function: add_tags(function, tags)), initial)
    state = replace(state, may_have_unrelated_ops=True)
    state = shrinker.resumed(state, shrinker.oracle)
    shrinker.offer(state)

    def simplify_inputs() -> None:
        with shrinker.progress.unlimited.bound():
            _simplify_inputs(
                recorded, shrinker, not first.has_generated_inputs or may_have_data(initial.case)
            )

    try:
        _reduce(state, shrinker)
    except OutOfTime:
        simplify_inputs()
        raise
    simplify_inputs()


def _state(program: Program, initial: InitialRun) -> ReductionState:
    """Make the state of a reduction from a program, with the op ids that the initial run uses."""
    first = report_of(initial.first)
    assert first is not None
    twins = zip(
        (first.program.unedited or first.program.module).walk(), initial.module.walk(), strict=False
    )
    ids = {op.id: twin.id for op, twin in twins}
    module = program.module.copy()[0]
    for op in module.walk():
        op.id = ids.get(op.id, op.id)
    best = Candidate(module)
    blobs = program.blobs if points_to_blobs(best.text) else None
    wrong = first.first_wrong
    focus = frozenset(ids[id] for id in ((wrong.op_id, *wrong.call_ids) if wrong else ()))
    return ReductionState(
        "program", "Reduced from the input.", initial.case, best, blobs, (), focus
    )


def _reduce(state: ReductionState, shrinker: Shrinker) -> None:
    shrinker.progress.begin("reduce the program")
    has_names = any(symbol_name(op) not in (None, "main") for op in state.best.module.walk())
    reducers = shrinker.choose((*RUN_REDUCERS, names.REDUCER) if has_names else RUN_REDUCERS)
    state = shrinker.search(
        state, shrinker.oracle, reducers, shrinker.offer, max_misses=_MAX_MISSES
    )
    shrinker.offer(drop_flags(replace(state, may_have_unrelated_ops=False), shrinker.oracle))


def _simplify_inputs(recorded: RecordedRuns, shrinker: Shrinker, is_private: bool) -> None:
    """Replace the tags in the best IR by concrete inputs, and simplify those if there is time."""
    state, progress, limits = shrinker.best, shrinker.progress, shrinker.oracle.runner.limits
    progress.begin("simplify the data")
    with scratch_dir() as folder:
        verdict, trial = shrinker.oracle.run(state.case_with(state.best.text, folder))
        report = report_of(trial)
        if verdict is not Verdict.SAME or report is None:
            return
        scope = recorded.scope_for(limits)
        executable = report.tested.prepare(report.program, scope)
        assert not isinstance(executable, Unsupported)
        built = recorded.built(report.program, report.tested, executable, scope)

        def shows(inputs: tuple[Tensor, ...]) -> bool:
            if progress.is_late():
                return False
            return recorded.attempt(built, inputs).verdict.is_fault

        module = state.best.module.copy()[0]
        for function in functions(module):
            remove_tags(function)
        best = Candidate(module)
        blobs = state.blobs if points_to_blobs(best.text) else None
        # Not offered: a run that resumes needs the tags.
        shrinker.states[state.stage] = replace(state, best=best, blobs=blobs, history=())
        shrinker.oracle = shrinker.oracle.with_symptom(replace(recorded, inputs=report.inputs))
        if not report.outcome.exceeded:
            simple, synthetic = simplify(report.inputs, report.program.arguments, shows, is_private)
            simplified = replace(
                recorded, inputs=simple, synthetic=None if progress.is_late() else synthetic
            )
            shrinker.oracle = shrinker.oracle.with_symptom(simplified)
        progress.count_compiles(scope.compiles)


def without_threads(first: RunReport, scope: RunScope) -> RunReport:
    """Move a runtime error to `local-sync` if it shows there too. With threads, it may deadlock."""
    if first.verdict is not RunVerdict.FAILS or first.outcome.status != 1:
        return first
    if first.tested.device != THREADED or not first.is_steady:
        return first
    tested = replace(first.tested, device=UNTHREADED)
    executable = tested.prepare(first.program, scope)
    if isinstance(executable, Unsupported):
        return first
    alone = replace(first, tested=tested, outcome=executable.run(first.inputs).outcome)
    return alone if failure_of(alone) == failure_of(first) else first


def starting_point(first: RunReport, scope: RunScope) -> tuple[Program, Recording]:
    """Return the program to start reducing from, and its recorded values.

    The values come from the reference, since returning them changes what the faulty build fuses.
    """
    program, recorded = first.program, first.recorded
    is_recorded = recorded is not None and len(recorded) > len(first.inputs)
    if first.reference and not is_recorded:
        recorded = record(program, first.inputs, first.reference, scope)
    elif first.verdict is RunVerdict.FAILS:
        recorded = _recorded_up_to_failure(first, scope)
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
        recorded = {**recorded, **record(program, inputs, first.reference, scope, weights)}
    return program, recorded


def _recorded_up_to_failure(first: RunReport, scope: RunScope) -> Recording:
    """Record the longest prefix of the program that the faulty build runs, found by bisection."""
    program, found = first.program, arguments_of(first.program, first.inputs)
    values = recordable(program) if is_pure(program.function) else []

    def fails(count: int) -> bool:
        ids = {value.id for value in values[:count]}
        ops = {value.producer.id for value in values[:count] if value.producer}
        start = program.edited(lambda function: keep_slice(function, ops, ids))
        inputs = [found[argument.id] for argument in start.function.body.arguments]
        wanted = [value for value in recordable(start) if value.id in ids]
        recorded = record(start, inputs, first.tested, scope, wanted)
        found.update(recorded)
        return len(recorded) == len(inputs)

    bisect.bisect_left(range(1, len(values)), True, key=fails)
    return found

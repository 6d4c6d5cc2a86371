"""Reduces a program that runs slower than it does on the good side.

The first trial has named the dispatch that lost the time, so the program is cut down to that
dispatch's ops in one step. The usual search then removes what is left over. Each candidate runs on
the values that its ops had in the whole program, since dynamic sizes and indices must stay valid.

No size is changed. The compiler chooses tile sizes by the shapes, so a smaller op that is slow too
may be slow for another reason. A candidate must also keep a good part of the loss, as almost any
few ops can be found that one build happens to do a little worse.
"""

from dataclasses import replace
from functools import partial

from triage.bundle.privacy_filter import may_have_data
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.state import ReductionState
from triage.commands.reduce.timing.plain_inputs import with_plain_inputs
from triage.compiler.loading import points_to_blobs
from triage.compiler.program import Program
from triage.dialects import computations_among, is_part_of
from triage.errors import TriageError
from triage.ir.model import Op
from triage.ir.structure import functions, symbol_name
from triage.numerics.tensors import digest
from triage.reducers import STRUCTURAL_REDUCERS, names
from triage.reducers.edit import apply_edits, edit
from triage.reducers.rewrites.cutting import keep_only, outermost_in_function
from triage.reducers.rewrites.draft import Draft
from triage.reducers.rewrites.slicing import values_of
from triage.reducers.rewrites.tags import add_tags, remove_tags
from triage.references.recording import record
from triage.symptoms.timing.report import Timing, timing_of
from triage.symptoms.timing.slow_candidates import SlowCandidates
from triage.symptoms.timing.slow_run import SlowRun
from triage.system.cancellation import OutOfTime

# The share of the loss that a candidate must keep. The loss is that of the dispatch at fault, or of
# the whole call if none is. An op alone finds its operands in another cache than it did in the
# program, so this leaves room for more than noise.
_KEPT_SHARE_OF_LOSS = 1 / 3
# A result is kept this far above the user's ratio, so that it is still slow on another machine. An
# input that is itself not so far above must keep half of its margin.
_MARGIN = 1.25
# A reducer is set aside after this many rejected edits, as each costs two compiles and a timing.
_MAX_MISSES = 4
# A candidate does less than the input, so one that runs far longer is stuck in a loop.
_TIMEOUT_FACTOR, _MIN_TIMEOUT_SECONDS = 200, 10.0


def plan(symptom: SlowRun, start: Start) -> Plan:
    if start.level == "dispatch":
        raise TriageError("a dispatch cannot be timed by itself", "leave out --level")
    first = timing_of(start.initial.first)
    assert first is not None
    whole = _state(first.own.program, first, start.initial)
    return Plan(whole, partial(_carry_out, symptom, first, start.initial))


def _state(program: Program, first: Timing, initial: InitialRun) -> ReductionState:
    """The state for a program, whose ops get the ids by which the initial run knows them."""
    module = program.module.copy()[0]
    for op, twin in zip(module.walk(), initial.module.walk(), strict=False):
        op.id = twin.id
    at_fault = set(first.culprit.places[0]) if first.culprit else set()
    ops = computations_among(initial.module.walk()) if at_fault else []
    focus = frozenset(op.id for op in ops if initial.source.describe(op) in at_fault)
    state = ReductionState("program", "Reduced from the input.", initial.case, Candidate(module))
    return replace(state, blobs=program.blobs, focus=focus, may_have_unrelated_ops=True)


def _carry_out(symptom: SlowRun, first: Timing, initial: InitialRun, shrinker: Shrinker) -> None:
    program, culprit = first.own.program, first.culprit
    lost = first.comparison.lost_seconds
    if culprit:
        lost = min(lost, culprit.lost_seconds / len(culprit.places))
    pinned = symptom.pinned_to(initial.first)
    candidates = SlowCandidates(
        replace(pinned.settings, data=replace(pinned.settings.data, data_sets=())),
        symptom.ratio,
        symptom.good,
        recent=pinned.recent,
        failure=symptom.failure,
        inputs=first.own.inputs,
        min_ratio=min(_MARGIN * symptom.ratio, (symptom.ratio + first.comparison.ratio) / 2),
        min_lost_seconds=_KEPT_SHARE_OF_LOSS * lost,
        run_seconds=max(_TIMEOUT_FACTOR * first.comparison.seconds, _MIN_TIMEOUT_SECONDS),
    )
    shrinker.oracle = shrinker.oracle.with_symptom(candidates)
    shrinker.progress.begin("record its values")
    scope = candidates.scope_for(initial.limits)
    values = record(program, first.own.inputs, first.own.build, scope)
    shrinker.progress.count_compiles(scope.compiles)
    tags = {id: digest(values[id]) for id in values_of(program.function) if id in values}
    store = {tag: values[id] for id, tag in tags.items()}
    shrinker.oracle = shrinker.oracle.with_symptom(replace(candidates, store=store, inputs=None))
    state = _state(program.edited(lambda function: add_tags(function, tags)), first, initial)
    is_private = not first.has_generated_inputs or may_have_data(initial.case)
    try:
        _reduce(state, shrinker)
    except OutOfTime:
        _fix_inputs(shrinker, is_private)
        raise
    _fix_inputs(shrinker, is_private)


def _reduce(state: ReductionState, shrinker: Shrinker) -> None:
    shrinker.progress.begin("reduce the program")
    oracle = shrinker.oracle
    shrinker.offer(state)
    resumed = shrinker.resumed(state, oracle)
    if resumed is state and state.focus:
        cuts = [edit(_keep_focus, each, state.focus) for each in functions(state.best.module)]
        cut = Candidate(apply_edits(state.best.module, cuts))
        if cut.size < state.best.size and state.is_accepted(cut.text, oracle):
            resumed = state.advanced_to(cut)
    shrinker.offer(resumed)
    has_names = any(symbol_name(op) not in (None, "main") for op in resumed.best.module.walk())
    reducers = shrinker.choose([*STRUCTURAL_REDUCERS, *([names.REDUCER] if has_names else [])])
    state = shrinker.search(
        resumed, oracle, reducers, shrinker.offer, rewrite=False, max_misses=_MAX_MISSES
    )
    ops = computations_among(state.best.module.walk())
    if state.best is not resumed.best and not any(op.id in state.focus for op in ops):
        state = replace(state, focus=frozenset(op.id for op in ops if not _only_prepares(op)))
    shrinker.offer(replace(state, may_have_unrelated_ops=not state.history))


def _keep_focus(draft: Draft, function: Op, focus: frozenset[int]) -> None:
    """Cut every other op out of a function that holds ops of the dispatch at fault."""
    inside = (outermost_in_function(op, function) for op in function.walk() if op.id in focus)
    if kept := {op for op in inside if op}:
        keep_only(draft, function, kept)


def _only_prepares(op: Op) -> bool:
    """Whether the op makes another's initial value or constant, as a fill does."""
    uses = [(result, user) for result in op.results for user in result.users]
    is_returned = any(user.name.endswith(".return") for _, user in uses)
    return not is_returned and all(is_part_of(result, user) for result, user in uses)


def _fix_inputs(shrinker: Shrinker, is_private: bool) -> None:
    """Replace the tags in the best IR by inputs, which are as plain as the loss allows."""
    state = shrinker.best
    shrinker.progress.begin("simplify the data")
    with shrinker.progress.unlimited.bound():
        symptom = with_plain_inputs(state, shrinker.oracle, shrinker.progress.is_late, is_private)
    if symptom is None:
        return
    module = state.best.module.copy()[0]
    for function in functions(module):
        remove_tags(function)
    best = Candidate(module)
    blobs = state.blobs if points_to_blobs(best.text) else None
    # Not offered: a run that resumes needs the tags.
    shrinker.states[state.stage] = replace(state, best=best, blobs=blobs, history=())
    shrinker.oracle = shrinker.oracle.with_symptom(symptom)

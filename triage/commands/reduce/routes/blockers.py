"""For `--all` on a model: a plan for each failure, in the front end and behind it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from triage.bundle.contents import Part
from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS, group_by_bug
from triage.commands.reduce.blockers import Blocker, Survey, is_model, is_node
from triage.commands.reduce.routes import dispatch, located
from triage.commands.reduce.routes.in_program import InProgram
from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.search.candidate import Candidate
from triage.compiler.case import Case, run_case
from triage.compiler.input_conversion import FRONT_END
from triage.compiler.loading import with_real_weights
from triage.compiler.phases import DUMP_SOURCES, dumped_dispatches, traced_up_to_codegen
from triage.compiler.printing import as_posted
from triage.compiler.trial import NO_THREADS, run_trial
from triage.ir.model import Module, Op
from triage.ir.printer import traced_ids
from triage.ir.structure import functions
from triage.system.events import Status, emit
from triage.system.pool import local_pool
from triage.system.scratch import new_scratch_dir


def plans(start: Start) -> list[Plan]:
    initial = start.initial
    wanted = initial.oracle.failure
    applies = start.all_failures and initial.can_look_inside and not initial.flakiness
    is_first_try = start.program.best.module is initial.module
    if not (applies and is_first_try and is_model(initial.module)) or wanted is None:
        return []
    if not initial.oracle.traits.by_signature:  # the user has said what the one bug is
        return []

    def on_compile() -> None:
        start.progress.count_compiles()
        start.progress.check_time()

    start.progress.begin("find every blocker")
    survey = Survey(initial.source, initial.limits, on_compile)
    failing = _look_everywhere(survey, start)
    blockers = sorted(
        survey.blockers, key=lambda blocker: not blocker.failure.bug.matches(wanted.bug)
    )
    if not blockers or not blockers[0].failure.bug.matches(wanted.bug):
        return []
    groups = [dispatch.Group(b.failure, tuple(failing[b])) for b in blockers if b in failing]
    shared = {"coverage": _coverage(survey), **dispatch.groups_part(groups).fields}
    found = []
    for blocker in blockers:
        # The survey has splats for large constants, however the first try loaded them.
        program = replace(
            start.program, best=Candidate(blocker.program), origin="Reduced from the input."
        )
        if blocker.program is not survey.uncut:
            cut = "The nodes that stop the compile earlier were cut out first."
            program = replace(program, origin=f"{program.origin} {cut}")
        first = failing[blocker][0] if blocker in failing else None
        follow = partial(located.follow, program, blocker.ops[:1], start.level)
        if first:
            follow = partial(dispatch.follow, program, first, start.level)
        other = None if blocker is blockers[0] else blocker.failure
        part = Part(fields={**shared, **_fields(blocker, survey)})
        piece = first
        if other and not first:
            piece = as_posted(initial.case.with_ir(program.best.text))
        found.append(Plan(program, follow, other, piece, part))
    return found


def _look_everywhere(survey: Survey, start: Start) -> dict[Blocker, list[Case]]:
    """Fills in the survey. Returns the dispatches of each blocker that is in code generation."""
    initial = start.initial
    folder = initial.dumped
    if folder is None:
        survey.clear(FRONT_END)
        if survey.rest and survey.blockers and not survey.failure_of(initial.case, survey.rest):
            return {}
        survey.clear(DUMP_SOURCES[0])
        if survey.rest is None:
            return {}
        folder = new_scratch_dir()
        start.progress.count_compiles()
        run_case(traced_up_to_codegen(initial.case, survey.rest), initial.limits, folder)
    assert survey.rest is not None
    failing = _failing_dispatches(dumped_dispatches(initial.case, folder), start)
    found, rest, wanted = {}, survey.rest, initial.oracle.failure

    def real_program() -> Case:
        if rest is survey.uncut:
            return initial.case
        return with_real_weights(initial.case, initial.module, rest)

    in_program = InProgram(real_program, initial.limits, start.progress.count_compiles)
    for group in group_by_bug(failing, lambda pair: pair[1].bug):
        is_the_first = wanted is not None and group[0][1].bug.matches(wanted.bug)
        if not is_the_first and not in_program.fails([each for each, _ in group], group[0][1]):
            continue
        ops = [op for dumped, failure in group for op in _nodes_of(dumped, failure, survey)]
        blocker = Blocker(group[0][1], tuple(dict.fromkeys(ops)), survey.rest)
        survey.blockers.append(blocker)
        found[blocker] = [dumped for dumped, _ in group]
        survey.unjudged.update(id for each in found[blocker] for id in traced_ids(each.ir.text()))
    if not found:
        survey.clear()
    return found


def _failing_dispatches(dispatches: list[Case], start: Start) -> list[tuple[Case, Failure]]:
    def failure_of(dumped: Case) -> Failure | None:
        start.progress.count_compiles()
        quick = dumped.adding(NO_THREADS, "--compile-to=hal")
        return run_trial(quick, start.initial.limits).failure

    failing = []
    with local_pool(start.initial.oracle.runner.jobs) as pool:
        for done, failure in enumerate(pool.map(failure_of, dispatches)):
            emit(Status("compile each dispatch", done=done + 1, total=len(dispatches)))
            if failure and failure.kind not in REJECTED_KINDS:
                failing.append((dispatches[done], failure))
            if start.progress.is_late():
                start.progress.check_time()
    return failing


def _nodes_of(dumped: Case, failure: Failure, survey: Survey) -> list[Op]:
    """The op that the error names, or else all that went into the dispatch."""
    for text in (str(failure.location), dumped.ir.text()):
        ops = [survey.ops[id] for id in traced_ids(text) if id in survey.ops]
        if nodes := list(filter(is_node, ops)):
            return nodes
    return []


def _fields(blocker: Blocker, survey: Survey) -> dict[str, object]:
    cures = {name: blocker.ops[0].attributes[name] for name in sorted(blocker.cures)}
    nodes = [survey.source.describe(op).to_json() for op in blocker.ops]
    return {"source": nodes, "compiles_without": cures}


def _coverage(survey: Survey) -> dict[str, int]:
    """How many nodes there are, and how many of them are known to compile, or to fail."""
    nodes = {op.id for op in _nodes(survey.source.module)}
    blocked = {op.id for blocker in survey.blockers for op in blocker.ops}
    rest = {op.id for op in _nodes(survey.rest)} if survey.rest else set()
    compiling = rest - blocked - survey.unjudged
    return {"nodes": len(nodes | blocked), "compile": len(compiling), "blocked": len(blocked)}


def _nodes(module: Module) -> Sequence[Op]:
    return [op for function in functions(module) for op in function.body.ops if is_node(op)]

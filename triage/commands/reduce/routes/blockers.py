"""The route for `--all` on a model: a plan for each failure, in the front end and behind it.

Failures before code generation are found by cutting out one failing node after another (see
`reduce/blockers.py`). What is left is split into dispatches, which are compiled one by one.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from triage.bundle.contents import Part
from triage.classifiers import Failure
from triage.commands.reduce.blockers import Blocker, Survey, is_model, is_node
from triage.commands.reduce.routes import dispatch, located
from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.search.candidate import Candidate
from triage.compiler.case import Case, run_case
from triage.compiler.dispatches import dumped_dispatches
from triage.compiler.input_conversion import FRONT_END
from triage.compiler.loading import with_real_weights
from triage.compiler.phases import DUMP_SOURCES, traced_up_to_codegen
from triage.compiler.printing import as_posted
from triage.ir.model import Module, Op
from triage.ir.printer import traced_ids
from triage.ir.structure import functions
from triage.system.scratch import new_scratch_dir


def plans(start: Start) -> list[Plan]:
    """A plan for each blocker of a model, with the input's own failure first."""
    initial = start.initial
    failure = initial.oracle.failure
    if failure is None or not _applies(start):
        return []

    def on_compile() -> None:
        start.progress.count_compiles()
        start.progress.check_time()

    start.progress.begin("find every blocker")
    survey = Survey(initial.source, initial.limits, on_compile)
    failing = _find_blockers(survey, start)
    blockers = sorted(survey.blockers, key=lambda each: not each.failure.bug.matches(failure.bug))
    if not blockers or not blockers[0].failure.bug.matches(failure.bug):
        return []
    groups = [dispatch.Group(each.failure, failing[each]) for each in blockers if each in failing]
    shared_fields = {"coverage": _coverage(survey), **dispatch.groups_part(groups).fields}
    found = []
    for blocker in blockers:
        origin = "Reduced from the input."
        if blocker.program is not survey.uncut:
            origin += " The nodes that stop the compile earlier were cut out first."
        # The survey has splats for large constants, however the first try loaded them.
        program = replace(start.program, best=Candidate(blocker.program), origin=origin)
        other_failure = None if blocker is blockers[0] else blocker.failure
        unreduced: Case | None = None
        if blocker in failing:
            unreduced = failing[blocker][0]
            follow = partial(dispatch.follow, program, unreduced, start.level)
        else:
            follow = partial(located.follow, program, blocker.ops[:1], start.level)
            if other_failure:
                unreduced = as_posted(initial.case.with_ir(program.best.text))
        part = Part(fields={**shared_fields, **_fields(blocker, survey)})
        found.append(Plan(program, follow, other_failure, unreduced, part))
    return found


def _applies(start: Start) -> bool:
    initial = start.initial
    if not start.all_failures or not initial.can_look_inside or initial.flakiness:
        return False
    if not initial.oracle.traits.by_signature:  # the user has said what the one bug is
        return False
    is_first_try = start.program.best.module is initial.module
    return is_first_try and is_model(initial.module)


def _find_blockers(survey: Survey, start: Start) -> dict[Blocker, tuple[Case, ...]]:
    """Fill in the survey, and return the dispatches of each blocker in code generation."""
    initial = start.initial
    folder = initial.dumped or _cut_up_to_codegen(survey, start)
    rest = survey.rest
    if folder is None or rest is None:
        return {}

    def with_weights() -> Case:
        if rest is survey.uncut:
            return initial.case
        return with_real_weights(initial.case, initial.module, rest)

    dispatches = dumped_dispatches(initial.case, folder)
    groups = dispatch.failing_groups(start, dispatches, with_weights)
    start.progress.check_time()  # a dispatch that was not tried must not count as compiling
    found = {}
    for group in groups:
        assert group.failure is not None  # bugs are told by their signatures on this route
        members = zip(group.dispatches, group.failures, strict=True)
        ops = [op for dumped, failure in members for op in _nodes_of(dumped, failure, survey)]
        blocker = Blocker(group.failure, tuple(dict.fromkeys(ops)), rest)
        survey.blockers.append(blocker)
        found[blocker] = group.dispatches
        for dumped in group.dispatches:
            survey.unjudged.update(traced_ids(dumped.ir.text()))
    if not found:
        survey.cut_blockers()
    return found


def _cut_up_to_codegen(survey: Survey, start: Start) -> Path | None:
    """Cut out the blockers before code generation, and dump the dispatches of what is left.

    Returns the folder of the dump, or `None` if nothing is left to look for.
    """
    initial = start.initial
    survey.cut_blockers(FRONT_END)
    if survey.rest and survey.blockers and not survey.failure_of(initial.case, survey.rest):
        return None
    survey.cut_blockers(DUMP_SOURCES[0])
    if survey.rest is None:
        return None
    folder = new_scratch_dir()
    start.progress.count_compiles()
    run_case(traced_up_to_codegen(initial.case, survey.rest), initial.limits, folder)
    return folder


def _nodes_of(dumped: Case, failure: Failure | None, survey: Survey) -> list[Op]:
    """The nodes that the error names, or else all that went into the dispatch."""
    for text in (str(failure and failure.location), dumped.ir.text()):
        ops = [survey.ops[id] for id in traced_ids(text) if id in survey.ops]
        if nodes := list(filter(is_node, ops)):
            return nodes
    return []


def _fields(blocker: Blocker, survey: Survey) -> dict[str, object]:
    """The blocker's own fields in `report.json`."""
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

"""The route for a failure in code generation: find the failing dispatch, and slice around it.

The input is compiled up to code generation with each op's id as its location, and each dispatch is
then compiled alone. Those that fail are grouped by bug, and each group gets a plan. The locations
in a failing dispatch say which of the user's ops it was made from, so the reduction starts from a
slice of the program around those ops. If no slice fails and the program is too large to search
whole, the dispatch itself is reduced.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from triage.bundle.contents import Part
from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS, STOPPED_KINDS, group_by_bug
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.routes.in_program import InProgram
from triage.commands.reduce.routes.located import failing_slice
from triage.commands.reduce.routes.route import Level, Plan, Start
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import SMALL_PROGRAM_OPS, Shrinker
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.dispatches import dumped_dispatches
from triage.compiler.loading import load_traced
from triage.compiler.phases import traced_up_to_codegen
from triage.compiler.trial import NO_THREADS
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.escaping import code_span
from triage.system.events import Status, emit, note
from triage.system.pool import local_pool
from triage.system.scratch import new_scratch_dir

# Up to this many, each dispatch goes through LLVM too, as that costs little and may show more bugs.
_MAX_DISPATCHES_TO_COMPILE_FULLY = 12
_FAILED_IN_TRANSLATION = "failed to run translation"
_MAX_GROUPS_LISTED = 10


@dataclass(frozen=True)
class Group:
    """Dispatches that fail the same way, smallest first."""

    failure: Failure | None
    dispatches: tuple[Case, ...]
    # Each dispatch's own failure, which has its own location.
    failures: tuple[Failure | None, ...] = ()

    @classmethod
    def of(cls, members: Sequence[tuple[Case, Failure | None]]) -> "Group":
        dispatches, failures = zip(*members, strict=True)
        return cls(failures[0], dispatches, failures)

    @property
    def names(self) -> list[str]:
        return [dispatch.name for dispatch in self.dispatches]

    @property
    def signature(self) -> str:
        return self.failure.signature if self.failure else "matches the pattern"


def plans(start: Start) -> list[Plan]:
    verdict, folder = start.before_codegen
    if verdict is not Verdict.PASSES:
        return []
    start.progress.begin("compile each dispatch")
    groups = failing_groups(start, dumped_dispatches(start.program.case, folder))
    for number, group in enumerate(groups, 1):
        more = f" and {len(group.names) - 1} more" if len(group.names) > 1 else ""
        note(f"{group.names[0]}{more}: {group.signature}", f"bug {number}")
    program = start.program
    return [
        Plan(
            program,
            partial(follow, program, group.dispatches[0], start.level),
            None if group is groups[0] else group.failure,
            group.dispatches[0],
            groups_part(groups),
        )
        for group in groups
    ]


def failing_groups(
    start: Start, dispatches: list[Case], cut_program: Callable[[], Case] | None = None
) -> list[Group]:
    """Compile each dispatch alone, and group those that fail by their bug.

    The group that fails like the input comes first. If there is none, the dispatches do not explain
    the failure, and no group is returned. The exception is for dispatches that come from a
    `cut_program`, from which the input's own failure may have been cut out. Any other group counts
    only if it also fails inside its program.
    """
    initial = start.initial
    oracle = initial.oracle
    if start.all_failures:
        oracle = oracle.with_limits(initial.limits)
    # LLVM takes most of the time, and a compile that failed in translation never got to it.
    is_thorough = start.all_failures or len(dispatches) <= _MAX_DISPATCHES_TO_COMPILE_FULLY
    skips_llvm = _FAILED_IN_TRANSLATION in initial.first.outcome.output and not is_thorough
    stop = "--compile-to=executable-targets" if skips_llvm else "--compile-to=hal"
    # A flaky failure may need its threads.
    quick = [each if oracle.rate else each.adding(NO_THREADS, stop) for each in dispatches]
    # To hit a limit is no bug if we chose that limit, and the user did not.
    ignored_kinds = REJECTED_KINDS + (
        STOPPED_KINDS if oracle.runner.limits != initial.limits else ()
    )
    same: list[tuple[Case, Failure | None]] = []
    others: list[tuple[Case, Failure]] = []
    try:
        with local_pool(oracle.runner.jobs) as pool:
            answers = pool.map(oracle.run, quick)
            for done, (verdict, trial) in enumerate(answers, 1):
                emit(Status("compile each dispatch", done=done, total=len(dispatches)))
                dispatch = dispatches[done - 1]
                if verdict is Verdict.SAME:
                    same.append((dispatch, trial.failure))
                elif trial.failure and trial.failure.kind not in ignored_kinds:
                    others.append((dispatch, trial.failure))
                start.progress.check_time()
    except OutOfTime:
        if not same:
            raise
    if not same and cut_program is None:
        return []
    groups = [Group.of(same)] if same else []
    program = cut_program or (lambda: initial.case)
    in_program = InProgram(program, oracle.runner.limits, oracle.runner.count_compiles)
    with contextlib.suppress(OutOfTime):
        for alike in group_by_bug(others, lambda pair: pair[1].bug):
            group = Group.of(alike)
            if in_program.fails(group.dispatches, alike[0][1]):
                groups.append(group)
    return groups


def groups_part(groups: Sequence[Group]) -> Part:
    """What the bundle says of the ways in which the input's dispatches fail."""
    listed = [
        {"failure": group.failure and group.failure.to_json(), "dispatches": group.names}
        for group in groups
    ]
    rows = [f"- {code_span(g.signature)} in {code_span(', '.join(g.names))}" for g in groups]
    context = (
        f"The dispatches of the input fail in {len(rows)} ways:",
        "\n".join(rows[:_MAX_GROUPS_LISTED]),
    )
    return Part(fields={"groups": listed}, context=context if len(groups) > 1 else ())


def follow(program: ReductionState, dumped: Case, level: Level, shrinker: Shrinker) -> None:
    """Reduce the program around the `dumped` dispatch, or else the dispatch itself."""
    oracle = shrinker.oracle
    dispatch, origins = _load_dispatch(dumped, oracle)
    if dispatch and level != "program":
        shrinker.offer(dispatch)
    if level != "dispatch" or dispatch is None:
        is_small = level == "program" or dispatch is None or program.best.ops < SMALL_PROGRAM_OPS
        located = {id for ids in origins.values() for id in ids}
        in_same_pass = oracle.with_pass(dispatch.pass_name if dispatch else None)
        if sliced := failing_slice(program, located, in_same_pass, or_whole=is_small):
            program = shrinker.shrink(sliced)
            if dispatch := _dispatch_of(program, in_same_pass):
                shrinker.offer(dispatch)
            return
    if dispatch:
        shrinker.shrink(dispatch)


def _dispatch_of(program: ReductionState, oracle: Oracle) -> ReductionState | None:
    """The failing dispatch that the compiler makes of the reduced program, if there is one."""
    folder = new_scratch_dir()
    oracle.run(traced_up_to_codegen(program.case, program.best.module), folder)
    for dumped in dumped_dispatches(program.case, folder):
        dispatch = _load_dispatch(dumped, oracle, try_without_shortcuts=False)[0]
        if dispatch:
            return replace(dispatch, origin="The failing dispatch of the reduced program.")
    return None


def _load_dispatch(
    dumped: Case, oracle: Oracle, *, try_without_shortcuts: bool = True
) -> tuple[ReductionState | None, Mapping[int, list[int]]]:
    """The dispatch, if it fails, and the ops of the program that each of its own comes from."""
    loaded = load_traced(dumped)
    if loaded is None:
        return None, {}
    origin = f"Reduced from the dispatch {dumped.name}, which the compiler made from the input."
    state = ReductionState("dispatch", origin, dumped, Candidate(loaded[0]), is_dump=True)
    return probe(state, oracle, try_without_shortcuts=try_without_shortcuts), loaded[1]

"""For a model whose error names an op: go straight to the ops around that one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from triage.commands.reduce.blockers import is_model
from triage.commands.reduce.routes import whole
from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.routes.slices import failing_slice
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.settings import Level
from triage.commands.reduce.shrinking import SMALL_PROGRAM, Shrinker
from triage.commands.reduce.state import ReductionState
from triage.compiler.loading import with_splats
from triage.ir.model import Op


def plans(start: Start) -> list[Plan]:
    initial, program = start.initial, start.program
    failure = initial.oracle.failure
    is_large = program.best.module is initial.module and program.best.ops >= SMALL_PROGRAM
    if start.all_failures or start.level == "dispatch" or not is_large or failure is None:
        return []
    if failure.location is None or not is_model(initial.module):
        return []
    ids = {op.id for op in initial.source.blamed_for(failure)}
    light = replace(program, best=Candidate(with_splats(initial.module)))
    sliced = failing_slice(light, ids, initial.oracle, start.jobs, or_whole=False)
    return [Plan(sliced, partial(Shrinker.shrink, state=sliced))] if sliced else []


def follow(program: ReductionState, ops: Sequence[Op], level: Level, shrinker: Shrinker) -> None:
    """Reduce the ops around `ops`, or the whole program if that is what it takes."""
    whole.refuse_dispatch_level(program, level)
    if sliced := failing_slice(
        program, {op.id for op in ops}, shrinker.oracle, shrinker.jobs, or_whole=True
    ):
        shrinker.shrink(sliced)

"""The route for a failure that is traced to some ops: start from a slice around those ops."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from triage.commands.reduce.blockers import is_model
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.routes import whole
from triage.commands.reduce.routes.route import Level, Plan, Start
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import SMALL_PROGRAM_OPS, Shrinker
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.loading import with_splats
from triage.ir.model import Op
from triage.reducers.slice_around import slice_around
from triage.system.pool import local_pool

# How many computations before and after the located ones each slice keeps. A failure may need the
# neighbours with which its op is fused, and each further slice costs a compile.
_SLICE_DEPTHS = ((0, 0), (1, 1), (3, 2))


def plans(start: Start) -> list[Plan]:
    """The route for a model whose error names an op."""
    initial, program = start.initial, start.program
    failure = initial.oracle.failure
    is_large = program.best.module is initial.module and program.best.ops >= SMALL_PROGRAM_OPS
    if start.all_failures or start.level == "dispatch" or not is_large or failure is None:
        return []
    if failure.location is None or not is_model(initial.module):
        return []
    ids = {op.id for op in initial.source.blamed_for(failure)}
    light = replace(program, best=Candidate(with_splats(initial.module)))
    sliced = failing_slice(light, ids, initial.oracle, or_whole=False)
    return [Plan(sliced, partial(Shrinker.shrink, state=sliced))] if sliced else []


def follow(program: ReductionState, ops: Sequence[Op], level: Level, shrinker: Shrinker) -> None:
    """Reduce the ops around `ops`, or the whole program if that is what it takes."""
    whole.refuse_dispatch_level(program, level)
    if sliced := failing_slice(program, {op.id for op in ops}, shrinker.oracle, or_whole=True):
        shrinker.shrink(sliced)


def failing_slice(
    program: ReductionState, located: set[int], oracle: Oracle, *, or_whole: bool
) -> ReductionState | None:
    """The first of ever wider slices that still fails, around the ops whose ids are `located`.

    If none fails, the result is the whole program where `or_whole` is set and it fails, or `None`.
    """
    slices: dict[bytes, ReductionState] = {}
    for depths in _SLICE_DEPTHS:
        module = slice_around(program.best.module, located, *depths)
        if module and (sliced := Candidate(module)).digest != program.best.digest:
            slices.setdefault(sliced.digest, replace(program, best=sliced))
    with local_pool(oracle.runner.jobs) as pool:
        probes = pool.map(
            lambda state: probe(state, oracle, try_without_shortcuts=False), slices.values()
        )
        if failing := next(filter(None, probes), None):
            return failing
    return probe(program, oracle) if or_whole else None

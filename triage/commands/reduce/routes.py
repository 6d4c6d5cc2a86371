"""Chooses what to reduce: the dispatch that fails, a later phase, or a slice of the program."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.reduce.baseline import Baseline, can_look_inside
from triage.commands.reduce.dispatches import (
    Group,
    dumped_dispatches,
    failing_groups,
    prefilter,
    traced_up_to_codegen,
)
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.settings import Level, Settings
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.subject import Subject, probe
from triage.compiler.case import Case
from triage.compiler.loading import load_traced, ways_to_load
from triage.compiler.phases import (
    DUMP_PHASES,
    finished_phases,
)
from triage.compiler.source import Source
from triage.errors import TriageError
from triage.ir.model import Module, Op
from triage.ir.structure import function_of, functions
from triage.properties.property import Verdict
from triage.reducers.edit import apply_edits, edit
from triage.reducers.rewrites.cutting import keep_only, neighbourhood, outermost_in_function
from triage.reducers.rewrites.draft import Draft
from triage.system.scratch import new_scratch_dir

# How many computations before and after the located ones a slice keeps.
_SLICE_DEPTHS = ((0, 0), (1, 1), (3, 2))
# A program this small is reduced whole where no slice of it fails.
_SMALL_PROGRAM = 500
# An executable's fixed frame, with one binding and one store.
_SMALLEST_DISPATCH = 14
# Phases that only rename the input's ops. Starting after them saves nothing.
_TRIVIAL_PHASES = ("input", "abi")

_FEW_DISPATCHES = 12
_FAILED_IN_TRANSLATION = "failed to run translation"

Origins = Mapping[int, list[int]]


@dataclass(frozen=True)
class Route:
    """The way to one failure. `program` is not yet known to show it, unless `is_probed`."""

    program: Subject
    is_probed: bool = False
    group: Group | None = None
    phase: tuple[str, Path] | None = None


def find_routes(baseline: Baseline, settings: Settings, progress: Progress) -> list[Route]:
    """One for the input's own failure, then one for each other bug among its dispatches."""
    progress.begin("find where it fails")
    case, oracle = baseline.case, baseline.oracle
    for loaded in ways_to_load(case, baseline.module):
        origin = f"Reduced from the input. {loaded.note}".strip()
        program = Subject("program", origin, case, Candidate(loaded.module), loaded.blobs)
        if _is_executable(loaded.module):
            program = replace(program, stage="dispatch")
        looks = can_look_inside(case, settings) and program.stage == "program" and not loaded.blobs
        if looks and (routes := _look_inside(program, baseline, settings, progress)):
            return routes
        if probed := probe(program, oracle):
            return [Route(probed, is_probed=True)]
    return []


def follow(route: Route, shrinker: Shrinker, level: Level) -> None:
    """Reduce along the route. The shrinker ends up holding the results."""
    if route.group:
        _through_dispatch(route, route.group, shrinker, level)
    elif level == "dispatch" and route.program.stage != "dispatch":
        raise TriageError(
            "no single dispatch fails that way, so --level dispatch has nothing to reduce",
            "leave --level out to reduce the program",
        )
    elif route.phase and level == "auto":
        _through_phase(route, *route.phase, shrinker)
    elif program := route.program if route.is_probed else probe(route.program, shrinker.oracle):
        shrinker.shrink(program)


def _is_executable(module: Module) -> bool:
    ops = [op for block in module.root.blocks() for op in block.ops]
    return bool(ops) and all(op.name == "hal.executable" for op in ops)


def _compile_up_to_codegen(program: Subject, oracle: Oracle, *dumps: str) -> tuple[Verdict, Path]:
    folder, case = new_scratch_dir(), traced_up_to_codegen(program.case, program.best.module)
    verdict, _ = oracle.run(case.adding(*dumps), folder)
    return verdict, folder


def _look_inside(
    program: Subject, baseline: Baseline, settings: Settings, progress: Progress
) -> list[Route]:
    oracle = baseline.oracle
    if baseline.dumped and program.best.module is baseline.module:
        verdict, folder = Verdict.PASSES, baseline.dumped
    else:
        verdict, folder = _compile_up_to_codegen(program, oracle, DUMP_PHASES)
    if verdict is Verdict.SAME:
        done = [item for item in finished_phases(folder).items() if item[0] not in _TRIVIAL_PHASES]
        return [Route(program, phase=done[-1] if done else None)]
    dispatches = dumped_dispatches(program.case, folder) if verdict is Verdict.PASSES else []
    progress.begin("compile each dispatch")
    if settings.all_failures:
        oracle = replace(oracle, limits=baseline.limits)
    # LLVM takes most of the time, and a compile that failed in translation never got to it.
    skips_llvm = _FAILED_IN_TRANSLATION in baseline.first.outcome.output and not (
        settings.all_failures or len(dispatches) <= _FEW_DISPATCHES
    )
    last_phase = "executable-targets" if skips_llvm else "hal"
    groups = failing_groups(dispatches, oracle, settings.jobs, progress.is_late, last_phase)
    if oracle.limits != baseline.limits:  # limits of our own choosing prove no bug
        groups = [
            g for g in groups if g.is_target or not (g.failure and g.failure.kind in STOPPED_KINDS)
        ]
    if not groups or not groups[0].is_target:
        return []
    return [Route(program, group=group) for group in groups]


def _through_dispatch(route: Route, group: Group, shrinker: Shrinker, level: Level) -> None:
    oracle, program = shrinker.oracle, route.program
    dispatch, origins = _dispatch_subject(group.dispatches[0], oracle)
    if dispatch and level != "program":
        shrinker.offer(dispatch)
    if level != "dispatch" or dispatch is None:
        is_small = level == "program" or dispatch is None or program.best.ops < _SMALL_PROGRAM
        located = {id for ids in origins.values() for id in ids}
        held = oracle.with_pass(dispatch.pass_name if dispatch else None)
        if sliced := _first_failing(_slices(program, located, whole=is_small), held):
            whole = sliced.case.with_ir(sliced.best.text)
            program = shrinker.shrink(replace(sliced, prefilter=prefilter(whole, group, held)))
            # Its dispatch is a better start than the model's.
            dispatch = _dispatch_of(program, held) or dispatch
            if level == "program" or dispatch is None:
                return
            if program.best.ops <= _SMALLEST_DISPATCH:
                shrinker.offer(dispatch)
                return
    if dispatch:
        shrinker.shrink(dispatch)


def _dispatch_of(program: Subject, oracle: Oracle) -> Subject | None:
    folder = _compile_up_to_codegen(program, oracle)[1]
    dumped = dumped_dispatches(program.case, folder)
    found = (_dispatch_subject(each, oracle, insist=False)[0] for each in dumped)
    dispatch = next(filter(None, found), None)
    return dispatch and replace(dispatch, origin="The failing dispatch of the reduced program.")


def _dispatch_subject(
    dumped: Case, oracle: Oracle, *, insist: bool = True
) -> tuple[Subject | None, Origins]:
    loaded = load_traced(dumped)
    if loaded is None:
        return None, {}
    origin = f"Reduced from the dispatch {dumped.name}, which the compiler made from the input."
    subject = Subject("dispatch", origin, dumped, Candidate(loaded[0]))
    return probe(subject, oracle, insist=insist), loaded[1]


def _through_phase(route: Route, phase: str, dump: Path, shrinker: Shrinker) -> None:
    oracle, program = shrinker.oracle, route.program
    flags = program.case.flags.adding(f"--compile-from={phase}")
    case = replace(program.case, ir=Source(dump), flags=flags)
    located: set[int] = set()
    later = None
    if loaded := load_traced(case):
        origin = f"Reduced from the input as it is after the {phase} phase."
        later = probe(Subject("later phase", origin, case, Candidate(loaded[0])), oracle)
    if loaded and later:
        oracle = oracle.with_pass(later.pass_name)
        later = shrinker.narrow(later)
        located = {id for op in later.best.module.walk() for id in loaded[1].get(op.id, ())}
    is_small = later is None or program.best.ops < _SMALL_PROGRAM
    if sliced := _first_failing(_slices(program, located, whole=is_small), oracle):
        program = shrinker.shrink(sliced)
    if later and (sliced is None or later.best.ops < program.best.ops):
        shrinker.shrink(later)


def _first_failing(subjects: Iterable[tuple[Subject, bool]], oracle: Oracle) -> Subject | None:
    probed = (probe(subject, oracle, insist=is_whole) for subject, is_whole in subjects)
    return next(filter(None, probed), None)


def _slices(program: Subject, located: set[int], whole: bool) -> Iterator[tuple[Subject, bool]]:
    """Ever wider slices around the located ops, and whether each is the whole program."""
    module, seen = program.best.module, {program.best.digest}
    inside = ((op, function_of(op)) for op in module.walk() if op.id in located)
    tops = [top for op, f in inside if f and (top := outermost_in_function(op, f))]
    for depths in _SLICE_DEPTHS if tops else ():
        kept = frozenset(op.id for op in neighbourhood(tops, *depths))
        edits = [edit(_keep, function, kept) for function in functions(module)]
        sliced = Candidate(apply_edits(module, edits))
        if sliced.digest not in seen:
            seen.add(sliced.digest)
            yield replace(program, best=sliced), False
    if whole:
        yield program, True


def _keep(draft: Draft, function: Op, kept: frozenset[int]) -> None:
    ops = function.body.ops
    # A call leads to located ops in another function, so it stays.
    keep_only(draft, function, {op for op in ops if op.id in kept or op.name.endswith(".call")})

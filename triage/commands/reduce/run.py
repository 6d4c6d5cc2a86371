"""A whole reduction: compile, find a route, reduce, confirm, add the extras, write the bundle."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, Kind
from triage.commands.reduce.checkpoint import Checkpoint, identity
from triage.commands.reduce.extras.extra import Reduced
from triage.commands.reduce.finishing import finish, unconfirmed
from triage.commands.reduce.flakiness import count_failures
from triage.commands.reduce.initial import InitialRun, establish, fails_again, with_flakiness
from triage.commands.reduce.progress import OutOfTime, Progress
from triage.commands.reduce.routes import find_plans
from triage.commands.reduce.routes.route import Plan
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.settings import Settings
from triage.commands.reduce.shrinking import SMALL_PROGRAM, Shrinker
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.flags import side_files
from triage.errors import TriageError
from triage.formats.bundle.contents import Part, ReductionResult
from triage.formats.bundle.files import RESUME
from triage.formats.bundle.folder import BundleFolder, claim, default_folder
from triage.formats.bundle.writing import write_texts, write_zip
from triage.system.cancellation import Cancellation
from triage.system.pool import local_pool

# A confirmed hang is given no longer in the extras, each of whose runs takes the whole limit.
_HANG_SECONDS = 5.0


@dataclass(frozen=True)
class Reduction:
    """One finished bundle. `history` has `(seconds, ops, bytes)` for each improvement."""

    result: ReductionResult
    bundle: Path
    history: tuple[tuple[float, int, int], ...]
    fits_a_gist: bool

    @property
    def failure(self) -> Failure | None:
        return self.result.failure

    def to_json(self) -> dict[str, Any]:
        history = [list(point) for point in self.history]
        return {**self.result.to_json(), "bundle": str(self.bundle), "history": history}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after the best results so far were bundled."""

    def __init__(self, reductions: list[Reduction]) -> None:
        super().__init__()
        self.reductions = reductions


def reduce_case(
    case: Case, settings: Settings, progress: Progress | None = None
) -> list[Reduction]:
    """A bundle for the case's failure; with `all_failures`, one for each of its bugs."""
    progress = progress or Progress()
    progress.time_limit = settings.time_limit
    run_id = identity(case, settings)
    path, chosen = settings.output or default_folder(case.name), settings.output is not None
    keep = [Path(case.name), *settings.protected, *side_files(case.flags, case.folder)]
    reductions: list[Reduction] = []
    with contextlib.ExitStack() as claimed:
        progress.unlimited = claimed.enter_context(
            Cancellation.current().child(settings.jobs).bound()
        )
        folder = first = claimed.enter_context(claim(path, run_id, chosen, settings.force, keep))
        if case.tool == "iree-import-onnx":
            from triage.commands.reduce.importer_crash import reduce_importer_crash  # needs onnx

            result = reduce_importer_crash(case, folder, settings, progress)
            return [_written(result, folder, progress, ())]
        initial, plans = _plan(establish(case, settings, progress), settings, progress)
        for number, plan in enumerate(plans if settings.all_failures else plans[:1], 1):
            if number > 1:
                path = first.sibling(f"-bug{number}")
                folder = claimed.enter_context(claim(path, run_id, chosen, settings.force, keep))
            aimed = initial.aimed_at(plan.failure) if plan.failure else initial
            reductions.append(_bundle(plan, aimed, folder, settings, progress))
            if reductions[-1].result.stopped == "interrupted":
                raise Interrupted(reductions)
        if not any(reduction.result.stopped for reduction in reductions):
            for reduction in reductions:  # last, so that a run for several bugs resumes as one
                (reduction.bundle / RESUME).unlink(missing_ok=True)
    return reductions


def _plan(
    initial: InitialRun, settings: Settings, progress: Progress
) -> tuple[InitialRun, list[Plan]]:
    """If the search for a route is stopped, the one plan is to stop with the input as it is."""
    asked = (settings.level, settings.all_failures, settings.jobs, progress)
    try:
        with progress.until_the_limit():
            with local_pool(1) as aside:
                repeating = aside.submit(fails_again, initial, settings.jobs)
                plans = find_plans(initial, *asked)
                is_steady = repeating.result()
            if is_steady and not (plans or initial.flakiness) and initial.oracle.traits.in_compiler:
                is_steady = count_failures(initial.case, initial.oracle, 4, settings.jobs) == 4
            if not is_steady:
                initial = with_flakiness(initial, settings.jobs, progress)
                plans = find_plans(initial, *asked)
    except (OutOfTime, KeyboardInterrupt) as stop:

        def stop_again(shrinker: Shrinker, stop: BaseException = stop) -> None:
            raise stop

        whole = Candidate(initial.module)
        program = ReductionState("program", "The input, not reduced.", initial.case, whole)
        return initial, [Plan(program, stop_again)]
    if not plans:
        raise TriageError(
            f"{initial.case.name} stops failing once the compiler has printed it again",
            "report the file as it is; `triage check` names the failure",
        )
    return initial, plans


def _bundle(
    plan: Plan, initial: InitialRun, folder: BundleFolder, settings: Settings, progress: Progress
) -> Reduction:
    """Reduce one failure, and write its bundle however that ends."""
    checkpoint = Checkpoint(folder, initial.case.flags)
    small = initial.case if initial.module.count_ops() < SMALL_PROGRAM else None
    shrinker = Shrinker(
        initial.oracle, settings.jobs, progress, checkpoint, small, settings.reducers
    )
    stopped = _follow(plan, shrinker)
    result = replace(unconfirmed(initial, shrinker, folder), stopped=stopped).adding(plan.part)
    if flakiness := initial.flakiness or shrinker.flakiness:
        result = result.adding(flakiness.part(result.repro))
    result = finish(_reduced(result, plan, initial, shrinker, settings), folder)
    return _written(result, folder, progress, shrinker.history)


def _written(
    result: ReductionResult,
    folder: BundleFolder,
    progress: Progress,
    history: Sequence[tuple[float, int, int]],
) -> Reduction:
    progress.begin("write the bundle")
    result = result.adding(Part(fields={"reducer_errors": progress.errors}))
    result = replace(result, compiles=progress.compiles, seconds=progress.seconds)
    fits_a_gist = write_texts(folder, result)
    write_zip(folder, result)
    return Reduction(result, folder.path, tuple(history), fits_a_gist)


def _follow(plan: Plan, shrinker: Shrinker) -> str | None:
    """Why the reduction stopped early, if it did. The shrinker then holds something either way."""
    stopped = None
    try:
        with shrinker.progress.until_the_limit():
            plan.follow(shrinker)
    except (OutOfTime, KeyboardInterrupt) as stop:
        stopped = "time-limit" if isinstance(stop, OutOfTime) else "interrupted"
        shrinker.recall(plan.program)
    if not shrinker.states:
        shrinker.offer(plan.program)
    return stopped


def _reduced(
    result: ReductionResult, plan: Plan, initial: InitialRun, shrinker: Shrinker, settings: Settings
) -> Reduced:
    oracle = replace(shrinker.oracle, controls=())
    if oracle.kind is Kind.HANG:
        seconds = min(oracle.limits.seconds, _HANG_SECONDS)
        oracle = replace(oracle, limits=replace(oracle.limits, seconds=seconds))
    controls = (*shrinker.oracle.controls, *shrinker.controls)
    found = (shrinker.best, shrinker.states, controls, list(shrinker.other_failures.values()))
    return Reduced(result, *found, initial, oracle, settings, shrinker.progress, plan.original)

"""Runs a whole reduction, from the user's case to a bundle for each bug.

1. The bundle's folder is claimed, so that a folder which cannot be used is refused at once.
2. The input is compiled as the user gave it (`initial.py`). That shows the failure, from which the
   oracle is made: the test of whether a smaller case has the same bug (`oracle.py`).
3. A route is found to a smaller start than the whole input, such as the ops around one failing
   dispatch (`routes/`). It gives a plan for each bug. Meanwhile the first compile is repeated, to
   learn whether the failure is flaky.
4. The plan is followed: a `Shrinker` reduces the IR, and then the flags (`shrinking.py`).
5. The user's weights are replaced where the failure does not need them (`stand_ins.py`).
6. The bundle is confirmed by running its script, and then gets its other files (`finishing.py`).

Once the input is seen to fail, the time limit or Ctrl-C only cuts steps short. The best result so
far is still bundled, with the state from which the same command resumes (`checkpoint.py`).
"""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.folder import BundleFolder, claim, default_folder
from triage.bundle.privacy_filter import may_have_data
from triage.bundle.writing import Posting, write_texts, write_zip
from triage.classifiers import Failure, Kind
from triage.commands.reduce.checkpoint import Checkpoint, identity
from triage.commands.reduce.controls import given_control
from triage.commands.reduce.earlier_bundle import earlier_result, is_finished, kept
from triage.commands.reduce.extras import EXTRAS
from triage.commands.reduce.extras.extra import Reduced
from triage.commands.reduce.failing_test import reduce_failing_test
from triage.commands.reduce.finishing import finish, unconfirmed
from triage.commands.reduce.initial import (
    InitialRun,
    fails_again,
    first_run,
    ready_for_trials,
    with_flakiness,
    with_releases,
)
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.routes import find_plans
from triage.commands.reduce.routes.route import Level, Plan
from triage.commands.reduce.runner import TrialRunner
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.stand_ins import replace_data
from triage.commands.reduce.state import ReductionState
from triage.commands.symptom_table import entry_for
from triage.compiler.case import Case
from triage.compiler.control import GoodSide
from triage.compiler.flags import side_files
from triage.errors import TriageError
from triage.symptoms.fails import Fails, case_to_search
from triage.symptoms.symptom import Symptom
from triage.system.cancellation import Cancellation, OutOfTime
from triage.system.events import note
from triage.system.pool import default_jobs, local_pool
from triage.system.process import Limits

# Each compile that an extra makes of a hang takes its whole time limit, so that limit is short.
_HANG_TIMEOUT_SECONDS = 5.0
# If no route reproduces the failure, it may be flaky after all, and the input is compiled so often.
_RUNS_WITHOUT_A_PLAN = 4


@dataclass(frozen=True)
class Settings:
    """The options of `triage reduce`, of which each step is given only those that it uses.

    `extras` names the optional ones to make. `protected` are files that no bundle may replace.
    `usual_output` is the folder if there is no `output`, and gets a number if it is taken.
    """

    output: Path | None = None
    usual_output: Path | None = None
    jobs: int = field(default_factory=default_jobs)
    limits: Limits = field(default_factory=Limits)
    time_limit: float | None = None
    force: bool = False
    level: Level = "auto"
    all_failures: bool = False
    symptom: Symptom = field(default_factory=Fails)
    good: GoodSide | None = None
    attempts: int | None = None
    check_releases: bool = False
    extras: Collection[str] = ("smallest",)
    reducers: frozenset[str] | None = None
    llvm_bin: Path | None = None
    iree_source: Path | None = None
    include_data: bool = False
    protected: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Reduction:
    """One finished bundle. `history` has `(seconds, ops, bytes)` for each improvement.

    `posting` says how to post the bundle. It is `None` if an earlier run wrote the bundle.
    """

    result: ReductionResult
    bundle: Path
    history: tuple[tuple[float, int, int], ...]
    posting: Posting | None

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
    run_id = identity(case, settings.symptom, settings.level)
    path = settings.output or settings.usual_output or default_folder(case.name)
    chosen = settings.output is not None
    keep = [Path(case.name), *settings.protected, *side_files(case.flags, case.folder)]
    reductions: list[Reduction] = []
    with contextlib.ExitStack() as claimed:
        progress.unlimited = claimed.enter_context(
            Cancellation.current().child(settings.jobs).bound()
        )
        folder = first = claimed.enter_context(claim(path, run_id, chosen, settings.force, keep))
        if case.importer:
            from triage.commands.reduce.importer_crash import reduce_importer_crash  # needs onnx

            result = reduce_importer_crash(
                case, folder, settings.limits, progress, settings.include_data
            )
            return [_write_bundle(result, folder, progress, ())]
        case = case_to_search(case, settings.symptom, settings.limits)
        if case.test:
            result = reduce_failing_test(
                case, folder, settings.good, settings.limits, progress, settings.include_data
            )
            return [_write_bundle(result, folder, progress, ())]
        folders = [folder]
        initial, plans = _plan(
            _start(case, settings, progress), settings.level, settings.all_failures, progress
        )
        for number, plan in enumerate(plans if settings.all_failures else plans[:1], 1):
            if number > 1:
                path = first.sibling(f"-bug{number}")
                folder = claimed.enter_context(claim(path, run_id, chosen, settings.force, keep))
                folders.append(folder)
            for_this_bug = initial.aimed_at(plan.failure) if plan.failure else initial
            earlier = None
            if not settings.force:
                earlier = earlier_result(folder, for_this_bug, settings.include_data)
            finished = earlier is not None and is_finished(earlier)
            if earlier and finished:
                reductions.append(Reduction(kept(earlier), folder.path, (), None))
            else:
                reductions.append(
                    _reduce_to_bundle(plan, for_this_bug, folder, settings, progress, earlier)
                )
            if plan.is_interrupted or reductions[-1].result.stopped == "interrupted":
                raise Interrupted(reductions)
        if finished and progress.is_late():
            note("the time limit came before the other bugs; the same command resumes", "stopped")
        elif not any(reduction.result.stopped for reduction in reductions):
            for folder in folders:  # last, so that a run for several bugs resumes as one
                folder.forget_state()
    return reductions


def _start(case: Case, settings: Settings, progress: Progress) -> InitialRun:
    """Compile the input, and hold the oracle to the user's control and to other releases."""
    oracle = Oracle(
        settings.symptom, TrialRunner(settings.limits, progress.count_compiles, settings.jobs)
    )
    # A symptom that compares with the good side has it already, and needs no control.
    good = None if entry_for(settings.symptom).compares_with_good_side else settings.good
    initial = first_run(case, oracle, progress, settings.attempts, has_control=good is not None)
    if good is not None:
        progress.count_compiles(1)
        initial = initial.adding_controls(given_control(initial.case, good, oracle.runner.limits))
    if settings.check_releases and initial.oracle.traits.uses_flags:
        initial = with_releases(initial, progress)
    return ready_for_trials(initial, progress)


def _plan(
    initial: InitialRun, level: Level, all_failures: bool, progress: Progress
) -> tuple[InitialRun, list[Plan]]:
    """Find a plan for each bug, and meanwhile check that the failure comes every time.

    If it does not, its rate is measured and the plans are made again with repeated trials. If this
    step is stopped, the one plan bundles the input as it is.
    """
    try:
        with progress.until_the_limit():
            with local_pool(1) as aside:
                repeating = aside.submit(fails_again, initial)
                plans = find_plans(initial, level, all_failures, progress)
                is_steady = repeating.result()
            if is_steady and not (plans or initial.flakiness) and initial.oracle.traits.in_compiler:
                failures = initial.oracle.count_failures(initial.case, _RUNS_WITHOUT_A_PLAN)
                is_steady = failures == _RUNS_WITHOUT_A_PLAN
            if not is_steady:
                initial = with_flakiness(initial, progress)
                plans = find_plans(initial, level, all_failures, progress)
    except (OutOfTime, KeyboardInterrupt) as stop:

        def stop_again(shrinker: Shrinker, stop: BaseException = stop) -> None:
            raise stop

        whole = Candidate(initial.module)
        program = ReductionState("program", "The input, not reduced.", initial.case, whole)
        return initial, [Plan(program, stop_again, is_interrupted=not isinstance(stop, OutOfTime))]
    if not plans:
        raise TriageError(
            f"{initial.case.name} no longer fails after the compiler has parsed and printed "
            "it, so it cannot be reduced",
            "report the output of `triage check` instead; do not post the file, which has "
            "your weights and comments",
        )
    return initial, plans


def _reduce_to_bundle(
    plan: Plan,
    initial: InitialRun,
    folder: BundleFolder,
    settings: Settings,
    progress: Progress,
    earlier: ReductionResult | None,
) -> Reduction:
    """Reduce one failure, and write its bundle however that ends.

    An `earlier` run's confirmed bundle stays in the folder during the search.
    """
    checkpoint = Checkpoint(
        folder, initial.case.flags, initial.module, settings.include_data, earlier is not None
    )
    shrinker = Shrinker(initial.oracle, progress, checkpoint, settings.reducers)
    stopped = _follow_plan(plan, shrinker)
    try:
        real = replace_data(shrinker, may_compile=stopped != "interrupted")
    except KeyboardInterrupt:
        stopped, real = "interrupted", replace_data(shrinker, may_compile=False)
    if earlier and stopped == "interrupted" and shrinker.best.best.ops >= earlier.ops_after:
        return Reduction(kept(earlier), folder.path, (), None)
    result = replace(
        unconfirmed(initial, shrinker, folder),
        stopped=stopped,
        real=real,
        has_data=may_have_data(initial.case),
        includes_data=settings.include_data,
    ).adding(plan.part)
    if flakiness := initial.flakiness or shrinker.flakiness:
        result = result.adding(flakiness.part(result.repro))
    oracle = shrinker.oracle.with_controls(())
    if oracle.kind is Kind.HANG:
        oracle = oracle.within(_HANG_TIMEOUT_SECONDS)
    reduced = Reduced(
        result,
        initial,
        shrinker,
        oracle,
        plan.original,
        settings.llvm_bin,
        settings.good,
        settings.iree_source,
    )
    extras = [extra for extra in EXTRAS if extra.option in (None, *settings.extras)]
    return _write_bundle(finish(reduced, extras, folder), folder, progress, shrinker.history)


def _write_bundle(
    result: ReductionResult,
    folder: BundleFolder,
    progress: Progress,
    history: Sequence[tuple[float, int, int]],
) -> Reduction:
    """Write the bundle's texts and its zip, with the final counts."""
    progress.begin("write the bundle")
    fields = {"reducer_errors": progress.errors, "include_data": result.includes_data}
    result = result.adding(Part(fields={**fields, "finished": not result.stopped}))
    result = replace(result, compiles=progress.compiles, seconds=progress.seconds)
    posting = write_texts(folder, result)
    write_zip(folder, result)
    return Reduction(result, folder.path, tuple(history), posting)


def _follow_plan(plan: Plan, shrinker: Shrinker) -> str | None:
    """Follow the plan, and return why it stopped early, if it did.

    Either way, the shrinker then holds a state that can be bundled.
    """
    stopped = None
    try:
        with shrinker.progress.until_the_limit():
            plan.follow(shrinker)
    except (OutOfTime, KeyboardInterrupt) as stop:
        stopped = "time-limit" if isinstance(stop, OutOfTime) else "interrupted"
        shrinker.recover_after_stop(plan.program)
    if not shrinker.states:
        shrinker.offer(plan.program)
    return stopped

"""The first compiles: is there a failure, is the input valid, and does the failure repeat?"""

import contextlib
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.bisect.releases import ReleaseCheck, check_releases
from triage.commands.reduce.controls import given_control, with_flag
from triage.commands.reduce.flakiness import Flakiness, count_failures, measure
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import OutOfTime, Progress
from triage.commands.reduce.settings import Settings
from triage.commands.reduce.shrinking import SMALL_PROGRAM
from triage.compiler.blame import SourceMap
from triage.compiler.case import Case, run_case
from triage.compiler.loading import load
from triage.compiler.phases import reaches_codegen_from_a_program, traced_up_to_codegen
from triage.errors import NothingToDo, TriageError
from triage.formats.inputs.load import ZERO_FILL
from triage.formats.inputs.rejection import reject
from triage.ir.model import Module
from triage.properties.fails import Fails
from triage.properties.property import Property, Verdict
from triage.properties.trial import NO_THREADS, Trial, tell_hang_from_slow, tell_input_from_bug
from triage.properties.wrappers import Control
from triage.system.events import Note, emit
from triage.system.pool import local_pool
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir

# An input that compiles is tried again for this long, in case its failure is flaky.
_RETRY_SECONDS = 2.0
_MOST_RETRIES = 15
# Repeats of the first failure get about this long on each core.
_REPEAT_SECONDS = 0.5
_MOST_REPEATS = 6
_OF_RUNS = (Kind.WRONG_RESULT, Kind.RUNTIME_ERROR)


@dataclass(frozen=True)
class InitialRun:
    """What the first compiles showed, from which every route starts.

    `module` is the input without its weights. `limits` are those that the user gave.
    `dumped` is a folder with the dispatches of `module`, if those have been made already.
    """

    case: Case
    module: Module
    first: Trial
    oracle: Oracle
    limits: Limits
    can_look_inside: bool = False
    dumped: Path | None = None
    releases: ReleaseCheck | None = None
    flakiness: Flakiness | None = None

    @cached_property
    def source(self) -> SourceMap:
        return SourceMap(self.case, self.module)

    def aimed_at(self, failure: Failure) -> "InitialRun":
        """For another bug of the same input, of which none of this was measured."""
        oracle = replace(self.oracle, symptom=Fails(failure=failure), rate=None, controls=())
        if oracle.kind in STOPPED_KINDS:
            oracle = replace(oracle, limits=self.limits)
        return replace(self, oracle=oracle, releases=None, flakiness=None)


def establish(case: Case, settings: Settings, progress: Progress) -> InitialRun:
    progress.begin("compile the input")
    case = _failing_part(case, settings, progress)
    # Most of a model's compile uses one core, which leaves another for the next steps.
    with local_pool(min(settings.jobs, 2)) as pool:
        compiling = pool.submit(_first_failure, case, settings, progress)
        reading = pool.submit(_read, case, settings, progress)
        first, missed = compiling.result()
        if first.failure and first.failure.kind is Kind.USAGE:
            reject(first, case)
        is_wanted = settings.symptom.judge(first) is not Verdict.PASSES
        module, dumped = reading.result() if is_wanted else (None, None)
    first = tell_input_from_bug(case, first, known_valid=module is not None)
    reject(first, case)
    if settings.symptom.traits.in_compiler and not settings.symptom.spec():
        first = _unless_slow(case, first, settings.limits, progress)
    if (
        settings.symptom.traits.runs_program
        and first.failure
        and first.failure.kind not in _OF_RUNS
    ):
        emit(Note("not run", "it does not compile, so that failure is reduced"))
        return establish(case, replace(settings, symptom=Fails()), progress)
    symptom = settings.symptom.aimed_at(first.failure)
    if symptom.judge(first) is not Verdict.SAME:
        raise symptom.absent(case.name)
    if module is None:
        raise TriageError(f"the compiler cannot print {case.name}", "try `triage check` on it")
    controls: tuple[Control, ...] = ()
    if _has_control(settings):
        progress.count_compiles(1)
        good = (settings.good_flags, settings.good_compiler)
        controls = (given_control(case, *good, settings.limits),)
    releases = None
    if settings.check_releases and symptom.traits.uses_flags:
        progress.begin("try other releases")
        with contextlib.suppress(OutOfTime), progress.until_the_limit():
            releases = check_releases(case, symptom, settings.limits)
            progress.count_compiles(releases.compiles)
            controls += releases.controls
    if symptom.traits.in_compiler and _names_weights(module):
        # Without its weights, the IR needs this to compile to the end once the bug is fixed.
        case, controls = case.adding(ZERO_FILL), with_flag(controls, ZERO_FILL)
    limits = settings.limits if controls else _trial_limits(first, settings.limits, symptom)
    oracle = Oracle(symptom, limits, progress.count_compiles, controls=controls)
    looks = _can_look_inside(case, settings) and not controls
    initial = InitialRun(case, module, first, oracle, settings.limits, looks, dumped, releases)
    with contextlib.suppress(OutOfTime), progress.until_the_limit():
        if symptom.traits.in_compiler and missed:
            return with_flakiness(initial, settings.jobs, progress)
    return initial


def fails_again(initial: InitialRun, jobs: int) -> bool:
    """Whether a few repeats of the first compile all fail. It is trusted where they cost much."""
    first = initial.first.outcome
    if initial.flakiness or not initial.oracle.traits.in_compiler:
        return True
    runs = int(first.seconds < _RETRY_SECONDS and not first.exceeded)
    if first.status != 1:  # a death is far likelier to be flaky than a diagnostic
        runs = min(max(2 * runs, int(jobs * _REPEAT_SECONDS / first.seconds)), _MOST_REPEATS)
    return count_failures(initial.case, initial.oracle, runs, jobs) == runs


def with_flakiness(initial: InitialRun, jobs: int, progress: Progress) -> InitialRun:
    progress.begin("measure how often it fails")
    flakiness = measure(initial.case, initial.oracle, jobs)
    emit(
        Note(
            "flaky",
            f"it fails in {flakiness.rate:.0%} of {flakiness.runs} runs, "
            f"and in {flakiness.rate_without_threads:.0%} without threads",
        )
    )
    initial = replace(initial, flakiness=flakiness)
    if flakiness.is_steady_without_threads:
        return replace(initial, case=initial.case.adding(NO_THREADS))
    return replace(initial, oracle=replace(initial.oracle, rate=flakiness.rate))


def _unless_slow(case: Case, first: Trial, limits: Limits, progress: Progress) -> Trial:
    """A compile that only needs more time is no bug, and any smaller input would end it."""
    watched = first
    with contextlib.suppress(OutOfTime), progress.until_the_limit():
        watched = tell_hang_from_slow(case, limits, first)
    progress.count_compiles(watched.compiles - first.compiles)
    if watched.is_moving:
        raise NothingToDo(
            f"{case.name} is slow, but not stuck: after {limits.seconds:g} s the compiler was "
            "still moving from pass to pass",
            "see where the time goes with `triage profile`, raise --timeout, or use --slower",
        )
    return watched


def _failing_part(case: Case, settings: Settings, progress: Progress) -> Case:
    """Of a lit test with `--split-input-file`, the first part that fails."""
    parts = case.parts()
    wanted = settings.symptom
    for part in parts[:-1]:
        progress.count_compiles(1)
        if wanted.judge(wanted.observe(part, settings.limits)) is not Verdict.PASSES:
            return part
    return parts[-1]


def _read(case: Case, settings: Settings, progress: Progress) -> tuple[Module | None, Path | None]:
    module = load(case)
    is_model = module is not None and module.count_ops() >= SMALL_PROGRAM
    if module is None or not is_model or not _can_look_inside(case, settings):
        return module, None
    progress.count_compiles(1)
    folder = new_scratch_dir()
    outcome = run_case(traced_up_to_codegen(case, module), settings.limits, folder)
    return module, folder if outcome.succeeded and not settings.symptom.spec() else None


def _can_look_inside(case: Case, settings: Settings) -> bool:
    """A dump has the failing flags built in, so a control could not be tried on it."""
    is_judged_by_output = settings.symptom.traits.in_compiler and not _has_control(settings)
    is_compile = case.tool == "iree-compile" and reaches_codegen_from_a_program(case.flags)
    return is_judged_by_output and is_compile


def _first_failure(case: Case, settings: Settings, progress: Progress) -> tuple[Trial, bool]:
    """The first run that fails, or else the last; and whether any passed before it."""
    deadline = time.monotonic() + _RETRY_SECONDS
    wanted = settings.symptom
    runs = 0
    for _ in range(settings.attempts or _MOST_RETRIES):
        trial, runs = wanted.observe(case, settings.limits), runs + 1
        progress.count_compiles(trial.compiles)
        if wanted.judge(trial) is not Verdict.PASSES:
            break
        if settings.attempts is None and time.monotonic() + trial.outcome.seconds > deadline:
            break
    return trial, runs > 1


def _names_weights(module: Module) -> bool:
    return any("dense_resource<" in text for op in module.walk() for _, text in op.entries())


def _has_control(settings: Settings) -> bool:
    return settings.good_flags is not None or settings.good_compiler is not None


def _trial_limits(first: Trial, limits: Limits, symptom: Property) -> Limits:
    """A candidate is smaller than the input, so one that needs far more is not this failure."""
    seen = first.outcome
    if seen.exceeded or not symptom.traits.in_compiler:
        return limits
    seconds = min(limits.seconds, max(10.0, 10 * seen.seconds))
    return replace(
        limits, seconds=seconds, memory=limits.memory or max(2 << 30, 4 * seen.peak_memory)
    )

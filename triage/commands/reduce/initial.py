"""The first compiles: is there a failure, is the input valid, and does the failure repeat?"""

import contextlib
import time
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import RUN_KINDS, STOPPED_KINDS
from triage.commands.reduce.flakiness import Flakiness, measure
from triage.commands.reduce.oracle import EarlyRun, Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import SMALL_PROGRAM_OPS
from triage.commands.reduce.state import ALL_SHORTCUTS, ReductionState, case_to_probe
from triage.compiler.blame import SourceMap
from triage.compiler.case import Case, run_case
from triage.compiler.control import Control
from triage.compiler.loading import load
from triage.compiler.phases import (
    has_dispatches,
    is_executable,
    phases_up_to_codegen,
    traced_up_to_codegen,
)
from triage.compiler.printing import verify
from triage.compiler.trial import NO_THREADS, Trial, tell_hang_from_slow, tell_input_from_bug
from triage.errors import NothingToDo, TriageError
from triage.frontends.assembly import ZERO_FILL
from triage.frontends.rejection import reject
from triage.ir.model import Module
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.events import note
from triage.system.pool import local_pool
from triage.system.process import Limits, Outcome
from triage.system.scratch import new_scratch_dir

if TYPE_CHECKING:
    from triage.commands.bisect.release_check import ReleaseCheck

# An input that compiles is tried again for this long, in case its failure is flaky. Every user
# whose input is fine waits for that, so it is short. `--attempts` asks for more.
_RETRY_SECONDS = 2.0
_MAX_RETRIES = 15
# Repeats of the first failure get about this long on each core.
_REPEAT_SECONDS = 0.5
_MAX_REPEATS = 6
# A candidate may use this many times what the input did, and never less than a floor. These are
# judgements, and generous ones, since a candidate that passes runs on past the failing phase.
_TIMEOUT_FACTOR, _MIN_TIMEOUT_SECONDS = 10, 10.0
_MEMORY_FACTOR, _MIN_MEMORY_BYTES = 4, 2 << 30


@dataclass(frozen=True)
class InitialRun:
    """What the first compiles showed. Every route starts from this.

    - `module` is the input without its weights, and `first` is the trial that showed the failure.
    - `limits` are those that the user gave. The oracle's own may be tighter.
    - `has_passed` is true if the input compiled before it failed, which shows that it is flaky.
    - `can_look_inside` is true if a route may use the compiler's dumps of phases and dispatches.
    - `dumped` is a folder with the dispatches of `module`, if those have been made already.
    - `stops_at_another_bug` is true if the oracle looks for a bug that the input's first one hides.
    """

    case: Case
    module: Module
    first: Trial
    oracle: Oracle
    limits: Limits
    has_passed: bool = False
    can_look_inside: bool = False
    dumped: Path | None = None
    releases: "ReleaseCheck | None" = None
    flakiness: Flakiness | None = None
    stops_at_another_bug: bool = False

    @cached_property
    def source(self) -> SourceMap:
        return SourceMap(self.case, self.module)

    def adding_controls(self, *controls: Control) -> "InitialRun":
        """With further controls, which every step of the reduction must pass."""
        oracle = self.oracle.with_controls([*self.oracle.controls, *controls])
        return replace(self, oracle=oracle, can_look_inside=self.can_look_inside and not controls)

    def aimed_at(self, failure: Failure) -> "InitialRun":
        """For another bug of the same input, to which what was measured does not apply."""
        oracle = self.oracle.for_another_bug(failure)
        if oracle.kind in STOPPED_KINDS:
            oracle = oracle.with_limits(self.limits)
        return replace(
            self, oracle=oracle, releases=None, flakiness=None, stops_at_another_bug=True
        )


def first_run(
    case: Case, oracle: Oracle, progress: Progress, attempts: int | None, *, has_control: bool
) -> InitialRun:
    """Compile the input and read its IR, side by side, and aim the oracle at the failure.

    Raises unless the input is valid and shows the oracle's symptom.
    """
    progress.begin("compile the input")
    case, symptom, limits = _failing_part(case, oracle), oracle.symptom, oracle.runner.limits
    # A dump has the failing flags built in, so a control could not be tried on it.
    can_look_inside = symptom.traits.in_compiler and not has_control and has_dispatches(case)
    # Most of a model's compile uses one core, which leaves another for the next steps.
    with progress.scope_with_deadline().bound(), local_pool(min(oracle.runner.jobs, 2)) as pool:
        compiling = pool.submit(_first_failure, case, oracle, attempts)
        reading = pool.submit(_read, case, oracle, can_look_inside)
        ahead = pool.submit(lambda: _run_early(case, reading.result()[0], oracle, can_look_inside))
        first, has_passed = compiling.result()
        if first.failure and first.failure.kind is Kind.USAGE:
            reject(first, case)
        is_wanted = symptom.judge(first) is not Verdict.PASSES
        module, dumped = reading.result() if is_wanted else (None, None)
        if is_wanted and wait([ahead], _trial_limits(first.outcome, limits).seconds).done:
            oracle = replace(oracle, early=ahead.result())
    first = tell_input_from_bug(case, first, known_valid=module is not None)
    reject(first, case)
    if symptom.traits.by_signature:
        first = _refuse_if_only_slow(case, first, limits, progress)
    if symptom.traits.runs_program and first.failure and first.failure.kind not in RUN_KINDS:
        note("the program does not compile, so the compile failure is reduced instead", "not run")
        oracle = oracle.with_symptom(Fails())
        return first_run(case, oracle, progress, attempts, has_control=has_control)
    oracle = oracle.with_symptom(symptom.aimed_at(first.failure))
    if oracle.symptom.judge(first) is not Verdict.SAME:
        raise first.doubt or oracle.symptom.absent(case.name)
    if module is None:
        raise TriageError(f"the compiler cannot print {case.name}", "try `triage check` on it")
    return InitialRun(case, module, first, oracle, limits, has_passed, can_look_inside, dumped)


def with_releases(initial: InitialRun, progress: Progress) -> InitialRun:
    """Try the input on other releases. One on which it passes becomes a control."""
    from triage.commands.bisect.release_check import check_releases  # slow to import

    progress.begin("try other releases")
    with contextlib.suppress(OutOfTime), progress.until_the_limit():
        releases = check_releases(initial.case, initial.oracle.symptom, initial.limits)
        progress.count_compiles(releases.compiles)
        return replace(initial.adding_controls(*releases.controls), releases=releases)
    return initial


def ready_for_trials(initial: InitialRun, progress: Progress) -> InitialRun:
    """Set the flags, limits and repeats under which candidates are tried."""
    case, oracle = initial.case, initial.oracle
    if not oracle.traits.in_compiler:
        return initial
    if _has_resources(initial.module):
        # Without its weights, the IR needs this to compile to the end once the bug is fixed.
        controls = (replace(each, flags=each.flags.adding(ZERO_FILL)) for each in oracle.controls)
        case, oracle = case.adding(ZERO_FILL), oracle.with_controls(controls)
    if not oracle.controls and not initial.first.outcome.exceeded:
        oracle = oracle.with_limits(_trial_limits(initial.first.outcome, initial.limits))
    initial = replace(initial, case=case, oracle=oracle)
    with contextlib.suppress(OutOfTime), progress.until_the_limit():
        if initial.has_passed:
            return with_flakiness(initial, progress)
    return initial


def fails_again(initial: InitialRun) -> bool:
    """Whether a few repeats of the first compile all fail.

    A slow compile is not repeated, and its failure is taken to be steady. Nor is a diagnostic in a
    large input, since only a slice of that is searched, and the slice must show it again.
    """
    first = initial.first.outcome
    if initial.flakiness or not initial.oracle.traits.in_compiler:
        return True
    is_quick = first.seconds < _RETRY_SECONDS and not first.exceeded
    is_sliced = first.status == 1 and initial.module.count_ops() >= SMALL_PROGRAM_OPS
    runs = 1 if is_quick and not is_sliced else 0
    if first.status != 1:  # a crash is far likelier to be flaky than a diagnostic
        affordable = int(initial.oracle.runner.jobs * _REPEAT_SECONDS / first.seconds)
        runs = min(max(2 * runs, affordable), _MAX_REPEATS)
    # The early run had no threads. It counts as a repeat only for a lone dispatch, where there are
    # no others with which to race.
    early = initial.oracle.early
    if runs and early and len(initial.module.root.body.ops) == 1 and is_executable(initial.module):
        runs -= initial.oracle.symptom.judge(early.trial) is Verdict.SAME
    return initial.oracle.count_failures(initial.case, runs) == runs


def with_flakiness(initial: InitialRun, progress: Progress) -> InitialRun:
    """Measure a flaky failure. Then turn threads off if that steadies it, or repeat trials."""
    progress.begin("measure how often it fails")
    flakiness = measure(initial.case, initial.oracle)
    said = f"it fails in {flakiness.rate:.0%} of {flakiness.runs} runs"
    note(f"{said}, and in {flakiness.rate_without_threads:.0%} without threads", "flaky")
    initial = replace(initial, flakiness=flakiness)
    if flakiness.is_steady_without_threads:
        return replace(initial, case=initial.case.adding(NO_THREADS))
    return replace(initial, oracle=initial.oracle.as_flaky(flakiness.rate))


def _refuse_if_only_slow(case: Case, first: Trial, limits: Limits, progress: Progress) -> Trial:
    """Raise if a compile that timed out was still making progress.

    A compile that only needs more time is no bug, and any smaller input would end it.
    """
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


def _has_resources(module: Module) -> bool:
    return any("dense_resource<" in text for op in module.walk() for _, text in op.entries())


def _failing_part(case: Case, oracle: Oracle) -> Case:
    """Under `--split-input-file`, the first valid part that fails, or else an invalid one."""
    parts, invalid = case.parts(), []
    for part in parts if len(parts) > 1 else ():
        if oracle.run(part)[0] is not Verdict.PASSES:
            if verify(part).status != 1:
                return part
            invalid.append(part)
    return (invalid or parts[-1:])[0]


def _read(case: Case, oracle: Oracle, can_look_inside: bool) -> tuple[Module | None, Path | None]:
    """The input's IR and, for a large input, a folder with the dispatches made from it."""
    module = load(case)
    if module is None or module.count_ops() < SMALL_PROGRAM_OPS or not can_look_inside:
        return module, None
    oracle.runner.count_compiles(1)
    folder = new_scratch_dir()
    outcome = run_case(traced_up_to_codegen(case, module), oracle.runner.limits, folder)
    return module, folder if outcome.succeeded and oracle.symptom.traits.by_signature else None


def _run_early(
    case: Case, module: Module | None, oracle: Oracle, can_look_inside: bool
) -> EarlyRun | None:
    """Make the compile that the routes will first ask for, if the input is small.

    That compile does not depend on how the input fails, so it need not wait to learn that.
    """
    if module is None or module.count_ops() >= SMALL_PROGRAM_OPS or _has_resources(module):
        return None
    if not oracle.traits.by_signature:
        return None
    folder = new_scratch_dir()
    if can_look_inside and not is_executable(module):
        early = phases_up_to_codegen(case, module)
    else:
        state = ReductionState("program", "", case, Candidate(module), shortcuts=ALL_SHORTCUTS)
        early = case_to_probe(state, folder)
    return EarlyRun(early, oracle.run(early, folder)[1], folder)


def _first_failure(case: Case, oracle: Oracle, attempts: int | None) -> tuple[Trial, bool]:
    """The first run that fails, or else the last; and whether any passed before it."""
    deadline = time.monotonic() + _RETRY_SECONDS
    runs = 0
    while runs < (attempts or _MAX_RETRIES):
        verdict, trial = oracle.run(case)
        runs += 1
        is_late = attempts is None and time.monotonic() + trial.outcome.seconds > deadline
        if verdict is not Verdict.PASSES or is_late:
            break
    return trial, runs > 1


def _trial_limits(first: Outcome, limits: Limits) -> Limits:
    """Limits for candidates, from what the first compile used.

    A candidate is smaller than the input, so one that needs far more does not have this failure.
    """
    memory = limits.memory or max(_MIN_MEMORY_BYTES, _MEMORY_FACTOR * first.peak_memory)
    seconds = max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_FACTOR * first.seconds)
    return replace(limits.within(seconds), memory=memory)

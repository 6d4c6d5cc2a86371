"""Compiles a cell once, with extra flags that show what the compile did.

The flags count the dispatches, name the failing pass, and dump the phases, which have the list of
dispatches and their IR. They should only observe. If they may have caused the failure or changed
its wording, the case is compiled again without them, and that compile decides.
"""

import re
from dataclasses import dataclass, replace

from triage.classifiers import Kind, classify
from triage.compiler.case import Case, run_case
from triage.compiler.dispatch_list import (
    COUNT_DISPATCHES,
    LIST_DISPATCHES,
    STATISTICS,
    Dispatch,
    count_in,
    dispatches_in,
)
from triage.compiler.dispatches import (
    dispatches_in_phase_dump,
    generates_code,
    split_into_dispatches,
)
from triage.compiler.flags import Flags
from triage.compiler.phases import BEFORE_CODEGEN, finished_phases, has_dispatches
from triage.compiler.trial import (
    NAME_FAILING_PASS,
    Trial,
    run_trial,
    tell_input_from_bug,
    trial_of,
)
from triage.ir.syntax import without_locations
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

DUMP_HEADER = "// -----// IR Dump After"
# If one of the user's flags starts like this, ours would override it or give a wrong answer.
_CONFLICTS_WITH_COUNTING = ("iree-scheduling-dump-statistics", "split-input-file")
_CONFLICTS_WITH_NAMING = ("mlir-print-ir-", "mlir-elide-")
_CONFLICTS_WITH_LISTING = ("mlir-print-", "mlir-elide-", "dump-compilation-phases-to")


@dataclass(frozen=True)
class ObservedCompile:
    """A compile's trial, and what the extra flags showed.

    A compile that failed has its `dumped_dispatches`, if those could be read from its dump.
    `may_have_dispatches` is false if it surely failed before code generation.
    """

    trial: Trial
    dispatch_count: int | None
    dispatch_list: tuple[Dispatch, ...] | None
    dumped_dispatches: list[Case] | None
    may_have_dispatches: bool

    def dispatches(self, case: Case, limits: Limits) -> list[Case] | None:
        """The dispatches of a compile that failed, or `None` if it never began to generate code."""
        if self.dumped_dispatches is None and self.may_have_dispatches:
            return split_into_dispatches(case, limits)
        return self.dumped_dispatches

    def names(self, executable: str) -> bool:
        """Whether the output mentions an executable, which makes it likely to be one that fails."""
        return bool(re.search(rf"{re.escape(executable)}(?!\d)", self.trial.outcome.output))


def observe_compile(case: Case, limits: Limits, *, is_dispatch: bool = False) -> ObservedCompile:
    """Compile the case. One that `is_dispatch` has nothing to count or to dump."""
    naming = replace(case, shortcuts=case.shortcuts.adding(*_naming_flags(case)))
    counting = () if is_dispatch else _counting_flags(case)
    listing = _listing_flags(case) if counting else ()
    observing = replace(naming, shortcuts=naming.shortcuts.adding(*counting, *listing))
    with scratch_dir() as folder:
        outcome = run_case(observing, limits, folder)
        dispatch_count = count_in(folder)
        # The file is opened before the count is taken, and written after it.
        died_counting = dispatch_count is None and (folder / STATISTICS).exists()
        dispatch_list = dispatches_in(folder, case) if listing else None
        failed_early = bool(listing) and BEFORE_CODEGEN not in finished_phases(folder)
        is_split = generates_code(case) and not outcome.succeeded
        dumped = dispatches_in_phase_dump(case, folder) if is_split and listing else None
    if dispatch_list is not None and len(dispatch_list) != dispatch_count:
        dispatch_list = None  # the dump was cut short, or has a form that we do not know
    trial = observed = _trial_of_listing(naming, outcome, limits, is_listing=bool(listing))
    if _needs_plain_compile(observed, died_counting):
        trial = run_trial(case, limits)
        seen, failure = observed.failure, trial.failure
        if not (seen and failure and seen.bug.matches(failure.bug)):
            failed_early = False  # our own flags ended that compile, so where says nothing
        elif not failure.pass_name:
            trial = replace(trial, failure=replace(failure, pass_name=seen.pass_name))
    # Invalid input prints the same errors as a compiler bug, but never gets as far as a pass.
    got_to_a_pass = dispatch_count is not None or DUMP_HEADER in outcome.output
    # The compiler made each dispatch itself, so only an error can mean that one does not parse.
    is_valid = got_to_a_pass or (is_dispatch and trial.outcome.status != 1)
    trial = tell_input_from_bug(case, trial, known_valid=is_valid)
    may_have_dispatches = is_split and not failed_early
    return ObservedCompile(trial, dispatch_count, dispatch_list, dumped, may_have_dispatches)


def _trial_of_listing(case: Case, outcome: Outcome, limits: Limits, *, is_listing: bool) -> Trial:
    """Classify a compile of `case`. Listing dispatches puts a location after each op it prints."""
    if not is_listing or outcome.succeeded:
        return trial_of(case, outcome, limits)
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    if failure and without_locations(failure.message) != failure.message:
        return run_trial(case, limits)
    return trial_of(case, replace(outcome, output=without_locations(outcome.output)), limits)


def _has_flag_like(flags: Flags, prefixes: tuple[str, ...]) -> bool:
    return any(name.startswith(prefixes) for name in flags.names)


def _counting_flags(case: Case) -> tuple[str, ...]:
    is_free = not _has_flag_like(case.flags, _CONFLICTS_WITH_COUNTING)
    return COUNT_DISPATCHES if case.tool == "iree-compile" and is_free else ()


def _listing_flags(case: Case) -> tuple[str, ...]:
    is_free = not _has_flag_like(case.flags, _CONFLICTS_WITH_LISTING)
    return LIST_DISPATCHES if is_free and has_dispatches(case) else ()


def _naming_flags(case: Case) -> tuple[str, ...]:
    return () if _has_flag_like(case.flags, _CONFLICTS_WITH_NAMING) else NAME_FAILING_PASS


def _needs_plain_compile(trial: Trial, died_counting: bool) -> bool:
    """Tell whether the observing flags may have caused the failure, or changed how it reads."""
    outcome = trial.outcome
    if trial.failure is None or outcome.exceeded == "time":
        return False
    if died_counting or trial.failure.kind is Kind.USAGE:
        return True
    # Printing broken IR can crash, and with no error line the dump is all there is to read.
    ended_on_an_error = outcome.status == 1 and trial.failure.kind is not Kind.UNKNOWN
    return DUMP_HEADER in outcome.output and not ended_on_an_error

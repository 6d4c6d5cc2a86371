"""Compiles a cell once, with extra flags that show what the compile did.

The flags count and list the dispatches, name the failing pass, and write out each executable. They
should only observe. If they may have caused the failure or changed its wording, the case is
compiled again without them, and that compile decides.
"""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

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
    PrintedIr,
    flags_to_print_executables,
    generates_code,
    printed_dispatches,
    split_into_dispatches,
    starts_at_codegen,
)
from triage.compiler.flags import Flags
from triage.compiler.phases import has_dispatches
from triage.compiler.trial import (
    NAME_FAILING_PASS,
    Trial,
    run_trial,
    tell_input_from_bug,
)
from triage.ir.syntax import without_locations
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

DUMP_HEADER = "// -----// IR Dump After"
# If one of the user's flags starts like this, ours would override it or give a wrong answer.
_CONFLICTS_WITH_COUNTING = ("iree-scheduling-dump-statistics", "split-input-file")
_CONFLICTS_WITH_NAMING = ("mlir-print-ir-", "mlir-elide-")
_CONFLICTS_WITH_PRINTING = ("mlir-print-", "mlir-elide-")
_CONFLICTS_WITH_LISTING = (*_CONFLICTS_WITH_PRINTING, "dump-compilation-phases-to")


@dataclass(frozen=True)
class ObservedCompile:
    """A compile's trial, and what the extra flags showed.

    `printed` has the executables that code generation began on, and is `None` if they could not be
    asked for. `executable_count` says how many there should be.
    """

    trial: Trial
    dispatch_count: int | None
    executable_count: int | None
    printed: dict[str, str] | None
    dispatch_list: tuple[Dispatch, ...] | None = None

    def dispatches(self, case: Case, limits: Limits) -> list[Case] | None:
        """The dispatches of a compile that failed, or `None` if it never began to generate code."""
        if not generates_code(case):
            return None
        if self.printed and len(self.printed) == self.executable_count:
            return printed_dispatches(case, self.printed) or split_into_dispatches(case, limits)
        if self.printed == {} and not starts_at_codegen(case):
            return None
        return split_into_dispatches(case, limits)

    def names(self, executable: str) -> bool:
        """Whether the output mentions an executable, which makes it likely to be one that fails."""
        return bool(re.search(rf"{re.escape(executable)}(?!\d)", self.trial.outcome.output))


def observe_compile(case: Case, limits: Limits, *, is_dispatch: bool = False) -> ObservedCompile:
    """Compile the case. One that `is_dispatch` has nothing to count or to write out."""
    printing = () if is_dispatch else _printing_flags(case)
    naming = replace(case, shortcuts=case.shortcuts.adding(*_naming_flags(case)))
    counting = () if is_dispatch else _counting_flags(case)
    listing = _listing_flags(case) if counting else ()
    observing = replace(naming, shortcuts=naming.shortcuts.adding(*counting, *listing, *printing))
    with scratch_dir() as folder:
        outcome = run_case(observing, limits, folder)
        dispatch_count, executable_count = count_in(folder), _executable_count(folder)
        # The file is opened before the count is taken, and written after it.
        died_counting = dispatch_count is None and (folder / STATISTICS).exists()
        printed = PrintedIr({}, "", False) if outcome.succeeded else PrintedIr.read(folder)
        dispatch_list = dispatches_in(folder, case) if listing else None
    if dispatch_list is not None and len(dispatch_list) != dispatch_count:
        dispatch_list = None  # the dump was cut short, or has a form that we do not know
    outcome = replace(outcome, output=printed.failed_passes + outcome.output)
    trial = observed = Trial(outcome, classify(outcome.output, outcome.status, outcome.exceeded))
    executables = printed.executables
    if listing and observed.failure:  # which has put a location after every op that was printed
        is_reworded = without_locations(observed.failure.message) != observed.failure.message
        outcome = replace(outcome, output=without_locations(outcome.output))
        trial = observed = (
            run_trial(naming, limits) if is_reworded else replace(trial, outcome=outcome)
        )
        executables = {name: without_locations(ir) for name, ir in executables.items()}
    if observed.failure and observed.failure.tentative:
        trial = observed = run_trial(naming, limits)
    if _needs_plain_compile(observed, died_counting or printed.died_printing):
        trial = run_trial(case, limits)
        seen, failure = observed.failure, trial.failure
        if seen and failure and not failure.pass_name and seen.bug.matches(failure.bug):
            trial = replace(trial, failure=replace(failure, pass_name=seen.pass_name))
    # Invalid input prints the same errors as a compiler bug, but never gets as far as a pass.
    got_to_a_pass = dispatch_count is not None or DUMP_HEADER in outcome.output
    trial = tell_input_from_bug(case, trial, known_valid=got_to_a_pass)
    was_printed = bool(printing) and not (observed.failure and observed.failure.kind is Kind.USAGE)
    return ObservedCompile(
        trial, dispatch_count, executable_count, executables if was_printed else None, dispatch_list
    )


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


def _printing_flags(case: Case) -> tuple[str, ...]:
    if not generates_code(case) or _has_flag_like(case.flags, _CONFLICTS_WITH_PRINTING):
        return ()
    return flags_to_print_executables(case.toolchain)


def _needs_plain_compile(trial: Trial, died_observing: bool) -> bool:
    """Tell whether the observing flags may have caused the failure, or changed how it reads."""
    outcome = trial.outcome
    if trial.failure is None or outcome.exceeded == "time":
        return False
    if died_observing or trial.failure.kind is Kind.USAGE:
        return True
    # Printing broken IR can crash, and with no error line the dump is all there is to read.
    ended_on_an_error = outcome.status == 1 and trial.failure.kind is not Kind.UNKNOWN
    may_have_printed = DUMP_HEADER in outcome.output or ": error: " in outcome.output
    return may_have_printed and not ended_on_an_error


def _executable_count(workdir: Path) -> int | None:
    try:
        counts = json.loads((workdir / STATISTICS).read_bytes())["stream-aggregate"]["executable"]
        return int(counts["executable-count"])
    except (OSError, ValueError, LookupError, TypeError):
        return None

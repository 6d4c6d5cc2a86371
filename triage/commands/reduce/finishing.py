"""Turns the best state of a search into a bundle's files, and confirms that they reproduce.

The search took short cuts: it tried the generic form of the IR, without threads, and stopped after
the failing phase. Any of these can hide or cause a failure, so nothing is promised until the files
have been tried as a reader would try them. `finish` writes the files that every bundle needs, and
has `repro.sh` run from a copy of the folder (`confirmation.py`).

If the script does not show the failure, `finish` puts back what may have been lost: first the
comments in side files, then the generic form of the IR, then ever earlier versions of it. The first
result that is confirmed becomes the bundle. If none is, the smallest is written, and the bundle
says that it is not confirmed.

The confirmed bundle is announced at once, since the other extras take longer than all before them.
Adding those could change a file that the script reads, so the script is run again if one differs.
After Ctrl-C, what has been made so far is written as it is.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.files import OUTPUT, README, REPORT, STATE_FILES
from triage.bundle.folder import BundleFolder
from triage.bundle.readme import sizes
from triage.bundle.side_files import SideFiles
from triage.bundle.writing import write_files, write_texts
from triage.commands.reduce.confirmation import confirm
from triage.commands.reduce.extras import add_extras, original
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.stand_ins import real_values_in
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Source
from triage.dialects import is_computation, label
from triage.errors import TriageError
from triage.ir.parser import parse
from triage.system.cancellation import OutOfTime
from triage.system.events import note

_CHANGED = "its files changed after it was confirmed"
_INTERRUPTED = "the run was interrupted"
_WHY_NO_PASS_REPRO = {
    "interrupted": "the run was interrupted before the pass was isolated",
    "time-limit": "the time limit came before the pass was isolated",
}


def unconfirmed(initial: InitialRun, shrinker: Shrinker, folder: BundleFolder) -> ReductionResult:
    """The best result so far, with the output of the first compile. This runs no compile."""
    state, oracle = shrinker.best, shrinker.oracle
    failure, dumped = oracle.failure, {"dumped": state.stage} if state.is_dump else {}
    return ReductionResult(
        symptom=oracle.symptom,
        failure=failure and replace(failure, pass_name=state.pass_name or failure.pass_name),
        repro=next(state.printed_forms(state.best.text)),
        output=initial.first.outcome.output if failure is initial.first.failure else "",
        origin=state.origin,
        source=initial.case,
        ops_before=initial.module.count_ops(),
        ops_after=state.best.ops,
        limits=initial.limits,
        op=_op_to_name(state),
        parts=(Part(fields={"finished": False, **dumped}),),
        side_files=SideFiles(folder.is_foreign),
    )


def finish(reduced: Reduced, extras: Sequence[Extra], folder: BundleFolder) -> ReductionResult:
    """Write the bundle's files, however this ends, and return the result that they hold.

    The caller must then write the README and the report again, to say whether it was confirmed.
    """
    bundle = _GrowingBundle(reduced, folder)
    try:
        if reduced.result.stopped == "interrupted":
            bundle.result = bundle.result.adding(original.EXTRA.make(reduced))
        else:
            bundle.confirm_best([extra for extra in extras if extra.always])
            bundle.complete([extra for extra in extras if not extra.always])
            return bundle.result
    except KeyboardInterrupt:
        pass
    return bundle.interrupted()


class _GrowingBundle:
    """A bundle on its way from the search to the user. `result` has all that is made so far."""

    def __init__(self, reduced: Reduced, folder: BundleFolder) -> None:
        self.result = reduced.result
        self._reduced, self._folder = reduced, folder
        self._progress = reduced.shrinker.progress
        self._oracle = reduced.oracle.with_limits(reduced.result.limits)
        # The place and digest of each file that was there when the script last reproduced.
        self._confirmed_files: dict[Path, str] | None = None
        self._why_extras_ended = _WHY_NO_PASS_REPRO["time-limit"]

    def confirm_best(self, essentials: Sequence[Extra]) -> None:
        """Confirm the smallest version whose script reproduces, with the extras that it needs."""
        self._add(essentials)
        self._confirm()
        if self.result.confirmed:
            return
        for earlier in _fallbacks(self._reduced.result, self._reduced.best, self._oracle):
            if self._tried(write_files(self._folder, earlier)).confirmed:
                self.result = earlier
                self._add(essentials)
                self._confirm()
                return

    def complete(self, extras: Sequence[Extra]) -> None:
        """Announce the bundle if it is confirmed, and then add the remaining extras to it."""
        early = self.result
        if not early.stopped:
            if early.confirmed:
                self._announce()
            with contextlib.suppress(OutOfTime), self._progress.until_the_limit():
                self._add(extras)
        self.result = _with_reason_for_no_pass_repro(self.result, self._why_extras_ended)
        self._write_again(_CHANGED)
        if early.confirmed and not self.result.confirmed:
            self.result = self._tried(self.result)
        if early.confirmed and not self.result.confirmed:
            note("the other files, since repro.sh no longer reproduces with them", "left out")
            self.result = _with_reason_for_no_pass_repro(early, "it would have broken `repro.sh`")
            self._write_again(_CHANGED)

    def interrupted(self) -> ReductionResult:
        """Write what there is after Ctrl-C. A bundle that was confirmed stays so."""
        stopped = replace(self.result, stopped="interrupted")
        if not stopped.confirmed:
            stopped = replace(stopped, doubt=_INTERRUPTED)
        self.result = _with_reason_for_no_pass_repro(stopped, _WHY_NO_PASS_REPRO["interrupted"])
        self._write_again(_INTERRUPTED)
        return self.result

    def _add(self, extras: Sequence[Extra]) -> None:
        """Make the extras. One that goes wrong costs only those after it."""
        fuller = add_extras(replace(self._reduced, result=self.result), extras)
        try:
            with contextlib.closing(fuller):
                for result in fuller:
                    self.result = result  # at once, so that Ctrl-C loses none
        except OutOfTime:
            pass
        except TriageError as error:
            note(f"{self._progress.stage}: {error}", "left out")
            self._why_extras_ended = f"the step '{self._progress.stage}' failed: {error}"

    def _confirm(self) -> None:
        tried = self._tried(write_files(self._folder, self.result))
        self._confirmed_files = self._digests() if tried.confirmed else None
        self.result = tried

    def _tried(self, written: ReductionResult) -> ReductionResult:
        """The result that is in the folder, with what running its script showed."""
        self._progress.begin("confirm with repro.sh")
        was_repeated = not (written.stopped or self._reduced.best.blobs)
        return confirm(written, self._folder, self._oracle, was_repeated=was_repeated)

    def _announce(self) -> None:
        progress = self._progress
        early = replace(self.result, compiles=progress.compiles, seconds=progress.seconds)
        write_texts(self._folder, early)
        said = f"{self._folder.path} reproduces the failure, reduced from {sizes(early)}"
        note(f"{said}; more files follow, unless you press Ctrl-C", "confirmed")

    def _write_again(self, doubt_if_changed: str) -> None:
        """Write all files. The result stays confirmed if those that were confirmed are the same."""
        doubt = self.result.doubt
        # The report must not vouch for the folder while files are missing or being replaced.
        written = write_files(self._folder, replace(self.result, doubt=doubt or doubt_if_changed))
        confirmed = self._confirmed_files
        is_unchanged = confirmed is not None and confirmed.items() <= self._digests().items()
        self.result = replace(written, doubt=doubt) if is_unchanged else written

    def _digests(self) -> dict[Path, str]:
        """A digest of each written file that the script may read."""
        describing = (README, REPORT, OUTPUT, *STATE_FILES)
        files = (file for name, file in self._folder.written.items() if name not in describing)
        return {file: Source(file).digest() for file in files}


def _with_reason_for_no_pass_repro(result: ReductionResult, reason: str) -> ReductionResult:
    """Say why there is no `repro-pass.sh`, unless the extra that makes it has run."""
    has_reason = "no_pass_repro" in result.fields
    return result if has_reason else result.adding(Part(fields={"no_pass_repro": reason}))


def _fallbacks(
    result: ReductionResult, state: ReductionState, oracle: Oracle
) -> Iterator[ReductionResult]:
    """The results to try when the best one is not confirmed, the smallest change first."""
    if result.side_files.files and oracle.rate is None:  # a wrapper or a plugin may read them
        yield replace(result, needs_side_comments=True)
    for text in [state.best.text, *state.earlier_texts()]:
        for repro in state.printed_forms(text):
            if repro.ir.digest() != result.repro.ir.digest():
                earlier = Candidate(parse(text))
                real = result.real if text == state.best.text else real_values_in(earlier)
                yield replace(result, repro=repro, ops_after=earlier.ops, real=real)


def _op_to_name(state: ReductionState) -> str | None:
    """The op for the title: the computation that the error points into, or else the last one."""
    ops = list(state.best.module.walk())
    blamed = [outer for op in ops if op.id in state.focus for outer in op.ancestors()]
    candidates = [op for op in blamed if is_computation(op)]
    if not state.may_have_unrelated_ops:
        candidates += [op for op in reversed(ops) if is_computation(op)]
        candidates += [op for op in ops if op.operands and op.results]
    return label(candidates[0]) if candidates else None

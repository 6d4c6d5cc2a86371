"""Turns the best state of a search into a bundle's files, and confirms that they reproduce.

The search took short cuts: it tried the generic form of the IR, without threads, and stopped after
the failing phase. Any of these can hide or cause a failure, so nothing is promised until the files
have been tried as a reader would try them. `finish` adds the extras, writes the folder, and has
`repro.sh` run from a copy of it (`confirmation.py`).

If the script does not show the failure, `finish` puts back what may have been lost: first the
comments in side files, then the generic form of the IR, then ever earlier versions of it. The first
result that is confirmed gets its extras made again, and becomes the bundle. If none is, the
smallest is written, and the bundle says that it is not confirmed. After Ctrl-C, what has been made
so far is written as it is.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.folder import BundleFolder
from triage.bundle.side_files import SideFiles
from triage.bundle.writing import write_files
from triage.commands.reduce.confirmation import confirm
from triage.commands.reduce.extras import add_extras, original
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.stand_ins import real_values_in
from triage.commands.reduce.state import ReductionState
from triage.dialects import is_computation, label
from triage.errors import TriageError
from triage.ir.parser import parse
from triage.system.cancellation import OutOfTime
from triage.system.events import note

_WHY_NO_PASS_REPRO = {
    "interrupted": "the run was interrupted before the pass was isolated",
    "time-limit": "the time limit came before the pass was isolated",
}


def unconfirmed(initial: InitialRun, shrinker: Shrinker, folder: BundleFolder) -> ReductionResult:
    """The best result so far, with the output of the first compile. This runs no compile."""
    state, oracle = shrinker.best, shrinker.oracle
    failure = oracle.failure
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
        parts=(Part(fields={"dumped": state.stage}),) if state.is_dump else (),
        side_files=SideFiles(folder.is_foreign),
    )


def finish(reduced: Reduced, extras: Sequence[Extra], folder: BundleFolder) -> ReductionResult:
    """Write the bundle's files, however this ends, and return the result that they hold.

    The caller must then write the README and the report again, to say whether it was confirmed.
    """
    oracle = reduced.oracle.with_limits(reduced.result.limits)
    latest = reduced.result

    def keep(result: ReductionResult) -> None:
        nonlocal latest
        latest = result

    def complete_and_confirm(result: ReductionResult) -> ReductionResult:
        _add_extras(replace(reduced, result=result), extras, keep)
        return _confirm(write_files(folder, latest), folder, oracle, reduced)

    try:
        if latest.stopped == "interrupted":
            latest = latest.adding(original.EXTRA.make(reduced))
        else:
            best = complete_and_confirm(latest)
            if best.confirmed:
                return best
            for earlier in _fallbacks(reduced.result, reduced.best, oracle):
                if _confirm(write_files(folder, earlier), folder, oracle, reduced).confirmed:
                    return complete_and_confirm(earlier)
            return write_files(folder, replace(latest, doubt=best.doubt, output=best.output))
    except KeyboardInterrupt:
        pass
    stopped = replace(latest, stopped="interrupted", doubt="the run was interrupted")
    return write_files(
        folder, _with_reason_for_no_pass_repro(stopped, _WHY_NO_PASS_REPRO["interrupted"])
    )


def _add_extras(
    reduced: Reduced, extras: Sequence[Extra], keep: Callable[[ReductionResult], None]
) -> None:
    """Make the extras, and pass each fuller result to `keep`, so that Ctrl-C loses none.

    An extra that goes wrong costs only those after it.
    """
    result, progress = reduced.result, reduced.shrinker.progress
    reason = _WHY_NO_PASS_REPRO["time-limit"]
    try:
        for result in add_extras(reduced, [extra for extra in extras if extra.always]):
            keep(result)
        if not result.stopped:
            optional = [extra for extra in extras if not extra.always]
            more = add_extras(replace(reduced, result=result), optional)
            with progress.until_the_limit(), contextlib.closing(more):
                for result in more:
                    keep(result)
    except OutOfTime:
        pass
    except TriageError as error:
        note(f"{progress.stage}: {error}", "left out")
        reason = f"the step '{progress.stage}' failed: {error}"
    keep(_with_reason_for_no_pass_repro(result, reason))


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


def _confirm(
    result: ReductionResult, folder: BundleFolder, oracle: Oracle, reduced: Reduced
) -> ReductionResult:
    reduced.shrinker.progress.begin("confirm with repro.sh")
    was_repeated = not (result.stopped or reduced.best.blobs)
    return confirm(result, folder, oracle, was_repeated=was_repeated)


def _op_to_name(state: ReductionState) -> str | None:
    """The op for the title: the computation that the error points into, or else the last one."""
    ops = list(state.best.module.walk())
    blamed = [outer for op in ops if op.id in state.focus for outer in op.ancestors()]
    candidates = [op for op in blamed if is_computation(op)]
    if not state.may_have_unrelated_ops:
        candidates += [op for op in reversed(ops) if is_computation(op)]
        candidates += [op for op in ops if op.operands and op.results]
    return label(candidates[0]) if candidates else None

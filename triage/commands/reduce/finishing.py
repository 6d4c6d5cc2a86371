"""Turns the best state into a bundle, and confirms it last, from a copy of the finished folder."""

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

_NOT_REACHED = {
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
    """Write the folder, however this ends. All is in it but the last word on its confirmation.

    If a short cut misled the search, this falls back to the latest version that really fails.
    """
    oracle = reduced.oracle.with_limits(reduced.result.limits)
    latest = reduced.result

    def keep(result: ReductionResult) -> None:
        nonlocal latest
        latest = result

    def shipped(result: ReductionResult) -> ReductionResult:
        _add_extras(replace(reduced, result=result), extras, keep)
        return _confirm(write_files(folder, latest), folder, oracle, reduced)

    try:
        if latest.stopped == "interrupted":
            latest = latest.adding(original.EXTRA.make(reduced))
        else:
            if (best := shipped(latest)).confirmed:
                return best
            for earlier in _fallbacks(reduced.result, reduced.best, oracle):
                if _confirm(write_files(folder, earlier), folder, oracle, reduced).confirmed:
                    return shipped(earlier)
            return write_files(folder, replace(latest, doubt=best.doubt, output=best.output))
    except KeyboardInterrupt:
        pass
    stopped = replace(latest, stopped="interrupted", doubt="the run was interrupted")
    return write_files(folder, _explained(stopped, _NOT_REACHED["interrupted"]))


def _add_extras(
    reduced: Reduced, extras: Sequence[Extra], keep: Callable[[ReductionResult], None]
) -> None:
    """`keep` gets ever fuller results. An extra that goes wrong costs only those after it."""
    result, progress = reduced.result, reduced.shrinker.progress
    reason = _NOT_REACHED["time-limit"]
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
    keep(_explained(result, reason))


def _explained(result: ReductionResult, reason: str) -> ReductionResult:
    is_told = "no_pass_repro" in result.fields
    return result if is_told else result.adding(Part(fields={"no_pass_repro": reason}))


def _fallbacks(
    result: ReductionResult, state: ReductionState, oracle: Oracle
) -> Iterator[ReductionResult]:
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
    """The computation that the error points into, or else the last one that is left."""
    ops = list(state.best.module.walk())
    blamed = [outer for op in ops if op.id in state.focus for outer in op.ancestors()]
    if state.may_have_unrelated_ops:
        ops = []
    others = [op for op in ops if op.operands and op.results]
    for candidates in (filter(is_computation, blamed), filter(is_computation, ops[::-1]), others):
        if op := next(iter(candidates), None):
            return label(op)
    return None

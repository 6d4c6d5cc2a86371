"""Turns the best state into a bundle, and confirms it last, from a copy of the finished folder."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.files import IR, RUN_FLAGS, SCRIPT
from triage.bundle.folder import BundleFolder
from triage.bundle.scripts import RUNTIME, variable_for
from triage.bundle.side_files import SideFiles
from triage.bundle.writing import write_files
from triage.classifiers import Failure, classify
from triage.commands.reduce.extras import add_extras, original
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.flakiness import Tally
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.stand_ins import real_values_in
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import QUICK_STACKS, Case
from triage.compiler.launch import run_on_input
from triage.compiler.launch.needs import runtime_needs
from triage.compiler.symbols import can_name_frames, name_frames
from triage.compiler.trial import Trial, pass_of
from triage.dialects import is_computation, label
from triage.errors import TriageError
from triage.ir.parser import parse
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.events import note
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

_NOT_REACHED = {
    "interrupted": "the run was interrupted before the pass was isolated",
    "time-limit": "the time limit came before the pass was isolated",
}
_DOUBTS = {Verdict.PASSES: "it passes", Verdict.OTHER: "it fails in another way"}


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
    """Do as a reader would: take the files elsewhere, and run `repro.sh` from a third place."""
    reduced.shrinker.progress.begin("confirm with repro.sh")
    with scratch_dir() as copy:
        for name in folder.written:
            shutil.copyfile(folder.file(name), copy / name)
        tally = Tally(oracle, was_repeated=not (result.stopped or reduced.best.blobs))
        shown: ReductionResult | None = None
        while tally.needs_more():
            oracle.runner.count_compiles(1)
            trial = _run_script(copy, result, oracle.runner.limits)
            verdict, failure = _judge(trial, result, copy, oracle)
            tally.add(verdict is Verdict.SAME, trial.outcome.seconds)
            if verdict is Verdict.SAME and shown is None:
                failure = failure and _as_known(failure, result.failure, result.repro)
                shown = replace(result, failure=failure, output=trial.outcome.output, doubt=None)
    if shown:
        return shown.adding(tally.part())
    return replace(result, output=trial.outcome.output, doubt=_DOUBTS[verdict])


def _run_script(copy: Path, result: ReductionResult, limits: Limits) -> Trial:
    toolchain = result.repro.toolchain
    tools = {"iree-compile": toolchain.compile, "iree-opt": toolchain.opt, RUNTIME: result.runtime}
    env = {variable_for(tool): str(path) for tool, path in tools.items() if path}
    if can_name_frames(toolchain):
        env.update(QUICK_STACKS)
    with scratch_dir() as elsewhere:
        argv = ["sh", str(copy / SCRIPT)]
        needs = result.repro.needs.reading(copy)
        if result.runtime:
            flags = (copy / RUN_FLAGS).read_text("utf-8").splitlines()
            needs |= runtime_needs(result.runtime, flags, own_flags=flags)
        outcome = run_on_input(result.repro.trust, argv, elsewhere, limits, needs, env)
    output = name_frames(outcome.output, toolchain).replace(f"{copy}/", "")
    failure = classify(output, outcome.status, outcome.exceeded)
    return Trial(replace(outcome, output=output), failure)


def _judge(
    trial: Trial, result: ReductionResult, copy: Path, oracle: Oracle
) -> tuple[Verdict, Failure | None]:
    """A symptom that the compiler's output does not show is looked for in the shipped IR."""
    if oracle.traits.in_compiler:
        return oracle.symptom.judge(trial), trial.failure
    if result.runtime and trial.outcome.succeeded:
        return Verdict.PASSES, None
    verdict, own = oracle.run(result.repro.with_ir(copy / IR))
    return verdict, own.failure or trial.failure


def _as_known(seen: Failure, known: Failure | None, repro: Case) -> Failure:
    """The script prints no dumps, and it took those to name the pass and the op at fault."""
    if known and seen.tentative:
        seen = replace(known, message=seen.message, location=seen.location)
    if known and known.pass_name:
        seen = replace(seen, pass_name=known.pass_name)
    return replace(seen, pass_name=pass_of(seen, repro.toolchain))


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

"""Turns the best state into a bundle, and confirms it with the bundle's own script."""

from dataclasses import replace

from triage.classifiers import classify
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.shrinking import Shrinker
from triage.compiler.case import QUICK_STACKS, Case
from triage.compiler.loading import load
from triage.compiler.printing import reprint
from triage.compiler.symbols import name_frames
from triage.formats.bundle.contents import ReductionResult
from triage.formats.bundle.folder import BundleFolder
from triage.formats.bundle.limits import GIST_FILE_BYTES
from triage.formats.bundle.writing import write_repro
from triage.formats.inputs.ir_file import BYTECODE_MAGIC
from triage.properties.property import Verdict
from triage.properties.trial import Trial, pass_of
from triage.system.process import run_process
from triage.system.scratch import scratch_dir


def unconfirmed(initial: InitialRun, shrinker: Shrinker, original: Case | None) -> ReductionResult:
    """The best result so far, with the output of the first compile. This runs no compile."""
    state, oracle = shrinker.best, shrinker.oracle
    failure = oracle.failure
    return ReductionResult(
        symptom=oracle.symptom,
        failure=failure and replace(failure, pass_name=state.pass_name or failure.pass_name),
        repro=next(state.forms(state.best.text)),
        output=initial.first.outcome.output if failure is initial.first.failure else "",
        origin=state.origin,
        source=initial.case,
        original=_original(initial.case, original, state.stage),
        ops_before=initial.module.count_ops(),
        ops_after=state.best.ops,
        limits=initial.limits,
    )


def confirm(result: ReductionResult, shrinker: Shrinker, folder: BundleFolder) -> ReductionResult:
    """If a short cut misled the search, fall back to the latest version that really fails."""
    state = shrinker.best
    oracle = replace(shrinker.oracle, limits=result.limits)
    for text in [state.best.text, *state.earlier_texts()]:
        for repro in state.forms(text):
            write_repro(folder, repro)
            trial = _run_script(folder, repro, oracle)
            module = load(repro.with_ir(folder.file("repro.mlir"))) if trial else None
            if trial and module:
                failure = trial.failure
                if failure and not failure.pass_name and result.failure:
                    failure = replace(failure, pass_name=result.failure.pass_name)
                if failure:
                    failure = replace(failure, pass_name=pass_of(failure, repro.toolchain))
                return replace(
                    result,
                    failure=failure,
                    repro=repro,
                    output=trial.outcome.output,
                    ops_after=module.count_ops(),
                    confirmed=True,
                )
    return result


def _run_script(folder: BundleFolder, repro: Case, oracle: Oracle) -> Trial | None:
    """What `repro.sh` gives in another directory, if that is the failure."""
    tools = {"IREE_COMPILE": repro.toolchain.compile, "IREE_OPT": repro.toolchain.opt}
    env = {**QUICK_STACKS, **{name: str(path) for name, path in tools.items() if path}}
    for _ in range(oracle.repeats):
        oracle.count_compiles(1)
        with scratch_dir() as elsewhere:
            outcome = run_process(
                ["sh", str(folder.file("repro.sh"))], elsewhere, oracle.limits, env
            )
        output = name_frames(outcome.output, repro.toolchain).replace(f"{folder.file('')}/", "")
        output = output.replace(f"{repro.program.parent}/", "")
        trial = Trial(
            replace(outcome, output=output), classify(output, outcome.status, outcome.exceeded)
        )
        if not oracle.traits.in_compiler:
            kept = oracle.reproduces(repro.with_ir(folder.file("repro.mlir")))
            return trial if kept else None
        if oracle.symptom.judge(trial) is Verdict.SAME:
            return trial
    return None


def _original(source: Case, dispatch: Case | None, stage: str) -> Case | None:
    """What the result was cut from, as text that a gist takes."""
    for case in filter(None, [dispatch, source] if stage == "dispatch" else [source, dispatch]):
        if case.ir.size > GIST_FILE_BYTES:
            continue
        content = b"".join(case.ir.chunks())
        is_text = case is source and not content.startswith(BYTECODE_MAGIC)
        text = content.decode(errors="replace") if is_text else reprint(case)
        if text and len(text) <= GIST_FILE_BYTES:
            return case.with_ir(text)
    return None

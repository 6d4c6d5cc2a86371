"""Checks that a finished bundle reproduces its failure, from its own files alone."""

import shutil
from dataclasses import replace
from pathlib import Path

from triage.bundle.contents import ReductionResult
from triage.bundle.files import IR, RUN_FLAGS, SCRIPT
from triage.bundle.folder import BundleFolder
from triage.bundle.scripts import CANNOT_TEST_STATUS, RUNTIME, variable_for
from triage.classifiers import Failure, classify
from triage.commands.reduce.flakiness import Tally
from triage.commands.reduce.oracle import Oracle
from triage.compiler.case import QUICK_STACKS, Case
from triage.compiler.launch import run_on_input
from triage.compiler.launch.needs import Needs, runtime_needs
from triage.compiler.symbols import can_name_frames, name_frames
from triage.compiler.trial import Trial, pass_of
from triage.symptoms.symptom import Verdict
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

_DOUBTS = {Verdict.PASSES: "it passes", Verdict.OTHER: "it fails in another way"}


def confirm(
    result: ReductionResult, folder: BundleFolder, oracle: Oracle, *, was_repeated: bool
) -> ReductionResult:
    """Run the `repro.sh` of a written bundle, and return the result with what that showed.

    As a reader would, this copies the files elsewhere and runs the script from a third folder.
    `was_repeated` says that the reduction has already seen this repro fail several times.
    """
    with scratch_dir() as copy:
        for name in folder.written:
            shutil.copyfile(folder.file(name), copy / name)
        tally = Tally(oracle, was_repeated)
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
    own_tools = {name: path for part in result.parts for name, path in part.tools.items()}
    env.update({name: str(path) for name, path in own_tools.items()})
    if can_name_frames(toolchain):
        env.update(QUICK_STACKS)
    if result.repro.importer:
        env.update(result.repro.importer.script_env(toolchain))
    with scratch_dir() as elsewhere:
        argv = ["sh", str(copy / SCRIPT)]
        needs = result.repro.needs.reading(copy) | Needs(tuple(own_tools.values()))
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
    if result.runtime and trial.outcome.status == CANNOT_TEST_STATUS:
        return Verdict.OTHER, trial.failure
    verdict, own = oracle.run(result.repro.with_ir(copy / IR))
    return verdict, own.failure or trial.failure


def _as_known(seen: Failure, known: Failure | None, repro: Case) -> Failure:
    """The script prints no dumps, and it took those to name the pass and the op at fault."""
    if known and seen.tentative:
        seen = replace(known, message=seen.message, location=seen.location)
    if known and known.pass_name:
        seen = replace(seen, pass_name=known.pass_name)
    return replace(seen, pass_name=pass_of(seen, repro.toolchain))

"""A crash of the ONNX importer leaves no IR, so it is reduced on the model's own graph."""

import contextlib
import functools
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import onnx

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.files import MODEL, SCRIPT
from triage.bundle.folder import BundleFolder
from triage.bundle.writing import write_files
from triage.classifiers import classify
from triage.commands.bisect.subsets import Subset, smallest_subset
from triage.commands.reduce.flakiness import Tally
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.runner import TrialRunner
from triage.commands.reduce.stand_ins import keep_needed
from triage.compiler.blame import crashed_node
from triage.compiler.case import Case
from triage.compiler.flags import NO_FLAGS
from triage.compiler.launch import run_on_input
from triage.compiler.onnx.model import importing_build
from triage.compiler.onnx.text import positions_of, text_of_nodes
from triage.compiler.trial import Trial, run_trial
from triage.errors import TriageError
from triage.frontends.provenance import Provenance
from triage.ir.literals import find_literals
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.inert import code_span
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir, scratch_dir


def reduce_importer_crash(
    case: Case, folder: BundleFolder, limits: Limits, progress: Progress, includes_data: bool
) -> ReductionResult:
    """Its ops are counted in nodes."""
    model = case.model
    assert model is not None
    progress.begin("reduce the graph")
    failure = run_trial(case, limits).failure
    if failure is None:
        raise TriageError(
            f"the importer crashed on {case.name} once, but not a second time", "run this again"
        )
    oracle = Oracle(Fails(failure=failure), TrialRunner(limits, progress.count_compiles))
    skeleton, names = onnx.load_model(model.skeleton), [node.name for node in model.nodes]
    failing: list[tuple[int, Case]] = []

    def holding(text: str) -> Case:
        file = new_scratch_dir() / MODEL
        file.write_text(text, "utf-8")
        return replace(case.with_ir(file), flags=NO_FLAGS, model=None)

    @functools.cache
    def ask(kept: Subset) -> Verdict:
        if (text := text_of_nodes(skeleton, kept, names)) is None:
            return Verdict.OTHER
        candidate = holding(text)
        if (verdict := oracle.run(candidate)[0]) is Verdict.SAME:
            failing.append((len(kept), candidate))
        return verdict

    everything = frozenset(range(len(skeleton.graph.node)))
    starts = (positions_of(skeleton, model.failed_node), everything)
    start = next((each for each in starts if each and ask(each) is Verdict.SAME), None)
    if start is None:
        raise TriageError(
            f"the importer crashes on {case.name}, but not on its text without the weights",
            "report the output of `triage check` instead; do not post the file, which has "
            "your weights and comments",
        )
    stopped: str | None = "time-limit"
    with contextlib.suppress(OutOfTime), progress.until_the_limit():
        if len(start) > 1:
            smallest_subset([frozenset([at]) for at in sorted(start)], ask, Verdict.SAME)
        stopped = None
    count, repro = min(failing, key=lambda each: each[0])
    text = repro.ir.text()
    weights = [literal for literal in find_literals(text) if literal.may_be_data]
    text, real = keep_needed(
        text, weights, lambda changed: oracle.reproduces(holding(changed)), progress.is_late
    )
    origin = "Reduced from the model's graph."
    result = ReductionResult(
        oracle.symptom,
        failure,
        holding(text),
        "",
        origin,
        case,
        len(everything),
        count,
        limits,
        stopped=stopped,
        real=real,
        includes_data=includes_data,
    )
    result = result.adding(_provenance(case))
    return _confirm(write_files(folder, result), folder, oracle)


def _provenance(case: Case) -> Part:
    assert case.model is not None
    provenance = Provenance(case.model, crashed_node(case.model))
    said = [f"The failure traces to {code_span(str(op))}." for op in provenance.ops]
    return Part(
        fields={**provenance.to_json(), "format": 2},
        happened=(*said, f"The model is {code_span(str(case.model))}."),
        summary=tuple(provenance.lines()),
    )


def _confirm(result: ReductionResult, folder: BundleFolder, oracle: Oracle) -> ReductionResult:
    """With pip's own `iree-import-onnx`, which starts whichever release Python imports."""
    env = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "PYTHONPATH": str(importing_build(result.repro.toolchain)[1]),
    }
    with scratch_dir() as copy, scratch_dir() as elsewhere:
        for name in folder.written:
            shutil.copyfile(folder.file(name), copy / name)
        argv, needs = ["sh", str(copy / SCRIPT)], result.repro.needs.reading(copy)
        tally = Tally(oracle, was_repeated=False)
        while tally.needs_more():
            oracle.runner.count_compiles(1)
            outcome = run_on_input(
                result.repro.trust, argv, elsewhere, oracle.runner.limits, needs, env
            )
            trial = Trial(outcome, classify(outcome.output, outcome.status, outcome.exceeded))
            is_same = oracle.symptom.judge(trial) is Verdict.SAME
            tally.add(is_same, outcome.seconds)
            if not result.confirmed:
                doubt = None if is_same else "the importer does not crash in the same way"
                result = replace(result, output=outcome.output, doubt=doubt)
    return result.adding(tally.part()) if result.confirmed else result

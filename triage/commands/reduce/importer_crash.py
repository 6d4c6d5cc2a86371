"""Reduces a crash of the ONNX importer. There is no IR, so this works on the model's own graph.

The search starts from the node at which the importer crashed, or from the whole graph if that node
alone does not crash it. Each candidate is a subset of the nodes, written as a valid model in ONNX's
text syntax and without weights. Last, the constants that the crash does not need are replaced.
"""

import contextlib
import functools
from dataclasses import replace

import onnx

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.files import MODEL
from triage.bundle.folder import BundleFolder
from triage.bundle.writing import write_files
from triage.commands.bisect.subsets import Subset, smallest_subset
from triage.commands.reduce.confirmation import confirm
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.runner import TrialRunner
from triage.commands.reduce.stand_ins import keep_needed
from triage.compiler.blame import crashed_node
from triage.compiler.case import Case
from triage.compiler.flags import NO_FLAGS
from triage.compiler.onnx.text import positions_of, text_of_nodes
from triage.compiler.trial import run_trial
from triage.errors import TriageError
from triage.frontends.provenance import Provenance
from triage.ir.literals import find_literals
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.escaping import code_span
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir


def reduce_importer_crash(
    case: Case, folder: BundleFolder, limits: Limits, progress: Progress, includes_data: bool
) -> ReductionResult:
    """Reduce the model, and write and confirm its bundle. The result counts nodes as its ops."""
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

    def case_of(text: str) -> Case:
        file = new_scratch_dir() / MODEL
        file.write_text(text, "utf-8")
        return replace(case.with_ir(file), flags=NO_FLAGS, model=None)

    @functools.cache
    def try_nodes(kept: Subset) -> Verdict:
        if (text := text_of_nodes(skeleton, kept, names)) is None:
            return Verdict.OTHER
        candidate = case_of(text)
        if (verdict := oracle.run(candidate)[0]) is Verdict.SAME:
            failing.append((len(kept), candidate))
        return verdict

    everything = frozenset(range(len(skeleton.graph.node)))
    starts = (positions_of(skeleton, model.failed_node), everything)
    start = next((each for each in starts if each and try_nodes(each) is Verdict.SAME), None)
    if start is None:
        raise TriageError(
            f"the importer crashes on {case.name}, but not on its text without the weights",
            "report the output of `triage check` instead; do not post the file, which has "
            "your weights and comments",
        )
    stopped: str | None = "time-limit"
    with contextlib.suppress(OutOfTime), progress.until_the_limit():
        if len(start) > 1:
            smallest_subset([frozenset([at]) for at in sorted(start)], try_nodes, Verdict.SAME)
        stopped = None
    count, repro = min(failing, key=lambda each: each[0])
    text = repro.ir.text()
    weights = [literal for literal in find_literals(text) if literal.may_be_data]
    text, real = keep_needed(
        text, weights, lambda changed: oracle.reproduces(case_of(changed)), progress.is_late
    )
    origin = "Reduced from the model's graph."
    result = ReductionResult(
        oracle.symptom,
        failure,
        case_of(text),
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
    progress.begin("confirm with repro.sh")
    return confirm(write_files(folder, result), folder, oracle, was_repeated=False)


def _provenance(case: Case) -> Part:
    assert case.model is not None
    provenance = Provenance(case.model, crashed_node(case.model))
    said = [f"The failure traces to {code_span(str(op))}." for op in provenance.ops]
    return Part(
        fields={**provenance.to_json(), "format": 2},
        happened=(*said, f"The model is {code_span(str(case.model))}."),
        summary=tuple(provenance.lines()),
    )

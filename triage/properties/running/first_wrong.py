"""Finds the first op that turns right values into wrong ones.

Returning every value of the faulty build would change what is fused, and can hide the fault. So
stretches of ops are cut out whole and fed with the values recorded on the reference.
"""

from collections.abc import Collection
from dataclasses import replace

from triage.compiler.blame import SourceMap
from triage.compiler.case import OUTPUT_NAME, run_case
from triage.compiler.loading import load_traced, with_blobs
from triage.compiler.printing import elide_larger_than
from triage.compiler.program import Program
from triage.compiler.runtime import Executable
from triage.dialects import is_computation, label
from triage.ir.model import Op
from triage.ir.printer import print_module
from triage.ir.structure import symbol_name
from triage.numerics.tensors import Tensor
from triage.properties.running.builds import RunScope
from triage.properties.running.examination import Examination
from triage.properties.running.recording import Recording
from triage.properties.running.report import RunReport, RunVerdict, WrongValue
from triage.properties.running.rounding import Allowance
from triage.reducers.rewrites.cutting import neighbourhood
from triage.reducers.rewrites.observing import is_pure, keep_slice
from triage.system.events import Status, emit
from triage.system.scratch import scratch_dir

# A stretch starts this many ops before the last that was seen to be right, which may be fused.
_OVERLAP = 8
# How many ops back a fault may need, fewest first.
_DEPTHS = (0, 1, 2, 4, 8)


def with_first_wrong(examination: Examination, report: RunReport) -> RunReport:
    """Unchanged unless a cut that ends at the op is seen to differ from the reference too."""
    recorded, function = report.recorded, examination.program.function
    if not (recorded and report.reference and report.differences and is_pure(function)):
        return report
    emit(Status("find the first wrong value"))
    ops = [op for op in function.body.ops if any(r.id in recorded for r in op.results)]
    ops = list(filter(is_computation, ops))
    start, right, wrong = 0, 0, len(ops)
    while wrong - right > 1:
        middle = (right + wrong) // 2
        if _showing_cut(examination, recorded, ops[start:middle]):
            wrong = middle
        else:
            start, right = max(middle - _OVERLAP, 0), middle
    cuts = (frozenset(neighbourhood(ops[wrong - 1 : wrong], depth)) for depth in _DEPTHS)
    for kept in dict.fromkeys(cuts) if ops else ():
        cut = _showing_cut(examination, recorded, kept)
        confirmed = cut and cut.compare(report.reference, trusted=True)
        if confirmed and confirmed.verdict is RunVerdict.DIFFERS:
            return replace(report, first_wrong=_name(ops[wrong - 1], confirmed, examination))
    return report


def _showing_cut(
    whole: Examination, recorded: Recording, ops: Collection[Op]
) -> Examination | None:
    """These ops alone, if what they give is not what was recorded."""
    cut = whole.program.edited(lambda f: keep_slice(f, {op.id for op in ops}, recorded))
    inputs = tuple(recorded[argument.id] for argument in cut.function.body.arguments)
    expected = [recorded[value.id] for value in cut.function.body.ops[-1].operands]
    executable = whole.tested.prepare(cut, whole.scope) if expected else None
    if executable is None:
        return None
    part = Examination(
        cut, whole.tested, executable, whole.scope, inputs, whole.has_generated_inputs
    )
    part.runs, part.is_thorough = whole.runs if len(whole.executions) > 1 else 1, False
    return part if not part.has_failed and _differs(part, executable, expected) else None


def _differs(part: Examination, executable: Executable, expected: list[Tensor]) -> bool:
    for execution in part.executions:
        allowance = Allowance(execution.results or (), expected, part.precision)
        if len(part.executions) == 1:
            allowance.probe_inputs(part.inputs, executable, executable)
        if allowance.exceeded():
            return True
    return False


def _name(op: Op, confirmed: RunReport, whole: Examination) -> WrongValue:
    program = whole.program
    source = SourceMap(program.case, program.module).describe(op)
    body = [label(inner) for block in op.blocks() for inner in block.ops if inner.results]
    inside = tuple(dict.fromkeys(body)) if op.name in ("linalg.generic", "linalg.map") else ()
    dispatch = _dispatch_of(op, program, whole.scope)
    return WrongValue(op.id, source, inside, dispatch, confirmed.program, confirmed.differences[0])


def _dispatch_of(op: Op, program: Program, scope: RunScope) -> str | None:
    """The one dispatch of the whole program that the op went into, if there is just one."""
    ids = {inner.id for inner in op.walk()}
    flags = ("--compile-to=flow", "--mlir-print-debuginfo", *elide_larger_than(16))
    with scratch_dir() as folder:
        traced = with_blobs(print_module(program.module, traced=True), program.blobs, folder)
        case = program.case.with_ir(traced).adding(*flags)
        scope.compiles += 1
        has_formed = run_case(case, scope.limits, folder).succeeded
        loaded = load_traced(case.with_ir(folder / OUTPUT_NAME)) if has_formed else None
    if loaded is None:
        return None
    module, origins = loaded
    names = [
        symbol_name(export)
        for export in module.walk()
        if export.name == "flow.executable.export"
        and export.parent
        and any(ids.intersection(origins[inner.id]) for inner in export.parent.walk())
    ]
    return names[0] if len(names) == 1 else None

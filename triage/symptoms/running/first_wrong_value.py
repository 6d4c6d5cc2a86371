"""Finds the first op that turns right values into wrong ones.

Making the faulty build return every value would change what it fuses, and can hide the fault. So
the values are recorded on the reference. A range of ops is then cut out of the function, compiled
by the faulty build, and run on the recorded values of its operands. A bisection over the end of
that range finds the op, in about log2(ops) compiles. If that op is a call, it is inlined, and the
search goes on among the ops of its callee.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from triage.compiler.blame import SourceMap
from triage.compiler.case import OUTPUT_NAME, run_case
from triage.compiler.loading import load_traced, with_blobs
from triage.compiler.printing import elide_larger_than
from triage.compiler.program import Program
from triage.dialects import computations_among, label
from triage.ir.calls import can_inline, inline
from triage.ir.model import Op
from triage.ir.printer import print_module
from triage.ir.structure import symbol_name
from triage.numerics.verdict import RunVerdict
from triage.reducers.rewrites.cutting import neighbourhood
from triage.reducers.rewrites.slicing import is_pure, keep_slice
from triage.references.recording import Recording, arguments_of, record
from triage.references.reference import Reference, RunScope, Unsupported
from triage.symptoms.running.call_under_test import BuiltProgram, CallUnderTest
from triage.symptoms.running.report import RunReport, WrongValue
from triage.system.events import Status, emit
from triage.system.scratch import scratch_dir

T = TypeVar("T")

# A range of ops starts this many before the last that was seen to be right, because the fault may
# need an op to be fused with those before it.
_OVERLAP_OPS = 8
# How many levels of producers the wrong op is cut out with, fewest first.
_PRODUCER_DEPTHS = (0, 1, 2, 4, 8)


def with_first_wrong(call: CallUnderTest, report: RunReport) -> RunReport:
    """Add the recorded values to the report of a wrong result, and the first wrong op if found."""
    reference, built = report.reference, call.built
    program = built.program
    if report.verdict is not RunVerdict.DIFFERS or reference is None:
        return report
    emit(Status("find the first wrong value"))
    ops = computations_among(program.function.body.ops)
    if len(ops) == 1 and is_pure(program.function) and not can_inline(ops[0]):
        report = replace(report, recorded=arguments_of(program, report.inputs))
        return replace(report, first_wrong=_describe([ops[0].id], report, built))
    reference = _quickest_like(reference, call)
    recorded: Recording = {}
    path: list[int] = []  # the ids of the calls that lead to the op, and then its own
    confirmed = report
    while True:
        recorded |= record(program, confirmed.inputs, reference, built.scope)
        ops = [op for op in ops if any(result.id in recorded for result in op.results)]
        fault_of = partial(_fault_of_cut, call, program, reference, recorded)
        found = find_first_wrong_op(ops, fault_of) if ops and is_pure(program.function) else None
        if found is None:
            break
        op, confirmed = found
        path.append(op.id)
        if not can_inline(op):
            break
        program, ops = _with_call_inlined(confirmed.program, op.id)
    first_wrong = _describe(path, confirmed, built) if path else None
    return replace(report, recorded=recorded, first_wrong=first_wrong)


def _with_call_inlined(cut: Program, call_id: int) -> tuple[Program, list[Op]]:
    """Return the cut with this call inlined, and the computations that took its place."""
    before = {op.id for op in cut.function.body.ops}
    inlined = cut.edited(lambda f: inline(next(op for op in f.body.ops if op.id == call_id)))
    ops = computations_among(inlined.function.body.ops)
    return inlined, [op for op in ops if op.id not in before]


def find_first_wrong_op(
    ops: Sequence[Op], fault_of: Callable[[Collection[Op]], T | None]
) -> tuple[Op, T] | None:
    """Bisect `ops`, which are wrong as a whole, for the first that gives a wrong result.

    `fault_of` runs some ops alone, and returns evidence if they are wrong. The op that the
    bisection ends at is returned, with its evidence, only if it is wrong with few producers too.
    """
    start, right, wrong = 0, 0, len(ops)  # ops[:right] are right, and ops[:wrong] are not
    while wrong - right > 1:
        middle = (right + wrong) // 2
        if fault_of(ops[start:middle]):
            wrong = middle
        else:
            start, right = max(middle - _OVERLAP_OPS, 0), middle
    suspect = ops[wrong - 1]
    cuts = (frozenset(neighbourhood([suspect], depth)) for depth in _PRODUCER_DEPTHS)
    for cut in dict.fromkeys(cuts):
        if evidence := fault_of(cut):
            return suspect, evidence
    return None


def _quickest_like(reference: Reference, call: CallUnderTest) -> Reference:
    """Return the float64 evaluation if it sees the fault too, as it needs no code generation."""
    exact = call.built.high_precision
    is_seen = reference == exact or call.compare(exact).verdict is RunVerdict.DIFFERS
    return exact if is_seen else reference


def _fault_of_cut(
    whole: CallUnderTest,
    program: Program,
    reference: Reference,
    recorded: Recording,
    ops: Collection[Op],
) -> RunReport | None:
    """Compile and run these ops of `program` alone. Return the report if they are wrong."""
    built = whole.built
    cut = program.edited(lambda f: keep_slice(f, {op.id for op in ops}, recorded))
    executable = built.tested.prepare(cut, built.scope) if cut.results else None
    if executable is None or isinstance(executable, Unsupported):
        return None
    part = CallUnderTest(
        replace(built, program=cut, executable=executable),
        tuple(recorded[argument.id] for argument in cut.function.body.arguments),
        whole.has_generated_inputs,
        runs=whole.runs if len(whole.executions) > 1 else 1,
        is_thorough=False,
    )
    report = None if part.has_failed else part.compare(reference, trusted=True)
    return report if report and report.verdict is RunVerdict.DIFFERS else None


def _describe(path: Sequence[int], confirmed: RunReport, whole: BuiltProgram) -> WrongValue:
    """Say where the op is in the user's source and in which dispatch, and how it is wrong."""
    program = whole.program
    *call_ids, op_id = path
    op = next(op for op in program.module.walk() if op.id == op_id)
    source = SourceMap(program.case, program.unedited or program.module).describe(op, call_ids)
    body = [label(inner) for block in op.blocks() for inner in block.ops if inner.results]
    inside = tuple(dict.fromkeys(body)) if op.name in ("linalg.generic", "linalg.map") else ()
    dispatch = _dispatch_of(op, program, whole.scope)
    cut, difference = confirmed.program, confirmed.differences[0]
    return WrongValue(op.id, source, inside, dispatch, cut, difference, tuple(call_ids))


def _dispatch_of(op: Op, program: Program, scope: RunScope) -> str | None:
    """Name the dispatch of the whole program that the op went into, if there is just one."""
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
    names = []
    for export in module.walk():
        if export.name != "flow.executable.export" or export.parent is None:
            continue
        if any(ids.intersection(origins[inner.id]) for inner in export.parent.walk()):
            names.append(symbol_name(export))
    return names[0] if len(names) == 1 else None

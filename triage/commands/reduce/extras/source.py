"""Names the user's own ops that the failure traces to, as they were before the reduction."""

from triage.bundle.contents import Part
from triage.commands.reduce.blockers import is_node
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.blame import MOST_OPS, users_ops
from triage.compiler.loading import load_traced
from triage.dialects import is_computation
from triage.frontends.onnx.faults import import_advice
from triage.frontends.provenance import Provenance
from triage.ir.model import Op
from triage.system.escaping import code_block, code_span
from triage.system.pool import local_pool

_MAX_OPS_SHOWN = 3
_MAX_CHARACTERS_SHOWN = 2000


def _report_part(reduced: Reduced) -> Part:
    source, ops = reduced.initial.source, traced_ops(reduced)
    with local_pool(_MAX_OPS_SHOWN) as pool:  # each of these starts the compiler
        printing = pool.map(source.shown, ops[:_MAX_OPS_SHOWN])
        described = [source.describe(op, reduced.best.focus) for op in ops]
        shown = list(printing)
    advice = import_advice(source, ops, reduced.initial.limits)
    provenance = Provenance(source.case.model, described, advice)
    happened = [f"**Before filing:** {code_span(text, 1000)}" for text in advice]
    for text, known in zip(shown, described, strict=False):
        happened.append(
            f"The failure traces to {code_span(str(known))}. In the original input, that op is:"
        )
        happened.append(code_block(text[:_MAX_CHARACTERS_SHOWN], "mlir"))
    fields = provenance.to_json()
    # With `--all`, the route has listed every node that shares the failure.
    sharing = reduced.result.to_json().get("source", [])
    fields["source"] += [each for each in sharing if each not in fields["source"]]
    if more := len(fields["source"]) - len(shown):
        happened.append(f"`source` in `report.json` lists {more} more.")
    if provenance.model:
        happened.append(f"The model is {code_span(str(provenance.model))}.")
    return Part(
        fields=fields,
        happened=tuple(happened),
        summary=tuple(provenance.lines()),
    )


def traced_ops(reduced: Reduced) -> list[Op]:
    """The input's ops at fault: those that the error names, or else those that the search kept."""
    initial, best = reduced.initial, reduced.best
    ops = {op.id: op for op in initial.module.walk()}
    named = [ops[id] for id in sorted(best.focus) if id in ops]
    kept = [ops[op.id] for op in best.best.module.walk() if op.id in ops]
    if not kept:  # only a dump fails
        if initial.oracle.failure:
            named = initial.source.blamed_for(initial.oracle.failure)
        if best.stage == "dispatch" and (loaded := load_traced(best.case)):
            _, origins = loaded
            kept = [ops[id] for ids in origins.values() for id in ids if id in ops]
    still_there = set(users_ops(kept))
    found = [op for op in users_ops(named) if is_node(op) and (op in still_there or not kept)]
    if best.may_have_unrelated_ops:
        return found
    found = found or [op for op in users_ops(kept) if is_computation(op)]
    return found[:MOST_OPS]


EXTRA = Extra("trace the failure to its source", _report_part, always=True)

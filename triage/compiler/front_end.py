"""Compiles through the front end alone: a whole program, or each of its ops by itself."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from triage.classifiers import Failure, Kind, classify
from triage.compiler.case import Case, run_case
from triage.dialects import is_constant, label
from triage.ir.model import Block, Module, Op, Region, Value
from triage.ir.printer import function_type, print_module, traced_ids
from triage.ir.structure import function_of, inputs_of
from triage.system.process import Limits

FRONT_END = "--compile-to=input"
OPSET = "torch.onnx_meta.opset_version"
_ERROR_LINE = re.compile(r"^.*\berror: ", re.MULTILINE)


def front_end_failure(case: Case, limits: Limits) -> Failure | None:
    """Rejected flags are left for the whole compile to report."""
    front_end = case if case.tool == "iree-import-onnx" else case.adding(FRONT_END)
    outcome = run_case(front_end, limits)
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    return None if failure and failure.kind is Kind.USAGE else failure


def onnx_ops(module: Module) -> list[Op]:
    """The imported nodes, but for constants."""
    return [op for op in module.walk() if re.match(r"onnx\.(?!Constant$)", label(op))]


def opset_of(module: Module) -> int | None:
    """`None` for IR that was not imported from ONNX."""
    found = next(filter(None, (op.get(OPSET) for op in module.walk() if op.regions)), None)
    return int(found.split()[0]) if found else None


def alone(module: Module, op: Op, changes: Mapping[str, str] | None = None) -> Module:
    """A program of `op` and its constants, whose other operands are arguments.

    `changes` replace attributes of the function. The op keeps its id.
    """
    outer = function_of(op)
    assert outer is not None
    function = Op("func.func", properties={"sym_name": '"main"'})
    kept = {name: text for name, text in outer.attributes.items() if name.startswith("torch.")}
    function.attributes = {**kept, **(changes or {})}
    body = _add_body(function)
    values: dict[Value, Value] = {}
    for value in inputs_of(op):
        if value.producer and is_constant(value):
            body.insert(len(body.ops), _copy(value.producer, values))
        else:
            values[value] = body.add_argument(value.type)
    twin = _copy(op, values)
    results = [result for result in twin.results if result.type != "!torch.none"]
    body.insert(len(body.ops), twin, Op("func.return", results))
    types = [[value.type for value in side] for side in (body.arguments, results)]
    function.set("function_type", function_type(*types))
    root = Op("builtin.module")
    _add_body(root).insert(0, function)
    return replace(module, root=root)


def failing_alone(
    case: Case,
    module: Module,
    ops: Iterable[Op],
    limits: Limits,
    changes: Mapping[str, str] | None = None,
) -> list[Op]:
    """Those of `ops` that the front end cannot take even alone. Equal ops are compiled once."""
    twins: dict[str, list[Op]] = {}
    for op in ops:
        twins.setdefault(_identity(module, op), []).append(op)
    programs = {
        op.id: print_module(alone(module, op, changes), traced=True) for op, *_ in twins.values()
    }
    failing = _failing(case, programs, list(programs), limits)
    return [op for equal in twins.values() if equal[0].id in failing for op in equal]


def _failing(
    case: Case, programs: Mapping[int, str], ids: Sequence[int], limits: Limits
) -> set[int]:
    """One process compiles them all, and goes on after an error. A crash takes halving."""
    if not ids:
        return set()
    together = case.with_ir("// -----\n".join(programs[id] for id in ids))
    outcome = run_case(together.adding(FRONT_END, "--split-input-file"), limits)
    if outcome.succeeded:
        return set()
    if len(ids) == 1:
        return set(ids)
    blamed = [
        set(traced_ids(line)).intersection(ids) for line in _ERROR_LINE.findall(outcome.output)
    ]
    named = set().union(*blamed)
    if named:
        return named | _failing(case, programs, [id for id in ids if id not in named], limits)
    half = len(ids) // 2
    return _failing(case, programs, ids[:half], limits) | _failing(
        case, programs, ids[half:], limits
    )


def _identity(module: Module, op: Op) -> str:
    """Equal for ops with the same types, attributes and constants, whatever those are called."""
    blobs = module.resources.get("dialect_resources", {}).get("builtin", {})
    text = print_module(replace(alone(module, op), aliases={}, resources={}))
    return re.sub(r"dense_resource<([^>]*)>", lambda use: blobs.get(use[1], ""), text)


def _add_body(op: Op) -> Block:
    region = Region(op)
    region.blocks.append(Block(region))
    op.regions = [*op.regions, region]
    return region.blocks[0]


def _copy(op: Op, values: dict[Value, Value]) -> Op:
    """`values` maps what it uses to their copies, and gains its results."""
    types = [result.type for result in op.results]
    twin = Op(op.name, [values[each] for each in op.operands], types, op.properties, op.id)
    twin.attributes = op.attributes
    values.update(zip(op.results, twin.results, strict=True))
    for block in op.blocks():
        body = _add_body(twin)
        values.update({each: body.add_argument(each.type) for each in block.arguments})
        for inner in block.ops:
            body.insert(len(body.ops), _copy(inner, values))
    return twin

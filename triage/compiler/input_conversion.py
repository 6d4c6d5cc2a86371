"""Compiles only as far as IREE's input conversion: a whole program, or each op by itself.

That phase is the compiler's own front end. It lowers torch, ONNX, StableHLO and TOSA to linalg.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from triage.classifiers import Failure, Kind, classify
from triage.compiler.case import Case, run_case
from triage.dialects import is_constant, label
from triage.ir.model import NO_ATTRIBUTES, Attributes, Block, Module, Op, Region, Value
from triage.ir.printer import function_type, print_module, traced_ids
from triage.ir.structure import function_of, inputs_of
from triage.system.process import Limits

FRONT_END = "--compile-to=input"
# The limits for compiling ops alone: a base, and a share that grows with the IR. They are meant
# to be generous for a sound lowering, and only to stop one that loops.
_BASE_MEMORY_BYTES, _MEMORY_BYTES_PER_CHARACTER = 256 << 20, 200
_BASE_SECONDS, _CHARACTERS_PER_SECOND = 5.0, 10_000
_ERROR_PLACE = re.compile(r"^.*\berror: ", re.MULTILINE)


def front_end_failure(case: Case, limits: Limits) -> Failure | None:
    """The case's failure in the front end, if any. The whole compile reports rejected flags."""
    front_end = case if case.importer else case.adding(FRONT_END)
    outcome = run_case(front_end, limits)
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    return None if failure and failure.kind is Kind.USAGE else failure


def alone(module: Module, op: Op) -> Module:
    """A program of `op` and its constants, whose other operands are arguments. Ids are kept."""
    return _program(module, [_function_around(op, "main")])


def failing_alone(
    case: Case,
    module: Module,
    ops: Iterable[Op],
    limits: Limits,
    changes: Attributes = NO_ATTRIBUTES,
) -> list[Op]:
    """Find those of `ops` that fail even alone. The case's flags should stop the compile early.

    Each op is put in a function of its own, and all are compiled as one module. MLIR reports every
    function that fails in the same pass, so those are set aside and the rest is compiled again. A
    crash names no function, and then the ops are halved. Equal ops are compiled only once.
    `changes` replace attributes of the function around each op.
    """
    equal_ops: dict[str, list[Op]] = {}
    for op in ops:
        equal_ops.setdefault(_identity(module, op), []).append(op)

    def failing(ops: list[Op]) -> list[Op]:
        """Find the failing ones among ops that all differ."""
        if not ops:
            return []
        functions = [_function_around(op, f"op{op.id}", changes) for op in ops]
        text = print_module(_program(module, functions), traced=True)
        outcome = run_case(case.with_ir(text), _limits_for_lone_ops(limits, text))
        if outcome.succeeded:
            return []
        if len(ops) == 1:
            return ops
        ids = set(traced_ids("\n".join(_ERROR_PLACE.findall(outcome.output))))
        if named := [op for op in ops if op.id in ids]:
            return named + failing([op for op in ops if op.id not in ids])
        return failing(ops[: len(ops) // 2]) + failing(ops[len(ops) // 2 :])

    # Ops of one name tend to die alike, and halving is quickest when those are together.
    found = failing(sorted((equal[0] for equal in equal_ops.values()), key=label))
    return [op for equal in equal_ops.values() if equal[0] in found for op in equal]


def _limits_for_lone_ops(limits: Limits, text: str) -> Limits:
    """Tighten the limits: a lowering that meets an invented rank can loop until memory is gone."""
    memory = _BASE_MEMORY_BYTES + _MEMORY_BYTES_PER_CHARACTER * len(text)
    seconds = _BASE_SECONDS + len(text) / _CHARACTERS_PER_SECOND
    return Limits(min(limits.seconds, seconds), min(limits.memory or memory, memory))


def _identity(module: Module, op: Op) -> str:
    """A text that is equal for ops with the same types, attributes and constants."""
    blobs = module.resources.get("dialect_resources", {}).get("builtin", {})
    text = print_module(Module(_function_around(op, "main")))
    return re.sub(r"dense_resource<([^>]*)>", lambda use: blobs.get(use[1], ""), text)


def _program(module: Module, functions: list[Op]) -> Module:
    root = Op("builtin.module")
    _add_body(root).insert(0, *functions)
    return replace(module, root=root)


def _function_around(op: Op, name: str, changes: Attributes = NO_ATTRIBUTES) -> Op:
    """Build a function that holds copies of the op and its constants, and returns its results."""
    outer = function_of(op)
    assert outer is not None
    function = Op("func.func", properties={"sym_name": f'"{name}"'})
    kept = {key: text for key, text in outer.attributes.items() if key.startswith("torch.")}
    function.attributes = {**kept, **changes}
    body = _add_body(function)
    values: dict[Value, Value] = {}

    def copy_with_constants(op: Op) -> Op:
        for value in inputs_of(op):
            if value not in values and value.producer and _is_literal(value):
                copy_with_constants(value.producer)
            elif value not in values:
                values[value] = body.add_argument(value.type)
        body.insert(len(body.ops), _copy(op, values))
        return body.ops[-1]

    results = [each for each in copy_with_constants(op).results if each.type != "!torch.none"]
    body.insert(len(body.ops), Op("func.return", results))
    types = [[value.type for value in side] for side in (body.arguments, results)]
    function.set("function_type", function_type(*types))
    return function


def _is_literal(value: Value) -> bool:
    """Whether the value is a constant, or a list, which no function can take as an argument."""
    is_list = value.producer is not None and value.producer.name == "torch.prim.ListConstruct"
    return is_list or is_constant(value)


def _add_body(op: Op) -> Block:
    region = Region(op)
    region.blocks.append(Block(region))
    op.regions = [*op.regions, region]
    return region.blocks[0]


def _copy(op: Op, values: dict[Value, Value]) -> Op:
    """Copy the op. `values` maps its operands to their copies, and gains its results."""
    types = [result.type for result in op.results]
    copy = Op(op.name, [values[each] for each in op.operands], types, op.properties, op.id)
    copy.attributes = op.attributes
    values.update(zip(op.results, copy.results, strict=True))
    for block in op.blocks():
        body = _add_body(copy)
        values.update({each: body.add_argument(each.type) for each in block.arguments})
        for inner in block.ops:
            body.insert(len(body.ops), _copy(inner, values))
    return copy

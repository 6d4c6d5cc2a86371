"""Simplifies `linalg` ops: their bodies, their operands and their results."""

from collections.abc import Iterator

from triage.dialects import editable_ops
from triage.dialects.linalg import indexing_maps, is_configured
from triage.ir.affine import loops_in, print_maps
from triage.ir.constants import constant_before
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.structure import remove_operands, segments
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft


def _structured_ops(module: Module, context: Context) -> Iterator[Op]:
    """Yield the ops whose body and operands may be edited, last first."""
    for op in reversed(editable_ops(module.root)):
        # Editing a named op turns it into a `linalg.generic`, which is a rewrite.
        if op.name != "linalg.generic" and not context.may_rewrite:
            continue
        if op.name.startswith("linalg.") and op.regions and not is_configured(op):
            maps = indexing_maps(op)
            if maps and len(maps) == len(op.body.arguments) and len(segments(op)) == 2:
                yield op


def _propose_bodies(module: Module, context: Context) -> Iterator[Edit]:
    yield from (edit(_copy_an_input, op) for op in _structured_ops(module, context))


def _copy_an_input(draft: Draft, op: Op) -> None:
    """Reduce the body to a copy of an input, or to a plain reduction of it.

    The op keeps its operands, and so its place in the data flow.
    """
    inputs = op.body.arguments[: len(segments(op)[0])]
    end = op.body.ops[-1]
    sources = [found for value in end.operands if (found := _input_of_type(inputs, value.type))]
    if len(sources) != len(end.operands):
        raise Inapplicable
    _generalize(op)
    accumulators = op.body.arguments[len(inputs) :]
    end.set_operands(list(map(_copied_or_combined, end.operands, sources, accumulators)))


def _copied_or_combined(yielded: Value, source: Value, accumulator: Value) -> Value:
    """Return what the body should yield: `source`, or its reduction.

    A reduction keeps the one op that combines with the accumulator, and feeds it `source`.
    """
    combiner = yielded.producer
    if combiner is None or accumulator not in combiner.operands:
        return source
    combiner.set_operands(
        [source if v is not accumulator and v.type == source.type else v for v in combiner.operands]
    )
    return yielded


def _propose_operands(module: Module, context: Context) -> Iterator[Edit]:
    for op in _structured_ops(module, context):
        inputs = len(segments(op)[0])
        arguments = op.body.arguments
        for result, argument in zip(op.results, arguments[inputs:], strict=False):
            if not result.users and len(op.results) > 1:
                yield edit(_drop_operand, op, argument)
        for each in reversed(arguments[:inputs]):
            if context.may_rewrite or not each.users or op.id not in context.focus:
                yield edit(_drop_operand, op, each)


def _drop_operand(draft: Draft, op: Op, argument: Value) -> None:
    """Remove the input or output that `argument` of the body stands for."""
    block, maps, inputs = op.body, indexing_maps(op) or [], len(segments(op)[0])
    at = block.arguments.index(argument)
    others = [map for number, map in enumerate(maps) if number != at]
    is_output = at >= inputs
    outputs_left = len(op.operands) - inputs - (1 if is_output else 0)
    if outputs_left == 0:
        raise Inapplicable
    # Each loop takes its trip count from an operand that it indexes directly.
    indexed = {result for map in others for result in map.results}
    if not all(f"d{loop}" in indexed for loop in range(maps[0].loops)):
        raise Inapplicable
    if argument.users:
        rest = [each for each in block.arguments[:inputs] if each is not argument]
        stand_in = _input_of_type(rest, argument.type)
        argument.replace_uses(stand_in or constant_before(block.ops[0], argument.type, 1))
    _generalize(op)
    if is_output:
        remove_operands(block.ops[-1], {at - inputs})
        op.results.pop(at - inputs).owner = None
    block.remove_argument(argument)
    remove_operands(op, {at})
    op.set("indexing_maps", print_maps(others))


def _input_of_type(inputs: list[Value], type: str) -> Value | None:
    return next((each for each in inputs if each.type == type), None)


def _generalize(op: Op) -> None:
    """Turn a named op into a `linalg.generic`, whose body and operands can change."""
    maps = indexing_maps(op)
    if op.name == "linalg.generic" or not maps:
        return
    parallel = {loop for result in maps[-1].results for loop in loops_in(result)}
    kinds = ("parallel" if loop in parallel else "reduction" for loop in range(maps[0].loops))
    op.unset(*(name for name, _ in op.entries() if name != "operandSegmentSizes"))
    op.name = "linalg.generic"
    op.set("indexing_maps", print_maps(maps))
    op.set("iterator_types", f"[{', '.join(f'#linalg.iterator_type<{k}>' for k in kinds)}]")


BODIES = Reducer("linalg-bodies", _propose_bodies, Batch.ONE, removes=True)
OPERANDS = Reducer("linalg-operands", _propose_operands, Batch.ONE, removes=True)

"""Inlines or drops loops and conditionals, and drops loop-carried values."""

from collections.abc import Iterator

from triage.dialects import editable_ops
from triage.ir.constants import constant_before
from triage.ir.model import Block, Inapplicable, Module, Op, Value, erase_ops
from triage.ir.structure import initial_values, remove_operands, segments
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_LOOPS = ("scf.for", "scf.forall", "affine.for")
_BRANCHES = ("scf.if", "scf.index_switch", "scf.execute_region", "affine.if", "dispatch.region")


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for op in editable_ops(module.root):
        if op.name in _LOOPS:
            if op.used:
                yield edit(_skip_loop, op)
            yield edit(_run_once, op)
            if op.name != "scf.forall":
                yield from (edit(_drop_carried, op, result) for result in reversed(op.results))
        elif op.name == "scf.while":
            yield edit(_run_condition_once, op)
        elif op.name.endswith(_BRANCHES):
            for number, region in enumerate(op.regions):
                if len(region.blocks) == 1 and not region.blocks[0].arguments:
                    yield edit(_take_region, op, number)
    for op in module.walk():
        if op.name == "cf.cond_br":
            yield from (edit(_always_branch, op, side) for side in (0, 1))


def _skip_loop(draft: Draft, loop: Op) -> None:
    """Replace a loop's results with its initial values, as if it ran zero times."""
    _replace(loop, initial_values(loop))


def _run_once(draft: Draft, loop: Op) -> None:
    """Replace a loop with one copy of its body."""
    block, initial = loop.body, initial_values(loop)
    induction_variables = len(block.arguments) - len(initial)
    starts = [
        loop.operands[0] if loop.name == "scf.for" else constant_before(loop, "index", 0)
        for _ in range(induction_variables)
    ]
    if loop.name == "scf.forall":
        _inline_forall(loop, starts)
    else:
        _inline(loop, block, [*starts, *initial])
        _replace(loop, block.ops[-1].operands)


def _inline_forall(loop: Op, starts: list[Value]) -> None:
    """Inline an `scf.forall`, which yields nothing, but inserts into its shared outputs.

    Each parallel insert becomes an ordinary one, whose result is the next value of that output.
    """
    block, initial = loop.body, initial_values(loop)
    outputs = dict(zip(block.arguments[len(starts) :], initial, strict=True))
    writes = block.ops[-1].body.ops
    for op in writes:
        if op.name != "tensor.parallel_insert_slice" or op.operands[1] not in outputs:
            raise Inapplicable
    inserts = [(op, op.operands[1]) for op in writes]  # inlining replaces these operands
    _inline(loop, block, [*starts, *initial])
    for parallel, shared in inserts:
        source, _, *position = parallel.operands
        operands = [source, outputs[shared], *position]
        insert = Op("tensor.insert_slice", operands, [shared.type], parallel.properties)
        loop.insert_before(insert)
        outputs[shared] = insert.results[0]
    _replace(loop, list(outputs.values()))


def _run_condition_once(draft: Draft, loop: Op) -> None:
    """Replace an `scf.while` with its first region, as if the condition were false."""
    _inline(loop, loop.body, list(loop.operands))
    _replace(loop, loop.body.ops[-1].operands[1:])


def _drop_carried(draft: Draft, loop: Op, result: Value) -> None:
    """Stop carrying one value around a loop, and use its initial value throughout."""
    # Carried values come last among operands and arguments, so a negative index finds them all.
    back = loop.results.index(result) - len(loop.results)
    initial, argument, end = loop.operands[back], loop.body.arguments[back], loop.body.ops[-1]
    argument.replace_uses(initial)
    result.replace_uses(initial)
    loop.body.remove_argument(argument)
    remove_operands(end, {len(end.operands) + back})
    remove_operands(loop, {len(loop.operands) + back})
    loop.results.pop(back).owner = None


def _take_region(draft: Draft, op: Op, number: int) -> None:
    """Replace a conditional, or another op that only wraps regions, with one region."""
    block = op.regions[number].blocks[0]
    if len(block.ops[-1].operands) == len(op.results):
        _inline(op, block, [])
        _replace(op, block.ops[-1].operands)


def _always_branch(draft: Draft, branch: Op, side: int) -> None:
    """Replace a `cf.cond_br` with a jump to one side, and drop unreachable blocks."""
    assert branch.block is not None
    jump = Op("cf.br", segments(branch)[1 + side])
    jump.successors = [branch.successors[side]]
    branch.insert_before(jump)
    branch.erase()
    region = branch.block.region
    reached = region.blocks[:1]
    for block in reached:  # the list grows as the loop runs
        reached += [b for b in dict.fromkeys(block.ops[-1].successors) if b not in reached]
    erase_ops([op for block in region.blocks if block not in reached for op in block.ops])
    region.blocks = [block for block in region.blocks if block in reached]


def _inline(op: Op, block: Block, arguments: list[Value]) -> None:
    """Move all but the block's terminator in front of `op`."""
    for argument, value in zip(block.arguments, arguments, strict=True):
        argument.replace_uses(value)
    moved, block.ops = block.ops[:-1], block.ops[-1:]
    op.insert_before(*moved)


def _replace(op: Op, values: list[Value]) -> None:
    for result, value in zip(op.results, list(values), strict=True):
        result.replace_uses(value)
    op.erase()


REDUCER = Reducer("control-flow", _propose, Batch.ONE)

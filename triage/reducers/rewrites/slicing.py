"""Rewrites a function so that it returns its intermediate values, or runs only some of its ops.

The search for the first wrong op of a run uses these. Values are named by their ids, which every
copy of a module shares.
"""

from collections.abc import Collection, Sequence

from triage.dialects import has_side_effects, is_part_of
from triage.ir.model import Op, Value, erase_ops
from triage.ir.structure import inputs_of

# These describe a function's results, so they go stale when the results change.
_RESULT_ATTRIBUTES = ("res_attrs", "tied_operands", "iree.reflection")


def values_of(function: Op) -> dict[int, Value]:
    """Return the function's arguments and the results of its outermost ops, by id."""
    results = (result for op in function.body.ops for result in op.results)
    return {value.id: value for value in (*function.body.arguments, *results)}


def return_values(function: Op, ids: Sequence[int]) -> None:
    """Make the function return the values with these ids, in place of its results."""
    values = values_of(function)
    function.body.ops[-1].set_operands(values[id] for id in ids)
    function.unset(*_RESULT_ATTRIBUTES)


def keep_slice(function: Op, op_ids: Collection[int], known: Collection[int]) -> None:
    """Reduce the function to the ops in `op_ids`, so that they can run by themselves.

    `known` has the ids of the values whose contents were recorded. The function returns each known
    result of the slice that an op outside it used. Each known value that the slice needs becomes an
    argument with the same id. Any other value that it needs keeps the ops that make it, and so does
    a part of an op, such as its initial value.
    """
    block = function.body
    *ops, end = block.ops
    chosen = {op for op in ops if op.id in op_ids}
    inside = {inner for op in chosen for inner in op.walk()}
    end.set_operands(
        result
        for op in ops
        for result in op.results
        if op in chosen and result.id in known and not inside.issuperset(result.users)
    )
    kept = set(chosen)
    cut: dict[Value, None] = {}
    for op in reversed(ops):
        if op not in kept:
            continue
        for value in inputs_of(op):
            if value.producer is None:
                continue
            if value.id in known and not is_part_of(value, op):
                cut[value] = None
            else:
                kept.add(value.producer)
    for value in reversed(cut):
        if value.producer not in kept:
            block.arguments.append(Value(value.type, block, value.id))
            value.replace_uses(block.arguments[-1])
    erase_ops(op for op in ops if op not in kept)
    block.arguments = [argument for argument in block.arguments if argument.users]
    function.unset("arg_attrs", *_RESULT_ATTRIBUTES)


def is_pure(function: Op) -> bool:
    """Whether the function is one block without side effects, so any slice of it can run.

    Assertions and Torch's shape annotations have no results, but change no value either.
    """
    is_one_block = len(function.regions[0].blocks) == 1
    effects = (op for op in function.body.ops if has_side_effects(op))
    return is_one_block and all("assert" in op.name or "bind_symbolic" in op.name for op in effects)

"""Rewrites of a function that show its values, or keep only some of its ops.

Values are named by their ids, which every copy of a module shares.
"""

from collections.abc import Collection, Sequence

from triage.dialects import has_side_effects, is_part_of
from triage.ir.model import Op, Value, erase_ops
from triage.ir.structure import inputs_of

# These describe arguments and results by their positions.
_POSITIONAL = ("arg_attrs", "res_attrs", "tied_operands", "iree.reflection")


def values_of(function: Op) -> dict[int, Value]:
    """Its arguments, and the results of its outermost ops."""
    results = (result for op in function.body.ops for result in op.results)
    return {value.id: value for value in (*function.body.arguments, *results)}


def return_values(function: Op, ids: Sequence[int]) -> None:
    """Return these in place of its results."""
    values = values_of(function)
    function.body.ops[-1].set_operands(values[id] for id in ids)
    function.unset(*_POSITIONAL[1:])


def keep_slice(function: Op, op_ids: Collection[int], known: Collection[int]) -> None:
    """Keep these ops, and return what other ops took from them.

    Each `known` value that they need becomes an argument with the same id. Any other value, and a
    part of an op such as its initial value, stays with the ops that make it.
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
        for value in inputs_of(op) if op in kept else ():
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
    function.unset(*_POSITIONAL)


def is_pure(function: Op) -> bool:
    """Whether its values alone say what it does, so that any part of it can run by itself."""
    is_one_block = len(function.regions[0].blocks) == 1
    effects = (op for op in function.body.ops if has_side_effects(op))
    return is_one_block and all("assert" in op.name or "bind_symbolic" in op.name for op in effects)

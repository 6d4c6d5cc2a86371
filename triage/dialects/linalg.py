"""linalg: structured ops, whose indexing maps connect the axes of their operands."""

from dataclasses import replace

from triage.dialects import tensor
from triage.dialects.bodies import count_degenerate_reductions
from triage.dialects.dialect import Dialect, Meaning, ShapeRule
from triage.dialects.shape_rules import elementwise, require
from triage.ir.affine import AffineMap, linear_terms, parse_maps, print_maps
from triage.ir.constants import constant_before
from triage.ir.model import Block, Inapplicable, Op, Value
from triage.ir.shape_ties import Axis, Relation, ShapeChange, Ties, axes
from triage.ir.shape_updates import axis_numbers
from triage.ir.structure import numbers, segments
from triage.ir.syntax import integers, items_of, with_integers


def indexing_maps(op: Op) -> list[AffineMap] | None:
    """Return one map per operand, or `None` if they cannot be read or do not fit."""
    maps = parse_maps(op.get("indexing_maps") or op.get("linalg.memoized_indexing_maps"))
    fits = maps and [len(m.results) for m in maps] == [len(axes(v)) for v in op.operands]
    return maps if fits else None


def is_configured(op: Op) -> bool:
    """Whether code generation has chosen tile sizes for the op.

    They would go stale if its operands, shapes or body changed.
    """
    return op.get("lowering_config") is not None or op.get("compilation_info") is not None


def operand_behind(argument: Value) -> Value | None:
    """Return the input whose elements an argument of a structured op's body takes."""
    block = argument.owner
    if not isinstance(block, Block) or not block.region.op.name.startswith("linalg."):
        return None
    op = block.region.op
    inputs = op.operands[: len(op.operands) - len(_outputs(op))]
    return dict(zip(block.arguments, inputs, strict=False)).get(argument)


def structured(ties: Ties, op: Op) -> None:
    """The shape rule for any op with indexing maps.

    Each loop is represented by the first axis that it indexes directly, and every other axis is
    tied to those by its expression. Only an op that spells out its maps can lose a loop.
    """
    maps = indexing_maps(op)
    if maps is None:
        raise Inapplicable
    results_like_destinations(ties, op)
    uses = [
        (expression, axis)
        for map, operand in zip(maps, op.operands, strict=True)
        for expression, axis in zip(map.results, axes(operand), strict=True)
    ]
    first_axis = dict(reversed(uses))
    require(all(f"d{loop}" in first_axis for loop in range(maps[0].loops)))
    loops = [first_axis[f"d{loop}"] for loop in range(maps[0].loops)]
    for expression, axis in uses:
        _tie_to_loops(ties, expression, axis, loops)
    if op.name.startswith("linalg.") and op.name not in ("linalg.generic", "linalg.contract"):
        ties.keep_rank(axis for _, axis in uses)
    else:
        ties.on_change(lambda change: _drop_loops(change, op, maps, loops))


def _tie_to_loops(ties: Ties, expression: str, axis: Axis, loops: list[Axis]) -> None:
    """Tie an axis to the loops in its index: a constant, one loop, or a sliding window."""
    linear = linear_terms(expression)
    if linear is None:
        ties.freeze([axis, *loops])
        return
    terms, offset = linear
    if not terms:
        ties.at_least(axis, offset + 1)
    elif len(terms) == 1 and terms[0][0] == 1 and not offset:
        ties.equal(axis, loops[terms[0][1]])
    else:
        weights = tuple(weight for weight, _ in terms)
        parts = tuple(loops[loop] for _, loop in terms)
        reach = Relation(axis, parts, weights).evaluate([part.size for part in parts])
        # Rows that a strided window never reaches stay, as they can be the cause.
        spare = axis.size - reach if axis.size and reach else offset + 1 - sum(weights)
        ties.relate(Relation(axis, parts, weights, spare))


def _drop_loops(change: ShapeChange, op: Op, maps: list[AffineMap], loops: list[Axis]) -> None:
    """Remove the dropped loops from the op's maps, iterator types and `linalg.index` ops."""
    gone = [loop for loop, axis in enumerate(loops) if change.drops(axis)]
    new_maps = [
        map.without(gone, [axis.number for axis in axes(operand) if change.drops(axis)])
        for map, operand in zip(maps, op.operands, strict=True)
    ]
    op.set("indexing_maps", print_maps(new_maps))
    if iterators := op.get("iterator_types"):
        kept = [text for loop, text in enumerate(items_of(iterators)) if loop not in gone]
        op.set("iterator_types", f"[{', '.join(kept)}]")
    for index in [inner for inner in op.walk() if gone and inner.name.endswith(".index")]:
        attribute = index.get("dim") or "0"
        loop = integers(attribute)[0]
        if loop in gone:
            index.results[0].replace_uses(constant_before(index, "index", 0))
        else:
            index.set("dim", with_integers(attribute, [change.renumber(loops, loop)]))


def transpose(ties: Ties, op: Op) -> None:
    results_like_destinations(ties, op)
    source = axes(op.operands[0])
    for axis, number in zip(axes(op.operands[1]), numbers(op, "permutation"), strict=True):
        ties.equal(axis, source[number])
    axis_numbers(ties, op, "permutation", source)


def broadcast_or_reduce(ties: Ties, op: Op) -> None:
    """The rule for ops whose smaller side lacks the axes listed in `dimensions`."""
    results_like_destinations(ties, op)
    half = len(op.operands) // 2
    ties.same_shape(*op.operands[:half])
    ties.same_shape(*op.operands[half:])
    small, large = sorted((axes(op.operands[0]), axes(op.operands[-1])), key=len)
    shared = [axis for axis in large if axis.number not in numbers(op, "dimensions")]
    for pair in zip(small, shared, strict=True):
        ties.equal(*pair)
    axis_numbers(ties, op, "dimensions", large)


def along_one_axis(ties: Ties, op: Op) -> None:
    """The rule for softmax and sort, which keep the shape and work along `dimension`."""
    ties.same_shape(*op.operands, *op.results)
    axis_numbers(ties, op, "dimension", axes(op.operands[0]))


def results_like_destinations(ties: Ties, op: Op) -> None:
    for result, destination in zip(reversed(op.results), reversed(op.operands), strict=False):
        ties.same_shape(result, destination)


def _outputs(op: Op) -> list[Value]:
    if len(groups := segments(op)) == 2:
        return groups[1]
    return op.operands[len(op.operands) // 2 :] if op.name == "linalg.reduce" else op.operands[-1:]


def _overwritten(op: Op) -> list[Value]:
    """Return the outputs whose old elements the body does not read."""
    outputs = _outputs(op)
    arguments = op.body.arguments if op.regions else []
    if len(arguments) != len(op.operands):
        return outputs
    pairs = zip(reversed(outputs), reversed(arguments), strict=False)
    return [output for output, argument in pairs if not argument.users]


def _degenerate_reductions(op: Op) -> int:
    if op.name != "linalg.reduce" and "reduction" not in (op.get("iterator_types") or ""):
        return 0
    return count_degenerate_reductions(op, op.body.arguments[-len(_outputs(op)) :])


def _named(rule: ShapeRule) -> Meaning:
    """Return the meaning of a named op. Its name implies its body, so that cannot be edited."""
    return Meaning(
        rule,
        destinations=_outputs,
        unread=_overwritten,
        retypable=True,
        has_fixed_body=lambda op: True,
    )


def _with_body(rule: ShapeRule) -> Meaning:
    """Return the meaning of an op whose body is written out, and so can be edited."""
    return replace(_named(rule), has_fixed_body=is_configured, flaws=_degenerate_reductions)


DIALECT = Dialect(
    ops={
        r"linalg\.generic": _with_body(structured),
        r"linalg\.map": _with_body(elementwise),
        r"linalg\.reduce": _with_body(broadcast_or_reduce),
        r"linalg\.(index|yield)": Meaning(retypable=True),
        r"linalg\.(un)?pack": tensor.PACK,
        r"linalg\.(fill|copy)": _named(elementwise),
        r"linalg\.transpose": _named(transpose),
        r"linalg\.broadcast": _named(broadcast_or_reduce),
        r"linalg\.softmax": _named(along_one_axis),
        r"linalg\.\w+": _named(structured),
    },
    hints=("doc",),
    essential=("linalg.memoized_indexing_maps",),
)

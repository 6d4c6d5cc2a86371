"""Finds the ties in a function: one rule for each kind of op, and a careful guess for the rest."""

import re
from collections import defaultdict
from collections.abc import Callable

from triage.dialects import linalg, tensor
from triage.dialects.iree import is_configured
from triage.ir.followers import dynamic_sizes
from triage.ir.model import Op
from triage.ir.structure import is_terminator, symbols_used
from triage.ir.syntax import integers, with_integers
from triage.ir.text_edits import values_in
from triage.ir.ties import Axis, Change, Ties, axes
from triage.ir.types import shaped

_SPLAT = re.compile(r'(dense<[^\["]*> : )(.*)')
_NAMES_SIZES = re.compile("size|shape|limit")


def ties_of(function: Op, is_called: bool) -> Ties:
    values = list(values_in(function))
    ties = Ties(values)
    if any(map(is_configured, function.walk())):  # tile sizes were chosen for these shapes
        ties.freeze(axis for value in values for axis in axes(value))
        return ties
    for value in values:
        shape = shaped(value.type)
        if shape and shape.layout_names_sizes:
            ties.freeze(axes(value))
        elif shape and shape.prefix == "vector<":
            ties.keep_rank(axes(value)[-1:])
    if is_called:
        for value in [*function.body.arguments, *function.body.ops[-1].operands]:
            ties.freeze(axes(value))
    for op in list(function.walk())[1:]:
        if not is_terminator(op) or op.successors:
            try:
                _rule_for(op)(ties, op)
            except (IndexError, ValueError):  # another release's form of the op
                ties.freeze(_axes_of(op))
    return ties


def _rule_for(op: Op) -> Callable[[Ties, Op], None]:
    for pattern, rule in _RULES:
        if pattern.search(op.name):
            return rule
    if "linalg" in op.name and (maps := linalg.indexing_maps(op)):
        return lambda ties, op: linalg.indexed(ties, op, maps)
    return _unknown if op.operands else _literal


def _axes_of(op: Op) -> list[Axis]:
    return [axis for value in [*op.operands, *op.results] for axis in axes(value)]


def _elementwise(ties: Ties, op: Op) -> None:
    ties.same_shape(*op.operands, *op.results)


def _passed_through(ties: Ties, op: Op) -> None:
    """One tensor in and out, followed by its dynamic sizes."""
    ties.same_shape(op.operands[0], *op.results)
    dynamic_sizes(ties, op, 1, axes(op.operands[0]))


def _control_flow(ties: Ties, op: Op) -> None:
    """Carried values come last among the operands, the block arguments and what is yielded."""
    sides = [op.results, op.operands]
    for block in op.blocks():
        sides += [block.arguments, block.ops[-1].operands]
    for back in range(1, max(map(len, sides)) + 1):
        ties.same_shape(*(side[-back] for side in sides if len(side) >= back))


def _literal(ties: Ties, op: Op) -> None:
    """Only a splat can take another shape."""
    splats = [(name, found) for name, text in op.entries() if (found := _SPLAT.fullmatch(text))]
    if len(splats) != 1 or len(op.results) != 1 or not (shape := shaped(splats[0][1][2])):
        ties.freeze(_axes_of(op))
        return
    name, splat = splats[0]
    ties.on_change(
        lambda change: op.set(name, f"{splat[1]}{shape.resized(change.sizes(op.results[0]))}")
    )


def _unknown(ties: Ties, op: Op) -> None:
    """Equal sizes are taken to be tied. A size that stands alone may follow a rule we lack."""
    everything = _axes_of(op)
    # Torch does not verify shapes, so nothing would catch a list of sizes that has gone stale.
    hides_sizes = any(operand.type.startswith("!torch.list") for operand in op.operands)
    if hides_sizes or op.successors or symbols_used(op):
        ties.freeze(everything)
        return
    for block in op.blocks():
        for value in [*block.arguments, *(block.ops[-1].operands if block.ops else [])]:
            ties.freeze(axes(value))
    shapes = {tuple(axis.size for axis in axes(v)) for v in [*op.operands, *op.results] if axes(v)}
    if len(shapes) == 1 and not any(integers(text) for _, text in op.entries()):
        _elementwise(ties, op)
        return
    ties.keep_rank(everything)
    by_size = defaultdict(list)
    for axis in everything:
        by_size[axis.size].append(axis)
    for size, alike in by_size.items():
        ties.equal(*alike)
        if size == 1 or len({axis.value for axis in alike}) == 1 != len(shapes):
            ties.keep_size(alike)

    def follow(change: Change) -> None:
        new = {size: change.size(alike[0]) for size, alike in by_size.items()}
        for name, text in list(op.entries()):
            if _NAMES_SIZES.search(name) and text.startswith("array<i64"):
                op.set(name, with_integers(text, (new.get(n) or n for n in integers(text))))

    ties.on_change(follow)


_RULES: list[tuple[re.Pattern[str], Callable[[Ties, Op], None]]] = [
    (re.compile(pattern), rule)
    for pattern, rule in [
        (r"^tensor\.(empty|splat)$|binding\.subspan$|^memref\.alloca?$", tensor.allocation),
        (r"dispatch\.tensor\.load$|^tensor\.extract_slice$", tensor.read_slice),
        (r"dispatch\.tensor\.store$|^tensor\.\w*insert_slice$", tensor.write_slice),
        (r"^tensor\.(expand|collapse)_shape$", tensor.reshape),
        (r"^tensor\.pad$", tensor.pad),
        (r"^(tensor|linalg)\.(un)?pack$", tensor.pack),
        (r"^tensor\.concat$|^stablehlo\.concatenate$", tensor.concatenate),
        (r"^(tensor|memref)\.dim$", tensor.measure),
        (
            r"^tensor\.(extract|insert)$|^(memref|vector)\.(load|store)$",
            tensor.element_access,
        ),
        (r"compute_barrier|tie_shape$", _passed_through),
        (r"^linalg\.transpose$", linalg.transpose),
        (r"^linalg\.(broadcast|reduce)$", linalg.broadcast_or_reduce),
        (r"^linalg\.softmax$|^iree_linalg_ext\.sort$", linalg.along_one_axis),
        (r"^iree_linalg_ext\.scatter$", linalg.scatter),
        (r"^linalg\.(fill|copy|map)$|^(arith|math)\.(?!constant)", _elementwise),
        (r"^scf\.(for|forall|if|while|execute_region)$|^flow\.dispatch\.region$", _control_flow),
    ]
]

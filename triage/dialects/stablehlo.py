"""StableHLO. Its verifier checks shapes, but not what a reduction's body does."""

import re

from triage.dialects import shape_rules as rules
from triage.dialects import tensor
from triage.dialects.bodies import count_degenerate_comparators, count_degenerate_reductions
from triage.dialects.dialect import Dialect, Meaning, Role, ShapeRule, operands
from triage.dialects.shape_rules import axes_of, pairwise, pick, require, without
from triage.ir.model import Op
from triage.ir.shape_ties import Axis, ShapeChange, Ties, axes
from triage.ir.structure import initial_values, numbers
from triage.ir.syntax import entries_of, integers, items_of, with_integers

_ELEMENTWISE = (
    "abs|negate|exponential(_minus_one)?|log(_plus_one)?|logistic|r?sqrt|cbrt|sign|floor|ceil"
    "|round_nearest_\\w+|sine|cosine|tanh?|atan2|is_finite|add|subtract|multiply|power|maximum"
    "|minimum|and|or|xor|not|shift_\\w+|popcnt|count_leading_zeros|compare|select|clamp"
)
_IDENTITIES = {
    "stablehlo.add": re.compile(r"dense<(false|\(?-?0(\.0+e\+00)?(,0\.0+e\+00\))?)>"),
    "stablehlo.multiply": re.compile(r"dense<(true|\(?1(\.0+e\+00)?(,0\.0+e\+00\))?)>"),
}
_LAYOUT = re.compile(r"\[([\w, ]*)\]")


def _fields(op: Op, name: str) -> dict[str, list[int]]:
    """Read an attribute such as `#stablehlo.dot<lhs_batching_dimensions = [0], …>`.

    Empty fields are not printed, so they are missing from the result.
    """
    entries = entries_of(items_of(op.get(name) or "<>"))
    return {key: integers(text) for key, text in entries.items()}


def _any_sizes(ties: Ties, op: Op) -> None:
    ties.keep_rank(axes(op.results[0]))


def _broadcast_in_dim(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    rules.broadcast(ties, source, pick(result, numbers(op, "broadcast_dimensions")))
    ties.keep_rank(result)


def _transpose(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    pairwise(ties, pick(source, numbers(op, "permutation")), result)


def _reduce(ties: Ties, op: Op) -> None:
    ties.same_shape(*op.operands[: len(op.results)])
    for source, result in zip(op.operands, op.results, strict=False):
        rules.reduction(ties, axes(source), axes(result), numbers(op, "dimensions"))


def _reduce_window(ties: Ties, op: Op) -> None:
    require(len(op.results) == 1 and set(numbers(op, "base_dilations")) <= {1})
    image, result = axes_of(op, 1)
    rules.windows(ties, image, result, numbers(op, "window_strides") or [1] * len(image))
    window, dilations = numbers(op, "window_dimensions"), numbers(op, "window_dilations")
    rules.hold_window(ties, image, window, dilations)


def _degenerate_reductions(op: Op) -> int:
    accumulators = op.body.arguments[: len(op.results)]
    return count_degenerate_reductions(op, accumulators) + _count_unfit_initial_values(op)


def _count_unfit_initial_values(op: Op) -> int:
    """Count sums and products that do not start from a constant 0 or 1.

    StableHLO may use an initial value any number of times, so any other gives no one right result.
    """
    count = 0
    for initial, result in zip(initial_values(op), op.body.ops[-1].operands, strict=False):
        if identity := _IDENTITIES.get(result.producer.name if result.producer else ""):
            text = initial.producer.get("value") if initial.producer else None
            count += not identity.match(text or "")
    return count


def _sort(ties: Ties, op: Op) -> None:
    pairwise(ties, *map(axes, [*op.operands, *op.results]))


def _dot(ties: Ties, op: Op) -> None:
    rules.matmul(ties, *axes_of(op, 2))


def _dot_general(ties: Ties, op: Op) -> None:
    *sides, result = axes_of(op, 2)
    fields = _fields(op, "dot_dimension_numbers")
    batch, depth, free = [], [], []
    for name, side in zip(("lhs", "rhs"), sides, strict=True):
        batch.append(pick(side, fields.get(f"{name}_batching_dimensions", [])))
        depth.append(pick(side, fields.get(f"{name}_contracting_dimensions", [])))
        free += without(side, batch[-1] + depth[-1])
    pairwise(ties, *batch)
    pairwise(ties, *depth)
    pairwise(ties, batch[0] + free, result)


def _convolution(ties: Ties, op: Op) -> None:
    require(set(numbers(op, "lhs_dilation") + numbers(op, "batch_group_count")) <= {1})
    layouts = _LAYOUT.findall(op.get("dimension_numbers") or "")
    require(len(layouts) == 3)
    image, kernel, result = map(_in_order, axes_of(op, 2), layouts, ("bf", "oi", "bf"))
    strides = numbers(op, "window_strides") or [1] * (len(image) - 2)
    rules.convolution(ties, image, kernel, result, strides, numbers(op, "rhs_dilation"))


def _in_order(among: list[Axis], layout: str, first: str) -> list[Axis]:
    """Reorder axes by a layout such as `b, 0, 1, f`: the letters in `first`, then space."""
    named = dict(zip(layout.split(", "), among, strict=False))
    order = [*first, *map(str, range(len(among) - 2))]
    require(set(order) == set(named))
    return [named[name] for name in order]


def _slice(ties: Ties, op: Op) -> None:
    """Each limit keeps its distance from the end of its axis when the axis is resized."""
    source, result = axes_of(op, 1)
    limits, strides = numbers(op, "limit_indices"), numbers(op, "strides")
    require(len(limits) == len(source) and all(axis.size for axis in source))
    rules.windows(ties, source, result, strides)
    margins = [(axis.size or 0) - limit for axis, limit in zip(source, limits, strict=True)]

    def update(change: ShapeChange) -> None:
        new = ((change.size(a) or 0) - margin for a, margin in zip(source, margins, strict=True))
        op.set("limit_indices", with_integers(op.get("limit_indices") or "", new))

    ties.on_change(update)


def _pad(ties: Ties, op: Op) -> None:
    """Interior padding spaces the source's elements out in the result, as a stride does."""
    source, result = axes_of(op, 1)
    require(min(numbers(op, "edge_padding_low") + numbers(op, "edge_padding_high"), default=0) >= 0)
    rules.windows(ties, result, source, [n + 1 for n in numbers(op, "interior_padding")])


def _gather(ties: Ties, op: Op) -> None:
    """The result has the batch axes of the indices, and the slice's axes at `offset_dims`."""
    source, indices, result = axes_of(op, 2)
    fields, sizes = _fields(op, "dimension_numbers"), numbers(op, "slice_sizes")
    require(len(sizes) == len(source) and "operand_batching_dims" not in fields)
    offsets = pick(result, fields.get("offset_dims", []))
    vector = [axis for axis in indices if [axis.number] == fields.get("index_vector_dim", [0])]
    ties.freeze(vector)
    pairwise(ties, without(indices, vector), without(result, offsets))
    ties.keep_rank([*source, *result])
    sliced = without(source, pick(source, fields.get("collapsed_slice_dims", [])))
    rules.windows(ties, sliced, offsets, [1] * len(sliced))

    def update(change: ShapeChange) -> None:
        new = {axis.number: change.size(part) for axis, part in zip(sliced, offsets, strict=True)}
        entries = (new.get(number) or size for number, size in enumerate(sizes))
        op.set("slice_sizes", with_integers(op.get("slice_sizes") or "", entries))

    ties.on_change(update)


def _op(rule: ShapeRule | None) -> Meaning:
    return Meaning(rule, retypable=True)


DIALECT = Dialect(
    ops={
        r"stablehlo\.constant": Meaning(rules.literal, Role.CONSTANT, retypable=True),
        r"stablehlo\.(divide|remainder)": Meaning(
            rules.elementwise, nonzero=operands(1), retypable=True
        ),
        rf"stablehlo\.({_ELEMENTWISE})": _op(rules.elementwise),
        r"stablehlo\.convert": Meaning(rules.elementwise, repeats_operand=True, retypable=True),
        r"stablehlo\.broadcast_in_dim": Meaning(
            _broadcast_in_dim, repeats_operand=True, retypable=True
        ),
        r"stablehlo\.reshape": Meaning(rules.regrouping, repeats_operand=True, retypable=True),
        r"stablehlo\.iota": _op(_any_sizes),
        r"stablehlo\.transpose": _op(_transpose),
        r"stablehlo\.reverse": _op(rules.along_an_axis),
        r"stablehlo\.concatenate": _op(tensor.concatenate),
        r"stablehlo\.slice": _op(_slice),
        r"stablehlo\.pad": _op(_pad),
        r"stablehlo\.dot": _op(_dot),
        r"stablehlo\.dot_general": _op(_dot_general),
        r"stablehlo\.convolution": _op(_convolution),
        r"stablehlo\.reduce": Meaning(_reduce, retypable=True, flaws=_degenerate_reductions),
        r"stablehlo\.reduce_window": Meaning(
            _reduce_window, retypable=True, flaws=_degenerate_reductions
        ),
        r"stablehlo\.sort": Meaning(_sort, retypable=True, flaws=count_degenerate_comparators),
        r"stablehlo\.gather": _op(_gather),
        r"stablehlo\.scatter": Meaning(constant_settings=operands(1, 2), retypable=True),
        r"stablehlo\.(while|if|case)": _op(rules.carried_values),
        r"stablehlo\.dynamic_(update_)?slice": Meaning(constant_settings=operands(1)),
        r"stablehlo\.(dynamic_(reshape|broadcast_in_dim)|real_dynamic_slice)": Meaning(
            settings=operands(1)
        ),
        r"stablehlo\.dynamic_(pad|gather|conv)": Meaning(settings=operands(2)),
        r"stablehlo\.dynamic_iota": Meaning(settings=operands(0)),
    },
)

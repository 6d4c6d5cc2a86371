"""Torch. Its verifier checks no shapes, and axes, steps and flags are operands."""

from triage.dialects import shape_rules as rules
from triage.dialects.dialect import Dialect, Meaning, Role, ShapeRule, operands
from triage.dialects.shape_rules import axes_of, pairwise, pick, require
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.shape_ties import Ties, axes
from triage.ir.structure import numbers

_ELEMENTWISE = (
    "abs|neg|exp|exp2|expm1|log|log2|log10|log1p|sqrt|rsqrt|reciprocal|square|sign|erf|floor|ceil"
    "|round|trunc|a?(sin|cos|tan)h?|atan2|relu6?|leaky_relu|elu|selu|gelu|silu|mish|sigmoid"
    "|softplus|hard(tanh|sigmoid|swish)|clamp(_min|_max)?|isnan|isinf|add|r?sub|mul|pow|maximum"
    "|minimum|eq|ne|lt|le|gt|ge|(logical|bitwise)_(and|or|xor|not)|where|masked_fill|lerp|addcmul"
    "|clone|contiguous|detach|dropout|(zeros|ones|full)_like"
)


def non_tensors(op: Op) -> list[Value]:
    """Return the operands that are Torch numbers, flags, lists or `None`."""
    return [
        value
        for value in op.operands
        if value.type.startswith("!torch.")
        and not value.type.startswith(("!torch.vtensor", "!torch.tensor"))
    ]


def _integers(op: Op, at: int) -> list[int]:
    """Return the numbers in operand `at`: one for an int, those of a list, or none for `None`."""
    source = op.operands[at].producer if at < len(op.operands) else None
    if source and source.name == "torch.prim.ListConstruct":
        return [n for item in range(len(source.operands)) for n in _integers(source, item)]
    if source and source.name in ("torch.constant.int", "torch.constant.none"):
        return numbers(source, "value")
    raise Inapplicable


def _may_be_true(value: Value) -> bool:
    """Whether a flag is anything but the constant `false`."""
    return value.producer is None or value.producer.get("value") != "false"


def _matmul(ties: Ties, op: Op) -> None:
    rules.matmul(ties, *axes_of(op, 2))


def _matmul_with_addend(ties: Ties, op: Op) -> None:
    addend, left, right, result = axes_of(op, 3)
    rules.matmul(ties, left, right, result)
    rules.broadcast(ties, addend, result)


def _linear(ties: Ties, op: Op) -> None:
    source, weights, bias, result = axes_of(op, 3)
    pairwise(ties, source[:-1], result[:-1])
    pairwise(ties, [*result[-1:], *source[-1:]], weights)
    rules.broadcast(ties, bias, result)


def _reduce_all(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    rules.reduction(ties, source, result, range(len(source)))


def _reduce(ties: Ties, op: Op) -> None:
    source, _ = axes_of(op, 1)
    for result in op.results:
        rules.reduction(ties, source, axes(result), _integers(op, 1) or range(len(source)))


def _transpose(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    first, second = pick(source, _integers(op, 1) + _integers(op, 2))
    swapped = {first: second, second: first}
    pairwise(ties, [swapped.get(axis, axis) for axis in source], result)


def _reverse_axes(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    pairwise(ties, source[::-1], result)


def _permute(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    pairwise(ties, pick(source, _integers(op, 1)), result)


def _squeeze(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    require(len(result) < len(source))  # or it would start to act once the axis had shrunk to 1
    rules.regrouping(ties, op)


def _slice(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    rules.same_except(ties, source, result, _integers(op, 1))


def _select(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    indexed = pick(source, _integers(op, 1))
    ties.freeze(indexed)
    pairwise(ties, rules.without(source, indexed), result)


def _list(ties: Ties, op: Op) -> None:
    """Tie the tensors of a list that only `cat` uses. Other users might depend on their sizes."""
    result = op.results[0]
    require("[" not in result.type and all(user.name == "torch.aten.cat" for user in result.users))
    for user in result.users:
        (joined,) = axes_of(user, 0)
        ties.keep_rank(joined)
        rules.concatenation(ties, [axes(part) for part in op.operands], joined, *_integers(user, 1))


def _cat(ties: Ties, op: Op) -> None:
    """Apply the list's rule again, so that the result is frozen too if that rule gives up."""
    parts = op.operands[0].producer
    if parts is None or parts.name != "torch.prim.ListConstruct":
        raise Inapplicable
    _list(ties, parts)


def _layer_norm(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    require(len(op.results) == 1)
    rules.same_except(ties, source, result, range(-len(_integers(op, 1)), 0))
    ties.freeze_shapes(*op.operands[1:])


def _convolution(ties: Ties, op: Op) -> None:
    image, kernel, result = axes_of(op, 2)
    is_transposed = len(op.operands) > 7 and _may_be_true(op.operands[6])
    require(not is_transposed)
    rules.convolution(ties, image, kernel, result, _integers(op, 3), _integers(op, 5))
    rules.per_channel(ties, op, result[1])


def _pooling(ties: Ties, op: Op) -> None:
    image, result = axes_of(op, 1)
    strides = _integers(op, 2) or _integers(op, 1)
    require(op.name.endswith(f"{len(strides)}d"))
    dilations = _integers(op, 4) if ".max_" in op.name else []
    rules.pooling(ties, image, result, strides, _integers(op, 1), dilations)


def _attention(ties: Ties, op: Op) -> None:
    query, key, value, mask, result = axes_of(op, 4)
    rows, depth = pick(query, (-2, -1))
    columns, width = pick(value, (-2, -1))
    pairwise(ties, [columns, depth, rows, width], [*key[-2:], *result[-2:]])
    # Unequal numbers of heads, as in grouped-query attention, are frozen.
    pairwise(ties, query[:-2], key[:-2], value[:-2], result[:-2])
    rules.broadcast(ties, mask, [*query[:-1], columns])
    ties.keep_above_one([rows, depth, columns, width])
    if any(map(_may_be_true, op.operands[5:6])):  # causal
        ties.equal(rows, columns)


def _aten(names: str) -> str:
    """Return a pattern for these ATen ops, with any overload."""
    return rf"torch\.aten\.({names})(\.\w+)?"


def _op(rule: ShapeRule | None) -> Meaning:
    return Meaning(rule, settings=non_tensors)


DIALECT = Dialect(
    ops={
        r"torch\.constant\.\w+": Meaning(role=Role.CONSTANT),
        r"torch\.v?tensor\.literal": Meaning(rules.literal, Role.CONSTANT),
        r"torch\.prim\.ListConstruct": _op(_list),
        r"torch_c\.(to|from)_builtin_tensor": Meaning(rules.elementwise, repeats_operand=True),
        _aten("div|floor_divide|remainder|fmod"): Meaning(
            rules.broadcasting, settings=non_tensors, nonzero=operands(1, 2)
        ),
        _aten(_ELEMENTWISE): _op(rules.broadcasting),
        r"torch\.aten\.(to\.dtype|_to_copy)|torch\.prims\.convert_element_type": _op(
            rules.broadcasting
        ),
        _aten("_?(log_|safe_)?softmax|cum(sum|prod|max|min)|sort|flip|tri[lu]"): _op(
            rules.along_an_axis
        ),
        _aten("mm|bmm|matmul"): _op(_matmul),
        _aten("addmm|baddbmm"): _op(_matmul_with_addend),
        _aten("linear"): _op(_linear),
        r"torch\.aten\.(sum|mean|prod|max|min|any|all)": _op(_reduce_all),
        r"torch\.aten\.((sum|mean|prod|max|min|any|all|var|std|var_mean)\.(dim\w*|correction)"
        r"|amax|amin|argmax|argmin|logsumexp)": _op(_reduce),
        r"torch\.aten\.transpose\.int": _op(_transpose),
        r"torch\.aten\.t": _op(_reverse_axes),
        r"torch\.aten\.permute": _op(_permute),
        r"torch\.aten\.(unsqueeze|flatten\.using_ints)": _op(rules.regrouping),
        r"torch\.aten\.squeeze\.dim": _op(_squeeze),
        r"torch\.aten\.slice\.Tensor": _op(_slice),
        r"torch\.aten\.select\.int": _op(_select),
        r"torch\.aten\.cat": _op(_cat),
        r"torch\.aten\.(native_)?layer_norm": _op(_layer_norm),
        r"torch\.aten\.batch_norm": _op(rules.batch_norm),
        r"torch\.aten\.(convolution|conv[123]d)": _op(_convolution),
        r"torch\.aten\.(max|avg)_pool[123]d": _op(_pooling),
        r"torch\.aten\.scaled_dot_product_attention": _op(_attention),
        # Their sizes are in a list, or follow from one.
        _aten("view|_unsafe_view|reshape|expand|broadcast_to|(native_)?group_norm"): _op(None),
    },
    essential=("torch.assume_strict_symbolic_shapes",),
    named_by={"torch.operator": "name"},
)

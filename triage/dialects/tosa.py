"""TOSA. Shapes, permutations and zero points are attributes or operands, by release."""

from triage.dialects import shape_rules as rules
from triage.dialects.dialect import Dialect, Meaning, Role, ShapeRule, operands
from triage.dialects.shape_rules import axes_of, pairwise, pick, require
from triage.ir.constants import dense_integers
from triage.ir.model import Op
from triage.ir.shape_ties import Axis, Ties, axes
from triage.ir.structure import numbers

_ELEMENTWISE = (
    "abs|exp|log|rsqrt|erf|floor|ceil|sin|cos|tanh|sigmoid|clamp|clz|cast|identity|add|sub|pow"
    "|maximum|minimum|equal|greater(_equal)?|(logical|bitwise|arithmetic)_\\w+|select"
)


def _matmul(ties: Ties, op: Op) -> None:
    left, right, result = axes_of(op, 2)
    rules.matmul(ties, left, right, result)
    pairwise(ties, left[:1], right[:1])


def _reduce(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    rules.reduction(ties, source, result, numbers(op, "axis"))


def _transpose(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    order = dense_integers(op.operands[1]) if len(op.operands) > 1 else numbers(op, "perms")
    pairwise(ties, pick(source, order), result)


def _concat(ties: Ties, op: Op) -> None:
    (result,) = axes_of(op, 0)
    require(op.get("axis"))
    ties.keep_rank(result)
    rules.concatenation(ties, list(map(axes, op.operands)), result, numbers(op, "axis")[0])


def _channels_second(among: list[Axis]) -> list[Axis]:
    """Reorder TOSA's NHWC axes as NCHW, which the shared rules expect."""
    return [*pick(among, (0, -1)), *among[1:-1]]


def _convolution(ties: Ties, op: Op) -> None:
    require(len(op.operands) > 2)
    image, kernel, result = map(_channels_second, axes_of(op, 2))
    rules.convolution(ties, image, kernel, result, numbers(op, "stride"), numbers(op, "dilation"))
    rules.broadcast(ties, axes(op.operands[2]), [result[1]])


def _pooling(ties: Ties, op: Op) -> None:
    image, result = map(_channels_second, axes_of(op, 1))
    rules.pooling(ties, image, result, numbers(op, "stride"), numbers(op, "kernel"))


def _op(rule: ShapeRule | None, data: int) -> Meaning:
    """Return the meaning of an op whose operands after the first `data` are settings."""
    return Meaning(rule, settings=operands(data))


DIALECT = Dialect(
    ops={
        r"tosa\.const": Meaning(rules.literal, Role.CONSTANT),
        r"tosa\.const_shape": Meaning(role=Role.CONSTANT),
        rf"tosa\.({_ELEMENTWISE})": Meaning(rules.broadcasting),
        r"tosa\.int_?div": Meaning(rules.broadcasting, nonzero=operands(1)),
        r"tosa\.reciprocal": Meaning(rules.broadcasting, nonzero=operands(0)),
        r"tosa\.mul": _op(rules.broadcasting, 2),
        r"tosa\.(negate|reverse|table)": _op(rules.along_an_axis, 1),
        r"tosa\.matmul": _op(_matmul, 2),
        r"tosa\.(reduce_\w+|argmax)": Meaning(_reduce),
        r"tosa\.transpose": _op(_transpose, 1),
        r"tosa\.concat": Meaning(_concat),
        r"tosa\.conv[23]d": _op(_convolution, 3),
        r"tosa\.(max|avg)_pool2d": _op(_pooling, 1),
        # Their sizes follow from their settings.
        r"tosa\.(reshape|slice|tile|pad|resize|rescale)": _op(None, 1),
        r"tosa\.(depthwise|transpose)_conv2d": _op(None, 3),
    },
)

"""ONNX, imported as `torch.operator`. Nothing verifies it, and every attribute has a meaning."""

from triage.dialects import shape_rules as rules
from triage.dialects.dialect import Dialect, Meaning, Role, ShapeRule, operands
from triage.dialects.shape_rules import axes_of, pairwise, pick, require
from triage.dialects.torch import non_tensors
from triage.ir.constants import dense_integers
from triage.ir.model import Op, Value
from triage.ir.shape_ties import Ties, axes
from triage.ir.structure import numbers

_ELEMENTWISE = (
    "Abs|Neg|Exp|Log|Sqrt|Reciprocal|Sign|Erf|Floor|Ceil|Round|Sinh?|Cosh?|Tanh?|A(sin|cos|tan)h?"
    "|(Leaky|P|Thresholded)?Relu|[CGS]?[Ee]lu|Mish|(Hard)?Sigmoid|HardSwish|Soft(plus|sign)|IsNaN"
    "|IsInf|Add|Sub|Mul|Pow|Max|Min|Sum|Mean|Equal|(Less|Greater)(OrEqual)?|(Bitwise)?(And|Or|Xor"
    "|Not)|Where|Cast|Identity"
)


def _attribute(op: Op, name: str, *default: int) -> list[int]:
    """Return the integers of an ONNX attribute, or `default` if the op lacks it."""
    return numbers(op, f"torch.onnx.{name}") or list(default)


def _matmul(ties: Ties, op: Op) -> None:
    """A zero point may have an entry for each row of the left side, or column of the right."""
    left, right, result = axes_of(op, 2)
    rules.matmul(ties, left, right, result)
    for zero_point, side, at in zip(op.operands[2:], (left, right), (-2, -1), strict=False):
        rules.broadcast(ties, axes(zero_point), [side[at]] if len(axes(zero_point)) == 1 else side)


def _gemm(ties: Ties, op: Op) -> None:
    left, right, result = axes_of(op, 2)
    left = left[::-1] if any(_attribute(op, "transA")) else left
    right = right[::-1] if any(_attribute(op, "transB")) else right
    rules.matmul(ties, left, right, result)
    for addend in op.operands[2:]:
        rules.broadcast(ties, axes(addend), result)


def _reduce(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    if len(source) == len(result):  # the sizes tell, even where the axes are in a resource
        ties.keep_size(axis for axis in result if axis.size is None)
        reduced = [axis.number for axis in result if axis.size == 1]
    elif len(op.operands) > 1:
        reduced = dense_integers(op.operands[1])
    else:
        reduced = _attribute(op, "axes", *range(len(source)))
    rules.reduction(ties, source, result, reduced)
    ties.keep_size(axis for axis in pick(source, reduced) if axis.size == 1)


def _arg_reduce(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    rules.reduction(ties, source, result, _attribute(op, "axis", 0))


def _transpose(ties: Ties, op: Op) -> None:
    source, result = axes_of(op, 1)
    pairwise(ties, pick(source, _attribute(op, "perm", *reversed(range(len(source))))), result)


def _concat(ties: Ties, op: Op) -> None:
    (result,) = axes_of(op, 0)
    ties.keep_rank(result)
    rules.concatenation(ties, list(map(axes, op.operands)), result, _attribute(op, "axis", 0)[0])


def _squeeze(ties: Ties, op: Op) -> None:
    require(len(op.operands) > 1 or _attribute(op, "axes"))  # or any new 1 would go as well
    rules.regrouping(ties, op)


def _resized(ties: Ties, op: Op) -> None:
    """The rule for `Pad`, and for `Resize` by scales. Only unchanged axes may be resized."""
    source, result = axes_of(op, 1)
    is_pad = op.get("name") == '"onnx.Pad"'
    require(is_pad or not any(map(axes, op.operands[3:])))
    changed = [
        a.number for a, b in zip(source, result, strict=False) if not a.size or a.size != b.size
    ]
    rules.same_except(ties, source, result, changed)


def _convolution(ties: Ties, op: Op) -> None:
    image, kernel, result = axes_of(op, 2)
    strides = _strides(op, len(image) - 2)
    rules.convolution(ties, image, kernel, result, strides, _attribute(op, "dilations"))
    rules.per_channel(ties, op, result[1])


def _pooling(ties: Ties, op: Op) -> None:
    require(len(op.results) == 1)
    image, result = axes_of(op, 1)
    window, dilations = _attribute(op, "kernel_shape"), _attribute(op, "dilations")
    rules.pooling(ties, image, result, _strides(op, len(image) - 2), window, dilations)


def _strides(op: Op, count: int) -> list[int]:
    return _attribute(op, "strides", *[1] * count)


def _global_pooling(ties: Ties, op: Op) -> None:
    image, result = axes_of(op, 1)
    rules.reduction(ties, image, result, range(2, len(image)))


def _layer_norm(ties: Ties, op: Op) -> None:
    require(len(op.results) == 1)
    rules.along_an_axis(ties, op)
    rules.broadcasting(ties, op)


def _op(rule: ShapeRule | None, data: int | None = None) -> Meaning:
    """Return the meaning of an op whose operands after the first `data` are settings."""

    def settings(op: Op) -> list[Value]:
        return non_tensors(op) + (op.operands[data:] if data is not None else [])

    return Meaning(rule, settings=settings)


DIALECT = Dialect(
    ops={
        r"onnx\.Constant": Meaning(rules.literal, Role.CONSTANT),
        r"onnx\.(Div|Mod)": Meaning(rules.broadcasting, nonzero=operands(1)),
        rf"onnx\.({_ELEMENTWISE})": _op(rules.broadcasting),
        r"onnx\.(Clip|Dropout|(Log)?Softmax|Hardmax|CumSum|Trilu)": _op(rules.along_an_axis, 1),
        r"onnx\.MatMul(Integer)?": _op(_matmul, 2),
        r"onnx\.Gemm": _op(_gemm),
        r"onnx\.Reduce\w+": _op(_reduce, 1),
        r"onnx\.Arg(Max|Min)": _op(_arg_reduce),
        r"onnx\.Transpose": _op(_transpose),
        r"onnx\.Concat": _op(_concat),
        r"onnx\.(Flatten|Unsqueeze)": _op(rules.regrouping, 1),
        r"onnx\.Squeeze": _op(_squeeze, 1),
        r"onnx\.(Pad|Resize)": _op(_resized, 1),
        r"onnx\.Conv": _op(_convolution),
        r"onnx\.(Max|Average|Lp)Pool": _op(_pooling),
        r"onnx\.Global(Max|Average|Lp)Pool": _op(_global_pooling),
        r"onnx\.(Batch|Instance)Normalization": _op(rules.batch_norm),
        r"onnx\.LayerNormalization": _op(_layer_norm),
        # Their sizes follow from their settings.
        r"onnx\.(Reshape|Expand|Tile|Slice|Split|TopK|Upsample|OneHot|CenterCropPad|Col2Im|DFT"
        r"|AffineGrid|(Deq|Q)uantizeLinear)": _op(None, 1),
        r"onnx\.(ConstantOfShape|Range)": _op(None, 0),
        r"onnx\.(ConvTranspose|DeformConv|GridSample|GroupNormalization|Einsum)": _op(None),
    },
    essential=(
        "torch.onnx.",
        "torch.onnx_meta.opset",
        "torch.onnx_meta.version",
        "torch.onnx_meta.ir_",
    ),
)

"""What each op leaves undefined or random, by its own specification.

The interpreter runs lowered IR, and notes each `Hazard` that it meets. Whether that is the
program's fault depends on the op that the user wrote: an index out of range is undefined in ONNX,
but StableHLO clamps it.
"""

import re
from enum import Enum

from triage.dialects.registry import label, meaning
from triage.ir.model import Op, Value
from triage.ir.structure import function_of, inputs_of, numbers
from triage.ir.types import shaped


class Hazard(Enum):
    """Something that a lowered op can meet. Each value finishes the sentence "It …"."""

    EMPTY = "reads a tensor.empty that nothing has filled"
    INDEX = "uses an index out of range"
    DIVISOR = "divides an integer by zero"
    SHIFT = "shifts by more than an integer's width"
    CONVERSION = "converts a number to an integer type that cannot hold it"
    WRITE_ORDER = "writes twice to one element"
    SORT_ORDER = "leaves the order of equal elements open"
    TIE_BREAK = "leaves open which of two equal elements comes first"
    DOMAIN = "makes NaN"
    # An index or an empty tensor that is not the program's doing. Its result is defined, but
    # the lowered ops do not say what it is.
    STRAY_READ = "reads memory that holds no data"


_FRONT_ENDS = ("onnx.", "torch.", "stablehlo.", "chlo.", "vhlo.", "tosa.")
_HLO = ("stablehlo.", "chlo.", "vhlo.")
_FIRST_OPSET_DEFINING_SHIFTS = 28  # from then on, ONNX defines a shift past the width
# The ONNX ops that are undefined for some numbers. Others, such as LpNormalization, may say what
# becomes of 0 / 0.
_PARTIAL_FUNCTIONS = re.compile(
    r"onnx\.(Log|Sqrt|Pow|Div|Mod|A(sin|cos|cosh|tanh)|ReduceLogSum|BatchNormalization)"
)
_SATURATING = re.compile(r"tosa\.|quantize(?<!dequantize)|qlinear", re.IGNORECASE)
_ALWAYS_RANDOM = re.compile(
    r"onnx\.(Random\w+|Bernoulli|Multinomial)|stablehlo\.rng"
    r"|torch\.\w+\.(rand(n|int|perm)?(_like)?|random|bernoulli|uniform|normal(_functional)?"
    r"|exponential|multinomial|poisson)_?(\.\w+)?"
)
# Ops that draw numbers only in training, with the operands that say so and give the rate.
_RANDOM_IN_TRAINING = {
    "onnx.Dropout": (2, 1),
    "torch.aten.dropout": (2, 1),
    "torch.aten.native_dropout": (2, 1),
    "torch.aten.rrelu": (3, None),
    "torch.aten.rrelu_with_noise": (4, None),
    "torch.aten.rrelu_with_noise_functional": (4, None),
    "torch.aten.scaled_dot_product_attention": (4, 4),
}
_ZERO = re.compile(r"(dense<)?(false|0|0\.0+(e\+00)?)(>| :|$)")


def leaves_open(op: Op, hazard: Hazard) -> bool:
    """Whether the program is to blame if what `op` was lowered to meets the hazard.

    If not, the op defines that case, and a build that gets it wrong has a fault.
    """
    name = label(op)
    if hazard is Hazard.WRITE_ORDER and name == "iree_linalg_ext.scatter":
        return op.get("unique_indices") != "false"  # which makes it write in order
    if hazard is Hazard.STRAY_READ:  # the interpreter knows what StableHLO does there
        return not name.startswith(_HLO)
    if hazard is Hazard.SORT_ORDER:
        return _is_unstable_sort(op)
    if hazard is Hazard.TIE_BREAK:  # which the lowering has added, and PyTorch does not promise
        return name.startswith("torch.") and _is_unstable_sort(op)
    if not name.startswith(_FRONT_ENDS):
        return True
    if hazard is Hazard.DOMAIN and name.startswith("onnx."):
        return _PARTIAL_FUNCTIONS.fullmatch(name) is not None
    if hazard is Hazard.EMPTY:
        return name.startswith("torch.") and "empty" in name
    if hazard is Hazard.INDEX:
        # StableHLO clamps the index of a read, and skips such a write.
        return not name.startswith(_HLO) and any(map(_may_hold_indices, op.operands))
    if hazard is Hazard.SHIFT and name == "onnx.BitShift":
        function = function_of(op)
        opset = numbers(function, "torch.onnx_meta.opset_version") if function else []
        return max(opset, default=0) < _FIRST_OPSET_DEFINING_SHIFTS
    if hazard is Hazard.SHIFT:
        return not name.startswith(_HLO)
    return hazard is not Hazard.CONVERSION or not _SATURATING.search(name)


def is_random(op: Op) -> bool:
    """Whether two correct implementations may draw different numbers for it."""
    name = label(op)
    if name == "stablehlo.rng_bit_generator":  # whose named algorithms are specified
        return "DEFAULT" in (op.get("rng_algorithm") or "")
    if name not in _RANDOM_IN_TRAINING:
        return _ALWAYS_RANDOM.fullmatch(name) is not None
    training, rate = _RANDOM_IN_TRAINING[name]
    if training >= len(op.operands) or _is_zero(op.operands[training]):
        return False
    # Left out, ONNX's `training_mode` is false, and PyTorch's `train` is true.
    if name == "onnx.Dropout" and op.operands[training].type == "!torch.none":
        return False
    return rate is None or not _is_zero(op.operands[rate])


def random_results(function: Op) -> dict[int, str]:
    """Map the position of each result that depends on random numbers to the random op."""
    *_, root = function.ancestors()
    random_ops = {op: label(op) for op in root.walk() if is_random(op)}
    if not random_ops:
        return {}
    # Calls are not followed: if another function draws random numbers, any call may return them.
    elsewhere = next(
        (name for op, name in random_ops.items() if function not in op.ancestors()), None
    )
    tainted: dict[Value, str] = {}
    for op in (op for block in function.blocks() for op in block.ops):
        sources = [tainted.get(value) for value in inputs_of(op)]
        for inner in op.walk():
            sources += [random_ops.get(inner), elsewhere if inner.get("callee") else None]
        if source := next(filter(None, sources), None):
            tainted.update(dict.fromkeys(op.results, source))
            tainted.update({a: source for block in op.successors for a in block.arguments})
    results: dict[int, str] = {}
    for block in function.blocks():
        end = block.ops[-1]
        if end.name.endswith(".return"):
            results |= {at: tainted[v] for at, v in enumerate(end.operands) if v in tainted}
    return results


def may_be_read(empty: Value) -> bool:
    """Whether any op may read the elements of this `tensor.empty`.

    An insertion counts as a read, because its result keeps the elements that it does not replace.
    """
    for user in empty.users:
        if user.name.startswith("linalg."):
            if user.operands.count(empty) > list(meaning(user).unread(user)).count(empty):
                return True
        elif not user.name.endswith((".dim", ".attention")):
            return True
    return False


def _is_unstable_sort(op: Op) -> bool:
    """Whether the op may put equal elements in any order.

    The TopK ops of ONNX, CHLO and IREE may not: they put the lower index first.
    """
    name = label(op)
    if name in ("stablehlo.sort", "iree_linalg_ext.sort"):
        return op.get("is_stable") != "true"
    if re.fullmatch(r"torch\.aten\.(arg)?sort\.stable", name):
        return _is_zero(op.operands[1]) or op.operands[1].type == "!torch.none"
    return name.startswith("torch.")


def _may_hold_indices(value: Value) -> bool:
    shape = shaped(value.type)
    if shape:
        return re.fullmatch(r"[su]?i(8|16|32|64)", shape.element) is not None
    is_constant = value.producer is not None and not value.producer.operands
    return "tensor" in value.type or (value.type == "!torch.int" and not is_constant)


def _is_zero(value: Value) -> bool:
    """Whether it is a constant that is zero or false. A resource is not looked into."""
    op = value.producer
    text = op and not op.operands and (op.get("value") or op.get("torch.onnx.value"))
    return bool(text and _ZERO.match(text))

"""Recognises failures that come from the import of an ONNX model, and not from the compiler.

There are two such faults. The model's opset may be older than a lowering asks for. Or ONNX cannot
infer a result's rank or type, and the importer then writes rank 0 or `none` in its place.
"""

import re
from collections.abc import Sequence

from triage.compiler.blame import SourceMap
from triage.compiler.case import Case
from triage.compiler.input_conversion import (
    alone,
    failing_alone,
    front_end_failure,
)
from triage.compiler.loading import with_splats
from triage.compiler.onnx.importing import import_model
from triage.compiler.onnx.model import has_onnx
from triage.compiler.onnx.ops import OPSET, is_imported_node, onnx_lowering, opset_of
from triage.dialects import label
from triage.errors import TriageError
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.structure import inputs_of
from triage.ir.types import shaped
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir

# These ops never give a scalar, so a result of rank 0 shows that the rank was invented.
_NEVER_SCALAR = re.compile(
    r"onnx\.(STFT|DFT|\w*Conv\w*|\w*Pool|Gemm|Concat|Flatten|Unsqueeze|Shape|Range|NonZero|TopK"
    r"|Split|OneHot|LSTM|GRU|RNN|GridSample|RoiAlign|DepthToSpace|SpaceToDepth|NonMaxSuppression)"
)
# A result of these has at least as many axes as their first operand.
_KEEPS_AXES = re.compile(
    r"onnx\.(Slice|Pad|Resize|Upsample|Tile|Expand|Transpose|Scatter\w*|CumSum|Where|Add|Sub|Mul"
    r"|Div|Cast|\w+Normalization)"
)
# The operand whose length is the result's rank.
_SHAPE_OPERAND = {"onnx.Reshape": 1, "onnx.Expand": 1, "onnx.ConstantOfShape": 0}
# IREE's guide to ONNX asks for at least this opset.
USUAL_OPSET = 17
# No lowering asks for a newer opset.
NEWEST_OPSET = 23


def import_advice(source: SourceMap, blamed: Sequence[Op], limits: Limits) -> list[str]:
    """Say what to try before filing a failure of the `blamed` ops, if they are ONNX nodes."""
    ops = [op for op in blamed if is_imported_node(op)]
    if not ops:
        return []
    return list(filter(None, [_opset_advice(source, ops, limits), _rank_advice(source, ops)]))


def invented_values(source: SourceMap) -> dict[Value, Op]:
    """Map each value whose rank or type the importer made up to the op at which that began.

    Where the model is at hand, it says which ranks are unknown. In IR that the user imported, a
    scalar counts as invented if its op cannot give one, or takes an invented value.
    """
    invented: dict[Value, Op] = {}
    for op in source.module.walk():
        if not is_imported_node(op):
            continue
        earlier = next((invented[each] for each in op.operands if each in invented), None)
        for result in op.results:
            is_untyped = result.type == "!torch.none" and bool(result.users)
            if not is_untyped and _rank(result) != 0:
                continue
            if source.case.model:
                is_invented = source.is_unranked(op)
            else:
                is_invented = is_untyped or earlier is not None or _cannot_be_scalar(op)
            if is_invented:
                invented[result] = earlier or op
    return invented


def _rank(value: Value) -> int | None:
    shape = shaped(value.type)
    return len(shape.sizes) if shape else None


def _cannot_be_scalar(op: Op) -> bool:
    name = label(op)
    if name in _SHAPE_OPERAND and len(op.operands) > _SHAPE_OPERAND[name]:
        shape = shaped(op.operands[_SHAPE_OPERAND[name]].type)
        return shape is not None and shape.sizes != (0,)
    has_axes = any(map(_rank, op.operands[:1]))
    return bool(_NEVER_SCALAR.fullmatch(name) or (has_axes and _KEEPS_AXES.fullmatch(name)))


def _rank_advice(source: SourceMap, ops: Sequence[Op]) -> str | None:
    invented = invented_values(source)
    values = (value for op in ops for value in (*inputs_of(op), *op.results))
    value = next((value for value in values if value in invented), None)
    if value is None:
        return None
    origin = invented[value]
    what, written = ("rank", "rank 0") if _rank(value) == 0 else ("type", "none")
    impossible = ", which is impossible here" if _cannot_be_scalar(origin) else ""
    return (
        f"The model gives no {what} for the result of {source.describe(origin)}, so the importer "
        f"invented one: {written}{impossible}. Declare the result's {what} in the model's "
        "value_info, or fix the sizes of its inputs, and import it again."
    )


def _opset_advice(source: SourceMap, ops: Sequence[Op], limits: Limits) -> str | None:
    case, module = source.case, source.module
    failing = failing_alone(onnx_lowering(case), module, ops, limits)
    if not failing:
        return None
    opset = curing_opset(case, module, failing, limits)
    if opset is None and _converter_cures(source, failing[0], limits):
        opset = USUAL_OPSET
    if opset is None:
        return None
    how = "Raise it with" if case.model else "Import the model again with iree-import-onnx"
    return (
        f"Opset {opset_of(module)} is too old: {label(failing[0])} is lowered in opset {opset}. "
        f"{how} --opset-version {opset}."
    )


def _converter_cures(source: SourceMap, op: Op, limits: Limits) -> bool:
    """Whether the op is lowered once ONNX's converter has raised it to the usual opset.

    Some ops have another form in a newer opset, so changing only the number is not enough.
    """
    if (opset_of(source.module) or USUAL_OPSET) >= USUAL_OPSET or not has_onnx():
        return False
    from triage.compiler.onnx.export import to_onnx

    file, case = new_scratch_dir() / "node.onnx", source.case
    try:
        file.write_bytes(to_onnx(with_splats(alone(source.module, op))).SerializeToString())
        raised = import_model(file, file.name, case, USUAL_OPSET)
    except (Inapplicable, TriageError):
        return False
    return front_end_failure(raised.case(case, weights=False), limits) is None


def curing_opset(case: Case, module: Module, failing: Sequence[Op], limits: Limits) -> int | None:
    """Find the oldest opset, from the usual one on, that lowers the most of the `failing` ops.

    Only the opset's number is changed, so this needs neither the model nor ONNX's converter.
    """

    def count_failing(opset: int) -> int:
        changes = {OPSET: f"{opset} : si64"}
        return len(failing_alone(onnx_lowering(case), module, failing, limits, changes))

    own = opset_of(module)
    if not failing or own is None or own >= NEWEST_OPSET:
        return None
    fewest = count_failing(NEWEST_OPSET)
    if fewest == len(failing):
        return None
    older = range(max(own + 1, USUAL_OPSET), NEWEST_OPSET)
    return next((opset for opset in older if count_failing(opset) <= fewest), NEWEST_OPSET)

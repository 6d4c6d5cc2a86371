"""The list of dialects, and the look-up of an op in it."""

import functools
import re

from triage.dialects import core, iree, linalg, onnx, stablehlo, tensor, torch, tosa
from triage.dialects.dialect import Meaning, operands
from triage.ir.model import Op
from triage.ir.structure import is_terminator

DIALECTS = (
    core.DIALECT,
    tensor.DIALECT,
    linalg.DIALECT,
    iree.DIALECT,
    torch.DIALECT,
    onnx.DIALECT,
    stablehlo.DIALECT,
    tosa.DIALECT,
)

# Of an op that no dialect lists, any constant operand may be a setting.
UNKNOWN = Meaning(settings=torch.non_tensors, constant_settings=operands(0))
# The op around a terminator says what becomes of its operands.
_TERMINATOR = Meaning(retypable=True)
_NAMED_BY = {name: key for dialect in DIALECTS for name, key in dialect.named_by.items()}


def label(op: Op) -> str:
    """Return what users call the op: `onnx.Resize` rather than `torch.operator`."""
    name = op.get(_NAMED_BY[op.name]) if op.name in _NAMED_BY else None
    return name.strip('"') if name else op.name


def meaning(op: Op) -> Meaning:
    """Return what is known about the op, which is `UNKNOWN` if no dialect lists it."""
    return _listed(label(op)) or (_TERMINATOR if is_terminator(op) else UNKNOWN)


@functools.cache
def _listed(name: str) -> Meaning | None:
    for dialect in DIALECTS:
        for pattern, found in dialect.ops.items():
            if re.fullmatch(pattern, name):
                return found
    return None

"""Recognises imported ONNX nodes in IR, and runs the pass that lowers them."""

from dataclasses import replace

from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.input_conversion import FRONT_END
from triage.dialects import label
from triage.ir.model import Module, Op

# The attribute in which the importer records a function's opset.
OPSET = "torch.onnx_meta.opset_version"


def is_imported_node(op: Op) -> bool:
    return label(op).startswith("onnx.")


def reads_only_shape(op: Op) -> bool:
    """Whether the node's result depends on its operand's shape, and not on its elements."""
    return label(op) in ("onnx.Shape", "onnx.Size")


def onnx_ops(module: Module) -> list[Op]:
    """The imported nodes, without the constants."""
    return [op for op in module.walk() if is_imported_node(op) and label(op) != "onnx.Constant"]


def opset_of(module: Module) -> int | None:
    """The opset that the IR was imported in, or `None` if it does not come from ONNX."""
    for op in module.walk():
        if op.regions and (opset := op.get(OPSET)):
            return int(opset.split()[0])
    return None


def onnx_lowering(case: Case) -> Case:
    """The case that runs only the pass which depends on the opset, where `iree-opt` allows that."""
    if case.toolchain.opt is None:
        return case.adding(FRONT_END)
    return replace(case, tool="iree-opt", flags=Flags(["--convert-torch-onnx-to-torch"]))

"""Export a PyTorch program as an ONNX model, and run that with ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch

from ..faults import Fault
from ..iree_tools import import_onnx
from ..programs.definition import Instance
from ..values import FLOAT_TYPES
from .from_torch import ProgramModule, evaluate

__all__ = ["evaluate", "export", "own_results"]

_OPSET = 20


def own_results(instance: Instance, mlir: Path) -> list[np.ndarray] | None:
    """What ONNX Runtime gives, or `None` for bf16, for which it has few CPU kernels."""
    if any(array.dtype == FLOAT_TYPES["bf16"] for array in instance.inputs.values()):
        return None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = mlir.with_suffix(".onnx")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return session.run(None, instance.inputs)


def export(instance: Instance, mlir: Path, fault: Fault | None = None) -> None:
    """Write the model beside `mlir`, and import it."""
    module, path = ProgramModule(instance, fault), mlir.with_suffix(".onnx")
    torch.onnx.export(
        module,
        module.example_inputs(),
        path,
        input_names=list(instance.inputs),
        opset_version=_OPSET,
        dynamo=False,
    )
    model = onnx.load(path)
    model.graph.name = "main"
    onnx.save(model, path)
    import_onnx(path, mlir)

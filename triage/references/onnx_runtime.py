"""Runs ONNX models with ONNX Runtime, as a reference. This needs the extra `[onnx]`."""

import importlib.util
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from triage.compiler.launch import run_on_input
from triage.compiler.launch.needs import python_needs
from triage.compiler.onnx.model import data_files
from triage.compiler.program import Program
from triage.compiler.program_data import ProgramData
from triage.compiler.runtime import Execution, ModuleFile
from triage.dialects import label
from triage.ir.model import Inapplicable
from triage.ir.structure import numbers
from triage.numerics.tensors import Tensor, converted, is_native
from triage.references.reference import (
    REJECTS_INPUTS,
    Conversion,
    FrameworkReference,
    Runnable,
    RunScope,
    Unsupported,
    kernel_slack,
)
from triage.system.process import Limits, Outcome
from triage.system.scratch import new_scratch_dir, scratch_dir

_SCRIPT = Path(__file__).with_name("onnx_runtime_script.py")
# The error of its kernels for these ops is relative to 1, however small the result is.
_SATURATING = re.compile(r"onnx\.(Sigmoid|Tanh|Erf|Gelu|Mish|Softplus|[CS]?[Ee]lu|LSTM|GRU|RNN)")


@dataclass(frozen=True)
class OnnxRuntime(FrameworkReference):
    """Runs the user's own model file, or else the program exported back to ONNX.

    The export is used for an edited program, for IR that came with no model, and with
    `as_imported`.
    """

    label: str = "ONNX Runtime"
    as_imported: bool = False

    def applies_to(self, program: Program, data: ProgramData) -> bool:
        return any(label(op).startswith("onnx.") for op in program.function.body.ops)

    def conversion(self, program: Program) -> Conversion | None:
        """ONNX's version converter, which raises an old opset, can change a model's results."""
        model = program.case.model
        if model is None or model.raised_to is None:
            return None
        return Conversion(
            OnnxRuntime(f"ONNX Runtime, in opset {model.raised_to}", as_imported=True),
            f"raising the model from opset {model.opset} to {model.raised_to}",
            f"add --no-raise-opset, or export the model again with opset {model.raised_to}",
        )

    def prepare(self, program: Program, scope: RunScope) -> Runnable | Unsupported:
        if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
            return Unsupported("it is not installed; install triage with the extra `[onnx]`")
        for value in (*program.arguments, *program.results):
            if value.dtype is None or not is_native(value.dtype):
                return Unsupported(f"it cannot take or return {value.type}")
        model = program.case.model
        if model and not program.is_edited and not self.as_imported:
            return _Session(model.path, program, scope.limits)
        exported = scope.compiled(program, self.label, lambda: _export(program))
        if isinstance(exported, Unsupported):
            return exported
        return _Session(exported.path, program, scope.limits, exported)

    def known_fault(self, program: Program, scope: RunScope) -> str | None:
        """Recognise the ops on which version 1.32 fails ONNX's own conformance tests."""
        for op in program.module.walk():
            if label(op) == "onnx.AveragePool" and set(numbers(op, "torch.onnx.dilations")) - {1}:
                return "it gets AveragePool wrong with dilations"
            if label(op) == "onnx.Attention" and len(op.operands) > 4 and len(op.results) > 3:
                return "it leaves the causal mask out of the scores that Attention returns"
        return None

    def slack(self, program: Program, result: Tensor) -> Tensor:
        return kernel_slack(program, result, _SATURATING)


def _export(program: Program) -> ModuleFile | Unsupported:
    from triage.compiler.onnx.export import to_onnx

    try:
        content = to_onnx(program.module, blobs=program.blobs).SerializeToString()
    except (Inapplicable, ValueError):
        return Unsupported("it cannot run this IR, which is not a complete ONNX model")
    exported = ModuleFile(new_scratch_dir() / "model.onnx")
    exported.path.write_bytes(content)
    return exported


@dataclass(frozen=True)
class _Session:
    """A model file, which is run in a child process so that limits and confinement apply."""

    model: Path
    program: Program
    limits: Limits
    exported: ModuleFile | None = None  # held so that its file is not deleted

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        with scratch_dir() as folder:
            for at, tensor in enumerate(inputs):
                np.save(folder / f"in{at}.npy", tensor)
            argv = [sys.executable, str(_SCRIPT), str(self.model), str(len(inputs))]
            needs = python_needs().reading(_SCRIPT, self.model, *data_files(self.model).values())
            outcome = run_on_input(self.program.case.trust, argv, folder, self.limits, needs)
            if not outcome.succeeded:
                return Execution(
                    replace(outcome, output=outcome.output.strip().rpartition("\n")[2])
                )
            results = []
            for at, type in enumerate(self.program.results):
                tensor = np.load(folder / f"out{at}.npy")
                if type.dtype is None or not type.has_room_for(tensor.shape):
                    text = (
                        f"a result has the shape {list(tensor.shape)}, and not that of {type.type}"
                    )
                    return Execution(Outcome(REJECTS_INPUTS, text, 0.0))
                results.append(converted(tensor, type.dtype))
        return Execution(outcome, tuple(results))

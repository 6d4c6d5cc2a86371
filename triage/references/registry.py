"""Lists the frameworks that a result can be compared with. A new one is one more line here."""

from triage.references.onnx_runtime import OnnxRuntime
from triage.references.pytorch import PyTorch
from triage.references.reference import FrameworkReference
from triage.references.xla import Xla

# Those that apply to a program are consulted in this order, before the float64 evaluation.
FRAMEWORKS: list[FrameworkReference] = [
    OnnxRuntime(),
    PyTorch(),
    Xla(),
]

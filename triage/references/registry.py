"""Lists the frameworks that a result can be compared with. A new one is one more line here."""

from triage.references.onnx_runtime import OnnxRuntime
from triage.references.reference import FrameworkReference

# Those that apply to a program are consulted in this order, before the float64 evaluation.
FRAMEWORKS: list[FrameworkReference] = [
    OnnxRuntime(),
]

"""Evaluates a program in float64 with numpy, after IREE's front end has lowered it to linalg.

It shares nothing with IREE's optimizations or back ends. `machine.py` runs blocks, and each other
file gives the meaning of one family of ops. This package needs the extra `[run]`.
"""

from triage.interpreter import (  # noqa: F401 - importing them registers their ops
    arithmetic,
    attention,
    control_flow,
    functions,
    linalg,
    linalg_ext,
    quantization,
    sorting,
    tensor_ops,
)
from triage.interpreter.machine import VARIANTS, Machine, Script, Undefined
from triage.interpreter.values import CannotEvaluate, EndlessLoop, ShapeMismatch

__all__ = [
    "VARIANTS",
    "CannotEvaluate",
    "EndlessLoop",
    "Machine",
    "Script",
    "ShapeMismatch",
    "Undefined",
]

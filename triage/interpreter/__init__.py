"""Evaluates a program in float64 with numpy, after IREE's front end has lowered it to linalg.

It shares nothing with IREE's optimizations or back ends. `machine.py` runs blocks, and each other
file gives the meaning of one family of ops. This package needs the extra `[run]`.
"""

from triage.interpreter import (  # noqa: F401 - importing them registers their ops
    arith_ops,
    attention,
    control_flow,
    linalg,
    linalg_ext,
    math_ops,
    quantization,
    sorting,
    tensor_ops,
)
from triage.interpreter.machine import VARIANTS, LoadedProgram, Machine, Undefined
from triage.interpreter.values import CannotEvaluate, EndlessLoop, ShapeMismatch

__all__ = [
    "VARIANTS",
    "CannotEvaluate",
    "EndlessLoop",
    "LoadedProgram",
    "Machine",
    "ShapeMismatch",
    "Undefined",
]

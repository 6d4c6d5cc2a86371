"""Runs Torch IR in eager PyTorch, as a reference for a program that a watched script compiled.

Each op of the IR is one of `torch.ops`, so any program can be run op by op: the user's own, a copy
that returns its intermediate values, or a candidate of a reduction.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.program import Program
from triage.compiler.program_data import ProgramData
from triage.compiler.runtime import Execution
from triage.dialects import label
from triage.interpreter import CannotEvaluate
from triage.numerics.tensors import Tensor
from triage.references.parameters import Parameters
from triage.references.reference import (
    FrameworkReference,
    RunScope,
    Unsupported,
    kernel_slack,
)
from triage.references.torch_steps import TorchSteps
from triage.references.watched_framework import ask_framework, read_execution, write_tensors
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

_SATURATING = re.compile(r"torch\.aten\.(sigmoid|tanh|erf|gelu|silu|mish|softplus|[cs]?elu)\b.*")


@dataclass(frozen=True)
class PyTorch(FrameworkReference):
    label: str = "PyTorch"

    def applies_to(self, program: Program, data: ProgramData) -> bool:
        is_torch = any(label(op).startswith("torch.aten.") for op in program.module.walk())
        return is_torch and program.case.captured is not None

    def prepare(self, program: Program, scope: RunScope) -> "EagerProgram | Unsupported":
        parameters = Parameters([*program.case.flags, *scope.runtime_flags], program.case.folder)
        try:
            return EagerProgram(program, TorchSteps(program, parameters), scope.limits)
        except CannotEvaluate as error:
            return Unsupported(f"it cannot run {error}")

    def slack(self, program: Program, result: Tensor) -> Tensor:
        return kernel_slack(program, result, _SATURATING)


@dataclass(frozen=True)
class EagerProgram:
    """A program as steps of Python, which PyTorch executes one by one."""

    program: Program
    steps: TorchSteps
    limits: Limits

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        with scratch_dir() as folder:
            return read_execution(self._ask(inputs, folder), folder, self.program.results)

    def python_lines(self, inputs: Sequence[Tensor]) -> list[str] | Unsupported:
        """Return a statement for each step, if PyTorch runs them on these inputs."""
        with scratch_dir() as folder:
            outcome = self._ask(inputs, folder)
            if not outcome.succeeded:
                return Unsupported(outcome.output)
            lines: list[str] = json.loads((folder / "lines.json").read_text())
            return lines

    def _ask(self, inputs: Sequence[Tensor], folder: Path) -> Outcome:
        steps = self.steps
        tensors = {**dict(zip(steps.arguments, inputs, strict=True)), **steps.constants}
        pairs = zip(steps.arguments, self.program.arguments, strict=True)
        request = {
            "tensors": write_tensors(tensors, folder),
            "numbers": [name for name, type in pairs if type.is_scalar],
            "steps": steps.steps,
            "returned": steps.returned,
        }
        return ask_framework("torch", self.program.case, request, folder, self.limits)

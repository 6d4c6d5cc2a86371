"""Runs StableHLO with XLA, as a reference for a program that a watched JAX script compiled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from triage.compiler.case import Source
from triage.compiler.loading import with_blobs
from triage.compiler.program import Program
from triage.compiler.program_data import ProgramData
from triage.compiler.runtime import Execution
from triage.ir.printer import print_module
from triage.ir.structure import functions, symbol_name
from triage.numerics.tensors import Tensor
from triage.references.reference import (
    FrameworkReference,
    Runnable,
    RunScope,
    Unsupported,
    kernel_slack,
)
from triage.references.watched_framework import ask_framework, read_execution, write_tensors
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

_SATURATING = re.compile(r"(stablehlo|chlo)\.(logistic|tanh|erfc?)")


@dataclass(frozen=True)
class Xla(FrameworkReference):
    """XLA compiles the IR's text, so it needs none of the script's Python functions."""

    label: str = "XLA"

    def applies_to(self, program: Program, data: ProgramData) -> bool:
        is_hlo = any(op.name.startswith(("stablehlo.", "chlo.")) for op in program.module.walk())
        return is_hlo and program.case.captured is not None

    def prepare(self, program: Program, scope: RunScope) -> Runnable | Unsupported:
        for value in (*program.arguments, *program.results):
            if value.dtype is None or value.is_scalar or None in (value.sizes or ()):
                return Unsupported(f"it cannot take or return {value.type}")
        return _Call(program, _as_xla_takes_it(program), scope.limits)

    def slack(self, program: Program, result: Tensor) -> Tensor:
        return kernel_slack(program, result, _SATURATING)


def _as_xla_takes_it(program: Program) -> str:
    """The program's text, with its function named `main`, and only StableHLO's constants."""
    module = program.module.copy()[0]
    for function in functions(module) if program.name != "main" else ():
        if symbol_name(function) in ("main", program.name):
            is_entry = symbol_name(function) == program.name
            function.set("sym_name", '"main"' if is_entry else '"former_main"')
    for op in module.walk():
        if op.name == "arith.constant":  # which a reducer may have added
            op.name = "stablehlo.constant"
    return print_module(module)


@dataclass(frozen=True)
class _Call:
    program: Program
    text: str
    limits: Limits

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        with scratch_dir() as folder:
            file = Source(with_blobs(self.text, self.program.blobs, folder)).file_in(folder)
            named = {f"x{at}": tensor for at, tensor in enumerate(inputs)}
            request = {"program": str(file), "tensors": write_tensors(named, folder)}
            outcome = ask_framework("jax", self.program.case, request, folder, self.limits)
            return read_execution(outcome, folder, self.program.results)

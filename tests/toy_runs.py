"""Stand-ins for the compiler and the runtime, for tests of runs that start no process.

A toy build "compiles" a program by handing it to the interpreter. Its faults are edits of the
program's text, or of the results. The float64 evaluation is the real one, with no lowering.
"""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.program import Program
from triage.compiler.program_data import ProgramData
from triage.compiler.runtime import Executable, Execution
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import Trial
from triage.ir.parser import parse
from triage.references.build import Build
from triage.references.high_precision import Evaluator, HighPrecision
from triage.references.lowering import Lowered
from triage.references.parameters import Parameters
from triage.references.reference import FrameworkReference, RunScope, Unsupported
from triage.symptoms.running.call_under_test import BuiltProgram, CallUnderTest
from triage.system.process import Limits, Outcome

CPU = Flags(("--iree-hal-target-backends=llvm-cpu",))
TOOLCHAIN = Toolchain(Path("/nowhere/iree-compile"), None)
SUCCESS = Outcome(0, "", 0.01)
VECTOR = "tensor<4xf32>"


@pytest.fixture(autouse=True)
def no_process(monkeypatch):
    """Fails any test, in a module that imports it, that starts a process."""
    monkeypatch.setattr(subprocess, "Popen", lambda argv, **_: pytest.fail(f"it started {argv}"))


def floats(*numbers):
    return np.array(numbers, np.float32)


def program_of(*ops, arguments=(VECTOR,), result=None):
    """A function of `%a0`, `%a1`, … whose ops make `%0`, `%1`, … It returns the last of those.

    An op is written as in `"arith.mulf %a0 %a0"`, and has the type of its first operand.
    """
    types = {f"%a{at}": type for at, type in enumerate(arguments)}
    header = ", ".join(f"{name}: {type}" for name, type in types.items())
    lines, last = [], "%a0"
    for at, op in enumerate(ops):
        name, *operands = op.split()
        last = f"%{at}"
        types[last] = result if result and at == len(ops) - 1 else types[operands[0]]
        signature = f"({', '.join(types[each] for each in operands)}) -> {types[last]}"
        lines.append(f'{last} = "{name}"({", ".join(operands)}) : {signature}')
    signature = f"({', '.join(arguments)}) -> {types[last]}"
    text = f""""builtin.module"() ({{
      "func.func"() <{{function_type = {signature}, sym_name = "f"}}> ({{
      ^bb0({header}):
        {chr(10).join(lines)}
        "func.return"({last}) : ({types[last]}) -> ()
      }}) : () -> ()
    }}) : () -> ()"""
    return Program(Case(Source(text), CPU, TOOLCHAIN), parse(text), "f")


def square():
    return program_of("arith.mulf %a0 %a0")


def evaluator_of(program, module=None):
    return Evaluator(program, Lowered(module or program.module, {}), Parameters([], Path()), {}, 60)


@dataclass(frozen=True)
class ToyEvaluation(HighPrecision):
    can_lower: bool = True

    def prepare(self, program, scope):
        return evaluator_of(program) if self.can_lower else Unsupported("it cannot lower this")


class ToyExecutable(Executable):
    def __init__(self, run, code=None):
        self.run, self.code = run, code

    def is_same_as(self, other):
        return self.code == other.code


@dataclass(frozen=True)
class ToyBuild(Build):
    """It applies `miscompile`, a pair of old and new text. Or it runs `instead` on the inputs."""

    miscompile: tuple[str, str] = ("", "")
    instead: Callable | None = None
    compiles: bool = True

    def like(self, flags, toolchain=None, label=""):
        return self

    def compile(self, program, scope):
        if not self.compiles:
            return Trial(Outcome(1, "", 0.01), None), None
        run = evaluator_of(program, parse(program.text.replace(*self.miscompile))).run
        code = self.flags, self.label
        return Trial(SUCCESS, None), ToyExecutable(self.instead or run, code)


def build(label="the build under test", flags=CPU, **behaviour):
    return ToyBuild(label, flags, TOOLCHAIN, Path("iree-run-module"), "local-task", **behaviour)


def adding_build(label="the build under test", **more):
    """One that adds where it should multiply."""
    return build(label, miscompile=("arith.mulf", "arith.addf"), **more)


def returning(*results):
    return lambda inputs: Execution(SUCCESS, results)


def failing(output="", status=-11, exceeded=None):
    return lambda inputs: Execution(Outcome(status, output, 0.01, exceeded))


@dataclass(frozen=True)
class ToyFramework(FrameworkReference):
    """All that a new reference has to write."""

    answer: Callable
    label: str = "a toy framework"
    fault: str | None = None

    def applies_to(self, program, data):
        return data.function != "of_another_framework"

    def prepare(self, program, scope):
        return ToyExecutable(self.answer)

    def known_fault(self, program, scope):
        return self.fault


def built_of(program, tested=None, can_lower=True, data=None):
    tested, scope = tested or build(), RunScope(Limits(), Limits(), data or ProgramData())
    evaluation = ToyEvaluation(CPU, TOOLCHAIN, 60, can_lower=can_lower)
    return BuiltProgram(program, tested, tested.compile(program, scope)[1], scope, evaluation)


def call_of(program, tested=None, inputs=None, can_lower=True, data=None, **settings):
    """A call on 1, 3, 5, 7, unless it is given other `inputs`."""
    built = built_of(program, tested, can_lower, data)
    return CallUnderTest(built, inputs or (floats(1, 3, 5, 7),), **settings)

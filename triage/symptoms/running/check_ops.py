"""Judges programs that test themselves with `check.expect_*`, which the wheels' runtime skips.

Each function is rewritten to return the operands of each of its checks, after its own results. The
operands are then compared here, by the rules of IREE's check module.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from triage.compiler.program import Program
from triage.interpreter.attributes import read_number
from triage.ir.model import Module, Op, Value
from triage.ir.structure import functions, symbol_name
from triage.numerics.tensors import Tensor
from triage.numerics.tolerance import Tolerance
from triage.reducers.rewrites.boundary import update_signature
from triage.symptoms.running.expectations import Expectation
from triage.symptoms.running.nested_checks import enclosing_ops, yield_operands

_CHECK = re.compile(r"check\.expect_(true|all_true|false|(almost_)?eq(_const)?)")
# For releases in which `expect_almost_eq` has no attributes.
_DEFAULT_TOLERANCE, _DEFAULT_F16_TOLERANCE = 1e-4, 1e-3


@dataclass(frozen=True)
class Check:
    """A check op of the original program, whose one or two operands have become results."""

    op: Op
    operand_count: int

    @property
    def tolerance(self) -> Tolerance:
        if "almost" not in self.op.name:
            return Tolerance(is_strict=True, tells_zeros_apart=True)
        is_half = re.search(r"[<x]f16\b", self.op.operands[-1].type)
        absolute, relative = self.op.get("atol"), self.op.get("rtol")
        default = _DEFAULT_F16_TOLERANCE if is_half else _DEFAULT_TOLERANCE
        return Tolerance(
            read_number(relative) if relative else 0.0,
            read_number(absolute) if absolute else default,
            is_strict=True,
        )

    def expected(self, operands: Sequence[Tensor]) -> Tensor:
        """Return the value that the first operand must have for the check to pass."""
        if self.op.name.endswith("true"):
            return np.where(operands[0] != 0, operands[0], np.ones_like(operands[0]))
        return np.zeros_like(operands[0]) if self.op.name.endswith("false") else operands[1]


@dataclass(frozen=True)
class SelfTest:
    """A function that returns its `own_results`, and then the operands of its `checks`.

    `unreachable` counts the further checks that it may run, whose operands could not be brought out
    of a loop or a branch.
    """

    program: Program
    own_results: int
    checks: Sequence[Check] = ()
    unreachable: int = 0

    def expectation(self) -> Expectation:
        """Return the expectation that the results meet exactly when every check passes."""

        def values(results: Sequence[Tensor]) -> list[Tensor | None]:
            found: list[Tensor | None] = [None] * self.own_results
            for check in self.checks:
                operands = results[len(found) : len(found) + check.operand_count]
                found += [check.expected(operands), *[None] * (check.operand_count - 1)]
            return found

        tolerances: list[Tolerance | None] = [None] * self.own_results
        places = [f"result {at}" for at in range(self.own_results)]
        for number, check in enumerate(self.checks, 1):
            tolerances += [check.tolerance] * check.operand_count
            places += [
                f"{check.op.name}, check {number} of {self.program.name}"
            ] * check.operand_count
        return Expectation("the program's checks", values, tolerances, places)


def self_tests(programs: Sequence[Program]) -> list[SelfTest]:
    """Rewrite these functions of one module. In a module with no checks, they stay as they are."""
    first = programs[0]
    if not any(_CHECK.fullmatch(op.name) for op in first.module.walk()):
        return [SelfTest(program, len(program.results)) for program in programs]
    edited = first.edited(lambda function: None)
    rewriter = _Rewriter(edited.module, first.module)
    return [
        SelfTest(replace(edited, name=each.name), len(each.results), *rewriter.rewrite(each.name))
        for each in programs
    ]


class _Rewriter:
    """Replaces the checks of every function in a module by results, callees first."""

    def __init__(self, module: Module, original: Module) -> None:
        self._functions = {symbol_name(function): function for function in functions(module)}
        self._originals = {op.id: op for op in original.walk()}
        self._done: dict[str, tuple[list[Check], int]] = {}
        self._added: dict[str, list[str]] = {}
        for name in self._functions:
            self.rewrite(name or "")

    def rewrite(self, name: str) -> tuple[list[Check], int]:
        """Rewrite a function once. Return the checks that it returns, and the count of others."""
        if name in self._done or name not in self._functions:
            return self._done.get(name, ([], 0))
        self._done[name] = [], 0  # for a function that calls itself
        function = self._functions[name]
        ends = [
            block.ops[-1] for block in function.blocks() if block.ops[-1].name.endswith(".return")
        ]
        # These blocks run exactly once, so their values can be returned.
        unconditional = (function.body, ends[0].block) if len(ends) == 1 else ()
        checks: list[Check] = []
        operands: list[Value] = []
        unreachable = 0
        for op in list(function.walk()):
            if _CHECK.fullmatch(op.name):
                around = enclosing_ops(op, unconditional)
                if around is None:
                    unreachable += 1
                    continue
                found = _compared_operands(op)
                checks.append(Check(self._originals[op.id], len(found)))
                operands += yield_operands(op, found, checks[-1].tolerance, around)
                op.erase()
            elif callee := (op.get("callee") or "").removeprefix("@"):
                inner, deeper = self.rewrite(callee)
                found = [Value(type, op) for type in self._added.get(callee, ())]
                op.results += found
                op.unset("tied_operands", "res_attrs")
                if op.block in unconditional:
                    checks += inner
                    operands += found
                else:
                    unreachable += len(inner)
                unreachable += deeper
        if operands:
            ends[0].set_operands([*ends[0].operands, *operands])
            function.unset("tied_operands", "res_attrs")
            update_signature(function)
        self._added[name] = [side.type for side in operands]
        self._done[name] = checks, unreachable
        return checks, unreachable


def _compared_operands(check: Op) -> list[Value]:
    """Return the values that a check compares. The attribute of a `_const` one becomes an op."""
    operands = [value for value in check.operands if value.type != "!hal.device"]
    if value := check.get("value"):
        constant = Op("arith.constant", (), [value.rpartition(" : ")[2]], {"value": value})
        check.insert_before(constant)
        operands += constant.results
    return operands

"""A case together with its parsed IR and the function that is to be run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.loading import load_whole, with_blobs
from triage.errors import TriageError
from triage.ir.model import Module, Op
from triage.ir.printer import print_module
from triage.ir.structure import functions, symbol_name
from triage.numerics.tensors import ValueType
from triage.reducers.rewrites.boundary import update_signature


@dataclass(frozen=True, eq=False)
class Program:
    """Until it `is_edited`, what gets compiled is the case's own IR. `blobs` holds its weights."""

    case: Case
    module: Module
    name: str
    blobs: Path | None = None
    is_edited: bool = False

    @cached_property
    def function(self) -> Op:
        return next(op for op in _public_functions(self.module) if symbol_name(op) == self.name)

    @cached_property
    def arguments(self) -> list[ValueType]:
        return [ValueType.of(value.type) for value in self.function.body.arguments]

    @cached_property
    def results(self) -> list[ValueType]:
        ends = (block.ops[-1] for block in self.function.blocks())
        end = next((op for op in ends if op.name.endswith(".return")), None)
        return [ValueType.of(value.type) for value in end.operands] if end else []

    @cached_property
    def text(self) -> str:
        return print_module(self.module)

    def edited(self, change: Callable[[Op], object]) -> "Program":
        """A copy, on whose function `change` has been called. Ops and values keep their ids."""
        copy = replace(self, module=self.module.copy()[0], is_edited=True)
        change(copy.function)
        update_signature(copy.function)
        return copy

    def case_in(self, folder: Path) -> Case:
        """What to compile. Weights may be written to `folder`."""
        if not self.is_edited:
            return self.case
        return self.case.with_ir(with_blobs(self.text, self.blobs, folder))


def load_program(case: Case, name: str | None) -> Program | None:
    """`None` if the IR is not valid. With no `name`, it must have one public function."""
    loaded = load_whole(case)
    if loaded is None:
        return None
    return Program(case, loaded.module, entry_name(loaded.module, name, case.name), loaded.blobs)


def entry_names(module: Module) -> list[str]:
    names = (symbol_name(op) or "" for op in _public_functions(module))
    return [name for name in names if not name.endswith("$async")]


def entry_name(module: Module, name: str | None, file: str) -> str:
    names, choices = [symbol_name(op) for op in _public_functions(module)], entry_names(module)
    wanted = name and name.removeprefix("@")
    if wanted in names:
        return wanted or ""
    if wanted is None and len(choices) == 1:
        return choices[0]
    if not choices:
        raise TriageError(
            f"{file} has no public function to run", "give the whole program, not one dispatch"
        )
    problem = f"no public function {wanted}" if wanted else f"{len(choices)} public functions"
    raise TriageError(f"{file} has {problem}", f"give --function one of: {', '.join(choices[:20])}")


def _public_functions(module: Module) -> list[Op]:
    return [
        op
        for op in functions(module)
        if op.get("sym_visibility") in (None, '"public"')
        and all(outer.name == "builtin.module" for outer in list(op.ancestors())[1:])
    ]

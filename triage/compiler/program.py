"""A case together with its parsed IR and the function that is to be run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.loading import load_whole, with_blobs
from triage.compiler.targets import DEVICE_ATTRIBUTE
from triage.errors import TriageError
from triage.ir.model import Module, Op, Value
from triage.ir.printer import print_module
from triage.ir.structure import functions, symbol_name
from triage.numerics.tensors import ValueType
from triage.reducers.rewrites.boundary import update_signature


@dataclass(frozen=True, eq=False)
class Program:
    """One function of a case, which can be edited before it is compiled and run.

    Until it is edited, the case's own IR is what gets compiled. After an edit, `unedited` is the
    module as it was loaded. `blobs` is the file that holds its weights.
    """

    case: Case
    module: Module
    name: str
    blobs: Path | None = None
    unedited: Module | None = None

    @property
    def is_edited(self) -> bool:
        return self.unedited is not None

    @cached_property
    def function(self) -> Op:
        return next(op for op in _public_functions(self.module) if symbol_name(op) == self.name)

    @cached_property
    def arguments(self) -> list[ValueType]:
        return [self._type_of(value) for value in self.function.body.arguments]

    @cached_property
    def results(self) -> list[ValueType]:
        return [self._type_of(value) for value in _returned_by(self.function)]

    @cached_property
    def names_its_device(self) -> bool:
        """Whether it is a dump from after the device was chosen, which flags no longer change."""
        ops = (self.module.root, *self.module.root.body.ops)
        return any(DEVICE_ATTRIBUTE in text for op in ops for _, text in op.entries())

    @cached_property
    def text(self) -> str:
        return print_module(self.module)

    def edited(self, change: Callable[[Op], object]) -> "Program":
        """A copy, on whose function `change` has been called. Ops and values keep their ids."""
        copy = replace(self, module=self.module.copy()[0], unedited=self.unedited or self.module)
        change(copy.function)
        update_signature(copy.function)
        return copy

    def case_in(self, folder: Path) -> Case:
        """What to compile. Weights may be written to `folder`."""
        if not self.is_edited:
            return self.case
        return self.case.with_ir(with_blobs(self.text, self.blobs, folder))

    def _type_of(self, value: Value) -> ValueType:
        """The type of an argument or a result.

        In a dump, a tensor is a buffer view, and only the op that imports or exports it has its
        type. That op may be in a function that this one calls.
        """
        if value.type != "!hal.buffer_view":
            return ValueType.of(value.type)
        for op in [value.producer] if value.producer else value.users:
            encodings = (text for name, text in op.entries() if name.endswith("_encoding"))
            if encoding := next(encodings, None):
                return ValueType.of(encoding)
            callee = (f for f in functions(self.module) if op.get("callee") == f"@{symbol_name(f)}")
            if function := next(callee, None):
                if value.producer:
                    return self._type_of(_returned_by(function)[op.results.index(value)])
                return self._type_of(function.body.arguments[op.operands.index(value)])
        return ValueType.of(value.type)


def _returned_by(function: Op) -> list[Value]:
    ends = (block.ops[-1] for block in function.blocks())
    return next((op.operands for op in ends if op.name.endswith(".return")), [])


def load_programs(case: Case, name: str | None, *, needs_one: bool) -> list[Program] | None:
    """Load the function called `name`, or else every public one. `None` if the IR is invalid.

    If the caller `needs_one`, it is an error to name none where there are several.
    """
    loaded = load_whole(case)
    if loaded is None:
        return None
    names = entry_names(loaded.module)
    if name or needs_one or not names:
        names = [entry_name(loaded.module, name, case.name)]
    return [Program(case, loaded.module, each, loaded.blobs) for each in names]


def entry_names(module: Module) -> list[str]:
    """The public functions, without the asynchronous twins that the compiler adds."""
    names = (symbol_name(op) or "" for op in _public_functions(module))
    return [name for name in names if not name.endswith("$async")]


def entry_name(module: Module, name: str | None, file: str) -> str:
    """The function to run: the named one or the only one. Raises if there is no such function."""
    names, choices = [symbol_name(op) for op in _public_functions(module)], entry_names(module)
    symbol = name and name.removeprefix("@")
    if symbol in names:
        return symbol or ""
    if symbol is None and len(choices) == 1:
        return choices[0]
    if not choices:
        raise TriageError(
            f"{file} has no public function to run", "give the whole program, not one dispatch"
        )
    problem = f"no public function {symbol}" if symbol else f"{len(choices)} public functions"
    raise TriageError(f"{file} has {problem}", f"give --function one of: {', '.join(choices[:20])}")


def _public_functions(module: Module) -> list[Op]:
    return [
        op
        for op in functions(module)
        if op.get("sym_visibility") in (None, '"public"')
        and all(outer.name == "builtin.module" for outer in list(op.ancestors())[1:])
    ]

"""A copy of a module while edits are applied to it."""

from functools import cached_property

from triage.ir.model import Module, Op
from triage.ir.structure import symbol_name, symbols_used


class Draft:
    def __init__(self, module: Module) -> None:
        self.module = module

    @cached_property
    def used_symbols(self) -> set[str]:
        """An export naming its own function is no use."""
        users = (op for op in self.module.walk() if not op.name.endswith(".export"))
        return {name for op in users for name in symbols_used(op)}

    def is_called(self, function: Op) -> bool:
        """Whether something in the file depends on the function's signature."""
        return any(symbol_name(op) in self.used_symbols for op in function.ancestors())

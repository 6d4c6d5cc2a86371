"""A copy of a module while edits are applied to it."""

from functools import cached_property

from triage.dialects import ties_of
from triage.ir.model import Module, Op
from triage.ir.shape_ties import Ties
from triage.ir.structure import symbol_name, symbols_used


class Draft:
    """The module that a batch of edits changes, and what the edits need to know about it."""

    def __init__(self, module: Module) -> None:
        self.module = module

    @cached_property
    def used_symbols(self) -> set[str]:
        """The symbols that some op refers to. An export of a function does not count as a use."""
        users = (op for op in self.module.walk() if not op.name.endswith(".export"))
        return {name for op in users for name in symbols_used(op)}

    def is_called(self, function: Op) -> bool:
        """Whether something in the file depends on the function's signature."""
        return any(symbol_name(op) in self.used_symbols for op in function.ancestors())

    def ties(self, function: Op) -> Ties:
        """Return the constraints on the function's shapes, as it is now."""
        return ties_of(function, self.is_called(function))

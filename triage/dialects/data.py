"""Tells the numbers in a program that are the user's data from those that are the program.

A short constant that an op may take for a setting can as well be a bias. It counts as a setting
only if its numbers look like one too. Otherwise a compile decides whether they are needed.
"""

from triage.dialects.dialect import Role
from triage.dialects.roles import KnownSettings, makes_setting, role
from triage.ir.literals import LONGEST_SHAPE, Literal, find_literals
from triage.ir.model import Module
from triage.ir.text_edits import values_in
from triage.ir.types import shaped

# An axis or a pad is no larger than this. A size that is larger shows in some type too.
_LARGEST_PAD = 256
_TO_THE_END = 2**31 - 1  # or more, as a slice's bound


def data_in(module: Module, text: str) -> list[Literal]:
    """The literals in `text`, which is `module` printed, that are no shapes, axes or the like."""
    candidates = [each for each in find_literals(text) if len(each.distinct) > 1]
    if not candidates:
        return []
    settings: set[str] = set()
    constants: set[str] = set()
    searched: KnownSettings = {}
    for op in module.walk():
        if role(op) in (Role.CONSTANT, Role.SOURCE):
            known = settings if makes_setting(op, searched) else constants
            for _, value in op.entries():
                known |= {each.text for each in find_literals(value)}
                known.add(value.removeprefix("dense_resource<").partition("> :")[0])

    shapes = filter(None, map(shaped, {value.type for value in values_in(module.root)}))
    sizes = {size for shape in shapes for size in shape.sizes if size}

    def is_data(literal: Literal) -> bool:
        key = literal.resource or literal.text
        # A load's sizes are attributes of a source too, and can be spelled as a constant is.
        is_constant = literal.is_constant and (key in constants or key in settings)
        is_constant = is_constant or bool(literal.resource)
        if (key in settings or not is_constant) and _looks_like_setting(literal, sizes):
            return False
        if is_constant:
            is_short = len(literal.elements) <= LONGEST_SHAPE and literal.element != "index"
            return literal.may_be_data or (is_short and not literal.is_plain)
        return literal.may_be_data_in_mlir

    return list(filter(is_data, candidates))


def _looks_like_setting(literal: Literal, sizes: set[int]) -> bool:
    if literal.is_float:
        return literal.looks_like_scales
    if literal.is_narrow or len(literal.elements) > LONGEST_SHAPE:
        return False
    return all(
        isinstance(n, int) and (abs(n) in sizes or not _LARGEST_PAD < abs(n) < _TO_THE_END)
        for n in literal.distinct
    )

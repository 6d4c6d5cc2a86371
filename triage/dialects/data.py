"""Tells the numbers in a program that are the user's data from those that are the program.

A short constant that an op may take for a setting can as well be a bias. It counts as a setting
only if its numbers look like one too. Otherwise a compile decides whether they are needed.
"""

from triage.dialects.dialect import Role
from triage.dialects.roles import KnownSettings, makes_setting, role
from triage.ir.literals import MAX_SETTING_ELEMENTS, Literal, find_literals
from triage.ir.model import Module
from triage.ir.text_edits import values_in
from triage.ir.types import shaped

# An axis number or a pad is taken to be no larger than this. A larger number counts as a setting
# only if it is also a size in some type.
_LARGEST_PAD = 256
# Front ends write this number, or a larger one, for a slice that runs to the end of its axis.
_SLICE_TO_THE_END = 2**31 - 1


def data_in(module: Module, text: str) -> list[Literal]:
    """Return the literals in `text` that are data, and not shapes, axes or other settings.

    `text` is `module` as printed.
    """
    candidates = [each for each in find_literals(text) if len(each.distinct) > 1]
    if not candidates:
        return []
    settings, constants = _settings_and_other_constants(module)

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
            is_short = len(literal.elements) <= MAX_SETTING_ELEMENTS and literal.element != "index"
            return literal.may_be_data or (is_short and not literal.has_only_stand_ins)
        return literal.may_be_data_in_mlir

    return list(filter(is_data, candidates))


def _settings_and_other_constants(module: Module) -> tuple[set[str], set[str]]:
    """Return the literals' texts and resource names of the module's constants, in two sets."""
    settings: set[str] = set()
    others: set[str] = set()
    known: KnownSettings = {}
    for op in module.walk():
        if role(op) in (Role.CONSTANT, Role.SOURCE):
            keys = settings if makes_setting(op, known) else others
            for _, value in op.entries():
                keys.update(each.text for each in find_literals(value))
                keys.add(value.removeprefix("dense_resource<").partition("> :")[0])
    return settings, others


def _looks_like_setting(literal: Literal, sizes: set[int]) -> bool:
    """Whether the numbers could be scales, axes, pads, slice bounds or some of these `sizes`."""
    if literal.is_float:
        return literal.looks_like_scales
    if literal.is_narrow or len(literal.elements) > MAX_SETTING_ELEMENTS:
        return False
    return all(
        isinstance(n, int) and (abs(n) in sizes or not _LARGEST_PAD < abs(n) < _SLICE_TO_THE_END)
        for n in literal.distinct
    )

"""Tells the numbers in a program that are the user's data from those that are the program.

A short constant that an op may take for a setting can as well be a bias. It counts as a setting
only if its numbers look like one too. Otherwise a compile decides whether they are needed.
"""

from triage.dialects.dialect import Role
from triage.dialects.roles import is_setting, role
from triage.ir.literals import LONGEST_SHAPE, Literal, find_literals
from triage.ir.model import Module

# An image's scales, or its region of interest, are no more than this, and have a 1 among them.
_MOST_SCALES = 8
# Sizes are 64 bits wide in most dialects, and the biases of quantized layers are 32.
_LARGEST_SIZE, _LARGEST_NARROW_SIZE = 1 << 20, 256
_TO_THE_END = 2**31 - 1  # or more, as a slice's bound


def data_in(module: Module, text: str) -> list[Literal]:
    """The literals in `text`, which is `module` printed, that are no shapes, axes or the like."""
    candidates = [each for each in find_literals(text) if len(each.distinct) > 1]
    if not candidates:
        return []
    settings: set[str] = set()
    constants: set[str] = set()
    for op in module.walk():
        if role(op) in (Role.CONSTANT, Role.SOURCE):
            known = settings if any(map(is_setting, op.results)) else constants
            for _, value in op.entries():
                known |= {each.text for each in find_literals(value)}
                known.add(value.removeprefix("dense_resource<").partition("> :")[0])

    def is_data(literal: Literal) -> bool:
        key = literal.resource or literal.text
        is_constant = key in constants or key in settings or bool(literal.resource)
        if (key in settings or not is_constant) and _looks_like_setting(literal):
            return False
        if is_constant:
            is_short = len(literal.elements) <= LONGEST_SHAPE and literal.element != "index"
            return literal.may_be_data or (is_short and not literal.is_plain)
        # Integers with no type are a shuffle's mask, or tile sizes.
        return literal.may_be_data and bool(literal.element or literal.is_float or literal.is_hex)

    return list(filter(is_data, candidates))


def _looks_like_setting(literal: Literal) -> bool:
    if literal.is_float:
        return len(literal.elements) <= _MOST_SCALES and literal.holds(1)
    largest = _LARGEST_SIZE if literal.element.endswith("64") else _LARGEST_NARROW_SIZE
    return len(literal.elements) <= LONGEST_SHAPE and all(
        isinstance(n, int) and not largest < abs(n) < _TO_THE_END for n in literal.distinct
    )

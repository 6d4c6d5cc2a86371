"""Replaces one element type with another throughout a function.

Unusual types become `f32` or `i32` where the failure allows. If the failure needs the unusual type,
the `f32` or `i32` values take that type instead. Either way the conversions between the two go.
"""

import functools
import re
from collections.abc import Callable, Iterator

from triage.dialects import KnownSettings, Role, is_divisor, is_retypable, makes_setting, role
from triage.dialects.linalg import is_configured
from triage.ir.model import Inapplicable, Module, Op
from triage.ir.structure import functions
from triage.ir.syntax import replace_outside_strings
from triage.ir.text_edits import values_in
from triage.ir.types import element_type, is_float
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_CONVERSION = re.compile(r"arith\.(ext|trunc)\w+|stablehlo\.convert")
# Elements that are given as bytes, which fit only their own type.
_RAW_BYTES = re.compile(r'"0x|dense_resource')
# Bit patterns, and numbers of three or more digits, which a narrower type might not hold.
_LARGE_NUMBER = re.compile(r"0x|(?<![\d.])\d{3}")
# Numbers with an exponent below -2, which a narrower type might round to zero.
_TINY_NUMBER = re.compile(r"[eE]-(?!0?[0-2]\b)")


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for function in functions(module):
        elements = sorted({element_type(value.type) for value in values_in(function)})
        floats = [each for each in elements if is_float(each)]
        integers = [each for each in elements if re.fullmatch(r"i(8|16|32|64)", each)]
        for usual, present in (("f32", floats), ("i32", integers)):
            for other in present:
                if other == usual:
                    continue
                if not context.depends_on_size:  # a wider type could exceed a limit by itself
                    yield edit(_retype, function, other, usual)
                if usual in present and other != "f64":
                    yield edit(_retype, function, usual, other)


def _retype(draft: Draft, function: Op, old: str, new: str) -> None:
    if draft.is_called(function) or any(map(is_configured, function.walk())):
        raise Inapplicable
    # The type as a word of its own, or after the sizes of a shape, as in `4x?xf16`.
    word = rf"(?:(?<=[\d?]x)|(?<!\w)){old}\b"

    @functools.cache
    def retyped(text: str) -> str:
        return replace_outside_strings(word, lambda _: new, text)

    touched = [
        op
        for op in function.walk()
        if any(retyped(value.type) != value.type for value in [*op.operands, *op.results])
    ]
    known: KnownSettings = {}
    if any(makes_setting(op, known) for op in touched):
        raise Inapplicable
    if not all(_stays_valid(op, retyped, _bits(new) < _bits(old)) for op in touched):
        raise Inapplicable
    for value in values_in(function):
        value.type = retyped(value.type)
    for op in touched:
        if role(op) is Role.CONSTANT:  # other ops' attributes have types of their own
            for name, text in list(op.entries()):
                op.set(name, retyped(text))
        elif _CONVERSION.fullmatch(op.name) and op.operands[0].type == op.results[0].type:
            op.results[0].replace_uses(op.operands[0])


def _stays_valid(op: Op, retyped: Callable[[str], str], narrows: bool) -> bool:
    """Whether `op` still verifies, and still makes sense, with its types `retyped`."""
    if not is_retypable(op):
        return False
    if role(op) is Role.CONSTANT:
        texts = [text.rpartition(" : ")[0] for _, text in op.entries()]
        if narrows and any(map(is_divisor, op.results)) and any(map(_TINY_NUMBER.search, texts)):
            return False
        return not any(
            _RAW_BYTES.search(text) or (narrows and _LARGE_NUMBER.search(text)) for text in texts
        )
    if op.name.startswith("arith.") and _CONVERSION.fullmatch(op.name):
        source, result = retyped(op.operands[0].type), retyped(op.results[0].type)
        narrow, wide = (source, result) if ".ext" in op.name else (result, source)
        return source == result or _bits(narrow) < _bits(wide)
    return True


def _bits(type: str) -> int:
    width = re.search(r"\d+", element_type(type))
    return int(width[0]) if width else 0


REDUCER = Reducer("element-types", _propose, Batch.ALTERNATIVES)

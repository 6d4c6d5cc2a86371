"""Uses one element type for two, so that the conversions between them go."""

import functools
import re
from collections.abc import Callable, Iterator

from triage.dialects import KnownSettings, Role, is_divisor, is_retypable, makes_setting, role
from triage.dialects.iree import is_configured
from triage.ir.model import Inapplicable, Module, Op
from triage.ir.structure import functions
from triage.ir.syntax import replace_outside_strings
from triage.ir.text_edits import values_in
from triage.ir.types import is_float, shaped
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_CONVERSION = re.compile(r"arith\.(ext|trunc)\w+|stablehlo\.convert")
# Elements that are given as bytes, and numbers that a narrower type might not hold.
_RAW = re.compile(r'"0x|dense_resource')
_WIDE = re.compile(r"0x|(?<![\d.])\d{3}")
# Numbers that a narrower type might round to zero.
_TINY = re.compile(r"[eE]-(?!0?[0-2]\b)")


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for function in functions(module):
        types = (value.type for value in values_in(function))
        elements = {shape.element if (shape := shaped(type)) else type for type in types}
        for plain, alike in (
            ("f32", sorted(filter(is_float, elements))),
            ("i32", sorted(e for e in elements if re.fullmatch(r"i(8|16|32|64)", e))),
        ):
            for other in alike:
                # A wider type could manufacture an exceeded limit.
                if other != plain and not context.depends_on_size:
                    yield edit(_retype, function, other, plain)
                if other != plain and plain in alike and other != "f64":
                    yield edit(_retype, function, plain, other)


def _retype(draft: Draft, function: Op, old: str, new: str) -> None:
    if draft.is_called(function) or any(map(is_configured, function.walk())):
        raise Inapplicable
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
    if not is_retypable(op):
        return False
    if role(op) is Role.CONSTANT:
        texts = [text.rpartition(" : ")[0] for _, text in op.entries()]
        if narrows and any(map(is_divisor, op.results)) and any(map(_TINY.search, texts)):
            return False
        return not any(_RAW.search(text) or (narrows and _WIDE.search(text)) for text in texts)
    if op.name.startswith("arith.") and _CONVERSION.fullmatch(op.name):
        source, result = retyped(op.operands[0].type), retyped(op.results[0].type)
        narrow, wide = (source, result) if ".ext" in op.name else (result, source)
        return source == result or _bits(narrow) < _bits(wide)
    return True


def _bits(type: str) -> int:
    width = re.search(r"\d+", shape.element if (shape := shaped(type)) else type)
    return int(width[0]) if width else 0


REDUCER = Reducer("element-types", _propose, Batch.ALTERNATIVES)

"""Uses one element type for two, so that the conversions between them go."""

import re
from collections.abc import Iterator

from triage.dialects.iree import is_configured
from triage.ir.model import Inapplicable, Module, Op
from triage.ir.structure import functions
from triage.ir.syntax import replace_outside_strings
from triage.ir.text_edits import rewrite_text, values_in
from triage.ir.types import is_float, shaped
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_CONVERSION = re.compile(r"arith\.(ext|trunc)\w+|stablehlo\.convert")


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
    # Not in `array<i64: …>` or `1 : i64`, which are the ops' own bookkeeping.
    bookkeeping = "(?<!array<)(?<!: )" if old.startswith("i") else ""
    word = rf"(?:(?<=[\d?]x)|(?<!\w)){bookkeeping}{old}\b"
    fixed = [op for op in function.walk() if op.name.startswith("hal.") and op.results]
    if any(op.results[0].type == old for op in fixed):
        raise Inapplicable
    rewrite_text(function, lambda text: replace_outside_strings(word, lambda _: new, text))
    for op in list(function.walk()):
        if op.name == "arith.constant" and op.results[0].type == new:
            op.set("value", (op.get("value") or "").replace(f": {old}", f": {new}"))
        elif _CONVERSION.fullmatch(op.name) and op.operands[0].type == op.results[0].type:
            op.results[0].replace_uses(op.operands[0])


REDUCER = Reducer("element-types", _propose, Batch.ALTERNATIVES)

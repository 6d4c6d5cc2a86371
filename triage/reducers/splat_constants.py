"""Replaces dense constants and resources with splats."""

import re
from collections.abc import Iterator

from triage.dialects import KnownSettings, Role, is_divisor, makes_setting, role
from triage.dialects.roles import LONGEST_SETTING, WEIGHT_ELEMENTS
from triage.ir.constants import literal
from triage.ir.model import Module, Op
from triage.ir.types import Shaped, is_float, shaped
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_DENSE = re.compile(r'dense(?:_resource<|<[\["]).*?> : (tensor<.*|vector<.*)', re.DOTALL)


def dense_constants(module: Module) -> Iterator[tuple[Op, str]]:
    """Those that hold data. On other ops, a dense attribute is a stride, a padding or the like."""
    known: KnownSettings = {}
    for op in module.walk():
        if role(op) in (Role.CONSTANT, Role.SOURCE) and not makes_setting(op, known):
            yield from ((op, name) for name, text in op.entries() if _DENSE.fullmatch(text))


def make_splat(draft: Draft, op: Op, name: str, number: int = 1) -> None:
    shape = _shape(op, name)
    if shape and (text := literal(shape.element, number)):
        op.set(name, f"dense<{text}> : {shape}")


def _holds_data(op: Op, name: str, may_rewrite: bool) -> bool:
    """A few numbers may be positions, scales or divisors, whichever op takes them."""
    shape = _shape(op, name)
    if shape is None:
        return False
    most = LONGEST_SETTING if is_float(shape.element) else WEIGHT_ELEMENTS
    return shape.elements > most or (may_rewrite and not any(map(is_divisor, op.results)))


def _shape(op: Op, name: str) -> Shaped | None:
    dense = _DENSE.fullmatch(op.get(name) or "")
    return shaped(dense[1]) if dense else None


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for op, name in dense_constants(module):
        if _holds_data(op, name, context.may_rewrite):
            yield edit(make_splat, op, name)


REDUCER = Reducer("splat-constants", _propose, Batch.ALL)

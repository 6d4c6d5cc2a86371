"""Replaces dense constants and resources with splats."""

import re
from collections.abc import Iterator

from triage.dialects import KnownSettings, Role, is_divisor, makes_setting, role
from triage.dialects.roles import WEIGHT_ELEMENTS
from triage.ir.constants import literal
from triage.ir.literals import MAX_SETTING_ELEMENTS
from triage.ir.model import Module, Op
from triage.ir.types import Shaped, is_float, shaped
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_DENSE = re.compile(r'dense(?:_resource<|<[\["]).*?> : (tensor<.*|vector<.*)', re.DOTALL)


def _dense_constants(module: Module) -> Iterator[tuple[Op, str]]:
    """Yield each constant or global that is no splat, with its attribute's name.

    Other ops are left out, because a dense attribute there is a stride, a padding or the like.
    """
    known: KnownSettings = {}
    for op in module.walk():
        if role(op) in (Role.CONSTANT, Role.SOURCE) and not makes_setting(op, known):
            yield from ((op, name) for name, text in op.entries() if _DENSE.fullmatch(text))


def make_splat(draft: Draft, op: Op, name: str, number: int = 1) -> None:
    """Set every element of the dense attribute `name` to `number`."""
    shape = _shape(op, name)
    if shape and (text := literal(shape.element, number)):
        op.set(name, f"dense<{text}> : {shape}")


def _may_become_splat(op: Op, name: str, may_rewrite: bool) -> bool:
    """Whether the constant is so long that it must be data, or may be rewritten.

    A few numbers may be positions, scales or divisors, whichever op takes them. Integers get the
    higher limit, because they may be a table of indices.
    """
    shape = _shape(op, name)
    if shape is None:
        return False
    most = MAX_SETTING_ELEMENTS if is_float(shape.element) else WEIGHT_ELEMENTS
    return shape.elements > most or (may_rewrite and not any(map(is_divisor, op.results)))


def _shape(op: Op, name: str) -> Shaped | None:
    dense = _DENSE.fullmatch(op.get(name) or "")
    return shaped(dense[1]) if dense else None


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for op, name in _dense_constants(module):
        if _may_become_splat(op, name, context.may_rewrite):
            yield edit(make_splat, op, name)


REDUCER = Reducer("splat-constants", _propose, Batch.ALL)

"""Replaces dense constants and resources with splats."""

import re
from collections.abc import Iterator

from triage.dialects import Role, is_setting, role
from triage.ir.constants import literal
from triage.ir.model import Module, Op
from triage.ir.types import shaped
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_DENSE = re.compile(r'dense(?:_resource<|<[\["]).*?> : (tensor<.*|vector<.*)', re.DOTALL)


def dense_constants(module: Module) -> Iterator[tuple[Op, str]]:
    """Those that hold data. On other ops, a dense attribute is a stride, a padding or the like."""
    for op in module.walk():
        if role(op) in (Role.CONSTANT, Role.SOURCE) and not any(map(is_setting, op.results)):
            yield from ((op, name) for name, text in op.entries() if _DENSE.fullmatch(text))


def make_splat(draft: Draft, op: Op, name: str, number: int = 1) -> None:
    dense = _DENSE.fullmatch(op.get(name) or "")
    shape = shaped(dense[1]) if dense else None
    if shape and (text := literal(shape.element, number)):
        op.set(name, f"dense<{text}> : {shape}")


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    yield from (edit(make_splat, op, name) for op, name in dense_constants(module))


REDUCER = Reducer("splat-constants", _propose, Batch.ALL)

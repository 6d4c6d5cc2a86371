"""Replaces a computed value with an argument or a binding load, or else with a constant."""

from collections.abc import Iterator

from triage.dialects import editable_ops, is_constant
from triage.dialects.iree import SUBSPAN
from triage.ir.constants import constant_before
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.structure import function_of
from triage.ir.types import is_tensor
from triage.reducers.bindings import merge_binding
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.boundary import new_input
from triage.reducers.rewrites.dispatch_io import is_dispatch, load_before, ops_named
from triage.reducers.rewrites.draft import Draft


def _used_results(module: Module) -> Iterator[tuple[Op, Value]]:
    for op in reversed(editable_ops(module.root)):
        yield from ((op, result) for result in op.results if result.users)


def _propose_inputs(module: Module, context: Context) -> Iterator[Edit]:
    for op, result in _used_results(module):
        in_loop_body = op.parent is not None and "linalg" in op.parent.name
        is_returned = all(user.name.endswith(".return") for user in result.users)
        if not op.name.endswith("dispatch.tensor.load") and not in_loop_body and not is_returned:
            yield edit(_use_input, op, result)
            if op.name in ("tensor.empty", "linalg.fill"):
                yield edit(_update_in_place, op, result)


def _use_input(draft: Draft, op: Op, result: Value) -> None:
    if result.users:
        result.replace_uses(new_input(draft, op, result))


def _update_in_place(draft: Draft, op: Op, result: Value) -> None:
    """Replace an empty or filled destination with a load of the output binding.

    The load first gets a new binding, which is then merged with the others of its type.
    """
    function = function_of(op)
    if function is None or not is_dispatch(function) or not result.users:
        raise Inapplicable
    result.replace_uses(load_before(op, function, result))
    for subspan in ops_named(function, SUBSPAN):
        if subspan.results[0].type.endswith(f":{result.type}>"):
            merge_binding(draft, function, subspan)


def _propose_constants(module: Module, context: Context) -> Iterator[Edit]:
    for op, result in _used_results(module):
        if not is_constant(result) and not is_tensor(result.type):
            yield edit(_use_constant, op, result)


def _use_constant(draft: Draft, op: Op, result: Value) -> None:
    # Index 0 is always in bounds. Elsewhere 1 folds away less, and is safe to divide by.
    is_position = result.type == "index" and not any(
        user.name.startswith(("arith.", "scf.")) for user in result.users
    )
    result.replace_uses(constant_before(op, result.type, 0 if is_position else 1))


WITH_INPUTS = Reducer("replace-with-inputs", _propose_inputs, Batch.ONE, removes=True)
WITH_CONSTANTS = Reducer("replace-with-constants", _propose_constants, Batch.ONE, removes=True)

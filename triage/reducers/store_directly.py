"""In a kernel, replaces a store and its address arithmetic with a store of an earlier value."""

from collections.abc import Iterator

from triage.dialects import editable_ops, is_constant
from triage.ir.model import Module, Op, Value
from triage.ir.structure import functions
from triage.ir.types import is_float
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.cutting import UNLIMITED, neighbourhood
from triage.reducers.rewrites.dispatch_io import is_dispatch, store_before
from triage.reducers.rewrites.draft import Draft

_STORES = ("memref.store", "vector.store", "vector.transfer_write", "vector.maskedstore")


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    if not context.may_rewire:  # a diagnostic could as well be about the new store
        return
    for function in filter(is_dispatch, functions(module)):
        ops = editable_ops(function)
        for store in ops:
            if store.name in _STORES and not store.results:
                for value in _data_feeding(store, ops):
                    yield edit(_store_instead, function, store, value)


def _data_feeding(store: Op, ops: list[Op]) -> Iterator[Value]:
    """Yield the vectors and floats that are computed in the store's block and flow into it."""
    feeding = neighbourhood([store], back=UNLIMITED)
    for op in ops:
        if op not in feeding or op.block is not store.block or op.name.endswith("load"):
            continue
        for value in op.results:
            is_data = value.type.startswith("vector<") or is_float(value.type)
            if is_data and not is_constant(value):
                yield value


def _store_instead(draft: Draft, function: Op, store: Op, value: Value) -> None:
    store_before(store, function, value)
    store.erase()


REDUCER = Reducer("store-directly", _propose, Batch.ALTERNATIVES)

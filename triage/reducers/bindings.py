"""Simplifies a function's interface: its arguments, or a dispatch's bindings and layout.

`TIDY` drops what is unused, and the offsets and flags of bindings. `MERGE` makes loads and stores
share bindings.
"""

from collections.abc import Iterator

from triage.dialects.iree import BINDING_TYPE, SUBSPAN
from triage.ir.model import Module, Op, Value
from triage.ir.structure import functions, remove_operands, segments, visible_at
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.boundary import drop_arguments
from triage.reducers.rewrites.dispatch_io import (
    PLAIN_BINDING,
    Layout,
    drop_spare_entries,
    has_spare_entries,
    layout_of,
    ops_named,
    set_layout,
)
from triage.reducers.rewrites.draft import Draft


def _propose_tidying(module: Module, context: Context) -> Iterator[Edit]:
    for function in functions(module):
        for argument in function.body.arguments:
            if not argument.users:
                yield edit(_drop_argument, function, argument)
        if has_spare_entries(function):
            yield edit(_drop_spare_entries, function)
        if layout_of(function):
            yield edit(_drop_flags, function)
        for subspan in ops_named(function, SUBSPAN):
            groups = segments(subspan)  # the byte offset, then the dynamic sizes
            if len(groups) == 2 and groups[0]:
                yield edit(_drop_offset, subspan)


def _drop_argument(draft: Draft, function: Op, argument: Value) -> None:
    if not draft.is_called(function):
        drop_arguments(function, {argument})


def _drop_spare_entries(draft: Draft, function: Op) -> None:
    drop_spare_entries(function)


def _drop_flags(draft: Draft, function: Op) -> None:
    """Make every binding a plain storage buffer, without flags such as `ReadOnly`."""
    if layout := layout_of(function):
        set_layout(function, Layout(layout.constants, (PLAIN_BINDING,) * len(layout.bindings)))
        for subspan in ops_named(function, SUBSPAN):
            subspan.unset("descriptor_flags")


def _drop_offset(draft: Draft, subspan: Op) -> None:
    if "offset" not in subspan.results[0].type:  # a memref's layout would still promise one
        remove_operands(subspan, {0})


def _propose_merges(module: Module, context: Context) -> Iterator[Edit]:
    if not context.may_rewire:
        return
    for function in functions(module):
        subspans = ops_named(function, SUBSPAN)
        for subspan in reversed(subspans[1:]):
            yield edit(merge_binding, function, subspan, context.may_rewrite)
        if context.may_rewrite and len({op.get("binding") for op in subspans}) > 1:
            yield edit(_share_one_buffer, function)


def merge_binding(draft: Draft, function: Op, subspan: Op, with_outputs: bool = True) -> None:
    """Give the users of `subspan` an earlier binding of the same tensor type, if there is one.

    Without `with_outputs`, only read-only bindings are merged. With it, the earlier binding becomes
    `readwrite` if the two differ in their access.
    """
    value = subspan.results[0]
    binding = BINDING_TYPE.fullmatch(value.type)
    if not binding:
        return
    for other in visible_at(subspan):
        earlier = BINDING_TYPE.fullmatch(other.type)
        if not earlier or earlier["tensor"] != binding["tensor"]:
            continue
        accesses = {binding["access"], earlier["access"]}
        if not with_outputs and accesses != {"readonly"}:
            continue
        if len(accesses) > 1:
            other.type = f"!{binding['dialect']}.dispatch.tensor<readwrite:{binding['tensor']}>"
            _drop_flags(draft, function)
        value.replace_uses(other)
        return


def _share_one_buffer(draft: Draft, function: Op) -> None:
    """Make every subspan a view of binding 0, so that the layout needs only one."""
    _drop_flags(draft, function)
    for subspan in ops_named(function, SUBSPAN):
        subspan.set("binding", "0 : index")


TIDY = Reducer("tidy-interface", _propose_tidying, Batch.ALL)
MERGE = Reducer("merge-bindings", _propose_merges, Batch.ALL)

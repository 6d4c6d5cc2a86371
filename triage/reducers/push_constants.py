"""Collapses the arithmetic that turns push constants into sizes and offsets.

A dispatch with dynamic shapes receives each size as 32-bit push constants, and rebuilds it with a
chain of casts, shifts and ors, often followed by `util.assume.int` and a workload ordinal. These
chains can be most of a dispatch's ops. An edit here replaces each chain with one load of type
`index`. The boldest edit is proposed first, and the most careful one last.
"""

from collections.abc import Iterator
from dataclasses import replace

from triage.dialects import is_constant
from triage.dialects.iree import ORDINAL, PUSH_CONSTANT
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.structure import functions, match_property_style
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.dispatch_io import layout_of, set_layout
from triage.reducers.rewrites.draft import Draft

_ARITHMETIC = ("arith.",)
_WITH_ASSUMPTIONS = (*_ARITHMETIC, "util.assume.int")


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for function in functions(module):
        if not layout_of(function):
            continue
        if context.may_rewire:
            for keep_ordinals in (False, True):
                for merged in (True, False):
                    yield edit(_load_directly, function, _WITH_ASSUMPTIONS, merged, keep_ordinals)
        # Code generation depends on which sizes are equal, and on their ranges and divisors, so
        # this edit keeps the sizes apart, and keeps the assumptions and the ordinals.
        yield edit(_load_directly, function, _ARITHMETIC, False, True)


def _load_directly(
    draft: Draft, function: Op, links: tuple[str, ...], merged: bool, keep_ordinals: bool
) -> None:
    """Replace the end of each chain with a load of a new push constant.

    `links` are the prefixes of the op names that a chain may consist of. With `merged`, all chains
    share one load, so all the sizes become equal.
    """
    layout, ends = layout_of(function), _chain_ends(function, links, keep_ordinals)
    if layout is None or not ends:
        raise Inapplicable
    loads = [
        Op(PUSH_CONSTANT, (), ["index"], {"layout": str(layout), "ordinal": f"{number} : index"})
        for number in range(layout.constants, layout.constants + (1 if merged else len(ends)))
    ]
    for load in loads:
        match_property_style(load, function)
    function.body.insert(0, *loads)
    set_layout(function, replace(layout, constants=layout.constants + len(loads)))
    for number, end in enumerate(ends):
        end.replace_uses(loads[0 if merged else number].results[0])
    if merged:
        ordinals = [op for op in function.body.ops if op.name.endswith(ORDINAL)]
        for other in ordinals[1:]:
            other.results[0].replace_uses(ordinals[0].results[0])


def _chain_ends(function: Op, links: tuple[str, ...], keep_ordinals: bool) -> list[Value]:
    """Return the indices that are computed from push constants alone and used elsewhere."""
    chain: dict[Op, None] = {}
    for op in function.body.ops:
        is_link = op.name.startswith(links) or (op.name.endswith(ORDINAL) and not keep_ordinals)
        inputs = [value.producer for value in op.operands if not is_constant(value)]
        if op.name == PUSH_CONSTANT or (is_link and inputs and all(i in chain for i in inputs)):
            chain[op] = None
    return [
        result
        for op in chain
        for result in op.results
        if result.type == "index" and any(user not in chain for user in result.users)
    ]


REDUCER = Reducer("push-constants", _propose, Batch.ALTERNATIVES)

"""Reducers propose edits that make a module smaller. This file lists them in the order of use.

A reducer never runs the compiler and never decides what is kept. The search in
`commands/reduce/search` applies each edit to a copy of the module, and keeps the result if it still
shows the failure. `edit.py` explains how to write a reducer.

The search always takes the first reducer of a list that has an untried edit, and starts again from
the top after progress. Compiles are the whole cost of a reduction, so the lists follow two rules:

- Reducers that remove much for one compile come first. Every later compile is then faster, and the
  later reducers have fewer ops to propose edits for.
- Reducers whose edits take choices away from others come last. For example, a `linalg.generic` can
  lose a loop or an operand, but once it has become a named op its rank and body are fixed.
"""

from dataclasses import replace

from triage.errors import TriageError
from triage.reducers import (
    attributes,
    bindings,
    compiler_passes,
    control_flow,
    cut_ops,
    delete_ops,
    drop_symbols,
    element_types,
    forward_operands,
    linalg_ops,
    merge_values,
    names,
    push_constants,
    recorded_data,
    replace_values,
    shapes,
    simpler_ops,
    slice_back,
    splat_constants,
    store_directly,
    target,
)

# These remove whole symbols, ops and weights.
CUTTING_REDUCERS = (
    drop_symbols.REDUCER,
    splat_constants.REDUCER,
    slice_back.REDUCER,
    push_constants.REDUCER,
    delete_ops.REDUCER,
    cut_ops.REDUCER,
)
# These also remove control flow and attributes, but change no shape or element type.
STRUCTURAL_REDUCERS = (
    *CUTTING_REDUCERS,
    control_flow.REDUCER,
    bindings.TIDY,
    attributes.REDUCER,
    store_directly.REDUCER,
)
# For `repro.mlir`, which must keep the user's own bug. One message can have many causes, so each
# rewrite of an op risks a switch to another bug. That risk is taken only where it saves ops.
FAITHFUL_REDUCERS = (
    *STRUCTURAL_REDUCERS,
    replace(shapes.MAKE_STATIC, must_save_ops=True),
    replace(linalg_ops.BODIES, must_save_ops=True),
    replace(linalg_ops.OPERANDS, must_save_ops=True),
    replace(forward_operands.REDUCER, must_save_ops=True),
    replace(bindings.MERGE, must_save_ops=True),
    compiler_passes.REDUCER,
    replace(merge_values.REDUCER, must_save_ops=True),
    names.REDUCER,
)
# For a search that may rewrite freely, such as the one for `smallest.mlir`.
REDUCERS = (
    *STRUCTURAL_REDUCERS,
    linalg_ops.BODIES,
    linalg_ops.OPERANDS,
    forward_operands.REDUCER,
    shapes.DROP_AXES,
    shapes.MAKE_STATIC,
    replace_values.WITH_INPUTS,
    element_types.REDUCER,
    shapes.MAKE_SQUARE,
    bindings.MERGE,
    merge_values.REDUCER,
    replace_values.WITH_CONSTANTS,
    compiler_passes.REDUCER,
    simpler_ops.REDUCER,
    names.REDUCER,
    target.OPTIONS,
    target.LISTS,
    shapes.SHRINK,
    compiler_passes.NAMED_OPS,
)
# For a program that is run. A wrong result says little about its cause, so these remove ops and
# shrink sizes, but do not swap an op or an element type for a simpler one.
RUN_REDUCERS = (
    drop_symbols.REDUCER,
    slice_back.REDUCER,
    delete_ops.REDUCER,
    cut_ops.REDUCER,
    recorded_data.AS_INPUTS,
    splat_constants.REDUCER,
    control_flow.REDUCER,
    attributes.REDUCER,
    recorded_data.CAP_SIZES,
    replace(linalg_ops.BODIES, must_save_ops=True),
    replace(linalg_ops.OPERANDS, must_save_ops=True),
    replace(forward_operands.REDUCER, must_save_ops=True),
    compiler_passes.REDUCER,
    shapes.SHRINK,
    recorded_data.UNIT_AXES,
)


def named_reducers(listed: str) -> frozenset[str]:
    """Return the reducer names that a `--reducers` value selects.

    `a,b` selects those two, and `no-a` selects all but that one.
    """
    known = list(dict.fromkeys(reducer.name for reducer in (*REDUCERS, *RUN_REDUCERS)))
    words = listed.lower().replace(",", " ").split()
    for word in words or [listed]:
        if word.removeprefix("no-") not in known:
            raise TriageError(f"there is no reducer {word!r}", f"choose from {', '.join(known)}")
    selected = [word for word in words if word in known] or known
    return frozenset(name for name in selected if f"no-{name}" not in words)

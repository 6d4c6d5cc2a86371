"""Reducers propose edits on the IR model. They run nothing."""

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

# The search always takes the first that has something new to try. So those that remove much for
# one compile come first, and those that would tie the hands of others come last.
CUTTING_REDUCERS = (
    drop_symbols.REDUCER,
    splat_constants.REDUCER,
    slice_back.REDUCER,
    push_constants.REDUCER,
    delete_ops.REDUCER,
    cut_ops.REDUCER,
)
STRUCTURAL_REDUCERS = (
    *CUTTING_REDUCERS,
    control_flow.REDUCER,
    bindings.TIDY,
    attributes.REDUCER,
    store_directly.REDUCER,
)
# These leave each op that stays as the user wrote it, or else save ops: a rewrite that saves none
# is all risk.
FAITHFUL_REDUCERS = (
    *STRUCTURAL_REDUCERS,
    replace(shapes.MAKE_STATIC, must_save_ops=True),
    replace(linalg_ops.BODIES, must_save_ops=True),
    replace(linalg_ops.OPERANDS, must_save_ops=True),
    replace(forward_operands.REDUCER, must_save_ops=True),
    replace(bindings.MERGE, must_save_ops=True),
    replace(compiler_passes.REDUCER, must_save_ops=True),
    replace(merge_values.REDUCER, must_save_ops=True),
    names.REDUCER,
)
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
# A wrong result says little of its cause, so these leave each op that stays what it is.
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
    replace(compiler_passes.REDUCER, must_save_ops=True),
    shapes.SHRINK,
    recorded_data.UNIT_AXES,
)


def named_reducers(listed: str) -> frozenset[str]:
    """The names that `--reducers` leaves: `a,b` is those two, and `no-a` is all the others."""
    known = list(dict.fromkeys(reducer.name for reducer in (*REDUCERS, *RUN_REDUCERS)))
    words = listed.lower().replace(",", " ").split()
    for word in words or [listed]:
        if word.removeprefix("no-") not in known:
            raise TriageError(f"there is no reducer {word!r}", f"choose from {', '.join(known)}")
    wanted = [word for word in words if word in known] or known
    return frozenset(name for name in wanted if f"no-{name}" not in words)

"""Lets the compiler's own clean-up passes propose edits."""

from collections.abc import Iterator

from triage.ir.model import Module
from triage.reducers.edit import Batch, CompilerPass, Context, Reducer
from triage.reducers.rewrites.draft import Draft


def _propose(module: Module, context: Context) -> Iterator[CompilerPass]:
    if any(op.name.endswith(".call") for op in module.walk()):
        yield CompilerPass("--inline")
    if Draft(module).used_symbols:
        yield CompilerPass("--symbol-dce")
    yield CompilerPass("--canonicalize")
    yield CompilerPass("--cse")
    generics = sum(op.name == "linalg.generic" for op in module.walk())
    if generics > 1 and context.may_rewrite:
        yield CompilerPass("--linalg-fuse-elementwise-ops")


def _propose_named_ops(module: Module, context: Context) -> Iterator[CompilerPass]:
    """A named op such as `linalg.matmul` is easier to read than its generic form."""
    if any(op.name == "linalg.generic" for op in module.walk()):
        yield CompilerPass("--linalg-specialize-generic-ops")


REDUCER = Reducer("compiler-passes", _propose, Batch.ALTERNATIVES, must_save_ops=True)
NAMED_OPS = Reducer("named-ops", _propose_named_ops, Batch.ALTERNATIVES)

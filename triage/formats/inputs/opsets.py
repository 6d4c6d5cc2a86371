"""Finds out whether a model fails only because its opset is older than the compiler's lowerings."""

from collections.abc import Sequence

from triage.compiler.case import Case
from triage.compiler.front_end import OPSET, failing_alone, onnx_lowering, opset_of
from triage.ir.model import Module, Op
from triage.system.process import Limits

# IREE's guide to ONNX asks for this one at least.
USUAL_OPSET = 17
# No lowering asks for more.
NEWEST_OPSET = 23


def curing_opset(case: Case, module: Module, failing: Sequence[Op], limits: Limits) -> int | None:
    """The oldest usual opset in which as many of the `failing` ops as can be have a lowering.

    Only the number is changed, so this needs no model, and no converter.
    """

    def count_failing(opset: int) -> int:
        changes = {OPSET: f"{opset} : si64"}
        return len(failing_alone(onnx_lowering(case), module, failing, limits, changes))

    own = opset_of(module)
    if not failing or own is None or own >= NEWEST_OPSET:
        return None
    fewest = count_failing(NEWEST_OPSET)
    if fewest == len(failing):
        return None
    older = range(max(own + 1, USUAL_OPSET), NEWEST_OPSET)
    return next((opset for opset in older if count_failing(opset) <= fewest), NEWEST_OPSET)

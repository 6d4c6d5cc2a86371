"""Makes a case of an ONNX model, in the opset that gets it furthest."""

from collections import Counter

from triage.compiler.blame import SourceMap
from triage.compiler.case import OUTPUT_NAME, Case, Source, run_case
from triage.compiler.input_conversion import (
    FRONT_END,
    failing_alone,
    front_end_failure,
)
from triage.compiler.loading import load
from triage.compiler.onnx.importing import CannotRaise, Import, import_model
from triage.compiler.onnx.ops import onnx_lowering, onnx_ops
from triage.compiler.trial import run_trial
from triage.dialects import label
from triage.frontends.onnx.faults import (
    NEWEST_OPSET,
    USUAL_OPSET,
    curing_opset,
    invented_values,
)
from triage.ir.model import Module, Op
from triage.system.events import Status, emit, note
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

# Fewer weights than this are always kept: loading them costs less than a compile without them.
_FEW_WEIGHT_BYTES = 1 << 20
# The compiler takes about as long to load this much as its front end takes for one node.
_WEIGHT_BYTES_PER_NODE = 1 << 16


def load_model(case: Case, opset: int | None, limits: Limits) -> Case:
    """Import the model that `case` holds. With no `opset`, it is raised if that helps.

    The IR has the real weights unless it fails in the front end, which never reads them.
    """
    assert case.ir.path is not None
    emit(Status("import the model"))
    imported = import_model(case.ir.path, case.name, case, opset)
    if opset is None and 0 < imported.model.opset < NEWEST_OPSET:
        imported = _best_import(imported, case, limits)
    model = imported.model
    if model.raised_to:
        why = "" if opset else ", which removes a failure; --no-raise-opset leaves it as it is"
        note(f"{case.name} is raised from opset {model.opset} to {model.raised_to}{why}")
    elif opset and opset < model.opset:
        note(f"{case.name} stays at opset {model.opset}: --opset-version can only raise it")
    if model.importer != case.toolchain.version:
        note(f"the compiler has no Python bindings here, so the importer is {model.importer}")
    return _case_with_needed_weights(imported, case, limits)


def reimported(case: Case, limits: Limits) -> Case:
    """Import the case's model again, with the importer of the case's present build."""
    model = case.model
    assert model is not None
    imported = import_model(model.path, model.name, case, model.raised_to)
    return _case_with_needed_weights(imported, case, limits)


def _case_with_needed_weights(imported: Import, like: Case, limits: Limits) -> Case:
    """Make the case, with splats for large weights if the failure comes in the front end."""
    nodes = len(imported.model.nodes)
    if imported.weight_bytes > max(_FEW_WEIGHT_BYTES, nodes * _WEIGHT_BYTES_PER_NODE):
        light = imported.case(like, weights=False)
        if front_end_failure(light, limits):
            return light
    return imported.case(like, weights=True)


def _best_import(own: Import, like: Case, limits: Limits) -> Import:
    """Choose between the model in its own opset and the model raised to a newer one.

    The model is raised only if that removes a failure. Its ops are first lowered one by one, which
    costs far less than a large model's front end, and shows which opset to try. The raised model
    then wins if it imports where the other does not, if fewer kinds of op fail in its front end, or
    if it lowers to other IR which compiles where the other does not.
    """
    emit(Status("try the model's opset"))
    module, failing = _failing_ops(own, like, limits)
    curing = curing_opset(like, module, failing, limits) if module else None
    opset = curing or USUAL_OPSET
    if opset <= own.model.opset:
        return own
    try:
        raised = import_model(own.model.path, like.name, like, opset)
    except CannotRaise as error:
        if failing:
            note(f"{error}. If a newer opset is what it needs, {error.hint}")
        return own
    if raised.ir is None or own.ir is None:
        return raised if raised.ir else own
    lowered = _lowered_digest(own, like, limits)
    if lowered is None:
        _, still_failing = _failing_ops(raised, like, limits)
        cured = Counter(map(label, failing)) - Counter(map(label, still_failing))
        return raised if cured or _lowered_digest(raised, like, limits) else own
    if _lowered_digest(raised, like, limits) in (None, lowered):
        return own

    def fails(imported: Import) -> bool:
        return run_trial(imported.case(like, weights=True), limits).failure is not None

    return raised if fails(own) and not fails(raised) else own


def _failing_ops(imported: Import, like: Case, limits: Limits) -> tuple[Module | None, list[Op]]:
    """Load the imported IR, and find the nodes that cannot be lowered even alone."""
    case = imported.case(like, weights=False)
    module = load(case) if imported.ir else None
    if module is None:
        return None, []
    # No opset helps an op that is given an invented rank, and many crash on one.
    invented = invented_values(SourceMap(case, module))
    ops = [op for op in onnx_ops(module) if not any(each in invented for each in op.operands)]
    return module, failing_alone(onnx_lowering(like), module, ops, limits)


def _lowered_digest(imported: Import, like: Case, limits: Limits) -> str | None:
    """The digest of what the front end makes of the model, or `None` if that fails."""
    case = imported.case(like, weights=False).adding(FRONT_END)
    with scratch_dir() as folder:
        is_done = run_case(case, limits, folder).succeeded
        return Source(folder / OUTPUT_NAME).digest() if is_done else None

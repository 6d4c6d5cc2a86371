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

_FEW_WEIGHT_BYTES = 1 << 20
# To load this much takes the compiler about as long as one node takes its front end.
_WEIGHT_BYTES_OF_A_NODE = 1 << 16


def load_model(case: Case, opset: int | None, limits: Limits) -> Case:
    """`case` holds the model's file. With no `opset`, it is raised if that removes a failure.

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
    return _lightest(imported, case, limits)


def reimported(case: Case, limits: Limits) -> Case:
    """After a change of its toolchain, the case as that build's importer makes it."""
    model = case.model
    assert model is not None
    imported = import_model(model.path, model.name, case, model.raised_to)
    return _lightest(imported, case, limits)


def _lightest(imported: Import, like: Case, limits: Limits) -> Case:
    """Without its weights if it fails in the front end, where those are worth finding that out."""
    nodes = len(imported.model.nodes)
    if imported.weight_bytes > max(_FEW_WEIGHT_BYTES, nodes * _WEIGHT_BYTES_OF_A_NODE):
        light = imported.case(like, weights=False)
        if front_end_failure(light, limits):
            return light
    return imported.case(like, weights=True)


def _best_import(own: Import, like: Case, limits: Limits) -> Import:
    """The ops are first tried alone, which costs far less than a large model's front end."""
    emit(Status("try the model's opset"))
    module, failing = _failing_ops(own, like, limits)
    opset = (module and curing_opset(like, module, failing, limits)) or USUAL_OPSET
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
    lowered = _lowered(own, like, limits)
    if lowered is None:
        still = _failing_ops(raised, like, limits)[1]
        is_better = Counter(map(label, failing)) - Counter(map(label, still))
        return raised if is_better or _lowered(raised, like, limits) else own
    if _lowered(raised, like, limits) in (None, lowered):
        return own
    fails = (run_trial(each.case(like, weights=True), limits).failure for each in (own, raised))
    return raised if next(fails) and not next(fails) else own


def _failing_ops(imported: Import, like: Case, limits: Limits) -> tuple[Module | None, list[Op]]:
    case = imported.case(like, weights=False)
    module = load(case) if imported.ir else None
    if module is None:
        return None, []
    # No opset helps an op that is given an invented rank, and many crash on one.
    invented = invented_values(SourceMap(case, module))
    ops = [op for op in onnx_ops(module) if not any(each in invented for each in op.operands)]
    return module, failing_alone(onnx_lowering(like), module, ops, limits)


def _lowered(imported: Import, like: Case, limits: Limits) -> str | None:
    """The digest of what the front end makes of it, or `None` if that fails."""
    case = imported.case(like, weights=False).adding(FRONT_END)
    with scratch_dir() as folder:
        is_done = run_case(case, limits, folder).succeeded
        return Source(folder / OUTPUT_NAME).digest() if is_done else None

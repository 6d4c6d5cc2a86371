"""Makes a case of an ONNX model, in the opset that gets it furthest."""

from collections import Counter

from triage.compiler.case import OUTPUT_NAME, Case, run_case
from triage.compiler.front_end import FRONT_END, failing_alone, front_end_failure, onnx_ops
from triage.compiler.loading import load
from triage.compiler.models.importing import CannotRaise, Import, import_model
from triage.compiler.source import Source
from triage.dialects import label
from triage.formats.inputs.opsets import NEWEST_OPSET, USUAL_OPSET, curing_opset
from triage.properties.trial import run_trial
from triage.system.events import Status, emit, note
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

# As `opset`: never raise it.
OWN_OPSET = 0
# Less than this is always given to the compiler.
_FEW_WEIGHT_BYTES = 1 << 20


def load_model(case: Case, opset: int | None, limits: Limits) -> Case:
    """`case` holds the model's file. With no `opset`, it is raised if that removes a failure.

    The IR has the real weights unless it fails in the front end, which never reads them.
    """
    assert case.ir.path is not None
    emit(Status("import the model"))
    imported = import_model(case.ir.path, case.name, case.toolchain, opset)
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
    is_heavy = imported.weight_bytes > _FEW_WEIGHT_BYTES
    if is_heavy and front_end_failure(light := imported.case(case, weights=False), limits):
        return light
    return imported.case(case, weights=True)


def reimported(case: Case, limits: Limits) -> Case:
    """After a change of its toolchain, the case as that build's importer makes it."""
    if (model := case.model) is None:
        return case
    imported = import_model(model.path, model.name, case.toolchain, model.raised_to)
    light = imported.case(case, weights=False)
    is_enough = imported.weight_bytes > _FEW_WEIGHT_BYTES and front_end_failure(light, limits)
    return light if is_enough else imported.case(case, weights=True)


def _best_import(own: Import, like: Case, limits: Limits) -> Import:
    emit(Status("try the model's opset"))
    case = own.case(like, weights=False)
    failure = front_end_failure(case, limits)
    if failure is None and own.model.opset >= USUAL_OPSET:
        return own
    opset, blocked = USUAL_OPSET, Counter[str]()
    if failure and own.ir and (module := load(case)):
        failing = failing_alone(case, module, onnx_ops(module), limits)
        opset = curing_opset(case, module, failing, limits) or opset
        blocked.update(map(label, failing))
    if opset <= own.model.opset:
        return own
    try:
        raised = import_model(own.model.path, like.name, like.toolchain, opset)
    except CannotRaise as error:
        if failure:
            note(f"{error}. A newer opset may get further: {error.hint}")
        return own
    if failure is None:
        return raised if _gets_further(raised, own, like, limits) else own
    if raised.ir is None:
        return own
    case = raised.case(like, weights=False)
    if own.ir is None or front_end_failure(case, limits) is None:
        return raised
    if (module := load(case)) is None:
        return own
    still = failing_alone(case, module, onnx_ops(module), limits)
    return raised if blocked - Counter(map(label, still)) else own


def _gets_further(raised: Import, own: Import, like: Case, limits: Limits) -> bool:
    """For a model that passes the front end. Mostly both come out of it the same."""
    lowered = _lowered(raised.case(like, weights=False), limits) if raised.ir else None
    if lowered is None or lowered == _lowered(own.case(like, weights=False), limits):
        return False
    before = run_trial(own.case(like, weights=True), limits).failure
    if before is None:
        return False
    return run_trial(raised.case(like, weights=True), limits).failure is None


def _lowered(case: Case, limits: Limits) -> str | None:
    with scratch_dir() as folder:
        is_done = run_case(case.adding(FRONT_END), limits, folder).succeeded
        return Source(folder / OUTPUT_NAME).digest() if is_done else None

"""The front end for models, which are imported into IR. Each format is a line in `FORMATS`."""

from triage.compiler.case import Case
from triage.frontends.assembly import build_case
from triage.frontends.invocation import typed_by_user
from triage.frontends.ir_file import IrFile
from triage.frontends.model_format import ModelFormat
from triage.frontends.onnx import ONNX
from triage.frontends.request import Request
from triage.system.process import Limits

FORMATS = (ONNX,)


def cases(request: Request) -> list[Case]:
    """The imported model, if the input is one."""
    given = request.input
    model_format = format_of(given.file.name)
    if model_format is None or given.file.path is None:
        return []
    invocation = given.invocation or typed_by_user("iree-compile")
    case = build_case(IrFile(given.file.path), invocation, request)
    return [model_format.load(case, request.opset, request.limits or Limits())]


def format_of(name: str) -> ModelFormat | None:
    """The format of the file with this name, or `None` if it is no model."""
    return next((each for each in FORMATS if name.lower().endswith(each.suffixes)), None)


def is_model_name(name: str) -> bool:
    return format_of(name) is not None


def reimported(case: Case, limits: Limits) -> Case:
    """Import the case's model again, with the case's present build. Other cases stay the same."""
    for model_format in FORMATS:
        if case.model and case.model.tool == model_format.tool:
            return model_format.reload(case, limits)
    return case

"""What PyTorch and XLA share as references: both run in the Python of the watched script.

They apply only to a case that `triage watch` captured. That Python has the release of the framework
that the user compared with, and triage's own may have none.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from triage.compiler.case import Case
from triage.compiler.launch.watched import worker_in
from triage.compiler.runtime import Execution
from triage.numerics.tensors import Tensor, ValueType, converted, dtype_named
from triage.references.reference import REJECTS_INPUTS
from triage.system.process import Limits, Outcome

_SCRIPT = Path(__file__).with_name("framework_script.py")


def write_tensors(tensors: Mapping[str, Tensor], folder: Path) -> dict[str, list[Any]]:
    """Write each tensor to a file, and describe it as `framework_script.py` expects."""
    for name, tensor in tensors.items():
        (folder / f"{name}.bin").write_bytes(tensor.tobytes())
    return {
        name: [str(folder / f"{name}.bin"), tensor.dtype.name, tensor.shape]
        for name, tensor in tensors.items()
    }


def ask_framework(
    package: str, case: Case, request: Mapping[str, Any], folder: Path, limits: Limits
) -> Outcome:
    """Have the framework carry out a request. It leaves its files in `folder`."""
    assert case.captured
    (folder / "request.json").write_text(json.dumps(request))
    return worker_in(case.captured.python, _SCRIPT, package).ask(str(folder), limits)


def read_execution(outcome: Outcome, folder: Path, types: Sequence[ValueType]) -> Execution:
    """Read the results that the framework has left, as the types that the function returns."""
    if not outcome.succeeded:
        return Execution(outcome)
    results = []
    described = json.loads((folder / "results.json").read_text())
    for (file, dtype, shape), type in zip(described, types, strict=True):
        if type.dtype is None or not type.has_room_for(tuple(shape)):
            text = f"a result has the shape {shape}, and not that of {type.type}"
            return Execution(Outcome(REJECTS_INPUTS, text, 0.0))
        tensor = np.fromfile(folder / file, np.uint8).view(dtype_named(dtype)).reshape(shape)
        results.append(converted(tensor, type.dtype))
    return Execution(outcome, tuple(results))

"""The compiled program fails when it is run."""

import re
import signal

from triage.classifiers.failure import Failure, Kind
from triage.classifiers.generalize import generalize
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.RUNTIME_ERROR,
    "The program compiled, but failed or crashed when it was run.",
    (),
)

HANGS = f"{Kind.RUNTIME_ERROR.value}: hang"
# `FILE:LINE: CODE; message; context; …`, where all but the code may be missing.
_STATUS = re.compile(r"^(?:\S+:\d+: )?([A-Z][A-Z_]{5,})(?:; ?([^;\n]*)|$)", re.MULTILINE)
_CONTEXT = re.compile(r"while |invoking ")
# The same codes report the caller's mistakes, so only the rest of the text tells them apart.
_MISUSE = {
    r"version mismatch|required module features": "pass --runtime with one of the compiler's build",
    r"no parameter found|parameter.* not found|io_parameters|loading parameter": (
        "give the weights with --parameters [SCOPE=]FILE.irpa"
    ),
    r"no driver|creating (?:driver|device)|HAL device .* not found|no executable loader": (
        "give --device one that this machine has, and compile for it"
    ),
    r"NoBinaryForGpu|NO_BINARY_FOR_GPU|UNSUPPORTED_PTX_VERSION": (
        "compile for the chip that the device has, or choose another --device"
    ),
    r"parsing expected function outputs": "give one expected output for each result",
    r"RESOURCE_EXHAUSTED.*parsing function inputs": "give smaller inputs, or more memory",
    r"hal\.buffer_view\.assert|parsing function inputs|input list and function mismatch": (
        "give inputs of the function's shapes and element types"
    ),
    r"no function `.*` exported": "give the name of a public function",
    r"loading bytecode module at": "compile the module again, with the runtime's release",
    r"FLAGS ERROR|flag '.*' not recognized": "correct the flags of iree-run-module",
    r"processing function outputs": "make the function return tensors or numbers",
}


def run_failure(output: str, status: int, exceeded: str | None) -> Failure:
    """The failure of a run of `iree-run-module` that did not succeed."""
    found = _STATUS.search(output)
    if exceeded:
        identity = "hang" if exceeded == "time" else "out of memory"
        message = f"the run exceeded the {exceeded} limit"
    elif status < 0:
        identity = signal.Signals(-status).name.replace("SIGBUS", "SIGSEGV")
        message = f"the run died of {signal.Signals(-status).name}"
    elif found:
        return status_failure(found[0])
    else:
        identity = f"exit status {status}"
        message = output.strip().partition("\n")[0] or f"the run ended with {identity}"
    return runtime_failure(identity, message)


def status_failure(status: str, message: str = "") -> Failure:
    """The failure for a status of the runtime, identified by its code and its first clause."""
    found = _STATUS.match(status)
    assert found, status
    said = "" if _CONTEXT.match(found[2] or "") else (found[2] or "").strip()
    identity = "; ".join(filter(None, (found[1], generalize(said.partition(" (")[0]))))
    return runtime_failure(identity, message or "; ".join(filter(None, (found[1], said))))


def runtime_failure(identity: str, message: str) -> Failure:
    return Failure(Kind.RUNTIME_ERROR, f"{Kind.RUNTIME_ERROR.value}: {identity}", message)


def misuse_hint(output: str) -> str | None:
    """What to do, if the fault lies with the command and not with the compiled program."""
    return next((hint for pattern, hint in _MISUSE.items() if re.search(pattern, output)), None)

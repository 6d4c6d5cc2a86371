"""Runs programs in eager PyTorch or in XLA, inside the Python that the user's script ran in.

    python framework_script.py torch|jax

This is a `Worker`. Each request is a folder with `request.json`, whose `tensors` map a name to a
file of raw bytes with its type and shape. The results are written there in the same form. This
imports nothing from triage, and runs on Python 3.9.
"""

from __future__ import annotations

import importlib
import json
import keyword
import os
import re
import sys
from pathlib import Path
from typing import Any

REJECTS_INPUTS = 65
# How PyTorch says that it cannot run an op at all, and not that the operands break its rules.
_CANNOT_RUN = re.compile(r"Expected a value of type|implemented|support|Declaration:|Could not run")
# The numbers by which IR spells PyTorch's types, from c10/core/ScalarType.h.
_SCALAR_TYPES = {
    **dict(
        enumerate(["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"])
    ),
    **{9: "complex64", 10: "complex128", 11: "bool", 15: "bfloat16"},
}


class Rejected(Exception):
    """The program or its inputs break the rules of one of the framework's ops."""


def run_in_pytorch(request: dict[str, Any], folder: Path) -> list[tuple[str, list[int], bytes]]:
    """Execute the request's `steps`, and write their Python to `lines.json`.

    IR can state types that its ops do not give, as it may after an edit. That counts as invalid.
    """
    torch = importlib.import_module("torch")
    lines = [_statement(torch, step) for step in request["steps"]]
    (folder / "lines.json").write_text(json.dumps(lines))
    names: dict[str, Any] = {"torch": torch}
    for name, (file, dtype, shape) in request["tensors"].items():
        raw, dtype = bytearray(Path(file).read_bytes()), getattr(torch, dtype)
        tensor = torch.frombuffer(raw, dtype=dtype) if raw else torch.empty(0, dtype=dtype)
        names[name] = tensor.item() if name in request["numbers"] else tensor.reshape(shape)
    for at, step in enumerate(request["steps"]):
        try:
            exec(lines[at], names)
        except (RuntimeError, IndexError, ValueError) as error:
            if _CANNOT_RUN.search(str(error)) or isinstance(error, NotImplementedError):
                raise
            raise Rejected(f"{step['op']}: {error}") from error
        for name, (dtype, sizes) in step["types"].items():
            shape = list(names[name].shape)
            fits = len(shape) == len(sizes) and all(
                size in (None, shape[axis]) for axis, size in enumerate(sizes)
            )
            if not fits or names[name].dtype != getattr(torch, dtype):
                raise Rejected(f"{step['op']} gives {names[name].dtype} {shape}, unlike the IR")
    results = []
    for expression in request["returned"]:
        value = eval(expression, names)
        tensor = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
        flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.reshape(-1))
        content = flat.view(torch.uint8).numpy().tobytes() if tensor.numel() else b""
        results.append((str(tensor.dtype).removeprefix("torch."), list(tensor.shape), content))
    return results


def _statement(torch: Any, step: dict[str, Any]) -> str:
    """Write a step as Python. Only PyTorch knows the names of an op's parameters."""
    targets = "".join(f"{name}, " for name in step["targets"])[:-2] or "_"
    if "expression" in step:
        return f"{targets} = {step['expression']}"
    namespace, name, overload = [*step["op"].split("."), "default"][:3]
    schema = getattr(getattr(getattr(torch.ops, namespace), name), overload)._schema
    if len(schema.arguments) != len(step["arguments"]):
        raise TypeError(f"{step['op']} takes other arguments in this release")
    names = [parameter.name for parameter in schema.arguments]
    # Settings are named, for the reader, from the last tensor on.
    unnamed = [
        at
        for at, parameter in enumerate(schema.arguments)
        if "Tensor" in str(parameter.type) or names[at] == "self" or keyword.iskeyword(names[at])
    ]
    words = []
    for at, parameter in enumerate(schema.arguments):
        text = step["arguments"][at]
        if "ScalarType" in str(parameter.real_type) and text.isdigit():
            text = f"torch.{_SCALAR_TYPES[int(text)]}" if int(text) in _SCALAR_TYPES else text
        if not parameter.kwarg_only and at <= max(unnamed, default=len(names)):
            words.append(text)
        elif not parameter.has_default_value() or text != repr(parameter.default_value):
            words.append(f"{parameter.name}={text}")
    return f"{targets} = torch.ops.{namespace}.{name}.{overload}({', '.join(words)})"


def run_in_xla(request: dict[str, Any], folder: Path) -> list[tuple[str, list[int], bytes]]:
    """Compile the StableHLO in the request's `program` file for the CPU, and run it."""
    jax, numpy = importlib.import_module("jax"), importlib.import_module("numpy")
    backend = importlib.import_module("jax.extend.backend").get_backend("cpu")
    client = importlib.import_module("jaxlib.xla_client")
    text, device = Path(request["program"]).read_text(), backend.devices()[0]
    if hasattr(backend, "compile_and_load"):
        devices = client.DeviceList((device,))
        executable = backend.compile_and_load(text, devices, client.CompileOptions())
    else:  # before jax 0.6.1
        executable = backend.compile(text)
    inputs = [
        jax.device_put(numpy.fromfile(file, jax.numpy.dtype(dtype)).reshape(shape), device)
        for file, dtype, shape in request["tensors"].values()
    ]
    results = map(numpy.asarray, executable.execute(inputs))
    return [(each.dtype.name, list(each.shape), each.tobytes()) for each in results]


def serve(package: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8", errors="replace")
    os.dup2(2, 1)  # a framework may print
    os.environ.update(JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1", OMP_WAIT_POLICY="PASSIVE")

    def answer(status: int, message: object = "") -> None:
        answers.write(f"{status} {' '.join(str(message).split())[:500]}\n")

    try:
        importlib.import_module(package)
    except Exception as error:
        answer(1, f"it cannot be imported in the script's Python: {error}")
        return
    answer(0)
    run = run_in_pytorch if package == "torch" else run_in_xla
    for line in sys.stdin.buffer:
        folder = Path(os.fsdecode(line[:-1]))
        try:
            described = []
            request = json.loads((folder / "request.json").read_text())
            for at, (dtype, shape, raw) in enumerate(run(request, folder)):
                (folder / f"out{at}.bin").write_bytes(raw)
                described.append([f"out{at}.bin", dtype, shape])
            (folder / "results.json").write_text(json.dumps(described))
        except Rejected as error:
            answer(REJECTS_INPUTS, error)
        except Exception as error:
            answer(1, f"it cannot run this program: {type(error).__name__}: {error}")
        else:
            answer(0)


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules must not shadow others
    serve(sys.argv[1])

"""Compile and run programs with the IREE wheels, and make a compiler that miscompiles one."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

_TIMEOUT_SECONDS = 600
_CPU = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]

# Honest builds that round differently. `native` stands in for one that fails or is wrong.
BUILDS = {
    "plain": [*_CPU, "--iree-llvmcpu-target-cpu=generic", "--iree-opt-level=O0"],
    "tuned": [*_CPU, "--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O2"],
    "native": [*_CPU, "--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O0"],
}

_FAULTY_COMPILER = """\
#!/bin/bash
# The real compiler, except that for llvm-cpu it compiles twin.mlir in place of input.mlir.
folder={folder}
args=()
for arg; do
  if [[ "$*" == *llvm-cpu* && -f $arg ]] && cmp -s -- "$arg" "$folder/input.mlir"; then
    arg=$folder/twin.mlir
  fi
  args+=("$arg")
done
exec {compiler} "${{args[@]}}"
"""


class ToolError(Exception):
    """One of IREE's tools failed."""


def _wheel_file(relative_path: str) -> Path:
    package = find_spec("iree")
    for folder in (package and package.submodule_search_locations) or []:
        if Path(folder, relative_path).exists():
            return Path(folder, relative_path)
    raise FileNotFoundError(f"no installed IREE wheel has {relative_path}")


def real_compiler() -> Path:
    """The wheel's native `iree-compile`."""
    return _wheel_file("compiler/_mlir_libs/iree-compile")


def real_runtime() -> Path:
    """The wheel's native `iree-run-module`."""
    return _wheel_file("_runtime_libs/iree-run-module")


def _call(tool: str, argv: Sequence[str | Path], folder: Path) -> None:
    try:
        done = subprocess.run(
            argv, cwd=folder, capture_output=True, errors="replace", timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"{tool} took more than {_TIMEOUT_SECONDS} s") from None
    if done.returncode:
        lines = done.stderr.splitlines()
        message = next((line for line in lines if "error" in line.lower()), "".join(lines[:1]))
        raise ToolError(f"{tool} gave status {done.returncode}: {message[:300]}")


def import_onnx(model: Path, mlir: Path) -> None:
    """Convert an ONNX model to MLIR."""
    importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    _call("iree-import-onnx", [*importer, model, "-o", mlir], model.parent)


def compile_module(source: Path, flags: Sequence[str], module: Path) -> None:
    """Compile `source` to `module`."""
    _call("iree-compile", [real_compiler(), source.name, *flags, "-o", module], source.parent)


def run_command(runtime: str | Path, module: str | Path, inputs: Sequence[str]) -> list[str]:
    """The command that runs a module's `main`."""
    options = [f"--module={module}", "--function=main", "--device=local-sync"]
    return [str(runtime), *options, *(f"--input={value}" for value in inputs)]


def run_module(module: Path, inputs: Sequence[str], like: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Run a module on inputs in its folder. Its results have the shapes and types of `like`."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{index}.bin") for index in range(len(like))]
        argv = run_command(real_runtime(), module, inputs)
        _call("iree-run-module", [*argv, *(f"--output=@{file}" for file in files)], module.parent)
        return [
            np.fromfile(file, array.dtype).reshape(array.shape)
            for file, array in zip(files, like, strict=True)
        ]


def write_faulty_compiler(folder: Path) -> None:
    """Make `folder/compiler`, a build that compiles `twin.mlir` when it is given `input.mlir`.

    It knows the input by its bytes. Any edited or reprinted copy is compiled rightly.
    """
    tools = folder / "compiler"
    tools.mkdir()
    (tools / "iree-opt").symlink_to(real_compiler().with_name("iree-opt"))
    (tools / "iree-run-module").symlink_to(real_runtime())
    script = _FAULTY_COMPILER.format(
        folder=shlex.quote(str(folder)), compiler=shlex.quote(str(real_compiler()))
    )
    (tools / "iree-compile").write_text(script)
    (tools / "iree-compile").chmod(0o755)

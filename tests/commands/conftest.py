import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import triage, write_script

from triage.compiler.symbols import name_frames


@dataclass
class Result:
    report: dict
    bundle: Path
    stderr: str

    def read(self, name):
        return (self.bundle / name).read_text()

    @property
    def fewest_ops(self):
        """Of repro.mlir and smallest.mlir."""
        return (self.report["smallest"] or {"ops": self.report["ops"]["after"]})["ops"]

    @property
    def ir(self):
        """repro.mlir without its RUN line."""
        return self.read("repro.mlir").partition("\n")[2]


@pytest.fixture
def reduce(tmp_path):
    """Runs `triage reduce` in an empty folder, and expects a confirmed bundle."""

    def run(source, *options, flags=(), env=None):
        done = triage("reduce", source, "--json", *options, "--", *flags, cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        assert report["confirmed"], done.stderr
        return Result(report, tmp_path / report["bundle"], done.stderr)

    return run


@pytest.fixture
def run_script(toolchain, tmp_path_factory):
    """Runs one of a bundle's scripts from another folder, and gives its status and output."""

    def run(path, compiler=toolchain.compile):
        tools = {"IREE_COMPILE": str(compiler), "IREE_OPT": str(toolchain.opt)}
        env = {**os.environ, **tools, "LLVM_DISABLE_SYMBOLIZATION": "1"}
        cwd = tmp_path_factory.mktemp("elsewhere")
        done = subprocess.run([path], cwd=cwd, env=env, capture_output=True, text=True, timeout=120)
        assert list(cwd.iterdir()) == []
        return done.returncode, name_frames(done.stderr, toolchain)

    return run


@pytest.fixture
def fake_compiler(toolchain, tmp_path, unconfined):
    """A scripted `iree-compile` beside the real `iree-opt`, for faults that wheels cannot give.

    The script sees `ir`, `args` and `run` (a count of its runs), and may call `trip()` to assert.
    """

    def make(body, name="build"):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "iree-opt").symlink_to(toolchain.opt)
        prelude = f"""
import os, sys, time
args = sys.argv[1:]
if not args or args[0].startswith("--"):
    sys.exit(print("IREE compiler version 0.fake"))
ir = open(args[0]).read()
counter = os.open({str(folder / "runs")!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
os.write(counter, b".")
run = os.lseek(counter, 0, os.SEEK_CUR)
def trip(text='SRC && "Invalid register class size"'):
    print("iree-compile: llvm/lib/Target/AMDGPU/SIRegisterInfo.cpp:3628: getClass(): "
          f"Assertion `{{text}}' failed.", file=sys.stderr, flush=True)
    os.abort()
"""
        return write_script(folder / "iree-compile", prelude + body)

    return make


@pytest.fixture
def program(tmp_path):
    """A valid program with one `math.erf` among other ops."""
    names = ["sin", "cos", "exp", "erf", "tanh", "log", "sqrt", "floor"]
    type = "tensor<12x40xf32>"
    body = "".join(f"  %{i + 1} = math.{name} %{i} : {type}\n" for i, name in enumerate(names))
    path = tmp_path / "program.mlir"
    path.write_text(f"func.func @model(%0: {type}) -> {type} {{\n{body}  return %8 : {type}\n}}\n")
    return path

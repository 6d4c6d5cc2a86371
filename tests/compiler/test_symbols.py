import os
import re
import shutil
import subprocess
import sys

import pytest

from triage.compiler.case import run_case
from triage.compiler.symbols import name_frames
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import run_trial
from triage.system.process import Limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="frames are named from ELF")
SYMBOLIZER = shutil.which("llvm-symbolizer")


@pytest.fixture(autouse=True)
def no_symbolizer(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("LLVM_SYMBOLIZER_PATH", raising=False)


def compile_directly(case, **environment):
    argv = [case.program, case.ir.path, *case.flags, "-o", os.devnull]
    options = {"env": environment, "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(argv, **options).stderr


def test_frames_that_the_library_does_not_export_get_names(sample):
    case = sample("segfault.mlir")
    assert "createTriangularMatrix" not in compile_directly(case)
    output = run_case(case, Limits()).output
    assert re.search(r"^ #\d 0x\w+ mlir::arith::SelectOp::build\(", output, re.M)
    assert "createTriangularMatrix" in output
    assert "without symbol names" not in output


@pytest.mark.skipif(not SYMBOLIZER, reason="llvm-symbolizer is not installed")
def test_the_names_are_those_that_llvm_symbolizer_gives(sample):
    def names(output):
        return re.findall(r"^ ?#(\d+) 0x\w+ (mlir::[\w:]+)\(", output, re.M)[:8]

    case = sample("segfault-other.mlir")
    theirs = names(compile_directly(case, LLVM_SYMBOLIZER_PATH=SYMBOLIZER))
    assert len(theirs) == 8
    assert names(run_case(case, Limits()).output) == theirs


def test_two_segfaults_differ_and_each_keeps_its_signature(sample):
    names = ["segfault.mlir", "segfault-other.mlir"] * 2
    one, other, *again = (run_trial(sample(name), Limits()).failure.signature for name in names)
    assert one != other
    assert again == [one, other]


@pytest.mark.parametrize("library", [b"", b"not ELF", b"\x7fELF\x02\x01\x01" + b"\xff" * 90])
def test_a_stack_is_left_as_it_is_where_the_library_cannot_be_read(library, sample, tmp_path):
    stack = compile_directly(sample("segfault.mlir"))
    (tmp_path / "libIREECompiler.so").write_bytes(library)
    assert name_frames(stack, Toolchain(tmp_path / "iree-compile", None)) == stack


@pytest.mark.parametrize("unfinished", ["", "Stack dump:\n0.\t", "  %0 = arith.add"])
def test_frames_are_named_whatever_precedes_the_stack(unfinished, sample, toolchain):
    output = compile_directly(sample("segfault.mlir"))
    stack = output[output.index("Stack dump without") :]
    named = name_frames(unfinished + stack, toolchain)
    assert re.search(r"^ #0 0x\w+ llvm::sys::PrintStackTrace", named, re.M)

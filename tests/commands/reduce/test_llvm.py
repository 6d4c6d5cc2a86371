"""The hand-off to LLVM. The module is real; `llc` is scripted, as few machines have a new one."""

import os
from pathlib import Path

import pytest
from support import SAMPLES, write_script

from triage.commands.reduce.extras.llvm import extract_llvm_repro
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.runner import TrialRunner
from triage.compiler.trial import run_trial
from triage.frontends import load_case
from triage.symptoms.fails import Fails
from triage.system.process import Limits


@pytest.fixture(scope="module")
def failing():
    case = load_case(SAMPLES / "loop-carried.mlir")
    return case, Oracle(Fails(failure=run_trial(case, Limits()).failure), TrialRunner(Limits()))


@pytest.mark.parametrize(
    ("llc", "reproduces", "status"),
    [
        (None, False, "no `llc` is installed"),
        (
            "sys.exit('llc: error: repro.ll:7:3: error: expected type')",
            False,
            "`llc` 14.0.6 is too old",
        ),
        ("sys.exit(0)", False, "which compiles it"),
        ("sys.exit('LLVM ERROR: out of registers')", False, "fails in another way"),
        ("sys.exit(MESSAGE)", True, "no `llvm-reduce`"),
        (
            "sys.exit(MESSAGE if 'amdgcn-amd' in open('repro.ll').read() else 'unknown triple')",
            True,
            "reproduces",
        ),
    ],
)
def test_the_status_says_what_was_checked(failing, tmp_path, llc, reproduces, status):
    case, oracle = failing
    if llc:
        version = "if '--version' in sys.argv: sys.exit(print('LLVM version 14.0.6'))"
        message = oracle.failure.message
        write_script(tmp_path / "llc", f"import sys\nMESSAGE = {message!r}\n{version}\n{llc}")
    repro = extract_llvm_repro(case, oracle, tmp_path)
    assert repro.reproduces == reproduces and status in repro.status
    assert "llvm.amdgcn.mfma" in repro.module and "-mcpu=gfx942" in repro.llc_flags


@pytest.mark.skipif(
    not os.environ.get("LLVM_BIN"), reason="LLVM_BIN names no recent llc and llvm-reduce"
)
def test_the_real_tools_reduce_it(failing):
    case, oracle = failing
    repro = extract_llvm_repro(
        case, Oracle(oracle.symptom, TrialRunner(Limits(), jobs=2)), Path(os.environ["LLVM_BIN"])
    )
    assert repro.reproduces and "llvm.amdgcn.mfma" in repro.module
    assert len(repro.module) < len(repro.unreduced) / 4

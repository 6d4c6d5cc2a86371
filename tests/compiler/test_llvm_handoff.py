"""Seeing where the compiler's LLVM fails, and handing its module to LLVM's own tools."""

import subprocess
from dataclasses import replace

import pytest
from llvm_tools import LLC, LLVM_BIN, needs_llvm
from support import SAMPLES, write_script

from triage.classifiers import Failure, Kind
from triage.compiler.llvm.handoff import Handoff
from triage.compiler.llvm.pass_log import PassLog
from triage.compiler.llvm.tools import find_llvm_tool
from triage.compiler.llvm.tracing import trace_llvm
from triage.compiler.toolchain import Toolchain
from triage.frontends import load_case
from triage.system.process import Limits


@pytest.fixture(scope="module")
def trace():
    return trace_llvm(load_case(SAMPLES / "global-isel.mlir"), Limits())


def fake_tool(path, version, python="pass"):
    says_version = f"if '--version' in sys.argv: sys.exit(print('LLVM version {version}'))"
    return write_script(path, f"import sys\n{says_version}\n{python}")


def test_the_log_names_a_pass_that_fails_without_a_stack(trace):
    run = trace.pass_behind(trace.failure)
    assert run.title == "Legalizer" and run.function.startswith("penalize_dispatch_0")
    assert trace.is_optimized and "llvm.stepvector" in trace.module
    assert trace.pass_behind(Failure(Kind.CRASH, "crash: another", "")) is None


def test_the_log_takes_no_analysis_for_the_module_pass_that_asked_for_it():
    log = PassLog()
    start = b"[2026-01-01 10:00:00.1] 0x1   "
    log.feed(start + b"Executing Pass 'Lower pointers' on Module 'm'...\n" + start[:9])
    log.feed(start[9:] + b"Executing Pass 'Scalar Evolution Analysis' on Function 'f'...\n")
    assert str(log.running) == "Lower pointers"
    log.feed(start + b" Freeing Pass 'Lower pointers' on Module 'm'...\n")
    assert log.running is None


def test_a_compile_that_fails_in_the_linker_was_not_in_llvm(sample):
    linking = trace_llvm(sample("link.mlir"), Limits())
    assert linking.failure.kind is Kind.LINK and linking.running is None


@pytest.mark.parametrize(
    ("llc", "status"),
    [
        (None, "no `llc` is installed"),
        ("sys.exit('llc: error: repro.ll:7:3: error: expected type')", "14.0.6 is too old"),
        ("sys.exit(0)", "which compiles it. That is older than IREE's LLVM"),
        ("sys.exit('LLVM ERROR: out of registers')", "fails in another way"),
    ],
)
def test_a_tool_that_does_not_reproduce_it_leaves_the_module_as_it_was(
    trace, tmp_path, llc, status
):
    if llc:
        fake_tool(tmp_path / "llc", "14.0.6", llc)
    repro = Handoff(trace, trace.failure, Limits(), tmp_path).repro()
    assert not repro.reproduces and status in repro.status and repro.module == trace.module
    assert {"-mcpu=gfx942", "-global-isel"} <= set(repro.flags)


def test_the_tools_of_the_compiler_s_own_build_come_first(tmp_path, monkeypatch):
    build = Toolchain(tmp_path / "build/tools/iree-compile", None)
    own = fake_tool(tmp_path / "build/llvm-project/bin/llc", "20.0.0git")
    fake_tool(tmp_path / "path/llc", "14.0.6")
    fake_tool(tmp_path / "path/llvm-reduce", "14.0.6")
    newest = [fake_tool(tmp_path / f"path/{name}-22", "22.1.0") for name in ("llc", "llvm-reduce")]
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    assert find_llvm_tool("llc", build).path == own
    assert find_llvm_tool("llvm-reduce", build).path == newest[1]
    assert find_llvm_tool("llc", build, tmp_path / "path").path == newest[0]


@needs_llvm
def test_the_real_tools_reproduce_and_reduce_an_amdgpu_failure(trace, tmp_path):
    repro = Handoff(trace, trace.failure, Limits(), LLVM_BIN).repro()
    assert repro.reproduces and len(repro.module) < len(repro.unreduced) / 2
    (tmp_path / "repro.ll").write_text(repro.text)
    command = [LLC.path, *repro.flags, "repro.ll"]
    assert (
        "G_STEP_VECTOR"
        in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr.decode()
    )


@needs_llvm
def test_another_failure_of_the_real_llc_does_not_count(trace):
    other = replace(trace.failure, signature="llvm-backend: cannot select: G_ADD")
    assert not Handoff(trace, other, Limits(), LLVM_BIN).repro().reproduces

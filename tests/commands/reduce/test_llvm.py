"""The bundle's part for a hang or a crash inside LLVM."""

from dataclasses import replace
from types import SimpleNamespace

from support import SHARED, needs_shared

from triage.bundle.contents import ReductionResult
from triage.classifiers import Failure, Kind, Owner
from triage.classifiers.ownership import PASS_THAT_RUNS_LLVM
from triage.commands.reduce.extras import EXTRAS, llvm
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.runner import TrialRunner
from triage.compiler.trial import diagnose
from triage.symptoms.fails import Fails
from triage.system.process import Limits


def with_part(extra, case, failure, tools, stopped=None):
    assert extra in EXTRAS
    symptom = Fails(failure=failure)
    result = ReductionResult(symptom, failure, case, "", "", case, 9, 9, Limits(), stopped=stopped)
    oracle = Oracle(symptom, TrialRunner(Limits()))
    reduced = SimpleNamespace(result=result, oracle=oracle, quickest_case=case, llvm_bin=tools)
    return result.adding(extra.make(reduced))


@needs_shared
def test_a_hang_is_llvm_s_even_after_the_time_limit(sample, tmp_path, monkeypatch):
    monkeypatch.setattr("triage.compiler.llvm.tracing._STUCK_SECONDS", 3)
    source = SHARED / "cases/gpu-layernorm-prime-row-hang/input.mlir"
    case = sample("amdgpu-backend.mlir").with_ir(source)
    hang = Failure(Kind.HANG, "hang: the time limit was exceeded", "", PASS_THAT_RUNS_LLVM)
    result = with_part(llvm.STOPPED_HANG, case, hang, tmp_path, stopped="time-limit")
    assert result.owner is Owner.LLVM and result.fields["llvm"]["pass"]
    assert "define amdgpu_kernel" in result.files["repro.ll"].content


def test_a_crash_in_the_optimizer_is_handed_to_opt(sample, tmp_path):
    case = sample("global-isel.mlir").adding("--opt-pipeline-trigger-crash")
    result = with_part(llvm.EXTRA, case, diagnose(case, Limits()).failure, tmp_path)
    assert result.owner is Owner.LLVM and result.fields["llvm"]["command"].startswith("opt ")
    assert result.files.keys() == {"repro.ll", "repro-opt.sh"}


def test_a_crash_outside_llvm_gets_no_module(sample, tmp_path):
    case = sample("segfault-other.mlir")
    unnamed = replace(diagnose(case, Limits()).failure, pass_name=None)
    result = with_part(llvm.EXTRA, case, unnamed, tmp_path)
    assert result.owner is Owner.IREE and not result.files

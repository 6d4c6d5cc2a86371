"""Naming the pass of LLVM behind a failure or a wrong result."""

import subprocess
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from llvm_tools import LLC, needs_llvm
from support import CPU, write_script

from triage.commands.explain.cause import Cause
from triage.commands.explain.llvm_failure import find_llvm_pass
from triage.commands.explain.llvm_miscompile import find_llvm_miscompile, first_wrong_limit
from triage.commands.explain.start import subject_for
from triage.commands.explain.steps import explain
from triage.compiler.case import Case, Source
from triage.compiler.control import GoodSide
from triage.compiler.flags import Flags
from triage.compiler.launch import Trust
from triage.compiler.runtime import find_runtime
from triage.symptoms.fails import Fails
from triage.symptoms.running.runs import Runs
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.symptom import Verdict
from triage.system.process import Limits


def subject_of(case, symptom, llvm_bin=None):
    return replace(subject_for(case, symptom, None, Limits()), llvm_bin=llvm_bin)


def output_of(evidence, folder):
    for name, text in evidence.files.items():
        (folder / name).write_text(text)
    command = ["sh", "-c", evidence.command]
    return subprocess.run(command, cwd=folder, capture_output=True).stderr.decode()


def test_the_pass_that_made_invalid_code_is_blamed_and_not_the_one_that_fails(sample, tmp_path):
    cause = explain(subject_of(sample("global-isel.mlir"), Fails(), tmp_path))
    assert (cause.made_by, cause.owner, cause.phase) == ("ir-translator", "llvm", "hal")
    shows, rejected = cause.evidence[-2:]
    assert "legalizer" in shows.claim
    assert "Legalizer" in output_of(shows, tmp_path).partition("LLVM ERROR")[0].splitlines()[-1]
    assert "# After IRTranslator" in output_of(rejected, tmp_path)


@needs_llvm
def test_the_real_llc_shows_the_failure_without_iree(sample, tmp_path):
    only_llc = tmp_path / "bin"  # `llvm-reduce` has a test of its own, and takes seconds
    only_llc.mkdir()
    (only_llc / "llc").symlink_to(LLC.path)
    cause = find_llvm_pass(subject_of(sample("global-isel.mlir"), Fails(), only_llc), Cause())
    assert "unable to legalize" in output_of(cause.evidence[-1], tmp_path)
    assert "iree" not in cause.evidence[-1].command.replace(str(tmp_path), "")


def test_a_pass_that_fails_on_valid_code_is_blamed_itself(sample, tmp_path):
    cause = find_llvm_pass(subject_of(sample("amdgpu-backend.mlir"), Fails(), tmp_path), Cause())
    assert cause.made_by == "amdgpu-isel"


def test_a_crash_in_the_optimizer(sample, tmp_path):
    case = sample("global-isel.mlir")
    case = replace(case, flags=case.flags.without("iree-rocm-llvm-global-isel"))
    subject = subject_of(case.adding("--opt-pipeline-trigger-crash"), Fails(), tmp_path)
    cause = find_llvm_pass(subject, Cause())
    assert (cause.made_by, cause.owner) == ("trigger-crash-function", "llvm")


def test_an_instruction_that_the_chip_lacks_is_no_fault_of_a_pass(sample, tmp_path):
    cause = find_llvm_pass(subject_of(sample("loop-carried.mlir"), Fails(), tmp_path), Cause())
    assert cause.made_by is None and "llvm.amdgcn.mfma" in cause.limits[0]


@given(st.integers(1, 9000), st.integers(0, 9001), st.integers(0, 9000))
def test_the_search_ends_on_the_boundary_or_gives_no_answer(passes, boundary, broken_below):
    def verdict_with(limit):
        assert 0 <= limit <= passes
        if limit < broken_below:
            return Verdict.OTHER
        return Verdict.SAME if limit >= boundary else Verdict.PASSES

    found = first_wrong_limit(verdict_with, passes)
    is_visible = broken_below < boundary <= passes
    assert found in ((boundary, None) if is_visible else (None,))
    assert found or not is_visible or broken_below > boundary / 2


def elementwise(body):
    return f"""
#each = affine_map<(i) -> (i)>
func.func @main() -> tensor<4xi32> {{
  %x = util.unfoldable_constant dense<[2147483647, 1, 2, 3]> : tensor<4xi32>
  %one = arith.constant 1 : i32
  %empty = tensor.empty() : tensor<4xi32>
  %result = linalg.generic {{indexing_maps = [#each, #each], iterator_types = ["parallel"]}}
      ins(%x : tensor<4xi32>) outs(%empty : tensor<4xi32>) {{
  ^bb0(%in: i32, %unused: i32):
    {body}
    linalg.yield %out : i32
  }} -> tensor<4xi32>
  return %result : tensor<4xi32>
}}"""


# No release has a known miscompile in LLVM. This build spoils the input if LLVM gets to a pass.
SPOILS_AFTER_A_PASS = """
import os, re, sys
arguments = sys.argv[1:]
limit = re.search(r"--opt-bisect-limit=(\\d+)", " ".join(arguments))
stops_early = any(each.startswith(("--compile-to", "--version", "--help")) for each in arguments)
if not stops_early and "x86-64-v3" in str(arguments) and (not limit or int(limit[1]) >= {number}):
    text = open(arguments[0]).read()
    arguments[0] = sys.argv[0] + ".spoilt.mlir"
    open(arguments[0], "w").write(text.replace("arith.xori", "arith.ori").replace("llvm.xor", "llvm.or"))
os.execv({compiler!r}, [{compiler!r}, *arguments])
"""


def test_the_pass_after_which_the_result_is_wrong(toolchain, tmp_path):
    script = SPOILS_AFTER_A_PASS.format(number=7, compiler=str(toolchain.compile))
    faulty = replace(toolchain, compile=write_script(tmp_path / "iree-compile", script))
    ir = Source(elementwise("%out = arith.xori %in, %one : i32"))
    runs = Runs(RunSettings(runtime=find_runtime(toolchain)))
    subject = subject_of(Case(ir, Flags(CPU), faulty, trust=Trust.USER), runs)
    cause = find_llvm_miscompile(subject, Cause())
    assert cause.owner == "llvm" and "define" in cause.ir_before and "define" in cause.ir_after
    compiling = replace(cause.evidence[1], command=cause.evidence[1].command.partition("|")[0])
    assert f"running pass (7) {cause.made_by} on" in output_of(compiling, tmp_path)


def test_a_false_promise_is_not_blamed_on_the_pass_that_believes_it(toolchain):
    body = """%sum = arith.addi %in, %one overflow<nsw> : i32
    %grows = arith.cmpi sgt, %sum, %in : i32
    %out = arith.extui %grows : i1 to i32"""
    case = Case(Source(elementwise(body)), Flags(CPU), toolchain, trust=Trust.USER)
    good = GoodSide(flags=Flags(["--opt-bisect-limit=0"]))
    cause = find_llvm_miscompile(subject_of(case, Runs(RunSettings(good=good))), Cause())
    assert cause.made_by is None and cause.suspect and "a promise that is false" in cause.limits[0]

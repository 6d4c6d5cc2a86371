"""`triage reduce` on the real compiler."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest
from support import CPU, HIP, SAMPLES, needs_shared, shared_cases, triage, write_script

from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.loading import load

# The others add several minutes; set TRIAGE_ALL_CASES to run them.
QUICK_CASES = ("sigfpe", "negative-pad", "wrong-generation")
HEADINGS = [
    "What happened?",
    "Steps to reproduce your issue",
    "What component(s) does this issue relate to?",
    "Version information",
    "Additional context",
]


def test_a_dispatch_gives_a_whole_bundle(reduce, run_script, toolchain, tmp_path):
    source = shutil.copy(SAMPLES / "distribution.mlir", tmp_path / "dispatch.mlir")
    source.write_text(source.read_text().partition("\n")[2])  # no flags at all
    before = source.read_bytes()
    result = reduce("dispatch.mlir")

    report = result.report
    assert source.read_bytes() == before
    assert report["bundle"] == "dispatch-repro" and report["schema"] == 1
    assert report["failure"]["pass"] == "iree-llvmgpu-vector-distribute"
    assert (
        report["ops"]["after"]
        == load(Case(Source(result.ir), Flags(), toolchain)).count_ops()
        <= 25
    )
    assert result.fewest_ops <= 18 and "linalg.fill" in result.ir
    assert "hal.executable.export" in result.ir and 'arch = "gfx942"' in result.ir
    for script in ("repro.sh", "repro-pass.sh"):
        status, output = run_script(result.bundle / script)
        assert status == 1 and "failed to distribute" in output
    assert result.read("before-pass.mlir").startswith("// RUN: iree-opt %s ")
    assert re.findall(r"^### (.*)", result.read("README.md"), re.MULTILINE) == HEADINGS
    assert result.ir.strip() in result.read("README.md")

    files = {path.name: path.read_text() for path in result.bundle.iterdir()}
    assert {"original.mlir", "stderr.txt", "report.json"} <= set(
        files
    ) and "resume.json" not in files
    assert all(text.strip() and str(tmp_path) not in text for text in files.values())
    with zipfile.ZipFile(tmp_path / "dispatch-repro.zip") as archive:
        assert sorted(archive.namelist()) == sorted(f"dispatch-repro/{name}" for name in files)
    assert triage("replay", "dispatch-repro.zip", cwd=tmp_path).returncode == 0
    assert triage("check", "dispatch-repro/original.mlir", cwd=tmp_path).returncode == 1
    # The pass only reports what an earlier one chose, so the test must not start there.
    assert result.read("regression-test.mlir") == result.read("repro.mlir")

    again = reduce("dispatch-repro/repro.mlir", "-j", "1")
    assert again.read("repro.mlir") == result.read("repro.mlir")


def test_a_kernel_loses_its_loop_and_gives_an_llvm_module(reduce):
    result = reduce(SAMPLES / "loop-carried.mlir", "--ir-dump")
    assert "scf.for" not in result.ir and "amdgpu.mfma" in result.ir
    assert result.fewest_ops <= 15
    assert "llvm.amdgcn.mfma" in result.read("repro.ll") and "-mcpu=gfx942" in result.read(
        "repro-llc.sh"
    )
    assert result.report["llvm"]["status"] in result.read("README.md")
    assert "IR Dump After" in result.read("ir-dump.txt")


def test_dominance_keeps_only_the_flags_it_needs(reduce, run_script):
    needed = "--iree-dispatch-creation-enable-fuse-horizontal-contractions"
    spare = (
        "--iree-opt-strip-assertions",
        "--iree-hal-dump-executable-sources-to=dumps",
        "-o",
        "x.vmfb",
    )
    result = reduce(SAMPLES / "dominance.mlir", flags=(*HIP, needed, *spare))
    assert result.report["flags"] == [*HIP, needed]
    assert result.report["failure"]["pass"] == "iree-dispatch-creation-fuse-horizontal-contractions"
    assert "does not dominate" in run_script(result.bundle / "repro-pass.sh")[1]
    assert "linalg." in result.read("after-pass.mlir")
    assert not (result.bundle.parent / "dumps").exists()


def test_a_segfault_has_its_pass_and_named_frames_without_a_symbolizer(
    reduce, run_script, tmp_path
):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("sh", "dirname"):
        (tools / name).symlink_to(shutil.which(name))
    result = reduce(SAMPLES / "segfault.mlir", env={"PATH": str(tools)})
    assert result.report["failure"]["pass"] == "convert-torch-to-linalg"
    assert "::matchAndRewrite(" in result.read("stderr.txt")
    assert run_script(result.bundle / "repro.sh")[0] == -11

    # The pass's own command reduces too.
    again = reduce(result.bundle / "before-pass.mlir")
    assert again.report["tool"] == "iree-opt"
    assert again.report["failure"]["signature"] == result.report["failure"]["signature"]
    assert run_script(again.bundle / "repro.sh")[0] == -11


def test_two_bugs_give_two_bundles(reduce, run_script, tmp_path):
    report = reduce(SAMPLES / "two-bugs.mlir", "--all", "--level", "dispatch").report
    first, second = report["reductions"]
    assert len(report["groups"]) == 2 and second["confirmed"]
    assert "failed to distribute" in run_script(tmp_path / first["bundle"] / "repro.sh")[1]
    assert "write affecting" in run_script(tmp_path / second["bundle"] / "repro.sh")[1]
    assert all("--compile-from=executable-sources" in each["flags"] for each in (first, second))
    assert "from the dispatch" in second["origin"]


def test_a_program_leads_where_it_is_no_larger_than_its_dispatch(reduce):
    result = reduce(SAMPLES / "segfault-other.mlir")
    assert "hal.executable" not in result.ir and result.report["ops"]["after"] <= 5
    assert "hal.executable" in result.read("dispatch.mlir")


def test_a_hang_is_reduced_and_located(reduce):
    result = reduce(SAMPLES / "hang.mlir", "--timeout", "1.5")
    assert result.report["failure"]["kind"] == "hang" and result.report["timeout"] == 1.5
    assert result.report["failure"]["pass"] == "torch-decompose-complex-ops"
    assert result.report["ops"]["after"] <= 8 and "softmax" in result.ir


def softmax_after(weights):
    return f"""func.func @f(%a: tensor<8x512xi32>) -> tensor<8x512xi32> {{
      %w = arith.constant {weights} : tensor<8x512xi32>
      %0 = arith.muli %a, %w : tensor<8x512xi32>
      %1 = linalg.softmax dimension(1) ins(%0 : tensor<8x512xi32>) outs(%a : tensor<8x512xi32>) -> tensor<8x512xi32>
      return %1 : tensor<8x512xi32> }}"""


def test_bytecode_with_resources_is_reduced_without_its_weights(reduce, toolchain, tmp_path):
    blob = "04000000" + "".join(f"{i % 251:02X}000000" for i in range(8 * 512))
    text = (
        softmax_after("dense_resource<w>")
        + f'\n{{-# dialect_resources: {{ builtin: {{ w: "0x{blob}" }} }} #-}}'
    )
    (tmp_path / "model.mlir").write_text(text)
    convert = [toolchain.opt, "model.mlir", "--emit-bytecode", "-o", "model.mlirbc"]
    subprocess.run(convert, cwd=tmp_path, check=True)
    result = reduce("model.mlirbc", "--level", "program", flags=CPU)
    assert result.report["bundle"] == "model-repro" and "Large constants" in result.report["origin"]
    assert "dense" not in result.ir


def test_a_regression_keeps_compiling_with_the_good_flags(reduce):
    good = "--iree-codegen-llvmgpu-use-vector-distribution=false"
    result = reduce(SAMPLES / "distribution.mlir", f"--good-flags={good}")
    assert result.report["ops"]["after"] <= 25
    assert triage("check", result.bundle / "repro.mlir", "--", good).returncode == 0
    assert good in result.read("README.md")


def test_a_script_can_be_the_judge(reduce, program, tmp_path):
    judge = write_script(
        tmp_path / "judge.py", "import sys; sys.exit('math.tanh' not in open(sys.argv[1]).read())"
    )
    result = reduce(program, "--test", judge.name, flags=CPU)
    assert re.findall(r"math\.\w+", result.ir) == ["math.tanh"]
    assert result.report["failure"] is None and result.report["test"]


def test_a_pattern_can_be_the_judge_of_a_compile_that_succeeds(reduce, program):
    flags = (*CPU, "--compile-to=input", "--mlir-print-ir-after=iree-sanitize-module-names")
    result = reduce(program, "--match", r"math\.log", flags=flags)
    assert re.findall(r"math\.\w+", result.ir) == ["math.log"]


@needs_shared
@pytest.mark.parametrize(("source", "labels"), shared_cases())
def test_shared_cases(source, labels, reduce, run_script):
    is_quick = source.parent.name.endswith(QUICK_CASES)
    if labels["kind"] == "hang" or not (is_quick or os.environ.get("TRIAGE_ALL_CASES")):
        pytest.skip(
            "slow; set TRIAGE_ALL_CASES" if labels["kind"] != "hang" else "it takes minutes"
        )
    result = reduce(source, flags=labels["flags"])
    failure = json.loads(result.read("report.json"))["failure"]
    assert (failure["kind"], failure["pass"]) == (labels["kind"], labels["failing_pass"])
    assert result.fewest_ops < result.report["ops"]["before"] / 2
    for script in ("repro.sh", "repro-pass.sh"):
        output = run_script(result.bundle / script)[1]
        assert all(re.search(pattern, output) for pattern in labels["match"])
    assert (result.bundle / "repro.ll").exists() == (labels["kind"] == "llvm-backend")

"""`triage explain` with the real compiler. `benchmarks/causes.py` has pairs of real releases."""

import json
import os
import shlex
import subprocess

import pytest
from support import CPU, HIP, SAMPLES, needs_filecheck, triage

from triage.commands.explain.commits import Checkout, GuiltyCode, likeliest_commits

FUSION = "iree-dispatch-creation-fuse-horizontal-contractions"
# Narrowing the integers is a pass that changes what this computes.
WIDE_SUM = """
func.func @main(%x: tensor<4xi16>) -> tensor<4xi16> {
  %big = arith.constant dense<[65536, 65537, 65538, 65539]> : tensor<4xi64>
  %wide = arith.extsi %x : tensor<4xi16> to tensor<4xi64>
  %sum = arith.addi %wide, %big : tensor<4xi64>
  %square = arith.muli %sum, %sum : tensor<4xi64>
  %high = arith.divui %square, %big : tensor<4xi64>
  %quarter = arith.constant dense<16> : tensor<4xi64>
  %small = arith.divui %high, %quarter : tensor<4xi64>
  %y = arith.trunci %small : tensor<4xi64> to tensor<4xi16>
  return %y : tensor<4xi16>
}
"""
BITS = """
func.func @main(%x: tensor<4xf32>) -> tensor<4xi32> {
  %y = arith.bitcast %x : tensor<4xf32> to tensor<4xi32>
  return %y : tensor<4xi32>
}
"""


def explain(folder, *args):
    done = triage("explain", "--json", *args, cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["cause"]


def run_evidence(cause, **options):
    """The status and the output of each command."""
    commands = (["sh", "-c", each["command"]] for each in cause["evidence"])
    return [subprocess.run(argv, capture_output=True, text=True, **options) for argv in commands]


def succeeded(cause, **options):
    return [done.returncode == 0 for done in run_evidence(cause, **options)]


def test_a_crash_is_traced_to_its_pattern_and_every_command_shows_its_claim(tmp_path):
    cause = explain(tmp_path, SAMPLES / "segfault.mlir")
    assert cause["made_by"] == cause["shows_in"] == "convert-torch-to-linalg"
    assert cause["pattern"].endswith("::ConvertElementwiseOp")
    assert (cause["phase"], cause["owner"], cause["commits"]) == ("input", "torch-mlir", None)
    fails, verifies, before, after, log = run_evidence(cause)
    assert verifies.returncode == 0
    assert "Stack dump" in fails.stderr and "Stack dump" in after.stderr
    assert "Stack dump" not in before.stderr
    assert "ConvertElementwiseOp" in log.stdout and "torch.aten.tril" in log.stdout


def test_a_pass_that_only_reports_an_error_is_not_blamed(tmp_path):
    cause = explain(tmp_path, SAMPLES / "distribution.mlir")
    assert cause["shows_in"] == "iree-llvmgpu-vector-distribute"
    assert [cause[name] for name in ("made_by", "pattern", "phase", "owner")] == [None] * 4
    assert any("--good-compiler" in reason for reason in cause["limits"])


def test_a_pass_that_rewrites_an_op_into_an_invalid_one_is_blamed_with_a_diff(tmp_path):
    (tmp_path / "bits.mlir").write_text(BITS)
    done = triage(
        "explain", "bits.mlir", "--", *CPU, "--iree-input-demote-f32-to-f16", cwd=tmp_path
    )
    assert "made by iree-input-conversion-demote-f32-to-f16" in done.stdout
    added = [line for line in done.stdout.splitlines() if line.startswith("+")]
    assert any("arith.bitcast" in line and "4xf16" in line for line in added)


def test_a_wrong_result_is_traced_by_evaluating_the_ir(tmp_path):
    (tmp_path / "sum.mlir").write_text(WIDE_SUM)
    narrowing = "iree-input-conversion-demote-i64-to-i32"
    flags = (*CPU, f"--iree-preprocessing-pass-pipeline=builtin.module({narrowing})")
    data = ("--input=4xi16=0", "--expected-output=4xi16=4096")
    cause = explain(tmp_path, "sum.mlir", "--run", *data, "--", *flags)
    assert (cause["shows_in"], cause["made_by"], cause["phase"]) == (
        None,
        narrowing,
        "preprocessing",
    )
    before, after, *_ = cause["evidence"]
    # The evidence for a pattern hands its IR over in a pipe.
    piped = before["command"].replace("cause-before.mlir", "-") + " <cause-before.mlir"
    commands = [before, after, {"command": piped}]
    assert [done.returncode for done in run_evidence({"evidence": commands})] == [0, 1, 0]


def test_good_flags_that_leave_out_the_failing_pass_do_not_clear_it(tmp_path):
    good = f"--good-flags={shlex.join(HIP)}"
    assert explain(tmp_path, SAMPLES / "dominance.mlir", good)["made_by"] == FUSION


def test_a_bundle_gets_the_cause_and_can_be_explained_again(tmp_path, toolchain):
    options = ("--explain", "--no-smallest", "-o", "bundle")
    done = triage("reduce", SAMPLES / "segfault-other.mlir", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    bundle = tmp_path / "bundle"
    report = json.loads((bundle / "report.json").read_text())
    cause = report["cause"]
    assert cause["made_by"] == "iree-codegen-decompose-softmax"
    assert report["regression_test"]["starts_at"] == cause["made_by"]
    assert cause["made_by"] in (bundle / "README.md").read_text()
    assert str(toolchain.opt.parent) not in (bundle / "cause-evidence.txt").read_text()
    tools = {**os.environ, "IREE_OPT": str(toolchain.opt)}
    assert succeeded(cause, cwd=bundle, env=tools) == [False, True]
    assert explain(tmp_path, "bundle.zip")["made_by"] == cause["made_by"]

    (bundle / "repro.mlir").write_text("module {}")
    (bundle / "report.json").write_text(json.dumps({**report, "compiler": "3.1.0"}))
    assert "was made with: 3.1.0" in triage("explain", bundle, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["wrong-result.mlir"], 1, "compiles"),
        (["segfault.mlir", "--good-flags=--iree-opt-level=O1"], 2, "fails with the good flags"),
        pytest.param(["lit/fold.mlir"], 2, "the test expects something", marks=needs_filecheck),
        (["segfault.mlir", "--iree-source=/"], 2, "not a git repository"),
        (["segfault.mlir", "--max-dispatches=1"], 2, "cannot look for the cause"),
    ],
)
def test_what_cannot_be_explained_is_refused(tmp_path, args, status, message):
    done = triage("explain", SAMPLES / args[0], *args[1:], cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (status, [])
    assert message in done.stderr


def test_commits_to_the_guilty_function_come_first_and_those_that_change_nothing_last(tmp_path):
    def commit(subject, name, text):
        file = tmp_path / "compiler/src/iree/compiler" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        who = ("-c", "user.name=A", "-c", "user.email=a@example.com")
        for words in (("init", "-q"), ("add", "."), (*who, "commit", "-qm", subject)):
            subprocess.run(["git", *words], cwd=tmp_path, check=True)

    def source(tile, other):
        start = '#include "iree/compiler/Help.h"\nstruct TilePass {};\nint tile();\n'
        bodies = {"tile()": tile, "other()": other, "tile(int)": 0}
        return start + "".join(f"int {name} {{\n  {body};\n}}\n" for name, body in bodies.items())

    commit("Start", "Pass.cpp", source(0, 0))
    commit("Fix the function", "Pass.cpp", source(1, 0))
    commit("Reword it. NFC.", "Pass.cpp", source(2, 0))
    commit("Change its file", "Pass.cpp", source(2, 1))
    commit("Change a helper", "Help.cpp", "")
    commit("Change another pass", "Else.cpp", "struct TilePassTwo {};")
    code = GuiltyCode([r"^int tile\("], "TilePass")
    commits = likeliest_commits(Checkout(tmp_path / "compiler"), "HEAD~5", "HEAD", code)
    expected = ["Fix the function", "Change its file", "Change a helper", "Reword it. NFC."]
    assert [each.subject for each in commits] == expected

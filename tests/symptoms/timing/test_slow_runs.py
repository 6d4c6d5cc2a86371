"""`--run --slower` with the real tools.

The slow side is the vmvx interpreter, which takes hundreds of times as long for a matmul as native
code does. No load on the machine can change a verdict on that.
"""

import json
import os
import subprocess

import numpy as np
import pytest
from support import SAMPLES, triage

from triage.bundle.known import KnownBugs, load_known
from triage.classifiers.kinds.slow_run import slow_run
from triage.commands.matrix.blockers import Blocker
from triage.compiler.blame import SourceOp

SLOW = ("--iree-hal-target-backends=vmvx",)
FAST = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=generic")
GOOD = f"--good-flags={' '.join(FAST)}"
TIMED = ("--run", "--slower=4", GOOD)
MATMUL_LINE = 13
PROGRAM = """\
#each = affine_map<(i) -> (i)>
func.func @main(%a: tensor<?x64xf32>, %b: tensor<64x64xf32>, %c: tensor<8xf32>) -> (tensor<?x64xf32>, tensor<8xf32>) {
  %squares = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]} ins(%c : tensor<8xf32>) outs(%c : tensor<8xf32>) {
  ^bb0(%x: f32, %unused: f32):
    %y = arith.mulf %x, %x : f32
    linalg.yield %y : f32
  } -> tensor<8xf32>
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %c0 : tensor<?x64xf32>
  %empty = tensor.empty(%rows) : tensor<?x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x64xf32>) -> tensor<?x64xf32>
  %product = linalg.matmul ins(%a, %b : tensor<?x64xf32>, tensor<64x64xf32>) outs(%zeros : tensor<?x64xf32>) -> tensor<?x64xf32>
  return %product, %squares : tensor<?x64xf32>, tensor<8xf32>
}
"""
SUM = """\
func.func @main(%a: tensor<16384xf32>) -> tensor<16384xf32> {
  %0 = arith.addf %a, %a : tensor<16384xf32>
  return %0 : tensor<16384xf32>
}
"""
SECRET = 0.73519


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow")
    (folder / "model.mlir").write_text(PROGRAM)
    np.save(folder / "a.npy", np.linspace(SECRET, 1, 24 * 64, dtype=np.float32).reshape(24, 64))
    return folder


INPUTS = ("--input=@a.npy", f"--input=64x64xf32={SECRET}", "--input=8xf32=2")


def as_json(folder, command, *arguments, status):
    done = triage(command, "--json", *arguments, cwd=folder)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def places(source):
    return [(op["op"], op["line"]) for op in source]


@pytest.fixture(scope="module")
def report(folder):
    arguments = ("model.mlir", "-o", "bundle", *TIMED, *INPUTS, "--", *SLOW)
    return as_json(folder, "reduce", *arguments, status=0)


def test_a_reduction_keeps_the_op_that_lost_the_time_at_its_size(folder, report):
    assert (report["failure"]["kind"], report["confirmed"]) == ("slow-run", True)
    assert places(report["source"]) == [("linalg.matmul", MATMUL_LINE)]
    assert "matmul" in report["timing"]["dispatch"]["name"]
    repro = (folder / "bundle/repro.mlir").read_text()
    assert "linalg.matmul" in repro
    assert "linalg.generic" not in repro
    assert "triage." not in repro
    assert "--input=24x64xf32=1\n" in (folder / "bundle/run.flags").read_text()


def test_the_bundle_has_the_choices_of_both_sides_and_none_of_the_inputs(folder, report):
    readme = (folder / "bundle/README.md").read_text()
    (pipelines, *_) = (line for line in readme.splitlines() if line.startswith("| Pipeline"))
    assert "vmvx" in pipelines.split("|")[2].lower()
    assert "Tiling" in pipelines.split("|")[3]
    assert not report["private_files"]
    assert not any("0.735" in file.read_text() for file in (folder / "bundle").iterdir())


def test_the_script_prints_both_times_and_fails(folder, report):
    script = ["sh", folder / "bundle/repro.sh"]
    done = subprocess.run(script, capture_output=True, text=True, check=False)
    slow, good = (float(line.split()[2]) for line in done.stdout.splitlines()[:2])
    assert (done.returncode, slow > 4 * good) == (1, True)
    broken = {**os.environ, "IREE_COMPILE": "false"}
    assert subprocess.run(script, env=broken, check=False).returncode == 125


def test_replay_times_the_bundle_again(folder, report):
    assert as_json(folder, "replay", "bundle.zip", "--run", status=0)["reproduces"]
    higher = triage("replay", "bundle", "--run", "--slower=1e6", cwd=folder)
    assert (higher.returncode, higher.stdout.split()[0]) == (1, "gone")
    assert "times the good side's" in higher.stdout
    assert "add --run" in triage("replay", "bundle", cwd=folder).stderr


def test_a_known_slowdown_excuses_no_other(folder, report):
    (known,) = load_known(folder / "bundle", print)
    assert KnownBugs([known]).bundles_of(known.failure) == []


def test_of_several_functions_the_one_that_changed_is_shown(folder):
    idle = "func.func @idle(%x: f32) -> f32 { return %x : f32 }\n"
    (folder / "two.mlir").write_text(PROGRAM.replace("?x", "32x").replace("(%rows)", "()") + idle)
    options = ("--run", "--slower=4", "--good-flags=--target vmvx")
    timing = as_json(folder, "check", "two.mlir", *options, "--", *FAST, status=0)["timing"]
    assert (timing["function"], timing["verdict"]) == ("main", "faster")


def test_profile_pairs_dynamic_dispatches(folder):
    found = as_json(folder, "profile", "model.mlir", "--run", GOOD, *INPUTS, "--", *SLOW, status=0)
    slowest, other = found["dispatches"]
    assert places(slowest["source"]) == [("linalg.matmul", MATMUL_LINE)]
    assert slowest["seconds"] > 4 * max(slowest["good_seconds"], other["seconds"])
    assert found["losses"][0]["name"] == slowest["name"]


def test_bisect_compares_with_the_flags_that_are_not_suspected(folder):
    costly, harmless = (
        "--iree-hal-benchmark-dispatch-repeat-count=400",
        "--iree-opt-const-eval=false",
    )
    options = ("--run", "--slower=4", f"--flag={harmless}", f"--flag={costly}", *INPUTS)
    found = as_json(folder, "bisect", "model.mlir", *options, "--", *FAST, status=0)
    assert (found["culprits"], found["failure"]["kind"]) == ([costly], "slow-run")


@pytest.mark.parametrize(
    ("own", "good", "verdict"), [(SLOW, FAST, "slower"), (FAST, SLOW, "faster")]
)
def test_a_matrix_says_which_inputs_got_slower_or_faster(folder, own, good, verdict):
    options = ("--run", "--slower=4", f"--good-flags={' '.join(good)}", *INPUTS, "--markdown=pr.md")
    status = int(verdict == "slower")
    found = as_json(folder, "matrix", "model.mlir", *options, "--", *own, status=status)
    assert found["cells"][0]["timing"]["verdict"] == verdict
    comment = (folder / "pr.md").read_text()
    assert f"| **{verdict}** |" in comment
    assert (f"`linalg.matmul` at line {MATMUL_LINE}" in comment) == bool(status)
    assert ("--slower=4" in comment) == bool(status)


def test_a_matrix_tells_slow_dispatches_apart_by_their_ops():
    def bug_in(*names):
        ops = [SourceOp(name=None, op=name, file="a.mlir", line=1) for name in names]
        return Blocker.at(slow_run("slow"), ops).distinguishing_op

    assert bug_in("linalg.softmax", "linalg.softmax") == "linalg.softmax"
    assert bug_in("linalg.matmul", "linalg.generic") == "linalg.matmul + linalg.generic"


def test_a_matrix_bundles_a_slow_cell(tmp_path):
    (tmp_path / "sum.mlir").write_text(SUM)
    found = as_json(tmp_path, "matrix", ".", *TIMED, "--reduce", "--", *SLOW, status=1)
    assert [(bug["ops"], bug["confirmed"]) for bug in found["blockers"]] == [(["arith.addf"], True)]


def test_the_same_code_is_never_slower(folder):
    same = ("--run", "--slower=1.001", f"--good-flags={SLOW[0]}", *INPUTS)
    found = as_json(folder, "check", "model.mlir", *same, "--", *SLOW, status=0)
    assert (found["timing"]["verdict"], found["timing"]["same_code"]) == ("not-slower", True)


def test_sides_with_different_results_are_not_timed(tmp_path):
    options = ("--run", "--slower=4", GOOD)
    found = as_json(tmp_path, "check", SAMPLES / "wrong-result.mlir", *options, status=1)
    assert (found["failure"]["kind"], found["timing"]) == ("wrong-result", None)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("check", "--run", "--slower=2"), "add --good-flags or --good-compiler"),
        (("check", "--run", "--slower=2", "--good-flags=--iree-typo"), "rejects the flags"),
        (("check", "--run", "--slower=2", "--good-flags=--target z80"), "no target called z80"),
        (("profile", GOOD), "add --run"),
        (("matrix", "--slower=2", GOOD), "--slower goes only with --run"),
    ],
)
def test_bad_usage(folder, arguments, said):
    done = triage(*arguments, "model.mlir", "--", *SLOW, cwd=folder)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_the_sample_loses_its_time_in_the_softmax(tmp_path):
    """That softmax takes about twenty times as long without FMA, and is most of the call."""
    options = ("--run", "--slower=1.2", "--good-flags=--iree-llvmcpu-target-cpu=x86-64-v3")
    found = as_json(tmp_path, "check", SAMPLES / "slow-run.mlir", *options, status=1)
    assert [op["op"] for op in found["source"]] == ["linalg.softmax"]


def test_dispatches_that_cannot_be_timed_are_not_said_to_be_absent(folder):
    inline = (*FAST, "--iree-execution-model=inline-dynamic")
    done = triage("profile", "model.mlir", "--run", *INPUTS, "--", *inline, cwd=folder)
    assert (done.returncode, "could not be timed one by one" in done.stderr) == (3, True)

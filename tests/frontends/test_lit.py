"""Files with `RUN` lines, run with the real tools and LLVM's real FileCheck."""

import json
import subprocess
from pathlib import Path

import pytest
from support import needs_filecheck, triage

from triage.compiler.lit.trial import narrowed, run_test
from triage.errors import TriageError
from triage.frontends import load_case
from triage.system.process import Limits

pytestmark = needs_filecheck

LIMITS = Limits(120)
VMVX = "--iree-hal-target-backends=vmvx"
ADD = """func.func @add_zero(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %y = arith.addi %x, %zero : i32
  return %y : i32
}
"""
TOSA = """func.func @magnitude(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
"""
INVALID = "func.func @wrong(%x: i32) -> f32 {\n  return %x : i32\n}\n"
EXPECTED_ERROR = INVALID.replace("  return", "  // expected-error@+1 {{return operand}}\n  return")
CRASH = """func.func @shares(%x: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %e = tensor.empty() : tensor<2x4xi32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x4xi32>) outs(%e : tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}
"""
DECOMPOSE = "--pass-pipeline=builtin.module(func.func(iree-codegen-decompose-softmax))"
ILLEGAL = "--iree-verify-input-legality"
SPLIT = "// -----\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "a dir").mkdir()
    monkeypatch.chdir(tmp_path / "a dir")


def write(lines, body, name="t.mlir"):
    Path(name).write_text("".join(f"// RUN: {line}\n" for line in lines.split("\n")) + body)
    return name


def result(lines, body):
    trial = run_test(load_case(write(lines, body)), LIMITS)
    if trial.failure:
        return trial.failure.kind.value
    return "cannot tell" if trial.doubt else "passes"


@pytest.mark.parametrize(
    ("lines", "body", "wanted"),
    [
        ("iree-opt --canonicalize %s | FileCheck %s", f"// CHECK-NOT: addi\n{ADD}", "passes"),
        ("iree-opt --cse %s | FileCheck %s", f"// CHECK-NOT: addi\n{ADD}", "filecheck"),
        ("iree-opt %s | iree-opt | FileCheck %s", f"// CHECK: addi\n{ADD}", "passes"),
        ("iree-opt %s -o %t\niree-opt --cse %t >%t.2\nFileCheck %s <%t.2", f"// CHECK: addi\n{ADD}", "passes"),
        ("iree-opt %s | FileCheck %s --enable-var-scope", f"// CHECK: addi\n{ADD}", "passes"),
        ("iree-opt %s | FileCheck %s --too-new", f"// CHECK: addi\n{ADD}", "cannot tell"),
        # Only the standard output is piped, unless the line says otherwise.
        ("iree-opt %s --cse --mlir-timing | FileCheck %s", f"// CHECK: Total\n{ADD}", "filecheck"),
        ("iree-opt %s --cse --mlir-timing 2>&1 | FileCheck %s", f"// CHECK: Total\n{ADD}", "passes"),
        ("not iree-opt %s 2>&1 | FileCheck %s", f"// CHECK: error\n{INVALID}", "passes"),
        ("not iree-opt %s", ADD, "filecheck"),
        (f"not iree-opt '{DECOMPOSE}' %s", CRASH, "crash"),
        (f"not --crash iree-opt '{DECOMPOSE}' %s", CRASH, "passes"),
        (f"iree-opt %s --cse\niree-opt %s {ILLEGAL}", TOSA, "legalization"),
        ("true || iree-opt %s", INVALID, "passes"),
        ("iree-opt %s | FileCheck %s", f"// XFAIL: *\n// CHECK: muli\n{ADD}", "passes"),
        ("iree-opt %s | FileCheck %s", f"// XFAIL: *\n// CHECK: addi\n{ADD}", "filecheck"),
        ("iree-opt %s", f"// REQUIRES: asserts\n{ADD}", "cannot tell"),
        ("iree-opt %s --verify-diagnostics", EXPECTED_ERROR, "passes"),
        ("iree-opt %s --verify-diagnostics", EXPECTED_ERROR.replace("f32", "i32"), "filecheck"),
        (f"iree-opt %s --verify-diagnostics --split-input-file {ILLEGAL}", EXPECTED_ERROR + SPLIT + TOSA, "legalization"),
        ("iree-opt %s | grep addi", ADD, "cannot tell"),
        (f"iree-opt %s {ILLEGAL} | grep abs", TOSA, "legalization"),
        (f"echo $HOME\niree-opt %s {ILLEGAL}", TOSA, "legalization"),
        ("sed s/a/b/ %s >%t\niree-opt %t", ADD, "cannot tell"),
    ],
)  # fmt: skip
def test_the_result_is_that_of_lit(lines, body, wanted):
    assert result(lines, body) == wanted


def test_a_module_is_piped_into_the_runtime():
    run = f"iree-compile %s {VMVX} | iree-run-module --module=- --function=add_zero --input=3"
    assert result(f"{run} --expected_output=3\n{run} --expected_output=4", ADD) == "wrong-result"


def test_a_line_may_compile_the_file_beside_it():
    Path("other.mlir").write_text(TOSA)
    assert result(f"iree-opt %S/other.mlir {ILLEGAL}", ADD) == "legalization"


def test_no_other_program_is_started(tmp_path):
    assert result(f"touch {tmp_path}/marker\niree-opt %s", ADD) == "cannot tell"
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("iree-opt %s\niree-opt %s --load-pass-plugin=x.so", "loads a plugin"),
        ("iree-opt %s | iree-run-module --executable_plugin=x.so", "may load a plugin"),
        ("iree-opt %s | iree-run-module --output=@../out.npy", "may write outside"),
        ("iree-opt %s >../out | FileCheck %s", "no temporary file"),
        ("FileCheck %s <../other", "no file of the test's"),
        ("FileCheck %s --input-file=../other", "outside the test's folder"),
    ],
)
def test_every_command_is_screened(tmp_path, lines, cause):
    (tmp_path / "other").write_text("x")
    with pytest.raises(TriageError, match=cause):
        result(lines, ADD)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a dir", "other"]


def test_without_filecheck_nothing_passes():
    write("iree-opt %s | FileCheck %s", f"// CHECK: addi\n{ADD}")
    done = triage("check", "t.mlir", "--json", env={"FILECHECK": "absent"})
    test = json.loads(done.stdout)["test"]
    assert (done.returncode, test["verdict"]) == (3, "inconclusive")
    assert "FileCheck was not found" in test["reason"]


def test_a_crash_is_narrowed_to_its_own_line_and_part():
    checked = "iree-opt %s --split-input-file --verify-diagnostics"
    write(f"{checked}\n{checked} '{DECOMPOSE}'", EXPECTED_ERROR + SPLIT + CRASH + SPLIT + ADD)
    case = narrowed(load_case("t.mlir"), LIMITS)
    assert (case.test, case.flags, case.ir.text().strip()) == (None, (DECOMPOSE,), CRASH.strip())


def test_an_invalid_part_does_not_hide_a_crash():
    Path("t.mlir").write_text(INVALID + SPLIT + CRASH)
    done = triage("check", "t.mlir", "--json", "--", "--split-input-file", DECOMPOSE)
    assert json.loads(done.stdout)["failure"]["kind"] == "crash"


def test_a_bare_pass_flag_means_iree_opt():
    Path("t.mlir").write_text(ADD)
    assert load_case("t.mlir", ["--canonicalize"]).tool == "iree-opt"
    assert load_case("t.mlir", [VMVX, "--iree-input-demote-f64-to-f32"]).tool == "iree-compile"


def test_a_mismatch_is_reduced_and_replayed():
    fine = f"// A private remark.\n// CHECK-LABEL: @add_zero\n// CSE: addi\n{ADD}"
    wrong = f"// CHECK-LABEL: @magnitude\n// CHECK: tosa.negate\n{TOSA}"
    opt = "iree-opt --split-input-file %s"
    write(
        f"{opt} | FileCheck %s --check-prefix=CSE\n{opt} | FileCheck %s",
        fine + SPLIT + fine + wrong,
    )
    report = json.loads(triage("reduce", "t.mlir", "-o", "out", "--json").stdout)
    assert (report["failure"]["kind"], report["confirmed"]) == ("filecheck", True)
    wanted = f"// RUN: iree-opt %s --split-input-file | FileCheck %s\n{wrong}"
    assert Path("out/repro.mlir").read_text() == wanted
    assert Path("out/regression-test.mlir").read_text() == wanted
    assert triage("replay", "out.zip").returncode == 0

    Path("out/repro.mlir").write_text(wanted.replace("tosa.negate", "tosa.abs"))
    assert json.loads(triage("replay", "out", "--json").stdout)["verdict"] == "passes"
    assert subprocess.run(["sh", "out/repro.sh"], capture_output=True).returncode == 0


def test_bisect_finds_the_flag_that_breaks_a_check():
    write("iree-opt %s | FileCheck %s", f"// CHECK: addi\n{ADD}")
    done = triage("bisect", "t.mlir", "--json", "--flag=--cse", "--flag=--canonicalize")
    assert json.loads(done.stdout)["culprits"] == ["--canonicalize"]


def test_matrix_runs_every_line_and_adds_a_set_s_flags():
    write("iree-opt %s | FileCheck %s", f"// CHECK: addi\n{ADD}", "checks.mlir")
    write("iree-opt %s | grep addi", ADD, "greps.mlir")
    Path("sets.yaml").write_text("sets: {plain: [], folded: [--canonicalize]}")
    done = triage("matrix", ".", "--flag-sets", "sets.yaml", "--json")
    cells = json.loads(done.stdout)["cells"]
    seen = [(cell["failure"] or {}).get("kind", bool(cell["inconclusive"])) for cell in cells]
    assert (done.returncode, seen) == (1, [False, "filecheck", True, True])


def test_the_regression_test_starts_at_a_pass_that_is_shown_to_be_at_fault():
    write(f"iree-opt %s '{DECOMPOSE.replace('func(', 'func(cse,')}' | FileCheck %s", CRASH)
    done = triage("reduce", "t.mlir", "-o", "out", "--explain", "--no-smallest", "--json")
    assert (
        json.loads(done.stdout)["regression_test"]["starts_at"] == "iree-codegen-decompose-softmax"
    )
    assert "cse" not in Path("out/regression-test.mlir").read_text()
    checked = triage("check", "out/regression-test.mlir", "--json")
    assert json.loads(checked.stdout)["failure"]["kind"] == "crash"

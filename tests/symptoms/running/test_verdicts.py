"""`check --run` with the real compiler and runtime, on right, wrong and undefined programs."""

import json

import ml_dtypes
import numpy as np
import pytest
from support import SAMPLES, triage

CPU = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=generic")
ADD = "func.func @f(%a: {0}) -> {0} {{ %0 = arith.{1} %a, %a : {0} return %0 : {0} }}"
LONG_SUM = """
func.func @f(%a: tensor<3000xf16>) -> tensor<f16> {
  %zero = arith.constant dense<0.0> : tensor<f16>
  %0 = linalg.reduce { arith.addf } ins(%a : tensor<3000xf16>) outs(%zero : tensor<f16>) dimensions = [0]
  return %0 : tensor<f16>
}"""
INTO_EMPTY = """
func.func @f(%a: tensor<5x5xf32>) -> tensor<5x5xf32> {
  %e = tensor.empty() : tensor<5x5xf32>
  %0 = linalg.matmul ins(%a, %a : tensor<5x5xf32>, tensor<5x5xf32>) outs(%e : tensor<5x5xf32>) -> tensor<5x5xf32>
  return %0 : tensor<5x5xf32>
}"""
LOOKUP = """
func.func @f(%table: tensor<3xf32>, %at: tensor<?xi32>, %out: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.map ins(%at : tensor<?xi32>) outs(%out : tensor<?xf32>) (%i: i32, %o: f32) {
    %index = arith.index_cast %i : i32 to index
    %1 = tensor.extract %table[%index] : tensor<3xf32>
    linalg.yield %1 : f32
  }
  return %0 : tensor<?xf32>
}"""
ASSERTS = """
func.func @f(%n: i32, %x: tensor<4xf32>) -> (i32, tensor<4xf32>) {
  %e = math.exp %x : tensor<4xf32>
  %limit = arith.constant 5 : i32
  %fits = arith.cmpi slt, %n, %limit : i32
  cf.assert %fits, "too many"
  return %n, %e : i32, tensor<4xf32>
}"""


@pytest.fixture
def check(tmp_path):
    def run(text, *options, flags=CPU, status=0):
        (tmp_path / "in.mlir").write_text(text)
        done = triage("check", "in.mlir", "--run", "--json", *options, "--", *flags, cwd=tmp_path)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize(
    ("type", "op", "given", "expected"),
    [
        ("2xf32", "addf", "2xf32=1,2", "2xf32=2,4"),
        ("2xbf16", "addf", "2xbf16=@x.bin", "2xbf16=3,-5"),
        ("2xi1", "xori", "@mask.npy", "2xi1=00,00"),
    ],
)
def test_inputs_are_taken_as_the_runtime_takes_them(check, tmp_path, type, op, given, expected):
    np.array([1.5, -2.5], ml_dtypes.bfloat16).tofile(tmp_path / "x.bin")
    np.save(tmp_path / "mask.npy", [True, False])
    options = ("--input", given, "--expected-output", expected, "--device=local-sync")
    assert check(ADD.format(f"tensor<{type}>", op), *options)["run"]["verdict"] == "agrees"


def test_a_pasted_command_brings_its_inputs_and_a_wrong_expectation_differs(check):
    pasted = (
        '$ iree-run-module --module=m.vmfb \\\n --input="2xf32=1 2" --expected_output=2xf32=2,4.01'
    )
    found = check(ADD.format("tensor<2xf32>", "addf"), "--run-command", pasted, status=1)
    assert (found["run"]["verdict"], found["failure"]["kind"]) == ("differs", "wrong-result")


def test_inputs_that_do_not_fit_are_bad_usage(check):
    assert (
        "3xf32" in check(ADD.format("tensor<2xf32>", "addf"), "--input=3xf32=1", status=2)["error"]
    )


def test_the_first_wrong_op_is_named_and_a_wrong_reference_blames_nobody(check):
    text = (SAMPLES / "wrong-result.mlir").read_text()
    found = check(text, flags=["--iree-hal-target-backends=vmvx"], status=1)
    line = text[: text.index("arith.fptosi")].count("\n") + 1
    assert [(op["op"], op["line"]) for op in found["source"]] == [("arith.fptosi", line)]
    assert check(text)["run"]["verdict"] in ("agrees", "rounding")


def test_a_long_half_precision_sum_is_rounding(check, tmp_path):
    numbers = np.random.default_rng(1).uniform(0, 1, 3000).astype(np.float16)
    np.save(tmp_path / "x.npy", numbers)
    exact = f"--expected-output=f16={numbers.sum(dtype=float):.0f}"
    assert check(LONG_SUM, "--input=@x.npy", exact)["run"]["verdict"] == "rounding"
    assert check(LONG_SUM, "--input=@x.npy", "--expected-output=f16=-900", status=1)


def test_a_read_of_an_empty_tensor_is_undefined(check):
    run = check(INTO_EMPTY)["run"]
    assert run["verdict"] == "undefined" and "tensor.empty" in run["reason"]


def test_made_up_indices_are_in_range_and_given_ones_may_not_be(check):
    assert check(LOOKUP)["run"]["verdict"] == "agrees"
    given = ("--input=3xf32=1,2,3", "--input=2xi32=0,9", "--input=2xf32=0")
    assert check(LOOKUP, *given, "--expected-output=2xf32=1,7")["run"]["verdict"] == "undefined"


def test_a_run_that_stops_is_a_runtime_error(check):
    """The runtime's threads often deadlock on it, and O2 would strip the assertion."""
    found = check(ASSERTS, "--input=9", "--input=4xf32=1", status=1)
    assert not any("time limit" in str(each) for each in found["run"]["references"])
    assert {each["verdict"] for each in found["run"]["references"]} == {"no-reference"}
    assert (found["run"]["verdict"], found["failure"]["kind"]) == ("fails", "runtime-error")
    assert "too many" in found["failure"]["message"]


def test_a_term_that_even_float64_loses_may_be_kept_by_the_reference(check):
    softplus = """
    func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
      %one = arith.constant dense<1.0> : tensor<2xf32>
      %e = math.exp %x : tensor<2xf32>
      %sum = arith.addf %one, %e : tensor<2xf32>
      %0 = math.log %sum : tensor<2xf32>
      return %0 : tensor<2xf32>
    }"""
    given = ("--input=2xf32=-40,1", "--expected-output=2xf32=4.248354e-18,1.3132616")
    assert check(softplus, *given)["run"]["verdict"] == "rounding"


def test_given_sizes_that_do_not_fit_together_are_undefined(check):
    add = """
    func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
      %0 = arith.addf %a, %b : tensor<?xf32>
      return %0 : tensor<?xf32>
    }"""
    run = check(add, "--input=5xf32=1", "--input=3xf32=2")["run"]
    assert run["verdict"] == "undefined" and "own rules" in run["reason"]


def test_an_adaptive_pool_is_evaluated(check):
    pool = """
    func.func @f(%x: !torch.vtensor<[1,2,7,5],f32>) -> !torch.vtensor<[1,2,3,2],f32> {
      %h = torch.constant.int 3
      %w = torch.constant.int 2
      %size = torch.prim.ListConstruct %h, %w : (!torch.int, !torch.int) -> !torch.list<int>
      %0 = torch.aten._adaptive_avg_pool2d %x, %size
          : !torch.vtensor<[1,2,7,5],f32>, !torch.list<int> -> !torch.vtensor<[1,2,3,2],f32>
      return %0 : !torch.vtensor<[1,2,3,2],f32>
    }"""
    first = check(pool)["run"]["references"][0]
    assert "float64" in first["name"] and first["verdict"] in ("agrees", "rounding")


@pytest.mark.parametrize("command", ["check", "reduce", "bisect"])
def test_every_command_exits_3_when_it_cannot_tell(tmp_path, command):
    (tmp_path / "in.mlir").write_text(LONG_SUM.replace("3000", "9000"))
    given = ("--input=9000xf16=1", "--expected-output=f16=9000")
    done = triage(command, "in.mlir", "--run", *given, "--", *CPU, cwd=tmp_path)
    assert done.returncode == 3 and "could hide a fault" in " ".join(
        (done.stdout + done.stderr).split()
    )

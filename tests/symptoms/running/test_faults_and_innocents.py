"""Results that are wrong beside something that looks like an excuse, and ones that only look so."""

import ml_dtypes
import numpy as np
import pytest
from running import run

MATMUL = """
func.func @f(%a: tensor<4x1024xbf16>, %b: tensor<1024x4xbf16>) -> tensor<4x4xbf16> {
  %zero = arith.constant dense<0.0> : tensor<4x4xbf16>
  %0 = linalg.matmul ins(%a, %b : tensor<4x1024xbf16>, tensor<1024x4xbf16>) outs(%zero : tensor<4x4xbf16>) -> tensor<4x4xbf16>
  return %0 : tensor<4x4xbf16>
}"""
SUM = """
func.func @f(%a: tensor<9000xf16>) -> tensor<f16> {
  %zero = arith.constant dense<0.0> : tensor<f16>
  %0 = linalg.reduce { arith.addf } ins(%a : tensor<9000xf16>) outs(%zero : tensor<f16>) dimensions = [0]
  return %0 : tensor<f16>
}"""
SCALES = """
func.func @f(%q: tensor<2xf8E4M3FN>, %s: tensor<2xf32>) -> tensor<2xf32> {
  %wide = arith.extf %q : tensor<2xf8E4M3FN> to tensor<2xf32>
  %0 = arith.mulf %wide, %s : tensor<2xf32>
  return %0 : tensor<2xf32>
}"""
TOP = """
func.func @f(%x: !torch.vtensor<[4],f32>) -> (!torch.vtensor<[2],f32>, !torch.vtensor<[2],si64>) {
  %k = torch.constant.int 2
  %axis = torch.constant.int 0
  %true = torch.constant.bool true
  %0:2 = torch.aten.topk %x, %k, %axis, %true, %true : !torch.vtensor<[4],f32>, !torch.int, !torch.int, !torch.bool, !torch.bool -> !torch.vtensor<[2],f32>, !torch.vtensor<[2],si64>
  return %0#0, %0#1 : !torch.vtensor<[2],f32>, !torch.vtensor<[2],si64>
}"""
SHIFTS = """
func.func @f(%x: tensor<2xi32>, %by: tensor<2xi32>) -> tensor<2xi32> {
  %0 = arith.shli %x, %by : tensor<2xi32>
  return %0 : tensor<2xi32>
}"""
SUBTRACTS = SHIFTS.replace("shli", "subf").replace("i32", "f16")
GATHER = """
func.func @f(%t: tensor<4xf32>, %i: tensor<1x1xi32>) -> tensor<1xf32> {
  %0 = "stablehlo.gather"(%t, %i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
      slice_sizes = array<i64: 1>}> : (tensor<4xf32>, tensor<1x1xi32>) -> tensor<1xf32>
  return %0 : tensor<1xf32>
}"""


@pytest.fixture
def judged(tmp_path):
    def judge(text, inputs, expected):
        (tmp_path / "in.mlir").write_text(text)
        return run(tmp_path / "in.mlir", inputs, expected)

    return judge


def test_half_of_a_bf16_sum_is_no_rounding(judged):
    random = np.random.default_rng(1)
    a, b = (random.uniform(0.5, 1.5, s).astype(ml_dtypes.bfloat16) for s in ((4, 1024), (1024, 4)))
    expected = a.astype(float) @ b.astype(float)
    assert judged(MATMUL, [a, b], [expected]).verdict == "rounding"
    a[:, 512:] = 0
    assert judged(MATMUL, [a, b], [expected]).verdict == "differs"


def test_a_sum_that_its_accumulator_cannot_hold_is_inconclusive(judged):
    report = judged(SUM, ["9000xf16=1"], ["f16=9000"])
    assert report.verdict == "inconclusive" and "--rtol" in report.remedy


@pytest.mark.parametrize(
    ("text", "inputs", "expected", "verdict"),
    [
        (SCALES, ["2xf8E4M3FN=2,3", "2xf32=1.1,2.3"], ["2xf32=2.2,6.9"], "agrees|rounding"),
        (SCALES, ["2xf8E4M3FN=2,3", "2xf32=1.1,2.3"], ["2xf32=2.2,6.9002"], "differs"),
        (SUBTRACTS, ["2xf16=1.1,2.3", "2xf16=1,2"], ["2xf16=0.1,0.3"], "rounding"),
        (SUBTRACTS, ["2xf16=1.1,2.3", "2xf16=1,2"], ["2xf16=0.11,0.3"], "differs"),
        (TOP, ["4xf32=9,1,9,2"], ["2xf32=9,9", "2xi64=2,0"], "undefined"),
        (TOP, ["4xf32=9,1,7,1"], ["2xf32=9,7", "2xi64=2,0"], "differs"),
        (SHIFTS, ["2xi32=3", "2xi32=40,2"], ["2xi32=5,12"], "undefined"),
        (SHIFTS, ["2xi32=3", "2xi32=40,2"], ["2xi32=5,13"], "differs"),
        # StableHLO clamps the index, which IREE 3.14 forgets.
        (GATHER, ["4xf32=5,6,7,8", "1x1xi32=4"], ["1xf32=8"], "differs"),
    ],
    ids=[
        "f8",
        "f8-wrong",
        "typed",
        "typed-wrong",
        "tie",
        "other-tie",
        "shift",
        "beside-shift",
        "clamped",
    ],
)
def test_an_excuse_covers_only_its_own_elements(judged, text, inputs, expected, verdict):
    assert judged(text, inputs, expected).verdict.value in verdict.split("|")

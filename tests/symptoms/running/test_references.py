"""Whatever the user gives to judge by is used in full, or the verdict says why not."""

import subprocess

import numpy as np
import onnx
import pytest
from running import CPU, run

from triage.compiler.runtime import find_runtime
from triage.errors import BadUsage
from triage.numerics.tolerance import Tolerance

VMVX = ("--iree-hal-target-backends=vmvx",)
SQUARE = "func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> { %0 = arith.mulf %a, %a : tensor<4xf32> return %0 : tensor<4xf32> }"
TRUNCATES = "func.func @f(%a: tensor<4xf32>) -> tensor<4xi32> { %0 = arith.fptosi %a : tensor<4xf32> to tensor<4xi32> return %0 : tensor<4xi32> }"
ONES = "4xf32=1.7,3,5,7"
CHECKS = """
func.func private @helper(%x: tensor<2xf32>) {{
  check.expect_almost_eq_const(%x, dense<[2.0, {1}]> : tensor<2xf32>, atol 0.1) : tensor<2xf32>
  return
}}
func.func @first() {{
  %true = util.unfoldable_constant 1 : i32
  check.expect_true(%true) : i32
  return
}}
func.func @second() {{
  %x = util.unfoldable_constant dense<[1.0, 2.0]> : tensor<2xf32>
  %sum = arith.addf %x, %x : tensor<2xf32>
  check.expect_eq_const(%sum, dense<[2.0, {0}]> : tensor<2xf32>) : tensor<2xf32>
  call @helper(%sum) : (tensor<2xf32>) -> ()
  return
}}"""


@pytest.fixture
def file(tmp_path):
    def write(text, name="in.mlir"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def model(tmp_path):
    def write(opset, graph, *tests):
        text = f'<ir_version: 8, opset_import: ["" : {opset}]> g {graph}'
        onnx.save_model(onnx.parser.parse_model(text), tmp_path / "model.onnx")
        for number, test in enumerate(tests):
            (folder := tmp_path / f"test_data_set_{number}").mkdir()
            for name, values in zip(("input", "output"), test, strict=True):
                onnx.save_tensor(
                    onnx.numpy_helper.from_array(np.float32(values)), folder / f"{name}_0.pb"
                )
        return tmp_path / "model.onnx"

    return write


@pytest.fixture
def miscompiler(toolchain, tmp_path):
    """The real compiler, which edits its input if the command has some word."""

    def make(word, edit):
        (folder := tmp_path / "bad").mkdir()
        (folder / "iree-opt").symlink_to(toolchain.opt)
        (folder / "iree-run-module").symlink_to(find_runtime(toolchain))
        (folder / "iree-compile").write_text(
            f'#!/bin/sh\ncase "$*" in *{word}*) in=$1; shift; sed \'{edit}\' "$in" | {toolchain.compile} - "$@";;\n'
            f'*) exec {toolchain.compile} "$@";; esac\n'
        )
        (folder / "iree-compile").chmod(0o755)
        return folder

    return make


def test_good_flags_that_the_compiler_rejects_are_bad_usage(file):
    with pytest.raises(BadUsage, match="iree-no-such-flag"):
        run(file(SQUARE), [ONES], good=["--iree-no-such-flag"])


def test_good_flags_without_a_target_keep_the_users(file):
    report = run(file(SQUARE), [ONES], good=["--iree-llvmcpu-target-cpu=x86-64-v3"])
    assert report.reference_results[0].reference.flags == (
        CPU[0],
        "--iree-llvmcpu-target-cpu=x86-64-v3",
    )
    assert (report.verdict, report.compared, report.total) == ("agrees", 4, 4)


def test_a_good_build_that_cannot_be_used_is_inconclusive(file):
    report = run(file(SQUARE.replace("f32", "f16")), ["4xf16=2"], good=VMVX)
    assert report.verdict == "inconclusive" and "does not compile" in report.reason


def test_a_good_build_that_is_the_wrong_side_blames_nobody(file):
    report = run(file(TRUNCATES), [ONES], good=VMVX)
    assert report.verdict == "inconclusive" and "the latter is wrong" in report.reason


@pytest.mark.parametrize("good", [VMVX, (*VMVX, "--iree-vmvx-enable-microkernels")])
def test_a_good_build_that_shares_the_fault_clears_nothing(file, good):
    assert run(file(TRUNCATES), [ONES], flags=VMVX, good=good).verdict == "differs"


def test_a_dump_is_not_its_own_reference(file, toolchain, tmp_path, miscompiler):
    dump = tmp_path / "in.flow.mlir"
    subprocess.run(
        [toolchain.compile, file(SQUARE), *CPU, "--compile-to=flow", "-o", dump], check=True
    )
    report = run(dump, compiler=miscompiler("llvm-cpu", "s/mulf/addf/"))
    assert report.verdict == "differs" and [each.label for each in report.reference_results] == [
        "a float64 evaluation"
    ]


def test_nan_from_a_miscompile_shows_on_generated_inputs(file, miscompiler):
    text = SQUARE.replace("arith.mulf %a, %a", "math.exp %a")
    assert (
        run(file(text), compiler=miscompiler("llvm-cpu", "s/math.exp/math.sqrt/")).verdict
        == "differs"
    )


@pytest.mark.parametrize(
    ("tolerance", "thresholds", "verdict"),
    [
        (Tolerance(relative=0.01), {}, "rounding"),
        (None, {"expected_f32_threshold": "0.5"}, "rounding"),
        (None, {"expected_f32_threshold": "0.01"}, "differs"),
    ],
)
def test_a_given_tolerance_decides(file, tolerance, thresholds, verdict):
    report = run(
        file(SQUARE), ["4xf32=7"], ["4xf32=49.1"], tolerance=tolerance, thresholds=thresholds
    )
    assert report.verdict == verdict


def test_weights_in_a_parameter_file_and_in_the_ir_are_evaluated(file, tmp_path):
    from iree.runtime import save_archive_file

    weights = np.random.default_rng(0).normal(size=(2, 2000)).astype(np.float32)
    save_archive_file({"w": weights[0]}, tmp_path / "w.irpa")
    text = f"""util.global private @w = #stream.parameter.named<"model"::"w"> : tensor<2000xf32>
    func.func @f() -> tensor<2000xf32> {{
      %w = util.global.load @w : tensor<2000xf32>
      %c = arith.constant dense<"0x{weights[1].tobytes().hex()}"> : tensor<2000xf32>
      %0 = arith.mulf %w, %c : tensor<2000xf32>
      return %0 : tensor<2000xf32>
    }}"""
    report = run(file(text), parameters=(f"model={tmp_path / 'w.irpa'}",))
    assert report.reference.label == "a float64 evaluation"
    assert np.array_equal(report.expected[0], weights[0] * weights[1])


def test_every_check_of_every_function_is_judged(file):
    report = run(file(CHECKS.format(4.0, 4.05)))
    assert (report.verdict, report.calls, report.compared) == ("rounding", 2, 5)


@pytest.mark.parametrize(
    ("numbers", "name"),
    [((4.0001, 4.0), "expect_eq_const"), ((4.0, 4.2), "expect_almost_eq_const")],
)
def test_a_false_check_is_a_wrong_result(file, numbers, name):
    report = run(file(CHECKS.format(*numbers)))
    assert report.verdict == "differs" and name in report.reason and report.first_wrong is None


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ("check.expect_true(%count) : i32", "differs"),  # which holds only the second time
        ("check.expect_almost_eq_const(%x, dense<1.0> : tensor<1xf32>) : tensor<1xf32>", "differs"),
        ("check.expect_eq(%x, %x) : tensor<1xf32>", "agrees"),
        ("check.expect_eq(%dynamic, %dynamic) : tensor<?xf32>", "inconclusive"),
    ],
)
def test_a_check_in_a_loop_holds_every_time_or_is_inconclusive(file, check, verdict):
    text = f"""func.func @f() {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = util.unfoldable_constant 2 : index
      %dynamic = flow.tensor.dynamic_constant dense<1.0> : tensor<2xf32> -> tensor<?xf32>
      scf.for %i = %c0 to %n step %c1 {{
        %count = arith.index_cast %i : index to i32
        %number = arith.sitofp %count : i32 to f32
        %x = tensor.from_elements %number : tensor<1xf32>
        {check}
      }}
      return
    }}"""
    assert run(file(text)).verdict == verdict


def test_a_function_that_returns_nothing_does_not_agree(file):
    assert run(file("func.func @f() { return }")).verdict == "no-reference"


def test_every_onnx_data_set_is_run(model):
    path = model(
        17, "(float[2] x) => (float[2] y) { y = Add(x, x) }", ([1, 2], [2, 4]), ([3, 4], [6, 9])
    )
    report = run(path)
    assert report.verdict == "differs" and "test_data_set_1" in report.reason and report.total == 4


def test_onnx_runtime_sees_a_fault_of_the_front_end(model, miscompiler):
    path = model(17, "(float[3] x) => (float[3] y) { y = Mul(x, x) }")
    report = run(path, compiler=miscompiler(".mlir", "s/onnx.Mul/onnx.Add/"))
    assert (report.verdict, report.reference.label) == ("differs", "ONNX Runtime")


def test_a_change_that_raising_the_opset_made_is_not_blamed_on_iree(model):
    graph = """(float[1,1,1,5] x) => (float[1,1,1,3] y) {
      scales = Constant<value=float[4]{1, 1, 1, 0.6}>()
      y = Resize<mode="nearest">(x, scales) }"""
    report = run(model(10, graph), opset=17)
    assert report.verdict == "inconclusive" and "opset 10 to 17" in report.reason


def test_generated_indices_are_valid_for_every_axis_that_they_choose_along(model):
    report = run(model(17, "(float[3,9] x, int64[8,2] i) => (float[8] y) { y = GatherND(x, i) }"))
    assert report.verdict == "agrees" and report.inputs[1].max() == 2


def test_the_evaluation_quantizes_as_onnx_runtime_does(model):
    graph = """(float[2,40] x) => (float[2,40] y) {
      scale = Constant<value=float[2]{0.011, 0.02}>()
      zero = Constant<value=uint8[2]{200, 3}>()
      q = QuantizeLinear<axis=0>(x, scale, zero)
      y = DequantizeLinear<axis=0>(q, scale, zero) }"""
    report = run(model(17, graph), good=["--iree-llvmcpu-target-cpu=x86-64-v3"])
    assert [each.verdict for each in report.reference_results] == ["agrees", "agrees"]


def test_the_evaluation_convicts_nobody_where_the_lowering_reads_out_of_range(model):
    """IREE 3.14 lowers GridSample so that it reads past the image, which ONNX pads with zeros."""
    graph = "(float[1,1,3,2] x, float[1,1,1,2] at) => (float[1,1,1,1] y) { y = GridSample(x, at) }"
    report = run(
        model(20, graph), ["1x1x3x2xf32=1", "1x1x1x2xf32=10"], good=["--iree-opt-level=O2"]
    )
    assert (
        report.reference_results[-1].label == "a float64 evaluation"
        and report.reference_results[-1].verdict != "differs"
    )

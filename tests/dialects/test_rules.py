"""Nonsense that would compile, so that only a look at the edited IR can find it."""

import random
import re

import pytest
from dialects.editing import after_many_edits, after_one_edit
from dialects.front_end_ops import aten, onnx

from triage.dialects import label
from triage.dialects.iree import SUBSPAN
from triage.ir.constants import constant_integer
from triage.ir.types import shaped


@pytest.fixture
def edited(read):
    """The op of that label, in each version of the program that still has it."""

    def find(ir, name):
        original, seeded = read(ir), random.Random(0)
        versions = after_one_edit(original) + [after_many_edits(original, seeded) for _ in range(8)]
        ops = [op for each in versions for op in each.module.walk() if label(op) == name]
        assert ops
        return ops

    return find


def sizes(value):
    return shaped(value.type).sizes


def test_an_unknown_op_keeps_its_shapes_attributes_and_constants(edited):
    tensor = "!torch.vtensor<[2,3,8],f32>"
    pair, row = "!torch.vtensor<[2],si64>", "!torch.vtensor<[1,2],si64>"
    ir = f"""func.func @f(%a: {tensor}) -> {tensor} {{
      %one = torch.constant.int 1
      %two = torch.constant.int 2
      %0 = torch.aten.add.Tensor %a, %a, %one : {tensor}, {tensor}, !torch.int -> {tensor}
      %c = torch.vtensor.literal(dense<[5, 7]> : tensor<2xsi64>) : {pair}
      %d = torch.vtensor.literal(dense<[[4, 6]]> : tensor<1x2xsi64>) : {row}
      %e = torch.aten.neg %c : {pair} -> {pair}
      %1 = torch.operator "my.op"(%0, %two, %d, %e) {{my.mode = 3}} : ({tensor}, !torch.int, {row}, {pair}) -> {tensor}
      return %1 : {tensor} }}"""
    ops = edited(ir, "my.op")
    assert any(op.operands[0].producer is None for op in ops)
    for op in ops:
        data, axis, direct, computed = op.operands
        assert data.type == op.results[0].type == tensor and op.get("my.mode") == "3 : i64"
        assert axis.producer.get("value") == "2 : i64"
        assert "[[4, 6]]" in direct.producer.get("value")
        assert "[5, 7]" in computed.producer.operands[0].producer.get("value")


def test_an_axis_stays_in_range_while_sizes_shrink(edited):
    ops = edited(aten("cumsum", "4x6x8", 2, None, gives="4x6x8"), "torch.aten.cumsum")
    assert {len(sizes(op.operands[0])) for op in ops} == {3}
    assert len({sizes(op.operands[0]) for op in ops}) > 3


def test_a_slice_keeps_its_step(edited):
    ir = aten("slice.Tensor", "?x?", 0, 2, -4, 1, gives="?x?")
    for op in edited(ir, "torch.aten.slice.Tensor"):
        settings = [each.producer.get("value") for each in op.operands[1:]]
        assert settings == [f"{number} : i64" for number in (0, 2, -4, 1)]


def test_onnx_keeps_attributes_constants_and_its_opset(edited):
    scales = [1.0, 1.0, 2.0, 2.0]
    ir = onnx("Resize", "1x2x8x8", None, scales, gives="1x2x16x16", exclude_outside=1)
    for op in edited(ir, "onnx.Resize"):
        assert op.get("torch.onnx.exclude_outside") == "1 : si64"
        assert op.parent.get("torch.onnx_meta.opset_version") == "20 : si64"
        assert "2.0" in op.operands[2].producer.get("torch.onnx.value")


def test_a_step_never_becomes_zero(edited):
    ir = """func.func @f(%n: index, %x: f32) -> f32 {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %step = arith.addi %c0, %c2 : index
      %0 = scf.for %i = %c0 to %n step %step iter_args(%y = %x) -> f32 {
        %1 = math.sin %y : f32
        scf.yield %1 : f32 }
      return %0 : f32 }"""
    steps = {constant_integer(op.operands[2]) for op in edited(ir, "scf.for")}
    assert 2 in steps and 0 not in steps


def test_a_divisor_never_becomes_a_difference_of_equals(edited):
    ir = """func.func @f(%a: i32, %b: i32) -> i32 {
      %0 = arith.subi %a, %b : i32
      %1 = arith.divsi %a, %0 : i32
      return %1 : i32 }"""
    differences = [op.operands[1].producer for op in edited(ir, "arith.divsi")]
    for op in (op for op in differences if op and op.name == "arith.subi"):
        assert op.operands[0] is not op.operands[1]


def test_a_divisor_in_a_body_never_comes_from_a_tensor_with_a_zero(edited):
    tensor = "tensor<3xi32>"
    ir = f"""func.func @f(%a: {tensor}) -> {tensor} {{
      %counts = arith.constant dense<[2, 0, 4]> : {tensor}
      %safe = arith.maxsi %counts, %a : {tensor}
      %0 = linalg.map {{arith.divsi}} ins(%a, %safe : {tensor}, {tensor}) outs(%a : {tensor})
      return %0 : {tensor} }}"""
    for division in edited(ir, "arith.divsi"):
        if division.parent.name == "linalg.map":
            at = division.block.arguments.index(division.operands[1])
            source = division.parent.operands[at].producer
            assert source is None or "[2, 0, 4]" not in (source.get("value") or "")


def test_a_small_divisor_keeps_a_type_that_holds_it(edited):
    ir = """func.func @f(%a: f16) -> f32 {
      %tiny = arith.constant 1.0e-12 : f32
      %0 = arith.extf %a : f16 to f32
      %1 = arith.divf %0, %tiny : f32
      return %1 : f32 }"""
    sources = [op.operands[1].producer for op in edited(ir, "arith.divf")]
    values = [op.get("value") or "" for op in sources if op]
    assert {value.split()[-1] for value in values if "E-13" in value} == {"f32"}


def test_constant_indices_stay_apart_and_in_range(edited):
    ir = """func.func @f(%updates: tensor<2x8xf32>, %a: tensor<6x8xf32>) -> tensor<6x8xf32> {
      %indices = arith.constant dense<[[5], [3]]> : tensor<2x1xi32>
      %0 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
          ins(%updates, %indices : tensor<2x8xf32>, tensor<2x1xi32>) outs(%a : tensor<6x8xf32>) {
        ^bb0(%new: f32, %old: f32): iree_linalg_ext.yield %new : f32 } -> tensor<6x8xf32>
      return %0 : tensor<6x8xf32> }"""
    for op in edited(ir, "iree_linalg_ext.scatter"):
        assert "[[5], [3]]" in op.operands[1].producer.get("value")
        assert sizes(op.operands[2])[0] == 6


@pytest.mark.parametrize(
    "store",
    [
        "vector.store %v, %out[%c0] : memref<4xf32>, vector<4xf32>",
        "vector.transfer_write %v, %out[%c0] : vector<4xf32>, memref<4xf32>",
        "memref.copy %in, %out : memref<4xf32> to memref<4xf32>",
    ],
    ids=lambda store: store.split()[0],
)
def test_nothing_is_written_to_a_read_only_binding(edited, store):
    bindings = (
        "#hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer>"
    )
    subspan = f"{SUBSPAN} layout(<bindings = [{bindings}]>)"
    ir = f"""func.func @f() {{
      %c0 = arith.constant 0 : index
      %0 = {subspan} binding(0) : memref<4xf32>
      %in = memref.assume_alignment %0, 64 : memref<4xf32>
      %1 = {subspan} binding(1) : memref<4xf32>
      %out = memref.assume_alignment %1, 64 : memref<4xf32>
      %v = vector.load %in[%c0] : memref<4xf32>, vector<4xf32>
      {store}
      return }}"""
    for op in edited(ir, store.split()[0]):
        source = op.operands[1].producer
        while source.name != SUBSPAN:
            source = source.operands[0].producer
        listed = re.findall(r"binding<(.*?)>", source.get("layout"))
        assert "ReadOnly" not in listed[int(source.get("binding").split()[0])]


@pytest.mark.parametrize(
    ("ir", "name", "window"),
    [
        (
            onnx(
                "AveragePool",
                "1x2x8x8",
                gives="1x2x3x3",
                kernel_shape=[4, 4],
                strides=[3, 3],
                ceil_mode=1,
            ),
            "onnx.AveragePool",
            4,
        ),
        (
            onnx(
                "Conv", "1x2x9x9", "2x2x3x3", gives="1x2x9x9", dilations=[2, 2], pads=[2, 2, 2, 2]
            ),
            "onnx.Conv",
            5,
        ),
        (
            aten("max_pool2d", "1x2x9x9", [3, 3], [2, 2], [1, 1], [1, 1], False, gives="1x2x5x5"),
            "torch.aten.max_pool2d",
            3,
        ),
    ],
    ids=["ceil-mode", "dilated", "padded"],
)
def test_an_image_shrinks_to_its_window_and_no_further(edited, ir, name, window):
    assert min(min(sizes(op.operands[0])[2:]) for op in edited(ir, name)) in (window, window + 1)


def test_zero_points_go_on_fitting_their_matrices(edited):
    ir = onnx("MatMulInteger", "6x8xsi8", "8x5xsi8", "6xsi8", "5xsi8", gives="6x5xsi32")
    for op in edited(ir, "onnx.MatMulInteger"):
        left, right, of_rows, of_columns = map(sizes, op.operands)
        assert (left[:1], right[1:]) == (of_rows, of_columns)


def test_a_dispatch_keeps_a_store_to_its_result(edited):
    whole, buffer = "offsets = [0], sizes = [6], strides = [1]", "tensor<readwrite:tensor<6xf32>>"
    ir = f"""func.func @f(%x: tensor<6xf32>) -> tensor<6xf32> {{
      %y = flow.dispatch.workgroups(%x) : (tensor<6xf32>) -> %x = (%b: !iree_tensor_ext.dispatch.{buffer}) {{
        %old = iree_tensor_ext.dispatch.tensor.load %b, {whole} : !iree_tensor_ext.dispatch.{buffer} -> tensor<6xf32>
        %new = arith.negf %old : tensor<6xf32>
        iree_tensor_ext.dispatch.tensor.store %new, %b, {whole} : tensor<6xf32> -> !iree_tensor_ext.dispatch.{buffer}
        flow.return
      }}
      return %y : tensor<6xf32> }}"""
    for op in edited(ir, "flow.dispatch.workgroups"):
        assert any(inner.name.endswith("tensor.store") for inner in op.walk())


def test_a_stablehlo_sum_keeps_starting_from_zero(edited):
    ir = """func.func @f(%x: tensor<2x4xf32>) -> tensor<2xf32> {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
        : (tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>
      return %0 : tensor<2xf32> }"""
    for op in edited(ir, "stablehlo.reduce"):
        assert op.operands[1].producer.get("value").startswith("dense<0")

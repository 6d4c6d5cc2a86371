"""A cut leaves the ops that stay as the user wrote them, unless it may rewrite."""

import pytest

from triage.reducers import (
    attributes,
    cut_ops,
    delete_ops,
    merge_values,
    slice_back,
    splat_constants,
)

T = "tensor<4x4xf32>"
INITIAL_VALUES = {
    "linalg.fill": f"linalg.fill ins(%zero : f32) outs(%empty : {T}) -> {T}",
    "linalg.broadcast": f"linalg.broadcast ins(%bias : tensor<4xf32>) outs(%empty : {T}) dimensions = [0]",
    "tensor.splat": f"tensor.splat %zero : {T}",
}


@pytest.mark.parametrize("name", INITIAL_VALUES)
def test_an_op_keeps_its_initial_value(candidates, name):
    ir = f"""func.func @f(%a: {T}, %bias: tensor<4xf32>) -> {T} {{
        %zero = arith.constant 0.0 : f32
        %empty = tensor.empty() : {T}
        %init = {INITIAL_VALUES[name]}
        %0 = math.sin %a : {T}
        %1 = linalg.matmul ins(%0, %0 : {T}, {T}) outs(%init : {T}) -> {T}
        return %1 : {T} }}"""
    sliced = candidates(slice_back.REDUCER, ir, focus="linalg.matmul")
    cut = [text for text in candidates(cut_ops.REDUCER, ir) if "linalg.matmul" in text]
    assert sliced and cut
    assert all(name in text and "math.sin" not in text for text in sliced + cut)
    rewritten = candidates(cut_ops.REDUCER, ir, may_rewrite=True)
    assert any("linalg.matmul" in text and name not in text for text in rewritten)


def test_a_broadcast_constant_stays_a_constant(candidates):
    ir = f"""func.func @f(%a: {T}) -> {T} {{
        %c = stablehlo.constant dense<3.0> : tensor<f32>
        %b = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<f32>) -> {T}
        %0 = stablehlo.sine %a : {T}
        %1 = stablehlo.power %0, %b : {T}
        return %1 : {T} }}"""
    (pure,) = candidates(slice_back.REDUCER, ir, focus="stablehlo.power")
    assert "dense<3.0" in pure and "sine" not in pure
    rewritten = candidates(slice_back.REDUCER, ir, focus="stablehlo.power", may_rewrite=True)
    assert "dense<3.0" not in rewritten[0]


def test_a_buffer_keeps_its_fill(candidates):
    buffer = "memref<4x4xf32>"
    ir = f"""func.func @f(%a: {buffer}, %b: {buffer}, %zero: f32) {{
        linalg.fill ins(%zero : f32) outs(%b : {buffer})
        linalg.matmul ins(%a, %a : {buffer}, {buffer}) outs(%b : {buffer})
        return }}"""
    (only,) = candidates(delete_ops.REDUCER, ir)
    assert "linalg.fill" in only


def test_only_data_becomes_a_splat(candidates):
    ir = f"""func.func @f(%a: tensor<3xi32>) -> (tensor<3xi32>, tensor<20xf32>) {{
        %weights = arith.constant dense<{[n + 0.5 for n in range(20)]}> : tensor<20xf32>
        %divisors = arith.constant dense<[2, 3, 4]> : tensor<3xi32>
        %offsets = arith.constant dense<[5, 6, 7]> : tensor<3xi32>
        %0 = arith.divsi %a, %divisors : tensor<3xi32>
        %1 = arith.addi %0, %offsets : tensor<3xi32>
        return %1, %weights : tensor<3xi32>, tensor<20xf32> }}"""
    (pure,) = candidates(splat_constants.REDUCER, ir)
    assert "dense<1.0" in pure and "[5, 6, 7]" in pure
    rewritten = candidates(splat_constants.REDUCER, ir, may_rewrite=True)
    assert len(rewritten) == 2 and all("[2, 3, 4]" in text for text in rewritten)


def test_an_argument_keeps_the_tag_that_names_its_data(candidates):
    ir = f"""func.func @f(%a: {T} {{x.note}}, %b: {T} {{triage.input = "b", x.note}}) -> {T} {{
        %0 = math.sin %a : {T}
        %1 = arith.addf %0, %b : {T}
        return %1 : {T} }}"""
    (bare,) = candidates(attributes.REDUCER, ir)
    assert f'(%arg0: {T}, %arg1: {T} {{triage.input = "b"}})' in bare
    (cut,) = candidates(slice_back.REDUCER, ir, focus="arith.addf")
    assert f'(%arg0: {T} {{triage.input = "b", x.note}}, %arg1: {T})' in cut


def test_only_a_precise_failure_lets_inputs_merge_and_never_constants(candidates):
    ir = f"""func.func @f(%a: {T}, %b: {T}) -> {T} {{
        %two = arith.constant dense<2.0> : {T}
        %three = arith.constant dense<3.0> : {T}
        %0 = math.fma %a, %two, %three : {T}
        %1 = math.fma %0, %a, %b : {T}
        return %1 : {T} }}"""
    assert candidates(merge_values.REDUCER, ir) == []
    merged = candidates(merge_values.REDUCER, ir, is_precise=True)
    assert any("%arg1" not in text for text in merged)
    assert all(("dense<2.0" in text) == ("dense<3.0" in text) for text in merged)

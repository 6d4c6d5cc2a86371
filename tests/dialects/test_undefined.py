"""What ops leave undefined or random, with their attributes and operands taken into account."""

import pytest

from triage.dialects.undefined import Hazard, is_random, leaves_open
from triage.ir.model import Op, Value

FLOATS, INDICES = "!torch.vtensor<[4],f32>", "!torch.vtensor<[4],si64>"


def op(name, *operands, **properties):
    if name.startswith("onnx."):
        name, properties = "torch.operator", {"name": f'"{name}"', **properties}
    values = [each.results[0] if isinstance(each, Op) else Value(each) for each in operands]
    return Op(name, values, [FLOATS], properties)


def constant(value):
    return op("torch.constant", value=value)


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (op("onnx.Dropout", FLOATS), False),
        (op("onnx.Dropout", FLOATS, FLOATS, FLOATS), True),
        (op("onnx.Dropout", FLOATS, FLOATS, "!torch.none"), False),
        (op("onnx.Dropout", FLOATS, FLOATS, constant("dense<false> : tensor<i1>")), False),
        (op("onnx.Dropout", FLOATS, constant("dense<0.000000e+00> : tensor<f32>"), FLOATS), False),
        (op("torch.aten.dropout", FLOATS, constant("5.000000e-01 : f64"), constant("true")), True),
        (op("torch.aten.dropout", FLOATS, constant("0.05 : f64"), constant("true")), True),
        (
            op("torch.aten.dropout", FLOATS, constant("5.000000e-01 : f64"), constant("false")),
            False,
        ),
        (op("torch.aten.normal_functional", FLOATS), True),
        (op("torch.aten.native_layer_norm", FLOATS), False),
        (
            op("stablehlo.rng_bit_generator", rng_algorithm="#stablehlo<rng_algorithm DEFAULT>"),
            True,
        ),
        (
            op("stablehlo.rng_bit_generator", rng_algorithm="#stablehlo<rng_algorithm PHILOX>"),
            False,
        ),
    ],
)
def test_random(made, expected):
    assert is_random(made) == expected


@pytest.mark.parametrize(
    ("made", "hazard", "expected"),
    [
        (op("onnx.Gather", FLOATS, INDICES), Hazard.INDEX, True),
        (op("onnx.GridSample", FLOATS, FLOATS), Hazard.INDEX, False),
        (op("stablehlo.gather", FLOATS, INDICES), Hazard.INDEX, False),
        (op("stablehlo.shift_left"), Hazard.SHIFT, False),
        (op("onnx.Cast"), Hazard.CONVERSION, True),
        (op("onnx.QuantizeLinear"), Hazard.CONVERSION, False),
        (op("tosa.cast"), Hazard.CONVERSION, False),
        (op("torch.aten.empty.memory_format"), Hazard.EMPTY, True),
        (op("torch.aten.mm"), Hazard.EMPTY, False),
        (op("onnx.TopK"), Hazard.SORT_ORDER, False),
        (op("torch.aten.topk"), Hazard.TIE_BREAK, True),
        (op("torch.aten.sort.stable", FLOATS, constant("true")), Hazard.TIE_BREAK, False),
        (op("stablehlo.sort", is_stable="true"), Hazard.SORT_ORDER, False),
        (op("stablehlo.sort", is_stable="false"), Hazard.SORT_ORDER, True),
        (op("stablehlo.sort", is_stable="false"), Hazard.TIE_BREAK, False),
        (op("onnx.ScatterND"), Hazard.WRITE_ORDER, True),
        (op("iree_linalg_ext.scatter", unique_indices="false"), Hazard.WRITE_ORDER, False),
    ],
)
def test_left_open(made, hazard, expected):
    assert leaves_open(made, hazard) == expected

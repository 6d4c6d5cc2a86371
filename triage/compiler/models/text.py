"""Writes a reduction in ONNX's text syntax, in forms that ONNX's own checker accepts."""

import contextlib
import math
from collections.abc import Iterator, Mapping

import onnx
from onnx import TensorProto, helper, numpy_helper

from triage.compiler.models.export import to_onnx
from triage.ir.model import Inapplicable, Module

# A longer constant is written as an input, unless the failure needs it.
_FEW_ELEMENTS = 64
_MOST_ELEMENTS = 16384
# The importer reads constants of no other type from text, where they are not raw bytes.
_READABLE = {
    "FLOAT",
    "DOUBLE",
    "BOOL",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "UINT8",
    "UINT32",
    "UINT64",
}


def texts_of(module: Module, node_names: Mapping[int, str]) -> Iterator[str]:
    """Valid models that may stand for `module`, the plainest first."""
    try:
        exported = to_onnx(module, node_names)
    except Inapplicable:
        return
    seen = set()
    for has_types in (False, True):
        for elements in (_FEW_ELEMENTS, _MOST_ELEMENTS):
            model = onnx.ModelProto()
            model.CopyFrom(exported)
            _write_out_constants(model.graph, elements)
            if not has_types:
                del model.graph.value_info[:]
            text = checked_text(model) or checked_text(_without_output_ranks(model))
            if text and text not in seen:
                seen.add(text)
                yield text


def checked_text(model: onnx.ModelProto) -> str | None:
    """The model's text, if what that parses to passes the full check."""
    text = onnx.printer.to_text(model).strip() + "\n"
    errors = (onnx.parser.ParseError, onnx.checker.ValidationError)
    with contextlib.suppress(*errors, onnx.shape_inference.InferenceError):
        onnx.checker.check_model(onnx.parser.parse_model(text), full_check=True)
        return text
    return None


def _write_out_constants(graph: onnx.GraphProto, most_elements: float) -> None:
    """The printer leaves out most raw data, so each constant is given its values as numbers."""
    tensors = list(graph.initializer)
    del graph.initializer[:]
    for tensor in tensors:
        name, type = tensor.name, tensor.data_type
        if math.prod(tensor.dims) > most_elements:
            graph.input.append(helper.make_tensor_value_info(name, type, tensor.dims))
        elif TensorProto.DataType.Name(type) in _READABLE:
            graph.initializer.append(as_numbers(tensor, name, type))
        else:
            graph.initializer.append(as_numbers(tensor, f"{name}_wide", TensorProto.FLOAT))
            graph.node.insert(0, helper.make_node("Cast", [f"{name}_wide"], [name], to=type))
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _write_out_constants(attribute.g, math.inf)
            elif attribute.HasField("t"):
                attribute.t.CopyFrom(as_numbers(attribute.t, "", attribute.t.data_type))


def as_numbers(tensor: TensorProto, name: str, type: int) -> TensorProto:
    values = numpy_helper.to_array(tensor).astype(helper.tensor_dtype_to_np_dtype(type))
    return helper.make_tensor(name, type, tensor.dims, values.flatten())


def _without_output_ranks(model: onnx.ModelProto) -> onnx.ModelProto:
    """An output must declare its rank, and an invented one is wrong: return its size instead."""
    for output in model.graph.output:
        size = f"{output.name}_size"
        model.graph.node.append(helper.make_node("Size", [output.name], [size]))
        output.CopyFrom(helper.make_tensor_value_info(size, TensorProto.INT64, []))
    return model

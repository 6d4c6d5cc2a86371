"""Writes a reduction, or some nodes of a model, as text that ONNX's own checker accepts."""

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from triage.compiler.onnx.export import to_onnx
from triage.compiler.onnx.import_script import graphs
from triage.ir.model import Inapplicable, Module

# A constant with more elements is written as an input, which keeps the text short. If the failure
# needs such a constant, those up to the second limit are written out.
_FEW_ELEMENTS = 64
_MAX_ELEMENTS = 16384
# The importer reads constants of no other type from text, where they are not raw bytes.
_READABLE_TYPES = {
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
    """Yield the texts of valid models that may stand for `module`, the plainest first."""
    try:
        exported = to_onnx(module, node_names)
    except Inapplicable:
        return
    seen = set()
    for has_types in (False, True):
        for elements in (_FEW_ELEMENTS, _MAX_ELEMENTS):
            model = onnx.ModelProto()
            model.CopyFrom(exported)
            _write_out_constants(model.graph, elements)
            if not has_types:
                del model.graph.value_info[:]
            text = _checked_text(model) or _checked_text(_without_output_ranks(model))
            if text and text not in seen:
                seen.add(text)
                yield text


def _checked_text(model: onnx.ModelProto) -> str | None:
    """The model's text, if what that parses to passes the full check."""
    text = onnx.printer.to_text(model).strip() + "\n"
    errors = (onnx.parser.ParseError, onnx.checker.ValidationError)
    with contextlib.suppress(*errors, onnx.shape_inference.InferenceError):
        onnx.checker.check_model(onnx.parser.parse_model(text), full_check=True)
        return text
    return None


def _write_out_constants(graph: onnx.GraphProto, most_elements: float) -> None:
    """Give each constant its values as numbers, since the printer leaves out most raw data.

    A constant with more than `most_elements` becomes an input.
    """
    tensors = list(graph.initializer)
    del graph.initializer[:]
    for tensor in tensors:
        name, type = tensor.name, tensor.data_type
        if math.prod(tensor.dims) > most_elements:
            graph.input.append(helper.make_tensor_value_info(name, type, tensor.dims))
        elif TensorProto.DataType.Name(type) in _READABLE_TYPES:
            graph.initializer.append(_as_numbers(tensor, name, type))
        else:
            graph.initializer.append(_as_numbers(tensor, f"{name}_wide", TensorProto.FLOAT))
            graph.node.insert(0, helper.make_node("Cast", [f"{name}_wide"], [name], to=type))
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _write_out_constants(attribute.g, math.inf)
            elif attribute.HasField("t"):
                attribute.t.CopyFrom(_as_numbers(attribute.t, "", attribute.t.data_type))


def _as_numbers(tensor: TensorProto, name: str, type: int) -> TensorProto:
    values = numpy_helper.to_array(tensor).astype(helper.tensor_dtype_to_np_dtype(type))
    return helper.make_tensor(name, type, tensor.dims, values.flatten())


def _without_output_ranks(model: onnx.ModelProto) -> onnx.ModelProto:
    """Make the model return each output's size.

    An output must declare its rank, and the checker rejects one that the importer invented.
    """
    for output in model.graph.output:
        size = f"{output.name}_size"
        model.graph.node.append(helper.make_node("Size", [output.name], [size]))
        output.CopyFrom(helper.make_tensor_value_info(size, TensorProto.INT64, []))
    return model


def text_of_nodes(skeleton: onnx.ModelProto, kept: Collection[int], names: list[str]) -> str | None:
    """A valid model of the outermost nodes at those positions, or `None`.

    What the others gave becomes an input, as does each weight. `names` are the user's, by number.
    """
    whole = skeleton.graph
    nodes = [whole.node[at] for at in sorted(kept)]
    read = dict.fromkeys(name for node in nodes for name in _names_read(node))
    made = [name for node in nodes for name in node.output if name]
    types = {value.name: value for value in (*whole.input, *whole.value_info, *whole.output)}
    constants = [t for t in whole.initializer if t.name in read and not _is_weight(t)]
    for tensor in filter(_is_weight, whole.initializer):
        types[tensor.name] = helper.make_tensor_value_info(
            tensor.name, tensor.data_type, tensor.dims
        )
    given = {*made, *(tensor.name for tensor in constants)}
    inputs = [types[name] for name in read if name in types and name not in given]
    outputs = [types[name] for name in made if name in types and name not in read]
    graph = helper.make_graph(nodes, "repro", inputs, outputs, constants)
    for each in graphs(graph):
        for node in each.node:
            number = node.name.rpartition("-")[2]
            node.name = names[int(number) - 1] if number.isdigit() else ""
        attributes = (a.t for node in each.node for a in node.attribute if a.HasField("t"))
        for tensor in (*each.initializer, *attributes):
            _spell_out(tensor)
    used = {node.domain for each in graphs(graph) for node in each.node}
    functions = [function for function in skeleton.functions if function.domain in used]
    model = helper.make_model(graph, opset_imports=skeleton.opset_import, functions=functions)
    model.ir_version = skeleton.ir_version
    return _checked_text(model)


def positions_of(skeleton: onnx.ModelProto, number: int | None) -> frozenset[int]:
    """The positions of the outermost nodes which are, or hold, the node of that number."""
    return frozenset(
        at
        for at, node in enumerate(skeleton.graph.node)
        if any(each.name.endswith(f"-{number}") for each in _nodes_within(node))
    )


def _nodes_within(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    yield node
    for attribute in node.attribute:
        for graph in graphs(attribute.g):
            yield from graph.node


def _names_read(node: onnx.NodeProto) -> Iterator[str]:
    return (name for each in _nodes_within(node) for name in each.input if name)


def _is_weight(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def _spell_out(tensor: TensorProto) -> None:
    """Give a constant its values as numbers. A weight that must stay a constant becomes zeros."""
    if _is_weight(tensor):
        zeros = np.zeros(tensor.dims, helper.tensor_dtype_to_np_dtype(tensor.data_type))
        tensor.CopyFrom(onnx.numpy_helper.from_array(zeros, tensor.name))
    if tensor.HasField("raw_data"):
        tensor.CopyFrom(_as_numbers(tensor, tensor.name, tensor.data_type))

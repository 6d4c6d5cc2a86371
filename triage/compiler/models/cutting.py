"""Cuts an ONNX model down to some of its nodes, for when there is no IR to reduce."""

from collections.abc import Collection, Iterator

import numpy as np
import onnx
from onnx import TensorProto, helper

from triage.compiler.models.import_script import graphs
from triage.compiler.models.text import as_numbers, checked_text


def text_of_nodes(skeleton: onnx.ModelProto, kept: Collection[int], names: list[str]) -> str | None:
    """A valid model of the outermost nodes at those positions, or `None`.

    What the others gave becomes an input, as does each weight. `names` are the user's, by number.
    """
    whole = skeleton.graph
    nodes = [whole.node[at] for at in sorted(kept)]
    read = dict.fromkeys(name for node in nodes for name in _reads(node))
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
    return checked_text(model)


def positions_of(skeleton: onnx.ModelProto, number: int | None) -> frozenset[int]:
    """Those of the outermost nodes which are, or hold, the node of that number."""
    return frozenset(
        at
        for at, node in enumerate(skeleton.graph.node)
        if any(each.name.endswith(f"-{number}") for each in _within(node))
    )


def _within(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    yield node
    for attribute in node.attribute:
        for graph in graphs(attribute.g):
            yield from graph.node


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    return (name for each in _within(node) for name in each.input if name)


def _is_weight(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def _spell_out(tensor: TensorProto) -> None:
    """The printer leaves out most raw data. A weight that must stay a constant becomes zeros."""
    if _is_weight(tensor):
        zeros = np.zeros(tensor.dims, helper.tensor_dtype_to_np_dtype(tensor.data_type))
        tensor.CopyFrom(onnx.numpy_helper.from_array(zeros, tensor.name))
    if tensor.HasField("raw_data"):
        tensor.CopyFrom(as_numbers(tensor, tensor.name, tensor.data_type))

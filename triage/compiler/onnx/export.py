"""Turns imported IR back into an ONNX model. This needs the onnx package."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from triage.compiler.loading import RESOURCE_HEADER_BYTES, read_blob
from triage.compiler.onnx.ops import OPSET
from triage.dialects import label
from triage.ir.model import Attributes, Block, Inapplicable, Module, Op, Value
from triage.ir.structure import functions
from triage.ir.syntax import entries_of, items_of, unquote
from triage.ir.types import shaped

_ELEMENTS = {
    "i1": "BOOL",
    "f16": "FLOAT16",
    "bf16": "BFLOAT16",
    "f32": "FLOAT",
    "f64": "DOUBLE",
    "complex<f32>": "COMPLEX64",
    "complex<f64>": "COMPLEX128",
    "!torch.str": "STRING",
    **{f"f8{form}": f"FLOAT8{form}" for form in ("E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ")},
    **{f"si{bits}": f"INT{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"ui{bits}": f"UINT{bits}" for bits in (4, 8, 16, 32, 64)},
}
_ATTRIBUTE = "torch.onnx."
_NONE = "!torch.none"


@dataclass(frozen=True)
class _Weights:
    """A module's resources, and the file that holds the long ones."""

    resources: Attributes
    blobs: Path | None


def to_onnx(
    module: Module, node_names: Mapping[int, str] | None = None, blobs: Path | None = None
) -> onnx.ModelProto:
    """The model whose import is `module`, with the same inputs and outputs in the same order.

    `node_names` are by op id. Raises `Inapplicable` unless the IR is ONNX ops with their weights.
    """
    found = functions(module)
    if len(found) != 1 or not (opset := found[0].get(OPSET)):
        raise Inapplicable
    function = found[0]
    others = entries_of(items_of(function.get(f"{OPSET}s") or "{}"))
    opsets = {"": _integer(opset), **{unquote(k): _integer(v) for k, v in others.items()}}
    weights = _Weights(module.resources.get("dialect_resources", {}).get("builtin", {}), blobs)
    graph = _Exporter(opsets, weights, node_names or {}).graph(function.body, "main")
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    # Before version 4, an initializer had to be an input too.
    version = max(helper.find_min_ir_version_for(imports, ignore_unknown=True), 4)
    return helper.make_model(graph, opset_imports=imports, ir_version=version)


class _Exporter:
    """Turns blocks into ONNX graphs, and names their values `v0`, `v1` and so on."""

    def __init__(self, opsets: dict[str, int], weights: _Weights, nodes: Mapping[int, str]) -> None:
        self._opsets, self._weights, self._nodes = opsets, weights, nodes
        self._names: dict[Value, str] = {}

    def graph(self, block: Block, name: str) -> onnx.GraphProto:
        graph = onnx.GraphProto(name=name)
        graph.input.extend(map(self._info, block.arguments))
        *ops, end = block.ops
        made: dict[Value, None] = {}
        for op in ops:
            if op.name == "torch.constant.none":
                self._names[op.results[0]] = ""
            elif label(op) == "onnx.Constant" and (value := op.get(f"{_ATTRIBUTE}value")):
                graph.initializer.append(_tensor(value, self._weights))
                graph.initializer[-1].name = self._name(op.results[0])
            else:
                graph.node.append(self._node(op))
                made.update(dict.fromkeys(op.results))
        for result in end.operands:
            if result in made:
                del made[result]
            else:  # each output needs a node of its own
                source, result = result, Value(result.type)
                names = [self._name(source)], [self._name(result)]
                graph.node.append(helper.make_node("Identity", *names))
            graph.output.append(self._info(result))
        graph.value_info.extend(self._info(value) for value in made if value.type != _NONE)
        return graph

    def _name(self, value: Value) -> str:
        return self._names.setdefault(value, f"v{len(self._names)}")

    def _info(self, value: Value) -> onnx.ValueInfoProto:
        return helper.make_value_info(self._name(value), _type(value.type))

    def _node(self, op: Op) -> onnx.NodeProto:
        if not label(op).startswith("onnx."):
            raise Inapplicable
        op_type = label(op).removeprefix("onnx.")
        # The import loses the domain. One that ONNX does not define comes last.
        known = [each for each, n in self._opsets.items() if onnx.defs.has(op_type, n, each)]
        custom = [each for each in self._opsets if each and not each.startswith("ai.onnx")]
        domain = next(iter(known + custom), "")
        node = helper.make_node(
            op_type,
            [self._name(operand) for operand in op.operands],
            [self._name(each) if each.users or each.type != _NONE else "" for each in op.results],
            self._nodes.get(op.id),
            domain=domain or None,
        )
        declared: Mapping[str, Any] = {}
        if known:
            declared = onnx.defs.get_schema(op_type, self._opsets[domain], domain).attributes
        for key, text in op.entries():
            if (name := key.removeprefix(_ATTRIBUTE)) != key:
                value = _attribute(text, self._weights)
                kind = int(declared[name].type) if name in declared else AttributeProto.INTS
                empty_kind = kind if isinstance(value, list) and not value else None
                node.attribute.append(helper.make_attribute(name, value, attr_type=empty_kind))
        bodies = ("else_branch", "then_branch") if op_type == "If" else ("body",)
        for name, block in zip(bodies, op.blocks(), strict=False):
            node.attribute.append(helper.make_attribute(name, self.graph(block, name)))
        return node


def _type(text: str) -> onnx.TypeProto:
    if wrapper := re.fullmatch(r"!torch\.(list|optional)<(.*)>", text):
        inner = _type(f"!torch.{wrapper[2]}")
        if wrapper[1] == "list":
            return helper.make_sequence_type_proto(inner)
        return helper.make_optional_type_proto(inner)
    shape = shaped(text)
    if shape is None or shape.element not in _ELEMENTS:
        raise Inapplicable
    element = TensorProto.DataType.Value(_ELEMENTS[shape.element])
    return helper.make_tensor_type_proto(element, shape.sizes)


def _attribute(text: str, weights: _Weights) -> object:
    if text.startswith("["):
        return [_attribute(item, weights) for item in items_of(text)]
    if text.startswith('"'):
        return unquote(text)
    if text.startswith("dense"):
        return _tensor(text, weights)
    number, _, type = text.partition(" : ")
    return _element(number, np.dtype(np.float32)).item() if type == "f32" else _integer(text)


def _integer(text: str) -> int:
    if not (found := re.fullmatch(r"(-?\d+)(?: : \w+)?", text)):
        raise Inapplicable
    return int(found[1])


def _tensor(text: str, weights: _Weights) -> TensorProto:
    """Read `dense<…> : tensor<…>` or `dense_resource<…> : tensor<…>`."""
    literal, _, type = text.rpartition(" : ")
    kind, _, content = literal.removesuffix(">").partition("<")
    tensor_type = _type(type).tensor_type
    sizes = [dim.dim_value for dim in tensor_type.shape.dim]
    if kind == "dense_resource":
        if content not in weights.resources:
            raise Inapplicable
        data = read_blob(weights.resources[content], weights.blobs)[RESOURCE_HEADER_BYTES:]
        return TensorProto(data_type=tensor_type.elem_type, dims=sizes, raw_data=data)
    dtype = helper.tensor_dtype_to_np_dtype(tensor_type.elem_type)
    if dtype.kind in "cO":
        raise Inapplicable
    if content.startswith('"'):
        values = np.frombuffer(read_blob(content, weights.blobs), dtype)
        if dtype.kind == "b" and values.size < np.prod(sizes):  # older releases pack the bits
            values = np.unpackbits(values.view(np.uint8), bitorder="little").astype(bool)
            values = values[: np.prod(sizes)]
    else:
        values = np.array([_element(w, dtype) for w in re.findall(r"[^\[\], ]+", content)], dtype)
    return numpy_helper.from_array(np.resize(values, sizes))


def _element(word: str, dtype: np.dtype[np.generic]) -> np.generic:
    """Read one element. MLIR writes infinities and NaNs as their bits."""
    if word.startswith("0x"):
        return dtype.type(np.frombuffer(int(word, 16).to_bytes(dtype.itemsize, "little"), dtype)[0])
    if word in ("true", "false"):
        return dtype.type(word == "true")
    return dtype.type(int(word) if re.fullmatch(r"-?\d+", word) else float(word))

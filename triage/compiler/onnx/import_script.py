"""Imports an ONNX model as `iree-import-onnx` does, but with node names and without weights.

    python import_script.py PACKAGES MODEL OPSET OUTPUT

`PACKAGES` holds the `iree` package whose importer is used. This runs in a process of its own,
since either library may crash, and imports nothing from triage. Beside `OUTPUT`, the IR, it writes
`facts.json` and `skeleton.onnx`, the model with its inferred types and without its weights.
"""

import gc
import importlib
import json
import math
import re
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto

BAD_MODEL, CANNOT_RAISE, NO_IMPORTER = 3, 4, 5
_WEIGHT_ELEMENTS = 1024
_NODE = re.compile(r"triage-node-(\d+)")


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph, and the bodies of its loops and branches."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def nodes(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    return [node for graph in graphs(model.graph) for node in graph.node]


def tensors(model: onnx.ModelProto) -> Iterator[TensorProto]:
    for graph in graphs(model.graph):
        yield from graph.initializer
    for node in nodes(model):
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))


def _is_weight(tensor: TensorProto) -> bool:
    """Whether to leave the tensor out. Integer vectors stay, as shape inference reads them."""
    is_integer = tensor.data_type in (TensorProto.INT32, TensorProto.INT64)
    return math.prod(tensor.dims) > _WEIGHT_ELEMENTS and not (is_integer and len(tensor.dims) < 2)


def _external_place(tensor: TensorProto, folder: Path) -> tuple[str, int, int]:
    """Check a tensor's external data, and return its file, offset and length."""
    info = onnx.external_data_helper.ExternalDataInfo(tensor)
    file, offset = folder / info.location, info.offset or 0
    if Path(info.location).is_absolute() or ".." in Path(info.location).parts:
        raise ValueError(f"its external data lies outside its folder, at {info.location}")
    if not file.is_file():
        raise ValueError(f"its external data file {info.location} is missing")
    length = info.length or file.stat().st_size - offset
    if length < 0 or offset + length > file.stat().st_size:
        raise ValueError(f"its external data file {info.location} is cut short")
    return str(file), offset, length


def _read(path: Path, spill: Path) -> tuple[onnx.ModelProto, list[tuple[str, int, int]], set[str]]:
    """Read the model, and take its weights out. Those inside its file are written to `spill`.

    Returns the model, each weight's file, offset and length, and the model's data files.
    """
    is_text = path.suffix.lower() == ".onnxtxt"
    if is_text:
        model = onnx.parser.parse_model(path.read_text("utf-8"))
    else:
        model = onnx.load_model_from_string(path.read_bytes())
    places: list[tuple[str, int, int]] = []
    data_files = set()
    with spill.open("wb") as spilled:
        for tensor in tensors(model):
            if tensor.data_location == TensorProto.EXTERNAL:
                place = _external_place(tensor, path.parent)
                data_files.add(place[0])
            elif _is_weight(tensor) and tensor.HasField("raw_data"):
                place = str(spill), spilled.tell(), spilled.write(tensor.raw_data)
            else:
                continue
            del tensor.external_data[:]
            if _is_weight(tensor):
                # The checker does not look for a file whose name starts with `#`.
                tensor.ClearField("raw_data")
                tensor.data_location = TensorProto.EXTERNAL
                tensor.external_data.add(key="location", value=f"#{len(places)}")
                places.append(place)
            else:
                with Path(place[0]).open("rb") as file:
                    file.seek(place[1])
                    tensor.raw_data = file.read(place[2])
                tensor.ClearField("data_location")
    # Protobuf frees a message's memory only as a whole.
    return onnx.load_model_from_string(model.SerializeToString()), places, data_files


def _opset(model: onnx.ModelProto) -> int:
    return next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0)


def _unranked_nodes(model: onnx.ModelProto) -> list[int]:
    """The numbers of the nodes with a result of unknown rank, which the importer writes as 0."""
    known = {""}
    for graph in graphs(model.graph):
        for value in (*graph.value_info, *graph.output):
            kind = value.type.WhichOneof("value")
            if kind and (kind != "tensor_type" or value.type.tensor_type.HasField("shape")):
                known.add(value.name)
    used = {name for node in nodes(model) for name in node.input}
    used.update(value.name for graph in graphs(model.graph) for value in graph.output)
    return [
        int(number[1])
        for node in nodes(model)
        if (number := _NODE.fullmatch(node.name)) and used.intersection(node.output) - known
    ]


def _import(model: onnx.ModelProto, importer: Any) -> str:
    """Run IREE's importer, with a numbered mark as the data of each weight."""
    for tensor in tensors(model):
        if tensor.data_location == TensorProto.EXTERNAL:
            tensor.raw_data = f"triage-weight{tensor.external_data[0].value}".encode()
    info = importer.ModelInfo(model)
    module = info.create_module(context=importer.Context()).operation
    importer.NodeImporter.define_function(info.main_graph, module).import_all()
    module.verify()
    return str(module.get_asm(enable_debug_info=True, assume_verified=True))


def _with_locations(text: str, names: list[str]) -> str:
    """`loc("name"("onnx-node":7:0))` for the seventh node. Diagnostics show only the number."""

    def location(found: re.Match[str]) -> str:
        name, place = names[int(found[1]) - 1], f'"onnx-node":{found[1]}:0'
        escaped = "".join(
            chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
            for byte in name.encode()
        )
        return f'loc("{escaped}"({place}))' if name else f"loc({place})"

    return re.sub(rf'loc\("{_NODE.pattern}"\)', location, text)


def _node_being_imported(error: Exception) -> int | None:
    """Find the number of the node that the importer was at, from its traceback."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        node = frame.f_locals.get("node")
        if frame.f_code.co_name == "import_node" and node and (found := _NODE.fullmatch(node.name)):
            return int(found[1])
    return None


def main(packages: str, path: Path, opset: int, output: Path) -> int:
    try:
        model, weights, data_files = _read(path, output.with_name("weights.bin"))
        onnx.checker.check_model(model)
    except Exception as error:  # protobuf, the parser and the checker each have their own
        is_raw = error.args and isinstance(error.args[0], bytes)  # as the parser's is
        print(error.args[0].decode(errors="replace") if is_raw else error)
        return BAD_MODEL
    gc.collect()
    names = [node.name for node in nodes(model)]
    facts: dict[str, Any] = {
        "opset": _opset(model),
        "producer": f"{model.producer_name} {model.producer_version}".strip(),
        "weights": weights,
        "data_files": sorted(data_files),
        "nodes": [(node.name, node.op_type) for node in nodes(model)],
    }
    facts_file = output.with_name("facts.json")
    facts_file.write_text(json.dumps(facts))
    for number, node in enumerate(nodes(model), 1):
        node.name = f"triage-node-{number}"
    if opset > facts["opset"] > 0:
        try:
            model = onnx.version_converter.convert_version(model, opset)
            onnx.checker.check_model(model)
        except Exception as error:  # its C++ throws several kinds
            print(error)
            return CANNOT_RAISE

    sys.modules["iree"] = types.ModuleType("iree")
    sys.modules["iree"].__path__ = [str(Path(packages, "iree"))]
    try:
        importer = importlib.import_module("iree.compiler.extras.onnx_importer")
    except ImportError as error:
        print(error)
        return NO_IMPORTER
    try:
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    except onnx.shape_inference.InferenceError as error:
        print(_NODE.sub(lambda found: names[int(found[1]) - 1], str(error)))
        return BAD_MODEL
    facts["unranked"] = _unranked_nodes(model)
    onnx.save_model(model, output.with_name("skeleton.onnx"))
    try:
        output.write_text(_with_locations(_import(model, importer), names), "utf-8")
    except Exception as error:  # whatever the importer raises is the failure under test
        facts["failed_node"] = _node_being_imported(error)
        print(_NODE.sub(lambda found: names[int(found[1]) - 1], traceback.format_exc()), end="")
    facts_file.write_text(json.dumps(facts))
    return 0 if output.exists() else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])))

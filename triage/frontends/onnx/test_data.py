"""Reads the inputs and outputs in the `test_data_set_N` folders beside an ONNX model."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from triage.compiler.onnx.model import refuse_links
from triage.errors import TriageError

if TYPE_CHECKING:  # numpy and onnx are optional
    from triage.compiler.program_data import DataSet
    from triage.numerics.tensors import Tensor

_FOLDERS = "test_data_set_*"


def data_set_files(model: Path) -> dict[str, Path]:
    """The files of all its data sets, by their paths from the model's folder."""
    paths = model.parent.glob(f"{_FOLDERS}/*.pb")
    return {f"{path.parent.name}/{path.name}": path for path in paths}


def read_data_sets(model: Path) -> "list[DataSet]":
    folders = _in_order(model.parent.glob(_FOLDERS))
    return [_read_data_set(folder, model) for folder in folders if folder.is_dir()]


def _read_data_set(folder: Path, model: Path) -> "DataSet":
    from google.protobuf.message import DecodeError
    from onnx import load_tensor, numpy_helper

    from triage.compiler.program_data import DataSet

    def read(stem: str) -> "tuple[Tensor, ...]":
        paths = _in_order(folder.glob(f"{stem}_*.pb"))
        refuse_links(model, paths)
        stored = [load_tensor(path) for path in paths]
        entries = (entry for tensor in stored for entry in tensor.external_data)
        refuse_links(model, (folder / entry.value for entry in entries if entry.key == "location"))
        return tuple(numpy_helper.to_array(tensor, str(folder)) for tensor in stored)

    try:
        data = DataSet(read("input"), read("output"), folder.name)
    except (DecodeError, TypeError, ValueError) as error:
        raise TriageError(
            f"cannot read the tensors in {folder}: {error}", "give the inputs with --input"
        ) from error
    if not data.inputs and not data.expected:
        raise TriageError(f"{folder} holds no input_N.pb or output_N.pb", "fill it, or remove it")
    return data


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort the paths by the numbers that their names end in."""
    return sorted(paths, key=lambda path: (len(path.name), path.name))

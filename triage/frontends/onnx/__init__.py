"""ONNX models as inputs: their import, their test data, and advice on faults of the import."""

import functools

from triage.compiler.onnx.model import ONNX_IMPORTER, data_files, has_onnx
from triage.frontends.model_format import ModelFormat
from triage.frontends.onnx.loading import load_model, reimported
from triage.frontends.onnx.test_data import data_set_files, read_data_sets


def _library_version() -> str | None:
    return _installed_version() if has_onnx() else None


@functools.cache
def _installed_version() -> str:
    import importlib.metadata  # slow to import

    try:
        return importlib.metadata.version("onnx")
    except importlib.metadata.PackageNotFoundError:  # as for the package onnx-weekly
        return "unknown"


ONNX = ModelFormat(
    suffixes=(".onnx", ".onnxtxt"),
    tool=ONNX_IMPORTER.tool,
    library_version=_library_version,
    load=load_model,
    reload=reimported,
    data_files=data_files,
    test_files=data_set_files,
    read_test_data=read_data_sets,
)

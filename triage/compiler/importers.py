"""The list of tools that import models, by name."""

from triage.compiler.onnx.model import ONNX_IMPORTER

IMPORTERS = {importer.tool: importer for importer in (ONNX_IMPORTER,)}

"""Imports ONNX models into IR with the compiler's own importer, and exports IR back to ONNX."""

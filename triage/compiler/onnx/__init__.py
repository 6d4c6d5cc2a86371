"""ONNX models: into IR through the compiler's own importer, and back."""

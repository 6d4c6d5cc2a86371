"""Sources of right answers: the float64 evaluation, ONNX Runtime, and other builds.

This package needs the extra `[run]`, so nothing imports it until `--run` is given.
"""

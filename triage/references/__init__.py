"""Sources of right answers: the float64 evaluation, frameworks such as ONNX Runtime, and builds.

`reference.py` has the interface, and `registry.py` lists the frameworks. This package needs the
extra `[run]`, so nothing imports it until `--run` is given.
"""

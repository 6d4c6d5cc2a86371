"""Runs an ONNX model with ONNX Runtime, on `in0.npy`, `in1.npy`, … in the working directory.

    python onnx_runtime_script.py MODEL COUNT

It writes `out0.npy` and so on. This runs in a process of its own, so that it can crash or be
stopped, and imports nothing from triage.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime

REJECTS_INPUTS = 65


def main(path: Path, count: int) -> int:
    options = onnxruntime.SessionOptions()
    # Its fusions approximate some ops, and its idle threads spin.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        model: str | bytes = str(path)
        if path.suffix.lower() == ".onnxtxt":
            from onnx.parser import parse_model

            model = parse_model(path.read_text("utf-8-sig")).SerializeToString()
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        names = [each.name for each in session.get_inputs()]
        feeds = dict(zip(names, (np.load(f"in{at}.npy") for at in range(count)), strict=True))
    except Exception as error:  # its C++ throws several kinds
        print(error)
        return 1
    try:
        results = session.run(None, feeds)
    except Exception as error:
        print(error)
        is_missing = any(words in str(error).lower() for words in ("implemented", "support"))
        return 1 if is_missing else REJECTS_INPUTS
    for at, result in enumerate(results):
        np.save(f"out{at}.npy", result, allow_pickle=False)
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))

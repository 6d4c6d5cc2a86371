"""Arrays as files, and as the values that `iree-run-module` and `triage` take as options."""

from collections.abc import Sequence
from pathlib import Path

import ml_dtypes
import numpy as np

FLOAT_TYPES = {
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
}
_TYPES = {
    **FLOAT_TYPES,
    "i1": np.dtype(np.bool_),
    "i8": np.dtype(np.int8),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
}
_NAMES = {dtype: name for name, dtype in _TYPES.items()}


def is_float(dtype: np.dtype) -> bool:
    """Whether this is a floating-point type. NumPy's own test leaves out bf16."""
    return dtype.kind == "f" or dtype == FLOAT_TYPES["bf16"]


def cast_floats(arrays: dict[str, np.ndarray], dtype: np.dtype) -> dict[str, np.ndarray]:
    """Convert the floating-point arrays to `dtype`, and keep the others."""
    return {
        name: array.astype(dtype) if is_float(array.dtype) else array
        for name, array in arrays.items()
    }


def save(folder: Path, stem: str, arrays: Sequence[np.ndarray]) -> list[str]:
    """Write the arrays to `folder`, and give a value for each, such as `4x8xbf16=@stem_0.bin`.

    Only f32 and f16 go into .npy files. That format has no bf16, and the runtime takes its
    integers as signed, so that they never equal a signless result.
    """
    values = []
    for index, array in enumerate(arrays):
        type_name = _NAMES[array.dtype]
        if type_name in ("f32", "f16"):
            np.save(folder / f"{stem}_{index}.npy", array.copy(order="C"))
            values.append(f"@{stem}_{index}.npy")
        else:
            (folder / f"{stem}_{index}.bin").write_bytes(array.tobytes())
            shaped_type = "x".join([*map(str, array.shape), type_name])
            values.append(f"{shaped_type}=@{stem}_{index}.bin")
    return values


def file_name(value: str) -> str:
    """The name of the file that a value refers to."""
    return value.partition("@")[2]


def load(folder: Path, value: str) -> np.ndarray:
    """Read back a value that `save` gave."""
    path = folder / file_name(value)
    if value.startswith("@"):
        return np.load(path)
    *shape, type_name = value.partition("=")[0].split("x")
    return np.fromfile(path, _TYPES[type_name]).reshape([int(size) for size in shape])

"""Reads the inputs and the results of a recorded run. This needs the extra `[run]`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from triage.capture.records import Record
from triage.frontends.captured import NotCaptured
from triage.numerics import tensors
from triage.numerics.tensors import Tensor, ValueType

# Turns the runtime's name for an element type, such as FLOAT_8_E4M3_FN, into the one in IR.
_PREFIXES = {"BOOL_8": "i1", "INT": "i", "SINT": "i", "UINT": "ui", "FLOAT": "f", "BFLOAT": "bf"}
_PREFIXES["COMPLEX"] = "cf"
_PREFIX = re.compile(f"^({'|'.join(_PREFIXES)})")


def inputs_of(run: Record, types: Sequence[ValueType]) -> tuple[Tensor, ...]:
    return _read(run.fields["inputs"], run.data(0), types)


def results_of(run: Record, types: Sequence[ValueType]) -> tuple[Tensor, ...] | None:
    """What the script got, if that was saved and is what the function's type says."""
    described = run.fields.get("results")
    if described is None or len(described) != len(types):
        return None
    return _read(described, run.data(1), types)


def _read(described: Sequence[Any], data: bytes, types: Sequence[ValueType]) -> tuple[Tensor, ...]:
    values, start = [], 0
    for at, each in enumerate(described):
        if isinstance(each, list):
            element, shape, size = each
            name = _PREFIX.sub(lambda found: _PREFIXES[found[0]], element).replace("_", "")
            if (dtype := tensors.element_type(name)) is None:
                raise NotCaptured(f"it has a tensor of the type {element or 'unknown'}")
            tensor = tensors.from_bytes(data[start : start + size], tuple(shape), dtype)
            start += size
        else:
            tensor = np.asarray(each)
        declared = types[at].dtype if at < len(types) else None
        # The runtime keeps no sign, may hold a flag in a byte, and has only 32 or 64-bit numbers.
        if declared is not None and (
            not isinstance(each, list) or _are_integers_alike(tensor.dtype, declared)
        ):
            tensor = tensors.converted(tensor, declared)
        values.append(tensor)
    return tuple(values)


def _are_integers_alike(first: tensors.DType, second: tensors.DType) -> bool:
    are_integers = not tensors.is_inexact(first) and not tensors.is_inexact(second)
    return are_integers and first.itemsize == second.itemsize

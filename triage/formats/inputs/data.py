"""Reads inputs and expected outputs: as `iree-run-module` spells them, or from an ONNX test."""

import math
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from triage.compiler.models.model import has_onnx
from triage.errors import TriageError
from triage.formats.inputs.paths import locate
from triage.numerics import tensors
from triage.numerics.tensors import DType, Tensor

IGNORED = "(ignored)"
_FORMS = "write @x.npy, 2x3xf32=@x.bin, 2xf32=1,2 or, for a scalar, 7"
_MOST_ELEMENTS = 1 << 32


def read_values(texts: Iterable[str], folder: Path) -> tuple[Tensor | None, ...]:
    """`@FILE` reads from the start of a file, `+FILE` goes on in it, and `*FILE` takes the rest."""
    values: list[Tensor | None] = []
    files: dict[str, BinaryIO] = {}
    with ExitStack() as stack:

        def opened(spelled: str) -> BinaryIO:
            mark, name = spelled[0], spelled[1:]
            if name not in files:
                path = locate(name, folder)
                if path is None or not path.is_file():
                    raise TriageError(f"no such file: {name}", f"paths start from {folder}")
                files[name] = stack.enter_context(path.open("rb"))
            if mark == "@":
                files[name].seek(0)
            return files[name]

        for text in (each.strip().strip("\"'") for each in texts):
            type, equals, contents = text.partition("=")
            if text == IGNORED:
                values.append(None)
            elif text.startswith(("@", "+", "*")) and not _is_number(text):
                values += _read_arrays(opened(text), text)
            elif _is_number(text):
                values.append(np.asarray(_number(text)))
            elif equals and contents.startswith(("@", "+")) and not _is_number(contents):
                values.append(_read_raw(opened(contents), *_read_type(type), contents[1:]))
            else:
                values.append(_read_elements(contents, *_read_type(type)))
    return tuple(values)


def read_onnx_test(model: Path) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]] | None:
    """The inputs and outputs in the first `test_data_set_N` beside a model, if it has one."""
    is_readable = model.suffix.lower() == ".onnx" and has_onnx()
    folders = sorted(model.parent.glob("test_data_set_*")) if is_readable else []
    if not folders:
        return None
    from google.protobuf.message import DecodeError
    from onnx import load_tensor, numpy_helper

    def read(stem: str) -> tuple[Tensor, ...]:
        paths = sorted(folders[0].glob(f"{stem}_*.pb"), key=lambda p: (len(p.name), p.name))
        return tuple(numpy_helper.to_array(load_tensor(path)) for path in paths)

    try:
        return read("input"), read("output")
    except (DecodeError, TypeError, ValueError) as error:
        raise TriageError(
            f"cannot read the tensors in {folders[0]}: {error}", "give the inputs with --input"
        ) from error


def _read_type(text: str) -> tuple[tuple[int, ...], DType]:
    found = tensors.read_type(text.strip())
    if found is None:
        raise TriageError(f"cannot read the value {text[:60]!r}", _FORMS)
    if math.prod(found[0]) > _MOST_ELEMENTS:
        raise TriageError(f"{text} has more than {_MOST_ELEMENTS} elements", "give a smaller one")
    return found


def _read_arrays(file: BinaryIO, spelled: str) -> list[Tensor]:
    arrays: list[Tensor] = []
    end = Path(file.name).stat().st_size
    try:
        while not arrays or (spelled.startswith("*") and file.tell() < end):
            array = np.lib.format.read_array(file)  # which runs no pickled code
            arrays.append(array.astype(array.dtype.newbyteorder("=")))
    except (ValueError, EOFError, MemoryError) as error:
        raise TriageError(
            f"cannot read {spelled[1:]} as an .npy file: {error}",
            "a raw file needs its type, as in 2x3xf32=@x.bin",
        ) from error
    return arrays


def _read_raw(file: BinaryIO, shape: tuple[int, ...], dtype: DType, name: str) -> Tensor:
    length = tensors.byte_length(shape, dtype)
    left = Path(file.name).stat().st_size - file.tell()
    if left < length:
        raise TriageError(f"{name} has {left} bytes, where {length} are needed", "correct the type")
    raw = file.read(length)
    if raw.startswith(b"\x93NUMPY"):  # the runtime would take the header for data
        raise TriageError(f"{name} is an .npy file, which has its own type", f"write just @{name}")
    return tensors.from_bytes(raw, shape, dtype)


def _read_elements(text: str, shape: tuple[int, ...], dtype: DType) -> Tensor:
    """None means zeros, and one is repeated."""
    words = re.findall(r"[^\s,\[\]]+", text) or ["0"]
    if len(words) not in (1, math.prod(shape)):
        raise TriageError(
            f"{len(words)} numbers are given for {math.prod(shape)} elements: {text[:60]}",
            "give one for each element, or one for all",
        )
    try:
        numbers = [_number(word) for word in words]
    except ValueError as error:
        raise TriageError(f"cannot read the numbers in {text[:60]!r}", _FORMS) from error
    if tensors.is_inexact(dtype):
        array = np.array(numbers, np.float64)
    elif all(isinstance(n, int) and abs(n) < 256**dtype.itemsize for n in numbers):
        array = np.array([int(n) % (1 << 64) for n in numbers], np.uint64)
    else:
        raise TriageError(
            f"{text[:60]!r} holds numbers that do not fit {dtype}", "correct the type"
        )
    return np.resize(tensors.converted(array, dtype), shape)


def _number(word: str) -> int | float:
    if re.fullmatch(r"[-+]?0x[0-9a-f]+", word, re.IGNORECASE):
        return int(word, 16)
    return int(word) if re.fullmatch(r"[-+]?\d+", word) and word != "-0" else float(word)


def _is_number(word: str) -> bool:
    try:
        _number(word)
    except ValueError:
        return False
    return True

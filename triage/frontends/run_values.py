"""Reads inputs and expected outputs, as `iree-run-module` spells them or from beside a model."""

import math
import re
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from triage.compiler.program_data import DataSet
from triage.errors import TriageError
from triage.frontends.models import format_of
from triage.frontends.paths import locate
from triage.numerics import tensors
from triage.numerics.tensors import DType, Tensor
from triage.symptoms.running.settings import RunSettings

IGNORED = "(ignored)"
_FORMS_HINT = "write @x.npy, 2x3xf32=@x.bin, 2xf32=1,2 or, for a scalar, 7"
# A larger shape is taken for a typing error, before any memory is asked for.
_MAX_ELEMENTS = 1 << 32


def read_values(texts: Iterable[str], folder: Path) -> tuple[Tensor | None, ...]:
    """Read values of `--input` or `--expected_output`. An ignored result becomes `None`.

    `@FILE` reads from the start of a file, `+FILE` goes on in it, and `*FILE` takes all that is
    left of it. Relative paths start from `folder`.
    """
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

        # `&` marks storage for a result, which the function's own type says too.
        for text in (each.strip().strip("\"'").removeprefix("&") for each in texts):
            type, equals, contents = text.partition("=")
            if text == IGNORED:
                values.append(None)
            elif text.startswith(("@", "+", "*")) and not _is_number(text):
                values += _read_arrays(opened(text), text)
            elif _is_number(text) and not tensors.read_type(text):  # 0xf32 is an empty tensor
                values.append(np.asarray(_number(text)))
            elif equals and contents.startswith(("@", "+")) and not _is_number(contents):
                values.append(_read_raw(opened(contents), *_read_type(type), contents[1:]))
            else:
                values.append(_read_elements(contents, *_read_type(type)))
    return tuple(values)


def with_model_test_data(settings: RunSettings, file: Path) -> RunSettings:
    """Add the test data that lies beside a model, unless the user gave inputs of their own.

    Expected outputs that the user gave replace those of the first data set.
    """
    given = settings.data.data_sets[0] if settings.data.data_sets else DataSet()
    model_format = format_of(file.name)
    if given.inputs or model_format is None or model_format.library_version() is None:
        return settings
    data_sets = model_format.read_test_data(file)
    if not data_sets:
        return settings
    if given.expected:
        data_sets[0] = replace(data_sets[0], expected=given.expected)
    return replace(settings, data=replace(settings.data, data_sets=tuple(data_sets)))


def _read_type(text: str) -> tuple[tuple[int, ...], DType]:
    found = tensors.read_type(text.strip())
    if found is None:
        raise TriageError(f"cannot read the value {text[:60]!r}", _FORMS_HINT)
    if math.prod(found[0]) > _MAX_ELEMENTS:
        raise TriageError(f"{text} has more than {_MAX_ELEMENTS} elements", "give a smaller one")
    return found


def _read_arrays(file: BinaryIO, spelled: str) -> list[Tensor]:
    """Read the next array of an `.npy` file, or for `*FILE` all that are left."""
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
    """Read the next tensor of that type from a file of raw bytes."""
    length = tensors.byte_length(shape, dtype)
    left = Path(file.name).stat().st_size - file.tell()
    if left < length:
        raise TriageError(f"{name} has {left} bytes, where {length} are needed", "correct the type")
    raw = file.read(length)
    if raw.startswith(b"\x93NUMPY"):  # the runtime would take the header for data
        raise TriageError(f"{name} is an .npy file, which has its own type", f"write just @{name}")
    return tensors.from_bytes(raw, shape, dtype)


def _read_elements(text: str, shape: tuple[int, ...], dtype: DType) -> Tensor:
    """Read a tensor's numbers. No number means zeros, and a single one is repeated."""
    words = re.findall(r"[^\s,\[\]]+", text)
    if words and (tensors.is_packed(dtype) or dtype.kind == "c"):
        return _read_hexadecimal(words, shape, dtype)
    words = words or ["0"]
    if len(words) not in (1, math.prod(shape)):
        raise TriageError(
            f"{len(words)} numbers are given for {math.prod(shape)} elements: {text[:60]}",
            "give one for each element, or one for all",
        )
    try:
        numbers = [_number(word, is_float=tensors.is_inexact(dtype)) for word in words]
    except ValueError as error:
        raise TriageError(f"cannot read the numbers in {text[:60]!r}", _FORMS_HINT) from error
    if tensors.is_inexact(dtype):
        array = np.array(numbers, np.float64)
    elif all(isinstance(n, int) and abs(n) < 256**dtype.itemsize for n in numbers):
        array = np.array([int(n) % (1 << 64) for n in numbers], np.uint64)
    else:
        raise TriageError(
            f"{text[:60]!r} holds numbers that do not fit {dtype}", "correct the type"
        )
    array = tensors.converted(array, dtype)
    return np.full(shape, array[0]) if len(words) == 1 else array.reshape(shape)


def _read_hexadecimal(words: list[str], shape: tuple[int, ...], dtype: DType) -> Tensor:
    """Read packed integers or complex numbers, which the runtime takes as hexadecimal bytes.

    A word is one byte of packed integers, or one whole complex number.
    """
    size = 1 if tensors.is_packed(dtype) else dtype.itemsize
    length = tensors.byte_length(shape, dtype)
    is_readable = all(re.fullmatch(rf"[0-9a-fA-F]{{{2 * size}}}", word) for word in words)
    if not is_readable or len(words) not in (1, length // size):
        raise TriageError(
            f"{tensors.element_name(dtype)} is written as {length // size} words of {2 * size} "
            f"hexadecimal digits here, and not as {' '.join(words)[:60]!r}",
            "write it as iree-run-module reads it, or give a file",
        )
    raw = bytes.fromhex("".join(words))
    return tensors.from_bytes(raw * (length // len(raw)), shape, dtype)


def _number(word: str, *, is_float: bool = False) -> int | float:
    """Read a number as C does, so an integer that starts with 0 is octal."""
    if re.fullmatch(r"[-+]?0\d+", word) and not is_float:
        return int(word, 8)
    if re.fullmatch(r"[-+]?0x[0-9a-f]+", word, re.IGNORECASE):
        return int(word, 16)
    return int(word) if re.fullmatch(r"[-+]?\d+", word) and word != "-0" else float(word)


def _is_number(word: str) -> bool:
    try:
        _number(word)
    except ValueError:
        return False
    return True

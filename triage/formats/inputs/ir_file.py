"""Makes a file into one that the compiler can read.

Models are gigabytes, so only the two ends of a file are looked at, and a clean one is used where
it lies. Any other is streamed to a scratch file, in which each line keeps its number.
"""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from triage.errors import TriageError
from triage.formats.inputs import sections
from triage.formats.inputs.reproducer import find_reproducer
from triage.system import archive
from triage.system import size_limits as limits
from triage.system.scratch import new_scratch_dir
from triage.system.text import SNIFF_BYTES, encoding_of, open_bytes, open_text

BYTECODE_MAGIC = b"ML\xefR"

_END_BYTES = 1 << 20
_OTHER_FORMATS = (
    (
        (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc"),
        "is compressed",
        "unpack it",
    ),
    ((b"BC\xc0\xde",), "is LLVM bitcode", "give the MLIR that it came from"),
    ((b"IRPA", b"GGUF"), "holds parameters", "give the MLIR that uses them"),
)
# What a web page, a chat program or an old editor leaves in text.
_STRAYS = {"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\x1a": ""}
_STRAY = re.compile(rf"[{''.join(_STRAYS)}]|\x1b\[[0-9;]*m")
_STRING_OR_STRAY = re.compile(rf'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|({_STRAY.pattern})')
_CI_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ")


@dataclass(frozen=True)
class IrFile:
    """`sample` is the text at both ends of the IR, and `context` that of a file which is more
    than IR. `is_part` says that the IR was cut out of it.

    `pipeline` holds the `iree-opt` flags of an `mlir_reproducer` trailer, which `path` lacks.
    """

    path: Path
    sample: str = ""
    context: str = ""
    is_part: bool = False
    pipeline: tuple[str, ...] = ()


def spool(source: str | Path, name: str) -> Path:
    """Save standard input or a pipe, which can be read only once."""
    path = new_scratch_dir() / "input.mlir"
    with open_bytes(source) as stream, path.open("wb") as copy:
        block = stream.read(SNIFF_BYTES)
        if not block.startswith(archive.MAGIC):
            _refuse_other_formats(block, name)
        while block:
            copy.write(block)
            _refuse_oversize(copy.tell(), name)
            block = stream.read(_END_BYTES)
    return path


def read_start(path: Path, size: int = SNIFF_BYTES) -> bytes:
    with open_bytes(path.absolute()) as file:
        return file.read(size)


def prepare(path: Path, name: str, line: int | None = None) -> IrFile:
    """`line` chooses among several dumps or fences."""
    start = read_start(path, _END_BYTES)
    _refuse_oversize(path.stat().st_size, name)
    _refuse_other_formats(start[:SNIFF_BYTES], name)
    if start.startswith(BYTECODE_MAGIC):
        return IrFile(path)
    encoding = encoding_of(start[:SNIFF_BYTES])
    text = start.decode(encoding, "replace")
    if len(start) < _END_BYTES and not sections.first_code_line(text.replace("\r", "\n")):
        problem = "holds only comments" if text.strip() else "is empty"
        raise TriageError(f"{name} {problem}", "give the IR that fails to compile")

    if encoding != "utf-8" or "\r" in text or _CI_STAMP.match(text) or _has_strays(text, path):
        path = _plain_copy(path)
        text = read_start(path, _END_BYTES).decode(errors="replace")
    context, section = "", None
    if line is not None or sections.may_have_sections(text):
        with open_text(path.absolute()) as stream:
            section = sections.choose(sections.find_sections(stream), name, line)
        if section or not sections.starts_ir(sections.first_code_line(text)):
            context = _sample(path)
        if section:
            path = _section_copy(path, section)

    end = _read_end(path)
    if reproducer := find_reproducer(end):
        path = _with_other_end(path, len(end), reproducer.remainder)
    pipeline = reproducer.flags if reproducer else ()
    return IrFile(path, _sample(path), context, section is not None, pipeline)


def _refuse_oversize(size: int, name: str) -> None:
    if size > limits.IR_BYTES:
        raise limits.too_large(name, limits.IR_BYTES, "move its weights to a parameter file")


def _refuse_other_formats(start: bytes, name: str) -> None:
    for magic, problem, hint in _OTHER_FORMATS:
        if start.startswith(magic):
            raise TriageError(f"{name} {problem}", hint)
    if name.endswith(".onnx"):
        raise TriageError(f"{name} is an ONNX model", "convert it to MLIR with iree-import-onnx")
    text = start.decode(encoding_of(start), "replace")
    is_ir = start.startswith(BYTECODE_MAGIC) or text.startswith("//") or sections.starts_ir(text)
    if "\0" in text and not is_ir:  # the compiler takes a stray zero for a space
        raise TriageError(
            f"{name} is a binary file, but not MLIR bytecode", "give an .mlir, .mlirbc or .zip file"
        )


def _has_strays(start: str, path: Path) -> bool:
    texts = (start, _read_end(path).decode(errors="replace"))
    return any(_without_strays(text) != text for text in texts)


def _without_strays(text: str) -> str:
    if not _STRAY.search(text):
        return text
    return _STRING_OR_STRAY.sub(lambda m: _STRAYS.get(m[1], "") if m[1] else m[0], text)


def _read_end(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _END_BYTES, 0))
        return file.read()


def _sample(path: Path) -> str:
    """The first and the last megabyte, without overlap. Blank lines at the start do not count."""
    with path.open("rb") as file:
        while (start := file.read(_END_BYTES)) and start.isspace():
            pass
        start += file.read(_END_BYTES - len(start.lstrip()))
        end = max(path.stat().st_size - _END_BYTES, file.tell())
        gap = b"\n" if end > file.tell() else b""
        file.seek(end)
        return (start + gap + file.read()).decode(errors="replace")


def _plain_copy(path: Path) -> Path:
    copy = new_scratch_dir() / path.name
    with (
        open_text(path.absolute(), "surrogateescape") as text,
        copy.open("w", encoding="utf-8", errors="surrogateescape") as output,
    ):
        for _, starts, piece in sections.pieces(text):
            if starts:
                piece = _without_strays(_CI_STAMP.sub("", piece))
            output.write(piece)
    return copy


def _section_copy(path: Path, section: sections.Section) -> Path:
    # Code generation dumps a variant on its own, but it only parses inside an executable.
    wrapped = section.opening.lstrip().startswith("hal.executable.variant ")
    copy = new_scratch_dir() / path.name
    with (
        open_text(path.absolute(), "surrogateescape") as text,
        copy.open("w", encoding="utf-8", errors="surrogateescape") as output,
    ):
        for number, starts, piece in sections.pieces(text):
            if number > section.last:
                break
            if number >= section.first:
                output.write(piece)
            elif starts:
                opens = wrapped and number == section.first - 1
                output.write("hal.executable public @dumped {\n" if opens else "\n")
        output.write("\n}\n" if wrapped else "")
    return copy


def _with_other_end(path: Path, length: int, end: bytes) -> Path:
    copy = new_scratch_dir() / path.name
    shutil.copyfile(path, copy)
    with copy.open("r+b") as file:
        file.seek(-length, os.SEEK_END)
        file.write(end)
        file.truncate()
    return copy

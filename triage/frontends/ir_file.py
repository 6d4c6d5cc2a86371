"""Turns a user's file into one that the compiler can read, and says what its IR needs.

Models are gigabytes, so only the two ends of a file are looked at, and a clean file is used where
it lies. Any other is streamed to a scratch file, in which each line keeps its number.
"""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.flags import Flags
from triage.compiler.phases import PHASES
from triage.compiler.targets import DEVICE_ATTRIBUTE
from triage.errors import TriageError
from triage.frontends import sections
from triage.frontends.paths import base_name
from triage.frontends.reproducer import find_reproducer
from triage.ir.literals import BYTECODE_MAGIC
from triage.system import archive
from triage.system import size_limits as limits
from triage.system.events import note
from triage.system.scratch import new_scratch_dir
from triage.system.text import (
    SNIFF_BYTES,
    decoded,
    is_binary,
    open_bytes,
    open_text,
    without_strays,
)

# How much is read at each end of a file. RUN lines, targets and trailers lie near the ends.
_END_BYTES = 1 << 20
# The first bytes of files that are no MLIR, each with what to say and what to advise.
_OTHER_FORMATS = (
    (
        (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc"),
        "is compressed",
        "unpack it",
    ),
    ((b"BC\xc0\xde",), "is LLVM bitcode", "give the MLIR that it came from"),
    ((b"IRPA", b"GGUF"), "holds parameters", "give the MLIR that uses them"),
)
_CI_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ")
# As `--dump-compilation-phases-to` names its files.
_PHASE_DUMP = re.compile(rf"\.\d+\.({'|'.join(PHASES[1:-1])})\.mlir(?:bc|\.txt)?$")
_VARIANT = re.compile(r'^[ \t]*"?hal\.executable\.variant[ "]', re.MULTILINE)
# A program with a hand-written executable still has to go through the earlier phases.
_EARLY_DISPATCH = re.compile(r'\b(?:flow|stream\.async|stream\.tensor)\.dispatch(?: @|"\()')
_OBJECT_PATH = re.compile(r'#hal\.executable\.object<\s*\{[^}]*?\bpath\s*=\s*"([^"\\\0]+)"')


@dataclass(frozen=True)
class IrFile:
    """A file that the compiler can read, and what was seen while preparing it.

    `sample` is the text at both ends of the IR. `context` is that of the user's file, if it holds
    more than IR, and `is_part` says that the IR was cut out of it.

    `pipeline` holds the `iree-opt` flags of an `mlir_reproducer` trailer. `path` is then the file
    without that trailer, and `with_trailer` is the file with it.
    """

    path: Path
    sample: str = ""
    context: str = ""
    is_part: bool = False
    pipeline: tuple[str, ...] = ()
    with_trailer: Path | None = None

    @property
    def has_elided_weights(self) -> bool:
        return "dense_resource<__elided__>" in self.sample

    @property
    def is_executable(self) -> bool:
        """Whether it is past the phases that choose a target, and names its own."""
        return bool(_VARIANT.search(self.sample)) and not _EARLY_DISPATCH.search(self.sample)

    @property
    def names_its_device(self) -> bool:
        """Whether it is a whole program that was dumped after its device had been chosen."""
        return DEVICE_ATTRIBUTE in self.sample

    def resuming_flags(self, name: str) -> Flags:
        """The flag that has the compiler go on from where this IR was dumped."""
        if phase := _PHASE_DUMP.search(name):
            return Flags([f"--compile-from={phase[1]}"])
        if not self.is_executable:
            return Flags()
        configured = base_name(name).startswith("configured_") and "translation_info" in self.sample
        return Flags([f"--compile-from=executable-{'configurations' if configured else 'sources'}"])

    def objects_in(self, folder: Path) -> tuple[str, ...]:
        """The kernels and libraries that the IR names by a path inside `folder`."""
        names = dict.fromkeys(_OBJECT_PATH.findall(self.sample))
        inside = (name for name in names if not name.startswith("/") and ".." not in name)
        return tuple(name for name in inside if os.path.isfile(folder / name))  # noqa: PTH113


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


def prepare(
    path: Path, name: str, line: int | None = None, parses: Callable[[Path], bool] | None = None
) -> IrFile:
    """Make the file readable for the compiler. `line` chooses among several dumps or fences.

    Bytecode and plain IR are used as they are, and so is any file that `parses`. Otherwise the
    encoding is repaired, stray characters are removed, and the IR is cut out of the text around it.
    """
    start = read_start(path, _END_BYTES)
    _refuse_oversize(path.stat().st_size, name)
    _refuse_other_formats(start[:SNIFF_BYTES], name)
    if start.startswith(BYTECODE_MAGIC):
        return IrFile(path)
    text = _with_newlines(decoded(start))
    if len(start) < _END_BYTES and not sections.first_code_line(text):
        problem = "holds only comments" if text.strip() else "is empty"
        raise TriageError(f"{name} {problem}", "give the IR that fails to compile")

    is_plain = _is_plain(start) and _is_plain(_read_end(path))
    if line is None and is_plain and not sections.may_have_sections(text):
        ir = IrFile(path, _sample(path))
    elif line is None and parses and parses(path):
        ir = IrFile(path, _sample(path))
        if sections.count_dumps(ir.sample) > 1:
            note(f"{name} holds several dumps, and is compiled whole; {name}:LINE chooses one")
    else:
        ir = _extract_ir(path if is_plain else _plain_copy(path), name, line)

    end = _read_end(ir.path)
    if reproducer := find_reproducer(end):
        without = _copy_with_end(ir.path, len(end), reproducer.remainder)
        return replace(ir, path=without, pipeline=reproducer.flags, with_trailer=ir.path)
    return ir


def _extract_ir(path: Path, name: str, line: int | None) -> IrFile:
    """Find the IR in a text that may hold more, such as a log or a Markdown page."""
    text = _with_newlines(read_start(path, _END_BYTES).decode(errors="replace"))
    sample = _sample(path)
    if line is None and not sections.may_have_sections(text):
        return IrFile(path, sample)
    with open_text(path.absolute()) as stream:
        section = sections.choose(sections.find_sections(stream), name, line)
    if section is None:
        is_ir = sections.starts_ir(sections.first_code_line(text))
        return IrFile(path, sample, "" if is_ir else sample)
    note(f"the IR on lines {section.first} to {section.last} of {name} is compiled")
    part = _section_copy(path, section)
    return IrFile(part, _sample(part), sample, is_part=True)


def _refuse_oversize(size: int, name: str) -> None:
    if size > limits.IR_BYTES:
        raise limits.too_large(name, limits.IR_BYTES, "move its weights to a parameter file")


def _refuse_other_formats(start: bytes, name: str) -> None:
    for magic, problem, hint in _OTHER_FORMATS:
        if start.startswith(magic):
            raise TriageError(f"{name} {problem}", hint)
    text = decoded(start)
    is_ir = start.startswith(BYTECODE_MAGIC) or text.startswith("//") or sections.starts_ir(text)
    if is_binary(text) and not is_ir:  # the compiler takes a stray zero for a space
        raise TriageError(
            f"{name} is a binary file, but not MLIR bytecode", "give an .mlir, .mlirbc or .zip file"
        )


def _is_plain(content: bytes) -> bool:
    """Whether it is UTF-8 or the like, with nothing that an editor, a terminal or CI has added."""
    text = content.decode(errors="replace")
    return decoded(content) == text == without_strays(text) and not _CI_STAMP.match(text)


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        return _with_newlines((start + gap + file.read()).decode(errors="replace"))


def _plain_copy(path: Path) -> Path:
    """Copy the file as UTF-8, without time stamps and stray characters."""
    copy = new_scratch_dir() / path.name
    with (
        open_text(path.absolute(), "surrogateescape") as text,
        copy.open("w", encoding="utf-8", errors="surrogateescape") as output,
    ):
        for _, starts, piece in sections.pieces(text):
            if starts:
                piece = without_strays(_CI_STAMP.sub("", piece))
            output.write(piece)
    return copy


def _section_copy(path: Path, section: sections.Section) -> Path:
    """Copy one section, with blank lines before it so that its lines keep their numbers."""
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


def _copy_with_end(path: Path, length: int, end: bytes) -> Path:
    """Copy the file, with `end` in place of its last `length` bytes."""
    copy = new_scratch_dir() / path.name
    shutil.copyfile(path, copy)
    with copy.open("r+b") as file:
        file.seek(-length, os.SEEK_END)
        file.write(end)
        file.truncate()
    return copy

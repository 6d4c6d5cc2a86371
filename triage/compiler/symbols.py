"""Names the frames of a stack dump, from the compiler's own ELF symbol table.

`llvm-symbolizer` takes longer than most compiles, so trials run without it, and LLVM prints bare
addresses. To look those up we need the address at which the library was loaded, which is not
printed. But frame 0 is always inside `PrintStackTrace`, and libraries load at a page boundary. That
leaves a few possible load addresses, and the right one puts frame 1 in a signal handler.
"""

import bisect
import functools
import os
import re
import struct
import sys
import threading
from array import array
from collections.abc import Iterator
from pathlib import Path

from triage.compiler.toolchain import Toolchain

# It can start mid-line: after a crash, LLVM may give up on the line that it was writing.
_BANNER = re.compile(r"Stack dump without symbol names.*\n")
_FRAME = re.compile(r"^(\d+) +(\S+) +0x([0-9a-f]{8,16})(.*)$", re.MULTILINE)
# LLVM prints no load address, but frame 0 is always in this function and frame 1 in the next.
_FIRST_FRAME = b"_ZN4llvm3sys15PrintStackTraceERNS_11raw_ostreamEi"
_SECOND_FRAME = "Signal"
_PAGE_BYTES = 4096
_SYMBOL = struct.Struct("<IBBHQQ")
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<6s34xQ12xH2x")  # magic, where the sections are listed, how many
_SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, linked section
_SYMTAB = 2

_lock = threading.Lock()


@functools.cache
def can_name_frames(toolchain: Toolchain) -> bool:
    """Whether the build has an ELF symbol table. A wrapper or a stripped build has none."""
    return _find_table(toolchain.library or toolchain.compile) is not None


def name_frames(output: str, toolchain: Toolchain) -> str:
    """Rewrite an unsymbolized stack the way `llvm-symbolizer` would, where that is possible."""
    banner = _BANNER.search(output)
    if not banner:
        return output
    stack = output[banner.end() :]
    frames = _FRAME.findall(stack)
    if len(frames) < 2:
        return output
    module = frames[0][1]
    files = (toolchain.library, toolchain.compile, toolchain.opt)
    path = next((file for file in files if file and module.startswith(file.name)), None)
    with _lock:
        table = _load(path) if path else None
    base = table.load_address(int(frames[0][2], 16), int(frames[1][2], 16)) if table else None
    if table is None or base is None:
        return output

    def named(frame: re.Match[str]) -> str:
        number, owner, address, exported = frame.groups()
        start = f"{'#' + number:>3} 0x{address}"
        if owner != module:
            return f"{start}{exported.rpartition(' + ')[0]} ({owner})"
        offset = int(address, 16) - base
        return " ".join(filter(None, [start, table.name_at(offset), f"({owner}+{offset:#x})"]))

    before = output[: banner.start()]
    line_end = "\n" if before and not before.endswith("\n") else ""
    return before + line_end + _FRAME.sub(named, stack)


class _SymbolTable:
    """Finds names by address. The 600,000 entries are sliced in bulk, never read one by one."""

    def __init__(self, path: Path, entries: bytes, names_at: int, names_size: int) -> None:
        self._path, self._entries = path, entries
        self._names_at, self._names_size = names_at, names_size
        # An entry is three 64-bit words, of which the second is the address.
        self._starts = array("Q", sorted(memoryview(entries).cast("Q")[1::3]))
        # The low halves of the addresses, side by side, are a sixth of the table to search.
        self._low_starts = memoryview(entries).cast("I")[2::6].tobytes()
        self._names: dict[int, str] = {}
        self._anchor = self._extent_of(_FIRST_FRAME)

    def load_address(self, first: int, second: int) -> int | None:
        """Work out where the library was loaded, from the addresses of frames 0 and 1."""
        for offset in self._anchor[(first - self._anchor.start) % _PAGE_BYTES :: _PAGE_BYTES]:
            if _SECOND_FRAME in self.name_at(second - first + offset):
                return first - offset
        return None

    def name_at(self, offset: int) -> str:
        if offset not in self._names:
            self._names[offset] = self._look_up(offset)
        return self._names[offset]

    def _look_up(self, offset: int) -> str:
        # A return address may be one past the end of a function that ends in a call.
        start = self._starts[max(bisect.bisect_left(self._starts, offset) - 1, 0)]
        for name_at, _, _, _, address, size in self._matching(self._low_starts, start):
            if address < offset <= address + size:
                return _demangle(self._read_names(name_at, 1 << 14).partition(b"\0")[0].decode())
        return ""

    def _extent_of(self, name: bytes) -> range:
        """The addresses inside the function with this mangled name."""
        step = 1 << 20
        for at in range(0, self._names_size, step):
            found = self._read_names(at, step + len(name)).find(name + b"\0")
            if found >= 0:
                name_offsets = memoryview(self._entries).cast("I")[::6].tobytes()
                for *_, start, size in self._matching(name_offsets, at + found):
                    return range(start, start + size + 1)
        return range(0)

    def _matching(self, column: bytes, value: int) -> Iterator[tuple[int, ...]]:
        """The entries with `value` in a column of words. Folded functions share an address."""
        word, at = struct.pack("<I", value & 0xFFFFFFFF), -1
        while (at := column.find(word, at + 1)) >= 0:
            if at % len(word) == 0:
                yield _SYMBOL.unpack_from(self._entries, at // len(word) * _SYMBOL.size)

    def _read_names(self, at: int, size: int) -> bytes:
        with self._path.open("rb") as file:
            return os.pread(file.fileno(), size, self._names_at + at)


@functools.cache
def _load(path: Path) -> _SymbolTable | None:
    places = _find_table(path)
    if places is None:
        return None
    entries, names = places
    with path.open("rb") as file:
        table = os.pread(file.fileno(), len(entries), entries.start)
    return _SymbolTable(path, table, names.start, len(names))


def _find_table(path: Path) -> tuple[range, range] | None:
    """Find the byte ranges of the symbol table and of its names.

    The headers are read by hand, because every run asks and an ELF library is slow to import.
    """
    try:
        with path.open("rb") as file:
            magic, listed_at, count = _HEADER.unpack(file.read(_HEADER.size))
            if magic != _ELF_64_LITTLE_ENDIAN:
                return None
            file.seek(listed_at)
            sections = list(_SECTION.iter_unpack(file.read(count * _SECTION.size)))
        for kind, at, size, link in sections:
            if kind == _SYMTAB:
                _, names_at, names_size, _ = sections[link]
                return range(at, at + size), range(names_at, names_at + names_size)
    except (OSError, ValueError, IndexError, struct.error):
        pass
    return None


def _demangle(name: str) -> str:
    if sys.version_info >= (3, 11):
        from pycxxfilt import demangle

        invalid: type[Exception] = ValueError
    else:
        from cxxfilt import Error as invalid
        from cxxfilt import demangle
    try:
        return str(demangle(name) or name)
    except invalid:
        return name

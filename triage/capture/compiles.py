"""The record of a compile, whichever way the compiler is called."""

from __future__ import annotations

import os
import shutil
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import store
from .locations import latest_locations
from .records import COMPILE, read_records

_CHUNK_BYTES = 1 << 20


class CompileRecord:
    """A compile that is about to start. `ir` is a buffer or a file, or `None` if it comes later.

    `words` are the compiler's arguments without the input.
    """

    def __init__(
        self,
        compiler: str,
        words: Sequence[str],
        ir: Any,
        cwd: str | None = None,
        tool: str = "iree-compile",
    ) -> None:
        store.COUNTER.add(compiles=1)
        is_file = isinstance(ir, Path)
        self._writer = store.new_record(COMPILE, ir.stat().st_size if is_file else len(ir or b""))
        self.ir_file = self._writer.attachment(store.IR_SUFFIX)
        if is_file:
            shutil.copyfile(ir, self.ir_file)
        elif ir is not None:
            self.ir_file.write_bytes(ir)
        fields = {
            "compiler": compiler,
            "tool": tool,
            "words": list(words),
            "input": ir.name if is_file else None,
            "cwd": cwd or str(Path.cwd()),
            "python": sys.executable,
            "search_path": [os.path.abspath(each) for each in sys.path],  # noqa: PTH100
            "library_path": os.environ.get("LD_LIBRARY_PATH"),
            "needs": latest_locations(),
        }
        self._writer.begin({**fields, **store.describe_caller()})

    def end(self, error: str | None) -> None:
        self._writer.add({"error": error})

    def made(self, module: Any) -> None:
        """Note the compiled module, a buffer or a file, so that its runs can be traced to here."""
        if self._writer.path.exists():
            self._writer.add({"module": _digest(module)})


def compile_that_made(module: Any) -> str | None:
    """The name of the latest record of a compile that made this module, a buffer or a file."""
    records = [each for each in read_records(store.FOLDER, f"{COMPILE}-*") if each.has_returned]
    digest = _digest(module) if records else None
    return next((each.name for each in records[::-1] if each.fields.get("module") == digest), None)


def _digest(module: Any) -> str:
    """A checksum and the size. It is quick, and only has to tell a few hundred modules apart."""
    if not isinstance(module, Path):
        return f"{zlib.crc32(module)}-{memoryview(module).nbytes}"
    checksum = 0
    with module.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
        return f"{checksum}-{file.tell()}"

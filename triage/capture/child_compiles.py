"""Hooks on `subprocess`, which see `compile_str`, `compile_file` and any other `iree-compile`.

pip's `iree-compile` is itself a Python script that starts the real one. So a compile that a shell
starts is captured inside that launcher. One that Python starts would be seen twice, so the first
hook leaves a mark for the second to find.

Most Pythons import `subprocess` and never compile, so the rest of the package is imported late.
"""

from __future__ import annotations

import os
import stat
import sys
from typing import TYPE_CHECKING, Any

from .patching import Observation, observe

if TYPE_CHECKING:
    from pathlib import Path

_COMPILER, _RUNNER = "iree-compile", "iree-run-module"
_QUERIES = ("-version", "-help", "-iree-hal-list-", "-iree-list-")


def patch_subprocess(subprocess: Any) -> None:
    observe(subprocess.Popen, "__init__", _starting)
    observe(subprocess.Popen, "communicate", _communicating)
    observe(subprocess.Popen, "wait", _waiting)
    observe(subprocess.Popen, "poll", _waiting)


def patch_asyncio(streams: Any) -> None:
    """Patch `asyncio.subprocess`. It starts a child through `Popen`, but never waits there."""
    observe(streams.SubprocessStreamProtocol, "process_exited", _exiting)


def _starting(process: Any, args: Any = (), *positional: Any, **options: Any) -> Observation:
    if not isinstance(args, (list, tuple)) or not args or options.get("shell"):
        return
    program = os.fsdecode(args[0]).rpartition("/")[2]
    if program == _RUNNER:
        from .store import leave_notice

        advice = "give its command to `triage reduce --run-command`"
        leave_notice(_RUNNER, f"{_RUNNER} was started, and its runs are not captured; {advice}")
    if program != _COMPILER:
        return
    child = _Child([os.fsdecode(word) for word in args], options)
    if not child.start_record():
        return
    _, error = yield
    if error is None:
        process._triage_child = child
    else:  # it never started, which says nothing about IREE
        child.end(0)


def _communicating(process: Any, input: Any = None, timeout: Any = None) -> Observation:
    child = getattr(process, "_triage_child", None)
    if child is None:
        return
    if input is not None and child.reads_stdin:
        child.record.ir_file.write_bytes(input.encode() if isinstance(input, str) else input)
    streams, error = yield
    if error is None and not process.returncode and streams[0] and isinstance(streams[0], bytes):
        child.record.made(streams[0])


def _waiting(process: Any, timeout: Any = None) -> Observation:
    if hasattr(process, "_triage_child"):
        yield
        if process.returncode is not None:
            process._triage_child.end(process.returncode)


def _exiting(protocol: Any) -> Observation:
    return _waiting(protocol._transport.get_extra_info("subprocess"))


class _Child:
    """One `iree-compile` process, with the arguments and the options that `Popen` was given."""

    def __init__(self, argv: list[str], options: dict[str, Any]) -> None:
        from pathlib import Path

        self._program, self._words, self._options = argv[0], argv[1:], options
        self._cwd = Path(os.fsdecode(options.get("cwd") or ".")).absolute()
        self._has_ended = self.reads_stdin = False

    def start_record(self) -> bool:
        """Write the record, unless this is no compile or the parent process has. Say if it did."""
        import shutil

        from .compiles import CompileRecord

        words = self._words
        if any(word.removeprefix("-").startswith(_QUERIES) for word in words):
            return False
        if sys.argv[0].endswith(_COMPILER) and self._mark(os.getppid()).exists():
            return False
        at = self._position_of_input()
        self.reads_stdin = at is None or words[at] == "-"
        ir = self._file_on_stdin() if at is None or self.reads_stdin else self._cwd / words[at]
        flags = words if at is None else words[:at] + words[at + 1 :]
        if "/" in self._program:
            program = os.path.normpath(self._cwd / self._program)
        else:
            search_path = (self._options.get("env") or os.environ).get("PATH")
            program = shutil.which(self._program, path=search_path) or self._program
        self.record = CompileRecord(program, flags, ir, str(self._cwd))
        self._mark(os.getpid()).touch()
        return True

    def end(self, status: int) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        self._mark(os.getpid()).unlink(missing_ok=True)
        self.record.end(f"the compiler ended with status {status}" if status else None)
        output = self._output_file()
        if not status and output and output.is_file():
            self.record.made(output)

    def _mark(self, parent: int) -> Path:
        import zlib

        from .store import FOLDER

        return FOLDER / f"{parent}-{zlib.crc32(os.fsencode(' '.join(self._words)))}.started"

    def _position_of_input(self) -> int | None:
        """Find the word that names the input. One after a bare flag may be that flag's value."""
        likely, possible = [], []
        for at, word in enumerate(self._words):
            before = self._words[at - 1] if at else ""
            is_file = not word.startswith("-") and os.path.isfile(self._cwd / word)  # noqa: PTH113
            if before in ("-o", "--o") or not (is_file or word == "-"):
                continue
            possible.append(at)
            if not before.startswith("-") or "=" in before:
                likely.append(at)
        return max(likely or possible, default=None)

    def _file_on_stdin(self) -> bytes | None:
        """What the child will read, if that is a file. A pipe cannot be read without taking it."""
        stdin = self._options.get("stdin") or 0
        handle = stdin if isinstance(stdin, int) else stdin.fileno()
        if handle < 0 or not stat.S_ISREG(os.fstat(handle).st_mode):
            return None
        return os.pread(handle, os.fstat(handle).st_size, os.lseek(handle, 0, os.SEEK_CUR))

    def _output_file(self) -> Path | None:
        for at, word in enumerate(self._words):
            name, has_value, value = word.partition("=")
            if name in ("-o", "--o"):
                return self._cwd / (value if has_value else "".join(self._words[at + 1 : at + 2]))
        redirected = getattr(self._options.get("stdout"), "name", None)
        return self._cwd.cwd() / redirected if isinstance(redirected, str) else None

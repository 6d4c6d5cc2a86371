"""Finished cells, one small file each: a kill, a second run or damage touches no other cell."""

import json
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from triage.classifiers import Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.matrix.measure import Measurement
from triage.system.events import note
from triage.system.process import Limits
from triage.system.storage import cache_dir, write_whole

# Each format has its own folder, so that two releases of triage never read each other's entries.
FORMAT = 3


class _Entry(msgspec.Struct):
    measurement: Measurement
    limits: Limits


class CellCache:
    """Lets a sweep resume, and skip what has not changed. It goes on if nothing can be stored."""

    def __init__(self, limits: Limits) -> None:
        self.folder = cache_dir() / "matrix" / f"v{FORMAT}"
        self._has_warned = False
        self._limits = limits

    def get(self, key: str) -> Measurement | None:
        """What a compile under the present limits would give, if that is known."""
        if (ended := self._read(key)) and self._fits(ended):
            return ended.measurement
        stopped = self._read(self._with_limits(key))
        return stopped.measurement if stopped else None

    def put(self, key: str, measurement: Measurement) -> None:
        if measurement.by_machine:
            return
        kind = measurement.failure and measurement.failure.kind
        if kind is Kind.OUT_OF_MEMORY and not self._passed_memory_limit(measurement):
            return  # that was down to what else the machine was running
        stopped = kind in STOPPED_KINDS
        name, outdated = key, self._with_limits(key)
        if stopped:
            name, outdated = outdated, name
        # Not msgspec's own JSON, which refuses the file names that are not UTF-8.
        body = json.dumps(msgspec.to_builtins(_Entry(measurement, self._limits))).encode()
        try:
            self._write(self._path(name), _checksum(name, body) + b"\n" + body)
            if not stopped or ((ended := self._read(key)) and self._fits(ended)):
                self._path(outdated).unlink(missing_ok=True)
        except OSError as error:
            if not self._has_warned:
                problem = f"cannot write to {self.folder}: {error.strerror or error}"
                note(f"{problem}; set TRIAGE_CACHE_DIR to resume sweeps", "warning")
            self._has_warned = True

    def _passed_memory_limit(self, measurement: Measurement) -> bool:
        return self._limits.memory is not None and measurement.peak_memory > self._limits.memory

    def _fits(self, entry: _Entry) -> bool:
        """Whether a compile that ran to its end then would also do so under the present limits."""
        measurement, then, now = entry.measurement, entry.limits, self._limits
        in_time = min(then.seconds, measurement.seconds) <= now.seconds
        bounds = filter(None, [then.memory, measurement.peak_memory])
        return in_time and (now.memory is None or any(bound <= now.memory for bound in bounds))

    def _with_limits(self, key: str) -> str:
        return f"{key}-{float(self._limits.seconds)}-{self._limits.memory}"

    def _path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def _read(self, name: str) -> _Entry | None:
        with suppress(OSError, ValueError, msgspec.ValidationError):
            checksum, _, body = self._path(name).read_bytes().partition(b"\n")
            if checksum == _checksum(name, body):
                return msgspec.convert(json.loads(body), _Entry)
        return None

    def _write(self, path: Path, content: bytes) -> None:
        try:
            write_whole(path, content)
        except OSError:
            # The folder is new, or damage left a file for a folder or a folder for a file.
            for folder in (self.folder.parent, self.folder, path.parent):
                if folder.is_file():
                    folder.unlink(missing_ok=True)
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)


def _checksum(name: str, body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(name.encode() + body)

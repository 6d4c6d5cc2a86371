"""Stores finished cells, so that a sweep can resume and can skip what has not changed.

Each cell is one small file with a checksum. So a kill, a second sweep or a damaged file affects no
other cell. A dispatch that was compiled alone is stored in the same way.
"""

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
FORMAT = 5


class _Entry(msgspec.Struct):
    measurement: Measurement
    limits: Limits


class CellCache:
    """Measurements by the key of their cell. If the cache cannot be written, it only warns.

    The limits on time and memory are not part of a key. A compile that finished is stored under the
    key alone, and is reused under any limits that it would fit in. A compile that a limit stopped
    is stored under the key and those limits, and is reused only under the same ones.
    """

    def __init__(self, limits: Limits) -> None:
        self.folder = cache_dir() / "matrix" / f"v{FORMAT}"
        self._has_warned = False
        self._limits = limits

    def get(self, key: str) -> Measurement | None:
        """Return what a compile under the present limits would give, if that is known."""
        entry = self._finished_within_limits(key) or self._read(self._key_with_limits(key))
        return entry.measurement if entry else None

    def put(self, key: str, measurement: Measurement) -> None:
        """Store a measurement, unless the state of the machine may have caused its failure."""
        if measurement.by_machine:
            return
        kind = measurement.failure and measurement.failure.kind
        if kind is Kind.OUT_OF_MEMORY and not self._exceeded_memory_limit(measurement):
            return  # other programs may have used up the machine's memory
        stopped = kind in STOPPED_KINDS
        name, outdated = key, self._key_with_limits(key)
        if stopped:
            name, outdated = outdated, name
        # Not msgspec's own JSON, which refuses the file names that are not UTF-8.
        body = json.dumps(msgspec.to_builtins(_Entry(measurement, self._limits))).encode()
        try:
            self._write(self._path(name), _checksum(name, body) + b"\n" + body)
            # A finished entry that holds only under higher limits is still true, and is kept.
            if not stopped or self._finished_within_limits(key):
                self._path(outdated).unlink(missing_ok=True)
        except OSError as error:
            if not self._has_warned:
                problem = f"cannot write to {self.folder}: {error.strerror or error}"
                note(f"{problem}; set TRIAGE_CACHE_DIR to resume sweeps", "warning")
            self._has_warned = True

    def _exceeded_memory_limit(self, measurement: Measurement) -> bool:
        return self._limits.memory is not None and measurement.peak_memory > self._limits.memory

    def _finished_within_limits(self, key: str) -> _Entry | None:
        entry = self._read(key)
        return entry if entry and self._fits(entry) else None

    def _fits(self, entry: _Entry) -> bool:
        """Whether a compile that ran to its end then would also do so under the present limits."""
        measurement, then, now = entry.measurement, entry.limits, self._limits
        in_time = min(then.seconds, measurement.seconds) <= now.seconds
        bounds = filter(None, [then.memory, measurement.peak_memory])
        return in_time and (now.memory is None or any(bound <= now.memory for bound in bounds))

    def _key_with_limits(self, key: str) -> str:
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

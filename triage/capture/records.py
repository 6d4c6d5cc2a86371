"""The format of a record: one compile, one run, a set of parameters, or a module's locations.

A record is a file of frames, which are appended as the call goes on. The first is written before
the call, and the second when the call returns, so a record with one frame is of a call that never
did. A frame has a JSON object and raw data. Large things, such as IR, lie beside the record in an
attachment, which is a file with the same stem.

A run's file is used again for later calls, and a process can be killed while it writes. So each
frame starts and ends with a stamp, and counts only if both equal the first frame's.
"""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# A capture lasts only as long as one command, but that command may hold another release of triage.
FORMAT = 1
SUFFIX = f".record{FORMAT}"
COMPILE, RUN, PARAMETERS, LOCATIONS = "compile", "run", "parameters", "locations"

_HEADER = struct.Struct("<8sQQ")  # the stamp, and the bytes of the JSON and of the data
_STAMP_BYTES = 8
# Smaller frames are joined and written at once, since a copy then costs less than a system call.
_JOINED_BYTES = 1 << 18


class RecordWriter:
    """Writes the frames of one record. It keeps no file open, as a script may fork or close it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = int.from_bytes(os.urandom(_STAMP_BYTES - 1), "little")
        self._end = 0

    def attachment(self, suffix: str) -> Path:
        return self.path.with_suffix(suffix)

    def begin(self, fields: dict[str, Any], data: Sequence[Any] = ()) -> None:
        """Write the first frame, in place of whatever the record held."""
        self._stamp, self._end = self._stamp + 1, 0
        self.add(fields, data)

    def add(self, fields: dict[str, Any], data: Sequence[Any] = ()) -> None:
        """Append a frame. Each piece of `data` is a flat buffer of bytes."""
        stamp, text = self._stamp.to_bytes(_STAMP_BYTES, "little"), json.dumps(fields).encode()
        size = sum(map(len, data))
        pieces = [_HEADER.pack(stamp, len(text), size), text, *data, stamp]
        handle = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            for piece in [b"".join(pieces)] if size < _JOINED_BYTES else pieces:
                left = memoryview(piece)
                while left:
                    written = os.pwrite(handle, left, self._end)
                    left, self._end = left[written:], self._end + written
        finally:
            os.close(handle)


class Record:
    """A record as it was read. `fields` joins the JSON objects of all its frames."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fields: dict[str, Any] = {}
        self._data: list[tuple[int, int]] = []  # the offset and the size for each frame
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            self.modified = status.st_mtime
            first_stamp = None
            while len(header := file.read(_HEADER.size)) == _HEADER.size:
                stamp, text_size, size = _HEADER.unpack(header)
                first_stamp = first_stamp or stamp
                if stamp != first_stamp or not 0 < text_size <= status.st_size - size:
                    break
                text = file.read(text_size)
                offset = file.seek(size, os.SEEK_CUR) - size
                if file.read(_STAMP_BYTES) != stamp:
                    break
                self.fields.update(json.loads(text))
                self._data.append((offset, size))

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def kind(self) -> str:
        return self.name.partition("-")[0]

    @property
    def has_returned(self) -> bool:
        return len(self._data) > 1

    @property
    def has_failed(self) -> bool:
        return self.fields.get("error") is not None

    def attachment(self, suffix: str) -> Path:
        return self.path.with_suffix(suffix)

    def data(self, frame: int) -> bytes:
        offset, size = self._data[frame]
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)


def read_records(folder: Path, pattern: str = "*") -> list[Record]:
    """Read the records whose names match, from the oldest to the newest."""
    found = []
    for path in folder.glob(pattern + SUFFIX):
        try:
            record = Record(path)
        except FileNotFoundError:  # another process has just made room
            continue
        if record.fields:
            found.append(record)
    return sorted(found, key=lambda record: record.modified)
